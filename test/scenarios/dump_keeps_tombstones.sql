-- After a dump and restore, a tombstone still keeps a late, older version from showing.
-- Needs pg_dump and psql on the PATH.
CREATE TABLE products (id int, lsn int, deleted boolean) USING append_delta
WITH (cluster_by = 'id', merge_mode = 'replacing', version_column = 'lsn', deleted_column = 'deleted');
INSERT INTO products VALUES (1, 100, false), (2, 100, false);
INSERT INTO products VALUES (2, 130, true);
SELECT set_config('fault.dumped_oid', 'products'::regclass::oid::text, false);

\setenv PGHOST :HOST
\setenv PGPORT :PORT
\setenv PGUSER :USER
\setenv PGDATABASE :DBNAME
\! dump=$(pg_dump --clean --if-exists) && printf '%s\n' "$dump" | psql -X -q -1 -v ON_ERROR_STOP=1
INSERT INTO products VALUES (2, 120, false);

DO $$
DECLARE
    got int[] := ARRAY(SELECT id FROM products ORDER BY 1);
BEGIN
    ASSERT 'products'::regclass::oid::text <> current_setting('fault.dumped_oid'), 'nothing was restored';
    ASSERT got = '{1}', format('after the restore the keys are %s, not {1}', got);
END $$;

-- Hidden rows are listed only for a role that may read all that the table stores.
CREATE ROLE keeper;
CREATE ROLE visitor;
CREATE SCHEMA closed;
CREATE TABLE closed.products (LIKE products) USING append_delta
WITH (cluster_by = id, merge_mode = replacing, deleted_column = deleted);
INSERT INTO closed.products VALUES (3, 1, true);
GRANT SELECT ON closed.products TO visitor;
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE signed (k int NOT NULL CHECK (k < 10), n positive, sign int) USING append_delta
WITH (cluster_by = k, merge_mode = collapsing, sign_column = sign);
ALTER TABLE products OWNER TO keeper;
ALTER TABLE signed OWNER TO keeper;

CREATE FUNCTION listed(who name) RETURNS bigint LANGUAGE plpgsql SET role = none AS $$
BEGIN
    PERFORM set_config('role', who, true);
    RETURN (SELECT count(*) FROM append_delta.list_hidden_rows());
END $$;
CREATE FUNCTION outcome(who name, tab name, signs bigint, names text[], texts text[]) RETURNS text
LANGUAGE plpgsql SET role = none AS $$
BEGIN
    PERFORM set_config('role', who, true);
    INSERT INTO append_delta.hidden_rows VALUES ('public', tab, signs, names, texts);
    RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;

DO $$
BEGIN
    ASSERT listed(current_user) = 2 AND listed('keeper') = 1 AND listed('visitor') = 0;
    GRANT SELECT (id, deleted), INSERT ON products TO visitor;
    ASSERT listed('visitor') = 0;
    GRANT SELECT (lsn) ON products TO visitor;
    ASSERT listed('visitor') = 1;

    -- Only the owner may add one, within the table's rules.
    ASSERT outcome('visitor', 'products', -1, '{id,lsn,deleted}', '{1,999,t}') = '42501';
    ASSERT outcome('keeper', 'products', -1, '{id,lsn,deleted}', '{5,999,t}') = 'ok';
    ASSERT outcome('keeper', 'products', 1, '{id}', '{6}') = '22023';
    ASSERT outcome('keeper', 'products', -1, '{id,deleted}', '{6}') = '22023';
    ASSERT outcome('keeper', 'products', NULL, '{id,deleted}', '{6,t}') = '22023';
    ASSERT outcome('keeper', 'products', -1, '{id,deleted}', '{NULL,t}') = '22004';
    ASSERT outcome('keeper', 'products', -1, '{xmin,deleted}', '{6,t}') = '42703';
    ASSERT outcome('keeper', 'products', -1, '{id,deleted}', '{x,t}') = '22P02';
    ASSERT outcome('keeper', 'signed', 1, '{sign}', '{1}') = '23502';
    ASSERT outcome('keeper', 'signed', 1, '{k,sign}', '{10,1}') = '23514';
    ASSERT outcome('keeper', 'signed', 1, '{k,n,sign}', '{1,0,1}') = '23514';
    ASSERT outcome('keeper', 'signed', 1, '{k,sign}', '{1,2}') = '23514';
    ASSERT outcome('keeper', 'signed', 1, '{k,sign}', '{1,-1}') = '22023';
    ASSERT outcome('keeper', 'signed', 9223372036854775807, '{k,sign}', '{1,1}') = '22023';
    ASSERT outcome('keeper', 'signed', -2, '{k,n,sign}', '{10,0,-1}') = 'ok';

    ALTER TABLE products ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY everything ON products USING (true);
    REVOKE ALL ON signed FROM keeper;
    ASSERT listed('visitor') = 0 AND listed('keeper') = 0;
    ASSERT outcome('keeper', 'products', -1, '{id,deleted}', '{6,t}') = '42501';
    ASSERT outcome('keeper', 'signed', -1, '{k,sign}', '{1,-1}') = '42501';
    ASSERT NOT EXISTS (TABLE append_delta.hidden_rows);
END $$;

-- The table takes nothing from publications, and nothing from a TRUNCATE that a user means.
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES;
DO $$
BEGIN
    ASSERT NOT EXISTS (SELECT FROM pg_publication_tables WHERE schemaname = 'append_delta');
END $$;
DROP PUBLICATION everything;
BEGIN;
TRUNCATE ONLY public.signed;
COMMIT;
DO $$
BEGIN
    ASSERT NOT EXISTS (SELECT FROM append_delta.list_hidden_rows() WHERE table_name = 'signed');
END $$;
