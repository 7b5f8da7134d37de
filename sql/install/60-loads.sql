
-- A partitioned table has no file, so its insert tokens lie in this relation's. They are not rows,
-- and no SQL reads or writes them. Unlike a table, a materialized view is never published.
CREATE MATERIALIZED VIEW append_delta.receipts USING append_delta WITH (auto_maintenance = off)
AS SELECT WITH NO DATA;
COMMENT ON MATERIALIZED VIEW append_delta.receipts
    IS 'storage for what partitioned tables remember of their loads';

CREATE FUNCTION append_delta.digest_row_support(internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'append_delta_digest_row_support';

-- A volatile condition would make COPY insert its rows one at a time.
CREATE FUNCTION append_delta.digest_row(record) RETURNS boolean
LANGUAGE c STABLE SUPPORT append_delta.digest_row_support
AS 'MODULE_PATHNAME', 'append_delta_digest_row';
GRANT EXECUTE ON FUNCTION append_delta.digest_row(record) TO PUBLIC;
COMMENT ON FUNCTION append_delta.digest_row(record) IS 'used by COPY under deduplicate_inserts';
