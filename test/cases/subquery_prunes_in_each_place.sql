-- A subquery is joined to each partition of the outer table. Every copy prunes its own partitions,
-- both when the plan starts and while it runs.
CREATE TABLE facts (day int, n int) PARTITION BY LIST (day);
CREATE TABLE probes (part int, day int) PARTITION BY LIST (part);
SELECT format('CREATE TABLE %s_%s PARTITION OF %1$s FOR VALUES IN (%2$s)', name, i)
FROM (VALUES ('facts', 7), ('probes', 2)) v (name, last), generate_series(0, last) i \gexec
INSERT INTO facts SELECT i % 8, i % 23 FROM generate_series(1, 9000) i;
INSERT INTO probes SELECT i % 3, i % 8 FROM generate_series(1, 24) i;
ANALYZE facts, probes;

SET plan_cache_mode = force_generic_plan;
SET append_delta.executor_above_cost = 0;
PREPARE listed(int) AS
SELECT part, day, day IN (SELECT day FROM facts WHERE day > $1 AND day < (SELECT 7))
FROM probes ORDER BY 1, 2;
PREPARE summed(int) AS
SELECT part, day, (SELECT sum(f.day) FROM facts f JOIN probes p ON p.day = f.n
                   WHERE p.part = probes.part AND f.day > $1 AND f.day < (SELECT 7))
FROM probes ORDER BY 1, 2;
EXECUTE listed(2);
EXECUTE summed(2);
EXECUTE listed(4);

-- A scan may move to a plan that stores its rows, which starts even if its partition is pruned.
PREPARE smaller(int) AS
SELECT part, day, (SELECT count(*) FROM facts_3 f WHERE f.day = probes.day AND f.n < probes.part)
FROM probes WHERE part > $1 ORDER BY 1, 2;
EXECUTE smaller(0);
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
PREPARE common(int) AS
SELECT n FROM facts WHERE day > $1 INTERSECT SELECT n FROM facts WHERE day < (SELECT 3) ORDER BY 1;
EXECUTE common(5);
