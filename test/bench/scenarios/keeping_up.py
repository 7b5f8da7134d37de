"""What the worker achieves by itself, under PostgreSQL's and the library's default settings."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import quantiles

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_same
from harness.report import megabytes, number

_DEFAULTS = ("shared_buffers=128MB", "work_mem=4MB", "maintenance_work_mem=64MB", "autovacuum=on",
             "max_wal_size=1GB", "checkpoint_timeout=5min")
_BATCH, _BATCHES = 2000, 50
_TABLE = "FROM append_delta.tables WHERE relation = 'fed'::regclass"
_UNSORTED = """
    SELECT tail_rows + (SELECT coalesce(sum(rows), 0) FROM append_delta.buckets('fed')
                        WHERE kind = 'incremental'), max_depth
    FROM append_delta.clustering_info('fed')"""


@contextmanager
def _default_settings(bench: Bench) -> Iterator[None]:
    bench.restart(*_DEFAULTS)
    try:
        yield
    finally:
        bench.restart()


def _create(bench: Bench, key: str, options: str = "") -> None:
    bench.ours.run(f"""
        DROP TABLE IF EXISTS fed, feed;
        CREATE TABLE feed USING heap AS
        SELECT row_number() OVER () - 1 AS id, * FROM event_rows(1, {_BATCH * _BATCHES});
        CREATE INDEX ON feed (id); VACUUM ANALYZE feed;
        CREATE TABLE fed (LIKE feed{key}) WITH (cluster_by = 'tenant_id, ts'{options})""")


def _feed(bench: Bench, rate: int, seconds: int) -> list[float]:
    """Repeats the same rows with later times and ids. Returns how long each batch took."""
    latencies = []
    start = time.monotonic()
    for first in range(0, rate * seconds, _BATCH):
        time.sleep(max(0, start + first / rate - time.monotonic()))
        place = first % (_BATCH * _BATCHES)
        latencies.append(bench.ours.seconds(f"""
            INSERT INTO fed
            SELECT id + {first - place}, ts + {first - place} * interval '250 ms', tenant_id,
                   user_id, country, device, event_type, url, status, latency_ms, bytes, revenue,
                   score
            FROM feed WHERE id BETWEEN {place} AND {place + _BATCH - 1}"""))
    return latencies


def _keep_up(bench: Bench, rate: int, key: str) -> None:
    seconds, samples = bench.scaled(600, least=10), []
    _create(bench, key, ", auto_maintenance = off")
    idle = _feed(bench, rate, bench.scaled(60, least=10))
    _create(bench, key)
    with bench.new_session() as watcher:
        with measure.repeating(lambda: samples.append(watcher.run(_UNSORTED)[0]), 0.5):
            start = time.monotonic()
            busy = _feed(bench, rate, seconds)
            reached = rate * seconds / (time.monotonic() - start)
        time.sleep(10)
        depth = int(watcher.run(_UNSORTED)[0][1])
    rewrites = bench.ours.number(f"SELECT rows_rewritten::float8 / rows_inserted {_TABLE}")
    check_same("the feed", bench.ours.run("SELECT count(*), sum(id) FROM fed"),
               [[str(rate * seconds), str(sum(range(rate * seconds)))]], "arithmetic")

    report = bench.report
    report.note(f"{seconds} seconds of {_BATCH:,}-row batches, at {reached:,.0f} rows a second.")
    report.figure("Most rows in the tail and incremental buckets, seconds of the feed",
                  max(int(rows) for rows, _ in samples) / reached, at_most=10)
    report.figure("Greatest depth", max(int(deep) for _, deep in samples))
    report.figure("Depth 10 seconds after the end", depth, at_most=8)
    report.time_ratio("99th percentile of a batch, times that with the worker off",
                      quantiles(busy, n=100)[98], quantiles(idle, n=100)[98], at_most=2)
    report.figure("Rewrites a row", rewrites)
    if key:
        size = datasets.relation_bytes(bench.ours, "fed_pkey")
        bench.ours.run("REINDEX TABLE fed")
        report.size_ratio("The index, times a new one", size,
                          datasets.relation_bytes(bench.ours, "fed_pkey"))


@scenario("feed", "A feed of 100,000 rows a second", position=53, opt_in=True)
def feed(bench: Bench) -> None:
    with _default_settings(bench):
        _keep_up(bench, 100_000, "")


@scenario("keyed_feed", "A feed of 20,000 rows a second, with a primary key", position=54,
          opt_in=True)
def keyed_feed(bench: Bench) -> None:
    with _default_settings(bench):
        _keep_up(bench, 20_000, ", PRIMARY KEY (id)")


def _file_over_data(bench: Bench, label: str) -> None:
    file, data = bench.ours.run("SELECT pg_relation_size('fed'), sum(bytes)"
                                " FROM append_delta.segments('fed')")[0]
    bench.report.size_ratio(f"File over data, {label}", int(file), int(data), 1.2)


@scenario("space", "Giving space back", position=55)
def space(bench: Bench) -> None:
    with _default_settings(bench):
        _create(bench, "")
        _feed(bench, 100_000, bench.scaled(30, least=5))
        time.sleep(60)
        _file_over_data(bench, "a minute after a feed")
        bench.report.figure("Depth by then", bench.ours.number(f"SELECT max_depth {_TABLE}"))
        bench.ours.run("DELETE FROM fed WHERE id % 100 < 93; CALL append_delta.optimize('fed')")
        _file_over_data(bench, "after deleting 93% and `optimize`")


@scenario("index_churn", "An index under steady updates", position=56)
def index_churn(bench: Bench) -> None:
    ours, rows, sizes = bench.ours, bench.scaled(500_000), []
    ours.run("CREATE TABLE churned (id int PRIMARY KEY, key int, n int)"
             " WITH (cluster_by = key, auto_maintenance = off);"
             f"INSERT INTO churned SELECT i, hashint4(i), 0 FROM generate_series(1, {rows}) AS i")
    for turn in range(40):
        ours.run(f"UPDATE churned SET n = n + 1 WHERE id % 10 = {turn % 10};"
                 "CALL append_delta.maintain('churned')")
        sizes.append(datasets.relation_bytes(ours, "churned_pkey"))
    check_same("UPDATE", ours.run("SELECT min(n), max(n), count(*) FROM churned"),
               [["4", "4", str(rows)]], "arithmetic")
    bench.report.note(f"{rows:,} rows; each round updates a tenth and calls `maintain`. The index"
                      f" had {megabytes(sizes[0])} after the first, and at most"
                      f" {number(max(sizes) / sizes[0])} times that.")
    bench.report.size_ratio("After 40 rounds, times that after 20", sizes[39], sizes[19], 1.1)
