"""How aggregation gains from a second process, and what it loses when it must spill."""

from statistics import geometric_mean

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_same, read_queries
from harness.report import duration, number


@scenario("parallel", "Two processes beside one", position=13)
def parallel(bench: Bench) -> None:
    datasets.shared(bench.ours, datasets.events(bench))
    table, gains = [], []
    with bench.new_session() as alone:
        alone.run("SET max_parallel_workers_per_gather = 0")
        for query in read_queries("queries.sql"):
            if query.kind not in ("group", "shuffle") or query.name == "by_plan":
                continue
            check_same(query.name, bench.ours.run(query.sql), alone.run(query.sql), "one process")
            turns = [(alone.seconds(query.sql), bench.ours.seconds(query.sql))
                     for _ in range(3 * bench.runs)]
            one, two = (min(times) for times in zip(*turns))
            table.append([query.name, duration(one), duration(two), number(one / two)])
            if one > 0.1:
                gains.append(one / two)
    bench.report.table(["Query", "One process", "Two", "Times faster"], table)
    if gains:
        label = "gain of the queries that take over 100 ms in one"
        bench.report.figure(f"Mean {label}", geometric_mean(gains))
        bench.report.figure(f"Least {label}", min(gains), at_least=1.6)


@scenario("spill", "`top_tenant_users` with `work_mem = '16MB'`", position=14)
def spill(bench: Bench) -> None:
    datasets.shared(bench.ours, datasets.events(bench))
    setting = "SET work_mem = '16MB'"
    for query in read_queries("queries.sql"):
        if query.name != "top_tenant_users":
            continue
        with bench.new_session() as small:
            small.run(setting)
            check_same(query.name, small.run(query.sql), bench.ours.run(query.sql), "256MB")
            bench.report.time_ratio("Times as long as with 256MB",
                                    small.best(query.sql, bench.runs),
                                    bench.ours.best(query.sql, bench.runs), at_most=3)
        bench.report.memory("The largest process",
                            measure.cost(bench, "ours", query.sql, setting).private_bytes,
                            16 * bench.ours.number("SHOW hash_mem_multiplier"))
