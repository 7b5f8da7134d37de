
-- pg_dump writes the rows that a merge-mode table shows. Its tombstones and unmatched signs travel
-- as the rows of a configuration table, which stores none: see docs/dumps.md.
CREATE FUNCTION append_delta.hidden_rows_handler(internal) RETURNS table_am_handler
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_hidden_rows_handler';

CREATE ACCESS METHOD append_delta_hidden_rows TYPE TABLE HANDLER append_delta.hidden_rows_handler;
COMMENT ON ACCESS METHOD append_delta_hidden_rows IS 'hands restored rows to merge-mode tables';

-- CREATE TABLE cannot keep a permanent table out of publications.
CREATE FUNCTION append_delta.create_hidden_rows() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_create_hidden_rows';
SELECT append_delta.create_hidden_rows();
DROP FUNCTION append_delta.create_hidden_rows();

-- The rights on the table that a row belongs to are checked for each row.
GRANT SELECT, INSERT ON append_delta.hidden_rows TO PUBLIC;
COMMENT ON TABLE append_delta.hidden_rows
    IS 'carries tombstones and unmatched signs through a dump and restore';

CREATE FUNCTION append_delta.list_hidden_rows(
    for_dump boolean DEFAULT false,
    OUT schema_name name, OUT table_name name, OUT signs bigint,
    OUT column_names text[], OUT column_values text[])
RETURNS SETOF record
LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'append_delta_list_hidden_rows';
GRANT EXECUTE ON FUNCTION append_delta.list_hidden_rows(boolean) TO PUBLIC;
COMMENT ON FUNCTION append_delta.list_hidden_rows(boolean)
    IS 'the tombstones and unmatched signs of the tables that the caller may read in full';

-- pg_dump puts this text after SELECT ... FROM append_delta.hidden_rows.
SELECT pg_catalog.pg_extension_config_dump('append_delta.hidden_rows',
    'UNION ALL SELECT * FROM append_delta.list_hidden_rows(for_dump => true)');
