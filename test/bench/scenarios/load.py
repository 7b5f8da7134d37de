"""Loading: time, size, WAL and memory, for bulk loads and for single rows."""

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.measure import Cost
from harness.queries import check_beside_heap, check_same, fingerprint
from harness.report import megabytes


def timed_load(bench: Bench, data: datasets.Dataset, settings: str = "") -> tuple[Cost, Cost]:
    """Loads our table anew, and returns the costs of COPY and of optimize."""
    copy = _timed_copy(bench, "ours", data, settings)
    return copy, measure.cost(bench, "ours", datasets.optimize_statement(data.name), settings)


def _timed_copy(bench: Bench, engine: str, data: datasets.Dataset, settings: str = "") -> Cost:
    session = bench.session(engine)
    session.run(f"DROP TABLE IF EXISTS {engine}_scratch.{data.name}")
    datasets.create(session, data, data.name)
    return measure.cost(bench, engine, datasets.copy_statement(data, data.name), settings)


def _report_sizes(bench: Bench, data: datasets.Dataset) -> None:
    stored = datasets.bucket_bytes(bench.ours, data.name)
    duckdb = datasets.duckdb_file(bench, data)
    if duckdb:
        bench.report.size_ratio("Bytes in buckets, of DuckDB's file", stored,
                                duckdb.stat().st_size, 0.75)
    bench.report.size_ratio("Bytes in buckets, of heap's", stored,
                            datasets.relation_bytes(bench.heap, data.name))
    bench.report.size_ratio("The relation before VACUUM, times its buckets",
                            datasets.relation_bytes(bench.ours, data.name), stored, 2.2)


@scenario("load", "Loading the reference data", position=10)
def load(bench: Bench) -> None:
    data = datasets.events(bench)
    heaps, copies, optimizes = [], [], []
    for _ in range(bench.long_runs):
        heaps.append(_timed_copy(bench, "heap", data))
        copy, optimize = timed_load(bench, data)
        copies.append(copy)
        optimizes.append(optimize)
    heap, copy, optimize = (min(costs, key=lambda cost: cost.seconds)
                            for costs in (heaps, copies, optimizes))

    report = bench.report
    report.time_ratio("COPY from CSV, times heap's time", copy.seconds, heap.seconds, at_most=1)
    report.time_ratio("`optimize`, times heap's COPY", optimize.seconds, heap.seconds, at_most=1.2)
    _report_sizes(bench, data)
    report.size_ratio("WAL of COPY and `optimize`, of heap's for COPY",
                      copy.wal_bytes + optimize.wal_bytes, heap.wal_bytes, 1)
    report.memory("COPY", max(cost.private_bytes for cost in copies), 1024)
    report.memory("`optimize`", max(cost.private_bytes for cost in optimizes), 1024)

    for session in (bench.ours, bench.heap):
        session.run(f"VACUUM ANALYZE {data.name}")
        datasets.share(session, data)
    check_beside_heap(bench, fingerprint(data.name))
    bench.heap.run("CHECKPOINT")


@scenario("load_memory", "Loading with `maintenance_work_mem = '64MB'`", position=20)
def load_memory(bench: Bench) -> None:
    costs = timed_load(bench, datasets.events(bench), "SET maintenance_work_mem = '64MB'")
    for label, cost in zip(("COPY", "`optimize`"), costs):
        bench.report.memory(label, cost.private_bytes, 64)
        bench.report.figure(f"{label}, seconds", cost.seconds)


# An event whose values pgbench draws, so that the server's time goes into storing it.
INSERT_EVENT = r"""
\set tenant random_exponential(1, 2000, 5)
\set user random(1, 2000000)
\set page random_exponential(1, 500000, 8)
\set latency random_exponential(1, 3000, 6)
\set bytes random_exponential(200, 2000000, 6)
INSERT INTO events VALUES (now(), :tenant, :user, 'US', 'ios', 'view',
    'https://shop.example.com/product/' || :page, 200, :latency, :bytes, NULL, 1.5);
"""


@scenario("inserts", "Single-row inserts from four clients", position=30)
def inserts(bench: Bench) -> None:
    data = datasets.events(bench)
    datasets.create(bench.heap, data, "events")
    datasets.create(bench.ours, data, "events")
    bench.ours.run("ALTER TABLE events RESET (auto_maintenance)")
    ours, heap = measure.rates(bench, clients=4, script=INSERT_EVENT)
    bench.report.figure("Rate with the worker on, of heap's", ours / heap, at_least=0.8,
                        detail=f"{ours:,.0f} / {heap:,.0f} a second")

    datasets.create(bench.ours, data, "bulk")
    bench.ours.run("INSERT INTO bulk SELECT * FROM events")
    for table in ("events", "bulk"):
        datasets.settle(bench.ours, table)
    bench.report.size_ratio("Bytes once merged, times a bulk load's",
                            datasets.bucket_bytes(bench.ours, "events"),
                            datasets.bucket_bytes(bench.ours, "bulk"), 1.05)


@scenario("large", "Buckets of the default size, on over 2 GB stored", position=80, opt_in=True)
def large(bench: Bench) -> None:
    ours, rows = bench.ours, bench.scaled(2_400_000)
    # Digests do not compress, which reaches the size in few rows.
    payload = " || ".join(f"sha512(int8send(i * 16 + {part}))" for part in range(16))
    ours.run("CREATE TABLE large (key bigint, payload bytea) WITH (cluster_by = 'key',"
             " auto_maintenance = off);"
             f"INSERT INTO large SELECT hashint8extended(i, 0), {payload}"
             f" FROM generate_series(1::bigint, {rows}) AS i")
    loaded = ours.run(fingerprint("large"))
    table = []
    for stage in ("loaded", "optimized"):
        if stage == "optimized":
            datasets.settle(ours, "large")
        buckets = ours.run("SELECT kind, segments, rows, bytes FROM append_delta.buckets('large')")
        table += [[stage, kind, segments, f"{int(count):,}", megabytes(int(size))]
                  for kind, segments, count, size in buckets]
    check_same("optimize", ours.run(fingerprint("large")), loaded, "the table as loaded")
    bench.report.table(["Table", "Bucket", "Segments", "Rows", "Size"], table)
    sizes = [int(bucket[3]) / 2**20 for bucket in buckets]
    bench.report.figure("MB stored", sum(sizes), at_least=bench.scaled(2048))
    bench.report.figure("The largest bucket, MB", max(sizes), at_most=750)
