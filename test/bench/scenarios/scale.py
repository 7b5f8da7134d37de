"""How time and memory grow with ten times the rows."""

from statistics import geometric_mean

from harness import datasets
from harness.bench import Bench, scenario
from harness.queries import Query, read_queries, time_queries

from .load import timed_load

_LOOKUP = Query("lookup", "tenant_hour", """
    SELECT count(*), sum(bytes) FROM events
    WHERE tenant_id = 3 AND ts >= '2026-01-01 12:00' AND ts < '2026-01-01 13:00'""")

_GROWTH_TARGETS = {"COPY": 12, "`optimize`": 22, "`scan` class": 12, "`lookup` class": 2,
                   "`shuffle` class": None}


def _measure(bench: Bench, rows: int) -> dict[str, float]:
    data, seconds = datasets.events(bench, rows), {}
    for label, cost in zip(("COPY", "`optimize`"), timed_load(bench, data)):
        seconds[label] = cost.seconds
        bench.report.memory(f"{label} of {rows:,} rows", cost.private_bytes, 1024)
    bench.ours.run("VACUUM ANALYZE events; SELECT pg_prewarm('events'); CHECKPOINT")
    with datasets.duckdb_session(bench, data) as duckdb:
        for kind in ("scan", "lookup", "shuffle"):
            queries = [query for query in (*read_queries("queries.sql"), _LOOKUP)
                       if query.kind == kind]
            times = time_queries(bench, queries, [bench.ours, *duckdb])
            seconds[f"`{kind}` class"] = geometric_mean(row["ours"] for row in times.values())
    return seconds


@scenario("scale", "Ten times the rows", position=81, opt_in=True)
def scale(bench: Bench) -> None:
    small, large = (_measure(bench, rows) for rows in (bench.rows, 10 * bench.rows))
    bench.report.note(f"The lookup is of one tenant and one hour. {10 * bench.rows:,} rows are set"
                      f" beside {bench.rows:,}.")
    for label, at_most in _GROWTH_TARGETS.items():
        bench.report.time_ratio(f"{label}, times as long", large[label], small[label],
                                at_most=at_most)
