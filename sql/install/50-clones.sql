
CREATE FUNCTION append_delta.base_handler(internal) RETURNS table_am_handler
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_base_handler';

CREATE ACCESS METHOD append_delta_base TYPE TABLE HANDLER append_delta.base_handler;
COMMENT ON ACCESS METHOD append_delta_base IS 'storage that cloned append_delta tables share';

CREATE FUNCTION append_delta.clone(source regclass, target text, replace boolean DEFAULT false)
RETURNS regclass
LANGUAGE c STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'append_delta_clone';
COMMENT ON FUNCTION append_delta.clone(regclass, text, boolean)
    IS 'makes an independent copy of a table without copying its segments';
