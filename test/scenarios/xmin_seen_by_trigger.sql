-- OLD.xmin in a row trigger is the xmin that a query shows for that row.
CREATE TABLE t (id int) USING append_delta WITH (auto_maintenance = off);
CREATE TABLE seen (moment text, old_xmin xid) USING heap;
CREATE FUNCTION note_xmin() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO seen VALUES (TG_WHEN, OLD.xmin);
    RETURN NEW;
END $$;
CREATE TRIGGER note_before BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note_xmin();
CREATE TRIGGER note_after AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note_xmin();
INSERT INTO t VALUES (1);

DO $$
DECLARE
    shown xid := (SELECT xmin FROM t);
BEGIN
    UPDATE t SET id = 2;
    ASSERT (SELECT count(*) FROM seen WHERE old_xmin = shown) = 2,
           format('xmin was %s, but the triggers saw %s', shown,
                  (SELECT string_agg(moment || ' ' || old_xmin, ', ') FROM seen));
END $$;

-- So it is with every system column, in every kind of trigger and statement, wherever the row lies.
CREATE TABLE parted (id int PRIMARY KEY, writer xid DEFAULT pg_current_xact_id()::xid)
PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100000) USING append_delta
WITH (cluster_by = 'id', auto_maintenance = off);
CREATE TABLE high PARTITION OF parted DEFAULT USING append_delta;
CREATE TABLE shown (id int, address tid, command cid, home oid) USING heap;
CREATE SEQUENCE calls;

CREATE FUNCTION check_columns() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    own xid := pg_current_xact_id()::xid;
    place text := format('%s %s of row %s', TG_WHEN, TG_OP, coalesce(OLD.id, NEW.id));
BEGIN
    IF TG_OP <> 'INSERT' THEN
        ASSERT OLD.xmin = OLD.writer, format('OLD.xmin is %s %s', OLD.xmin, place);
        ASSERT OLD.xmax = own, format('OLD.xmax is %s %s', OLD.xmax, place);
        ASSERT EXISTS (SELECT FROM shown WHERE id = OLD.id AND address = OLD.ctid AND home = OLD.tableoid
                                           AND (TG_WHEN = 'AFTER' OR command = OLD.cmin)), place;
        PERFORM nextval('calls');
    END IF;
    IF TG_OP <> 'DELETE' AND TG_WHEN = 'AFTER' THEN
        ASSERT NEW.xmin = own, format('NEW.xmin is %s %s', NEW.xmin, place);
        ASSERT EXISTS (SELECT FROM parted WHERE id = NEW.id AND ctid = NEW.ctid
                                            AND xmax = NEW.xmax AND cmin = NEW.cmin), place;
    END IF;
    RETURN coalesce(NEW, OLD);
END $$;

INSERT INTO parted SELECT generate_series(1, 1000);
INSERT INTO parted SELECT generate_series(0, 2000) ON CONFLICT DO NOTHING;
CALL append_delta.optimize('low');
VACUUM (FREEZE) low;
INSERT INTO parted SELECT generate_series(2001, 4000);
INSERT INTO parted SELECT generate_series(4001, 4010);
INSERT INTO shown SELECT id, ctid, cmin, tableoid FROM parted;

CREATE TRIGGER early BEFORE UPDATE OR DELETE ON parted FOR EACH ROW EXECUTE FUNCTION check_columns();
CREATE TRIGGER late AFTER INSERT OR UPDATE OR DELETE ON parted
FOR EACH ROW EXECUTE FUNCTION check_columns();
CREATE CONSTRAINT TRIGGER last AFTER UPDATE OR DELETE ON parted INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION check_columns();

-- A moved and frozen row, one in a segment as loaded, and one in the tail.
SELECT format(statement, base + number)
FROM unnest('{0, 3500, 4000}'::int[]) base, unnest(ARRAY[
    'UPDATE parted SET writer = DEFAULT WHERE id = %s',
    'DELETE FROM parted WHERE id = %s',
    'INSERT INTO parted VALUES (%s) ON CONFLICT (id) DO UPDATE SET writer = DEFAULT',
    'MERGE INTO parted USING (SELECT %s) s (id) ON parted.id = s.id WHEN MATCHED THEN DELETE',
    'UPDATE parted SET id = -id WHERE id = %s']) WITH ORDINALITY statements (statement, number) \gexec

-- Three triggers saw each row. One that changes partition is seen before its DELETE too.
DO $$ BEGIN ASSERT currval('calls') = 3 * (5 * 3 + 1), currval('calls'); END $$;
