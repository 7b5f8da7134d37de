"""Deletes, updates and fetches by primary key."""

from statistics import geometric_mean

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_beside_heap, check_same, read_queries
from harness.report import duration, number
from harness.session import Session


def _delete_scattered_rows(bench: Bench) -> None:
    """A clone keeps every row, in the same pages."""
    ours = bench.ours
    ours.run("SELECT append_delta.clone('events', 'intact'); ANALYZE intact")
    for session in (ours, bench.heap):
        session.run("DELETE FROM events WHERE (user_id + bytes + latency_ms) % 100 = 0")
    times = {}
    for query in read_queries("queries.sql"):
        check_beside_heap(bench, query.sql)
        times[query.name] = ours.best_in_turns([query.sql.replace("events", "intact"), query.sql],
                                               3 * bench.runs)
    bench.report.table(["Query", "No row deleted", "1% deleted", "Ratio"],
                       [[name, duration(old), duration(new), number(new / old)]
                        for name, (old, new) in times.items()])
    bench.report.figure("Queries with 1% deleted at random, times as long (geometric mean)",
                        geometric_mean(new / old for old, new in times.values()), at_most=1.3)
    bench.report.time_ratio("The same, all together", sum(new for _, new in times.values()),
                            sum(old for old, _ in times.values()))


def _delete_tenant(bench: Bench) -> None:
    bench.heap.run("CREATE INDEX ON events (tenant_id, ts); CHECKPOINT")
    ours, heap = (session.seconds("DELETE FROM events WHERE tenant_id = 1")
                  for session in (bench.ours, bench.heap))
    bench.report.time_ratio("DELETE of the largest tenant, times faster than heap with a btree",
                            heap, ours, at_least=2)
    check_beside_heap(bench, "SELECT count(*), min(tenant_id), sum(bytes) FROM events")


def _delete_everything(bench: Bench) -> None:
    cost = measure.cost(bench, "ours", "DELETE FROM events")
    check_same("DELETE", bench.ours.run("SELECT count(*) FROM events"), [["0"]], "an empty table")
    bench.report.memory("DELETE of every row", cost.private_bytes, 256)
    bench.report.figure("DELETE of every row, seconds", cost.seconds)


# It uses up the shared tables, so it comes after the scenarios that only read them.
@scenario("deletes", "Deletes", position=40)
def deletes(bench: Bench) -> None:
    for session in (bench.ours, bench.heap):
        datasets.taken(session, datasets.events(bench))
    _delete_scattered_rows(bench)
    _delete_tenant(bench)
    _delete_everything(bench)


def _load_keyed(session: Session, data: datasets.Dataset) -> None:
    datasets.create(session, data, "keyed")
    session.run("ALTER TABLE keyed ADD id bigint; INSERT INTO keyed"
                " SELECT *, row_number() OVER () FROM heap.events")
    datasets.settle(session, "keyed")
    session.run("ALTER TABLE keyed ADD PRIMARY KEY (id); CHECKPOINT;"
                "SELECT pg_prewarm('keyed'), pg_prewarm('keyed_pkey')")


@scenario("by_key", "Single rows by primary key", position=31)
def by_key(bench: Bench) -> None:
    data = datasets.events(bench)
    datasets.shared(bench.heap, data)
    # Each table must number the rows alike.
    for session in (bench.heap, bench.ours):
        session.run("SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0")
        _load_keyed(session, data)
    check_beside_heap(bench, "SELECT keyed.* FROM generate_series(1, 1000) AS i JOIN keyed"
                             f" ON id = 1 + (draw(i, 0) * {bench.rows})::bigint ORDER BY id")

    pick = f"\\set id random(1, {bench.rows})\n"
    ours, heap = measure.rates(bench, 1, pick + "SELECT * FROM keyed WHERE id = :id;")
    bench.report.time_ratio("Fetch of a whole row, times heap's latency", 1 / ours, 1 / heap,
                            at_most=1.5)

    bench.ours.run("ALTER TABLE keyed RESET (auto_maintenance)")
    update = "UPDATE keyed SET bytes = bytes + 1 WHERE id = :id;"
    ours, heap = measure.rates(bench, 1, pick + update)
    bench.report.time_ratio("UPDATE, times heap's latency", 1 / ours, 1 / heap, at_most=1.5)
    ours, heap = measure.rates(bench, 4, pick + update)
    bench.report.figure("UPDATE from four clients, of heap's rate", ours / heap, at_least=1 / 3,
                        detail=f"{ours:,.0f} / {heap:,.0f} a second")


@scenario("churn", "Size under repeated updates of every row", position=41)
def churn(bench: Bench) -> None:
    ours, rows = bench.ours, bench.scaled(1_000_000)
    datasets.load(ours, datasets.events(bench, rows), "events")
    total = int(ours.run("SELECT sum(bytes) FROM events")[0][0])
    sizes = []
    for _ in range(10):
        ours.run("UPDATE events SET bytes = bytes + 1; CALL append_delta.maintain('events');"
                 "VACUUM events")
        sizes.append(datasets.relation_bytes(ours, "events"))
    check_same("UPDATE", ours.run("SELECT count(*), sum(bytes) FROM events"),
               [[str(rows), str(total + 10 * rows)]], "arithmetic")
    bench.report.note(f"{rows:,} rows; each round is UPDATE, `maintain` and VACUUM. MB after each:"
                      f" {', '.join(number(size / 2**20) for size in sizes)}.")
    bench.report.size_ratio("After the tenth round, times the third", sizes[9], sizes[2], 1.1)
