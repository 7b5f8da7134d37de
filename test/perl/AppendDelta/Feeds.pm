# A workload for the tables that do not keep every row that they are given: merge modes, idempotent
# loads and expiry. Heap tables, written in the same transactions, say what each must show. It runs
# beside AppendDelta::Mirror, whose clients and journal it shares.
package AppendDelta::Feeds;

use strict;
use warnings;

use AppendDelta::Mirror;
use Exporter qw(import);
use Test::More;

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(create_feeds start_feeder feed_chores feeds_are_right);
## use critic

my @TABLES = qw(replacing collapsing versioned lapsing tokened deduplicated expiring);

my $MERGE_MODES = <<'SQL';
CREATE TABLE history (mode text, n bigserial, writer int, k int, version int, sign int,
                      deleted boolean, at date, v text);
CREATE TABLE replacing (writer int, k int, version int, sign int, deleted boolean, at date, v text)
USING append_delta WITH (cluster_by = 'k, writer', segment_rows = 1024, overlap_threshold = 2,
    merge_mode = replacing, version_column = version, deleted_column = deleted);
CREATE TABLE collapsing (LIKE replacing)
USING append_delta WITH (cluster_by = 'k, writer', segment_rows = 1024, overlap_threshold = 2,
    merge_mode = collapsing, sign_column = sign);
CREATE TABLE versioned (LIKE replacing)
USING append_delta WITH (cluster_by = 'k, writer', segment_rows = 1024, overlap_threshold = 2,
    merge_mode = versioned_collapsing, sign_column = sign, version_column = version);
CREATE TABLE lapsing (LIKE replacing)
USING append_delta WITH (cluster_by = 'k, writer', segment_rows = 1024, overlap_threshold = 2,
    merge_mode = replacing, expire_column = at, expire_after = '1 day');

CREATE VIEW shown AS
SELECT mode, writer, k, v FROM (
    SELECT DISTINCT ON (k, writer) * FROM history WHERE mode = 'replacing'
    ORDER BY k, writer, version DESC, n DESC) h
WHERE NOT deleted
UNION ALL
SELECT mode, writer, k, (array_agg(v ORDER BY sign DESC, n DESC))[1]
FROM history WHERE mode = 'collapsing' GROUP BY mode, k, writer
HAVING sum(sign) > 0 OR sum(sign) = 0 AND max(n) = max(n) FILTER (WHERE sign = 1)
UNION ALL (
SELECT DISTINCT ON (k, writer) mode, writer, k, (array_agg(v ORDER BY sign DESC, n DESC))[1]
FROM history WHERE mode = 'versioned' GROUP BY mode, k, writer, version HAVING sum(sign) > 0
ORDER BY k, writer, version DESC)
UNION ALL
SELECT mode, writer, k, v FROM history WHERE mode = 'lapsing' AND at > now();

-- Each writer keeps to its own keys, whose rows are therefore in a known order.
CREATE FUNCTION send_changes(mode text, writer int, step bigint, size int) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH logged AS (
            INSERT INTO history (mode, writer, k, version, sign, deleted, at, v)
            SELECT %1$L, $1, h & 1023, h >> 10 & 3, CASE h >> 12 & 3 WHEN 0 THEN -1 ELSE 1 END,
                   h >> 14 & 7 = 0, CASE h >> 17 & 3 WHEN 0 THEN date '2000-01-01' ELSE '3000-01-01' END,
                   $2 || '/' || i
            FROM generate_series(1, $3) i, hashint8($2 * 10000 + i) h RETURNING *)
        INSERT INTO %1$I SELECT writer, k, version, sign, deleted, at, v FROM logged ORDER BY n$q$,
        mode) USING writer, step, size;

    -- Only a key's last row counts there, so it does not matter when the earlier ones expire.
    IF mode = 'lapsing' THEN
        DELETE FROM history h WHERE h.mode = 'lapsing' AND h.writer = $2 AND n NOT IN (
            SELECT max(n) FROM history l WHERE l.mode = 'lapsing' AND l.writer = $2 GROUP BY k);
    END IF;
END $$;

CREATE FUNCTION change_keys(mode text, writer int, step bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH gone AS (DELETE FROM %1$I WHERE writer = $1 AND k / 128 = $2 RETURNING k)
        DELETE FROM history WHERE mode = %1$L AND writer = $1 AND k IN (TABLE gone)$q$,
        mode) USING writer, hashint8(step) & 7;
    EXECUTE format($q$
        WITH new AS (UPDATE %1$I SET v = md5(v) WHERE writer = $1 AND k / 128 = $2 RETURNING *),
        old AS (DELETE FROM history WHERE mode = %1$L AND writer = $1 AND k IN (SELECT k FROM new))
        INSERT INTO history (mode, writer, k, version, sign, deleted, at, v)
        SELECT %1$L, * FROM new$q$,
        mode) USING writer, hashint8(-step) & 7;
END $$;
SQL

my $LOADS = <<'SQL';
CREATE TABLE batches (batch int PRIMARY KEY);
CREATE TABLE tokened (batch int, i int) USING append_delta WITH (segment_rows = 2048);
CREATE TABLE deduplicated (LIKE tokened) USING append_delta
WITH (segment_rows = 2048, deduplicate_inserts);
CREATE FUNCTION batch_size(batch int) RETURNS int RETURN CASE batch % 8 WHEN 0 THEN 1200 ELSE 3 END;

-- Sends the next batch or one of the last two, so writers race and interrupted loads are repeated.
CREATE FUNCTION send_batch(step bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    chosen int := (SELECT coalesce(max(batch), 0) FROM batches) + 1 - step % 3;
    stored int[];
    n int;
BEGIN
    PERFORM set_config('append_delta.insert_token', 'batch ' || chosen, true);
    INSERT INTO tokened SELECT chosen, generate_series(1, batch_size(chosen));
    GET DIAGNOSTICS n = ROW_COUNT;
    stored := ARRAY[n];
    PERFORM set_config('append_delta.insert_token', '', true);
    INSERT INTO deduplicated SELECT chosen, generate_series(1, batch_size(chosen));
    GET DIAGNOSTICS n = ROW_COUNT;
    stored := stored || n;
    INSERT INTO batches VALUES (chosen) ON CONFLICT DO NOTHING;
    ASSERT FOUND::int * batch_size(chosen) = ALL (stored), format('batch %s: %s', chosen, stored);
END $$;
SQL

my $EXPIRY = <<'SQL';
CREATE TABLE expiring (id bigint PRIMARY KEY, writer int, at date) USING append_delta
WITH (segment_rows = 2048, expire_column = at, expire_after = '1 day');
CREATE TABLE unexpired (id bigint, writer int);

-- The rows have all expired, or nine in ten, or none. Earlier ones are then made to expire.
CREATE FUNCTION send_dated(writer int, step bigint, size int) RETURNS void LANGUAGE sql AS $$
    WITH sent AS (
        INSERT INTO expiring
        SELECT step * 10000 + i, $1, CASE WHEN i % 10 < (ARRAY[10, 9, 0])[1 + step % 3]
                                     THEN date '2000-01-01' ELSE '3000-01-01' END
        FROM generate_series(1, size) i RETURNING *)
    INSERT INTO unexpired SELECT id, writer FROM sent WHERE at > now();
    UPDATE expiring SET at = '2000-01-01'
    WHERE writer = $1 AND id < (step - 100) * 10000 AND at > now();
    DELETE FROM unexpired WHERE writer = $1 AND id < (step - 100) * 10000;
$$;
SQL

my $STEP = <<'SQL';
CREATE FUNCTION feed(writer int, kind int, size int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    step bigint := nextval('steps');
    modes text[] := '{replacing, collapsing, versioned, lapsing}';
BEGIN
    IF kind < 4 THEN
        PERFORM send_changes(modes[1 + kind], writer, step, size);
    ELSIF kind < 7 THEN
        PERFORM change_keys(modes[kind - 3], writer, step);
    ELSIF kind = 7 THEN
        PERFORM send_dated(writer, step, size);
    ELSE
        PERFORM send_batch(step);
    END IF;
    INSERT INTO journal VALUES (step);
    RETURN step;
END $$;

SELECT feed(3, kind, 1500) FROM generate_series(0, 9) kind;
SQL

sub create_feeds {
    my ($node) = @_;
    $node->safe_psql('postgres', $MERGE_MODES . $LOADS . $EXPIRY . $STEP);
    return;
}

sub start_feeder {
    my ($node, $writer) = @_;
    return start_steps($node, $writer,
        sub { sprintf 'feed(%d, %d, %d)', $writer, rand 10, rand() < 0.3 ? 1500 : 1 + rand 30 });
}

sub feed_chores {
    return (
        (map { "CALL append_delta.optimize('$_')" } @TABLES),
        (map { "CALL append_delta.maintain('$_')" } qw(collapsing lapsing expiring)),
        'VACUUM ' . join(q{, }, @TABLES, qw(history unexpired)),
        'VACUUM FULL versioned, tokened');
}

sub feeds_are_right {
    my ($node, $name) = @_;
    my $tables = join q{,}, @TABLES;
    my $faults = $node->safe_psql('postgres', <<"SQL");
SELECT DISTINCT mode || ' differs' FROM (
    SELECT -1 AS side, * FROM shown
    UNION ALL SELECT 1, 'replacing', writer, k, v FROM replacing
    UNION ALL SELECT 1, 'collapsing', writer, k, v FROM collapsing
    UNION ALL SELECT 1, 'versioned', writer, k, v FROM versioned
    UNION ALL SELECT 1, 'lapsing', writer, k, v FROM lapsing WHERE at > now()) r
GROUP BY mode, writer, k, v HAVING sum(side) <> 0;
SELECT 'batch ' || batch || ' is not there once' FROM batches
FULL JOIN (SELECT batch, count(*) AS t FROM tokened GROUP BY batch) t USING (batch)
FULL JOIN (SELECT batch, count(*) AS d FROM deduplicated GROUP BY batch) d USING (batch)
WHERE (t, d) IS DISTINCT FROM (batch_size(batches.batch), batch_size(batches.batch));
SELECT 'the unexpired rows differ'
FROM (SELECT -1 AS side, id FROM unexpired UNION ALL SELECT 1, id FROM expiring WHERE at > now()) r
GROUP BY id HAVING sum(side) <> 0 LIMIT 1;
SELECT problem FROM unnest('{$tables}'::regclass[]) t, append_delta.verify(t);
SQL

    ## no critic (ProhibitPackageVars)
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    ## use critic
    return is($faults, q{}, $name);
}

1;
