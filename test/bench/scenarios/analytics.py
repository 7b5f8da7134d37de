"""Joins, windows, sorts and set operations on data other than TPC's."""

from harness import datasets, schemas
from harness.bench import Bench, scenario
from harness.comparison import DUCKDB, OURS, Comparison, contender
from harness.queries import read_queries


@scenario("analyst", "Sessions, funnels, rankings and percentiles", position=18)
def analyst(bench: Bench) -> None:
    data, queries = datasets.events(bench), read_queries("analyst.sql")
    datasets.shared(bench.ours, data)
    comparison = Comparison(bench)
    with contender(bench, OURS) as ours, datasets.duckdb_session(bench, data) as duckdb:
        comparison.run(queries, [ours, *duckdb])
    comparison.table(OURS, DUCKDB)
    comparison.mean("Geometric mean, times DuckDB's time", OURS, DUCKDB, at_most=0.33)
    for kind in dict.fromkeys(query.kind for query in queries):
        comparison.mean(f"`{kind}` class, times DuckDB's time", OURS, DUCKDB, kind,
                        at_most=0.8 if kind == "join" else None)
    comparison.worst(OURS, DUCKDB, at_most=1.5)
    comparison.finish()


@scenario("operators", "Each operator with `work_mem = '4MB'`", position=19)
def operators(bench: Bench) -> None:
    data = datasets.events(bench)
    datasets.shared(bench.ours, data)
    queries = [query for file in ("analyst.sql", "operators.sql") for query in read_queries(file)
               if query.kind != "text"]
    comparison = Comparison(bench)
    with (contender(bench, "4MB", "work_mem=4MB") as small, contender(bench, "Tuned") as tuned,
          datasets.duckdb_session(bench, data) as duckdb):
        comparison.run(queries, [small, tuned], duckdb)
    peaks = comparison.peaks(small.name, "work_mem=4MB")
    comparison.table(small.name, tuned.name, peaks)
    comparison.mean("Geometric mean, times the tuned time", small.name, tuned.name)
    comparison.worst(small.name, tuned.name, at_most=3)
    comparison.largest_process(peaks, at_most=64)
    comparison.finish()


def _shop(bench: Bench, *kinds: str) -> Comparison:
    schema, comparison = schemas.shop(bench), Comparison(bench)
    with (contender(bench, OURS, schemas.loaded(bench, schema)) as ours,
          schemas.duckdb_session(bench, schema) as duckdb):
        comparison.run([query for query in schema.queries if query.kind in kinds], [ours, *duckdb])
    comparison.table(OURS, DUCKDB)
    return comparison


@scenario("snowflake", "Joins in a shop's star and snowflake", position=19)
def snowflake(bench: Bench) -> None:
    comparison = _shop(bench, "star", "snowflake")
    comparison.mean("Geometric mean, times DuckDB's time", OURS, DUCKDB, at_most=0.5)
    comparison.worst(OURS, DUCKDB)
    comparison.finish()


@scenario("tracking", "Tracking a shop's orders", position=19)
def tracking(bench: Bench) -> None:
    comparison = _shop(bench, "tracking")
    comparison.mean("Geometric mean, times DuckDB's time", OURS, DUCKDB, at_most=0.33)
    comparison.worst(OURS, DUCKDB, at_most=2.5)
    schemas.report_size(bench, schemas.shop(bench))
    comparison.finish()
