\echo Use "CREATE EXTENSION append_delta" to load this file. \quit

GRANT USAGE ON SCHEMA append_delta TO PUBLIC;

CREATE FUNCTION append_delta.handler(internal) RETURNS table_am_handler
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_handler';

CREATE ACCESS METHOD append_delta TYPE TABLE HANDLER append_delta.handler;
COMMENT ON ACCESS METHOD append_delta IS 'columnar storage that clusters itself';
