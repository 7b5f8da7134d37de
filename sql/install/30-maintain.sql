
-- A SET clause would keep these procedures from committing.
CREATE PROCEDURE append_delta.maintain(t regclass)
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_maintain';
COMMENT ON PROCEDURE append_delta.maintain IS 'runs the maintenance tasks that are due';

CREATE PROCEDURE append_delta.optimize(t regclass)
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_optimize';
COMMENT ON PROCEDURE append_delta.optimize IS 'folds a table into one sorted, compacted run';

CREATE PROCEDURE append_delta.purge_deleted(t regclass)
LANGUAGE c AS 'MODULE_PATHNAME', 'append_delta_purge_deleted';
COMMENT ON PROCEDURE append_delta.purge_deleted IS 'optimizes a replacing table and drops its tombstones';
