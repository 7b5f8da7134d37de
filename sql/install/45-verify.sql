
CREATE FUNCTION append_delta.verify(t regclass)
RETURNS TABLE (relation regclass, block bigint, segment_id bigint, problem text)
LANGUAGE c STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'append_delta_verify';
COMMENT ON FUNCTION append_delta.verify(regclass) IS 'the damage in a table''s stored data';
