"""What the library and its worker cost the rest of the server, and queries under a writer."""

import time
from statistics import geometric_mean, median, quantiles

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_same, read_queries, time_queries
from harness.report import duration, number
from harness.session import BenchError, Session

from .load import INSERT_EVENT

_WORKER_IS_BUSY = "EXISTS (SELECT FROM append_delta.progress)"


@scenario("preload", "pgbench on heap tables, with the library and without", position=90)
def preload(bench: Bench) -> None:
    bench.ours.run("DROP SCHEMA ours CASCADE; CREATE SCHEMA ours")
    measure.pgbench(bench, "heap", "--initialize", "--scale=10")
    rates: dict[str, list[float]] = {"": [], "append_delta": []}
    for _ in range(bench.runs):
        for library, measured in rates.items():
            bench.restart(f"shared_preload_libraries={library}")
            bench.heap.run("VACUUM pgbench_accounts; SELECT pg_prewarm('pgbench_accounts')")
            measured.append(measure.rate(bench, "heap", 4, bench.scaled(4)))
    without, preloaded = median(rates[""]), median(rates["append_delta"])
    bench.report.figure("Median rate, of that without the library", preloaded / without,
                        at_least=0.95, detail=f"{preloaded:,.0f} / {without:,.0f} a second")


def _percentile_99(latencies: list[float]) -> float:
    if len(latencies) < 100:
        raise BenchError("the worker was done too soon to be measured: raise ROWS")
    return quantiles(latencies, n=100)[98]


@scenario("latency", "Insert latency beside a large recluster", position=51)
def latency(bench: Bench) -> None:
    ours, data, seconds = bench.ours, datasets.events(bench), bench.scaled(10, least=3)
    datasets.create(ours, data, "events", "overlap_threshold = 1")
    ours.run(f"{datasets.copy_statement(data, 'events')}; CHECKPOINT")

    def insert(watch: list[tuple[float, bool]]) -> list[tuple[float, float]]:
        def look() -> None:
            watch.append((time.time(), ours.run(f"SELECT {_WORKER_IS_BUSY}") == [["t"]]))

        with measure.repeating(look, 0.1):
            return measure.latencies(bench, 1000, seconds, INSERT_EVENT)

    # Switching the worker off stops its task, so each round has the whole table to recluster.
    rounds = []
    for _ in range(bench.long_runs + 1):
        idle = [latency for _, latency in insert([])]
        ours.run("ALTER TABLE events RESET (auto_maintenance)")
        measure.wait_until(ours, _WORKER_IS_BUSY)
        watch: list[tuple[float, bool]] = []
        inserts = insert(watch)
        done = next((when for when, is_busy in watch if not is_busy), time.time())
        busy = [latency for when, latency in inserts if when < done]
        rounds.append((_percentile_99(busy), _percentile_99(idle)))
        ours.run("ALTER TABLE events SET (auto_maintenance = off); CHECKPOINT")
        if watch and not watch[-1][1]:
            break
    rounds.sort(key=lambda pair: pair[0] / pair[1])
    ratios = ", ".join(number(pair[0] / pair[1]) for pair in rounds)
    bench.report.note(f"One client inserts 1,000 rows a second, for {seconds} seconds with the"
                      " worker idle and then while it reclusters the same table. Each round's"
                      f" ratio: {ratios}.")
    bench.report.time_ratio("99th percentile, times that with the worker idle (median round)",
                            *rounds[len(rounds) // 2], at_most=2)


class _Feeder:
    """Adds 20,000 rows a second, in ten transactions. It repeats a few seconds of rows with later
    times, so that its own time goes into storing rows and not into making them."""

    _BATCH, _BATCHES = 2000, 50

    def __init__(self, bench: Bench, session: Session) -> None:
        self._session = session
        session.run(f"""
            CREATE TABLE feed USING heap AS
            SELECT (row_number() OVER () - 1) / {self._BATCH} AS batch, *
            FROM event_rows({bench.rows + 1}, {bench.rows + self._BATCH * self._BATCHES});
            CREATE INDEX ON feed (batch); ANALYZE feed""")
        self.rows = 0
        self.start = time.monotonic()

    def step(self) -> None:
        if self.rows > 20_000 * (time.monotonic() - self.start):
            return
        lap, batch = divmod(self.rows // self._BATCH, self._BATCHES)
        self._session.run(f"""
            INSERT INTO events
            SELECT ts + {lap * self._BATCHES * self._BATCH} * interval '250 ms', tenant_id, user_id,
                   country, device, event_type, url, status, latency_ms, bytes, revenue, score
            FROM feed WHERE batch = {batch}""")
        self.rows += self._BATCH


@scenario("writer", "The reference queries beside a writer", position=52)
def writer(bench: Bench) -> None:
    ours, queries = bench.ours, read_queries("queries.sql")
    datasets.taken(ours, datasets.events(bench))
    quiet = time_queries(bench, queries, [ours])

    ours.run("ALTER TABLE events RESET (auto_maintenance)")
    with bench.new_session() as session:
        feeder = _Feeder(bench, session)
        with measure.repeating(feeder.step, 0.005):
            time.sleep(bench.scaled(30, least=6))
            busy = [ours.best(query.sql, bench.runs) for query in queries]
            depth, tail = ours.run("SELECT max_depth, tail_rows"
                                   " FROM append_delta.clustering_info('events')")[0]
            rate = feeder.rows / (time.monotonic() - feeder.start)
    check_same("the writer", ours.run("SELECT count(*) FROM events"),
               [[str(bench.rows + feeder.rows)]], "arithmetic")

    pairs = [(quiet[query]["ours"], seconds) for query, seconds in zip(queries, busy)]
    bench.report.table(["Query", "Quiet", "Beside the writer", "Ratio"],
                       [[query.name, duration(old), duration(new), number(new / old)]
                        for query, (old, new) in zip(queries, pairs)])
    bench.report.note(f"The writer added {feeder.rows:,} rows at {rate:,.0f} a second, under the"
                      f" worker alone. At the end the depth was {depth}, with {tail} tail rows.")
    bench.report.figure("Times as long as on the quiet table (geometric mean)",
                        geometric_mean(new / old for old, new in pairs))
