"""Expiry of the oldest rows of a table in arrival order, beside DELETE on heap."""

from harness import datasets
from harness.bench import Bench, scenario
from harness.queries import check_beside_heap


@scenario("expiry", "Expiry", position=42)
def expiry(bench: Bench) -> None:
    ours, heap, data = bench.ours, bench.heap, datasets.events(bench)
    ours.run(f"CREATE TABLE aging ({data.columns}) WITH (auto_maintenance = off)")
    heap.run(f"CREATE TABLE aging ({data.columns})")

    # The two tables must lose the same rows, though the clock moves on: so the rows after the
    # oldest tenth are a day younger than the data set says, and the cutoff falls in that gap.
    datasets.shared(heap, data)
    tenth = heap.run("SELECT percentile_disc(0.1) WITHIN GROUP (ORDER BY ts) FROM events")[0][0]
    shift = heap.run(f"SELECT now() - interval '8760 hours' - '{tenth}'::timestamptz")[0][0]
    others = ", ".join(row[0] for row in heap.run(
        "SELECT attname FROM pg_attribute WHERE attrelid = 'aging'::regclass AND attnum > 1"
        " ORDER BY attnum"))
    for session in (ours, heap):
        session.run("SET synchronize_seqscans = off; INSERT INTO aging"
                    f" SELECT ts + '{shift}' + (ts >= '{tenth}')::int * interval '1 day', {others}"
                    " FROM heap.events; RESET synchronize_seqscans; VACUUM ANALYZE aging")
    ours.run("CALL append_delta.maintain('aging');"
             "ALTER TABLE aging SET (expire_column = ts, expire_after = '8760 hours'); CHECKPOINT")

    seconds = ours.seconds("CALL append_delta.maintain('aging')")
    deleting = heap.seconds("DELETE FROM aging WHERE ts < now() - interval '8760 hours'")
    check_beside_heap(bench, "SELECT count(*), min(ts), sum(bytes) FROM aging")
    bench.report.time_ratio("Expiring the oldest tenth, times faster than DELETE on heap",
                            deleting, seconds, at_least=20)
