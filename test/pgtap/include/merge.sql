-- Each merge mode's rule in plain SQL, over a heap log of (seq, k, v, flag, payload, is_reset).
-- `flag` is the sign or the deleted column.
CREATE FUNCTION live_history(log regclass) RETURNS text LANGUAGE sql AS $$
    SELECT format($q$
        SELECT * FROM (SELECT *, max(seq) FILTER (WHERE is_reset) OVER (PARTITION BY k) AS reset
                       FROM %s) AS l
        WHERE NOT is_reset AND seq > coalesce(reset, 0)$q$, log)
$$;

CREATE FUNCTION model(rule text, log regclass) RETURNS text LANGUAGE sql AS $$
    SELECT format('WITH h AS (%s) SELECT k, v, flag, payload FROM (%s) AS shown', live_history(log),
    CASE rule
    WHEN 'last' THEN 'SELECT DISTINCT ON (k) * FROM h ORDER BY k, seq DESC'
    WHEN 'version' THEN
        'SELECT DISTINCT ON (k) * FROM h ORDER BY k, v DESC NULLS LAST, seq DESC'
    WHEN 'deleted' THEN $q$
        SELECT * FROM (SELECT DISTINCT ON (k) * FROM h ORDER BY k, seq DESC) AS best
        WHERE flag IS DISTINCT FROM 1$q$
    WHEN 'version and deleted' THEN $q$
        SELECT * FROM (SELECT DISTINCT ON (k) * FROM h
                       ORDER BY k, v DESC NULLS LAST, seq DESC) AS best
        WHERE flag IS DISTINCT FROM 1$q$
    WHEN 'collapsing' THEN $q$
        SELECT DISTINCT ON (k) *
        FROM (SELECT *, sum(flag) OVER w AS total, max(seq) OVER w AS last
              FROM h WINDOW w AS (PARTITION BY k)) AS sums
        WHERE flag = 1 AND (total > 0 OR total = 0 AND seq = last)
        ORDER BY k, seq DESC$q$
    WHEN 'versioned_collapsing' THEN $q$
        SELECT DISTINCT ON (k) *
        FROM (SELECT *, sum(flag) OVER (PARTITION BY k, v) AS total FROM h) AS sums
        WHERE flag = 1 AND total > 0
        ORDER BY k, v DESC NULLS LAST, seq DESC$q$
    END)
$$;

CREATE FUNCTION rule_options(rule text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE rule
    WHEN 'last' THEN 'merge_mode = replacing'
    WHEN 'version' THEN 'merge_mode = replacing, version_column = v'
    WHEN 'deleted' THEN 'merge_mode = replacing, deleted_column = flag'
    WHEN 'version and deleted' THEN 'merge_mode = replacing, version_column = v, deleted_column = flag'
    WHEN 'collapsing' THEN 'merge_mode = collapsing, sign_column = flag'
    WHEN 'versioned_collapsing'
        THEN 'merge_mode = versioned_collapsing, version_column = v, sign_column = flag'
    END
$$;

-- How many rows one query has and the other lacks.
CREATE FUNCTION differences(a text, b text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint;
BEGIN
    EXECUTE format('WITH a AS MATERIALIZED (%s), b AS MATERIALIZED (%s)
                    SELECT count(*) FROM ((TABLE a EXCEPT ALL TABLE b)
                                          UNION ALL (TABLE b EXCEPT ALL TABLE a)) AS d', a, b) INTO n;
    RETURN n;
END
$$;

CREATE FUNCTION stored_rows(t regclass) RETURNS bigint LANGUAGE sql AS $$
    SELECT live_rows + deleted_rows FROM append_delta.clustering_info(t)
$$;
