"""Refreshing a table from a full snapshot, and what a clone costs."""

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_same

KEY = "day, product_id, store_id, attribute_id"
COLUMNS = ("day date, product_id int, store_id int, attribute_id smallint, attr_value int,"
           " update_id int")
DIGEST = f"SELECT count(*), sum(hashtext(({KEY}, attr_value)::text)) FROM {{}}"


def snapshot(update: int) -> str:
    """Rows in random order. A later update changes 0.1% of them, and shifts the keys a little."""
    return ("SELECT date '2025-01-01' + i % 730, i / 730 / 50, i / 730 % 50 / 5, i / 730 % 5,"
            f" abs(hashint4(i) % 10000) + (i % 1000 = 0)::int * {update}, {update}"
            " FROM generate_series({first}, {last}) AS n,"
            f" LATERAL (SELECT n + {100 * update} AS i) AS shifted"
            f" ORDER BY hashint8extended(i, {update})")


def merge_on_heap(bench: Bench, first: str, second: str, condition: str) -> float:
    bench.heap.run("DROP TABLE IF EXISTS target, staging;"
                   f"CREATE TABLE target ({COLUMNS}); CREATE TABLE staging (LIKE target);"
                   f"COPY target FROM '{first}' (FORMAT csv);"
                   f"ALTER TABLE target ADD PRIMARY KEY ({KEY})")
    bench.heap.run("VACUUM ANALYZE target")
    bench.heap.run("CHECKPOINT")
    matches = " AND ".join(f"t.{column} = s.{column}" for column in KEY.split(", "))
    return bench.heap.seconds(
        f"COPY staging FROM '{second}' (FORMAT csv); ANALYZE staging;"
        f"MERGE INTO target AS t USING staging AS s ON {matches}"
        f" WHEN MATCHED {condition} THEN UPDATE"
        "   SET attr_value = s.attr_value, update_id = s.update_id"
        " WHEN NOT MATCHED THEN INSERT VALUES (s.*)")


def refresh(bench: Bench, file: str) -> float:
    return sum(bench.ours.seconds(statement) for statement in (
        f"COPY staging FROM '{file}' (FORMAT csv)",
        datasets.optimize_statement("staging"),
        "SELECT append_delta.clone('staging', 'target', replace => true)"))


@scenario("snapshots", "Refreshing from a full snapshot, and clones")
def snapshots(bench: Bench) -> None:
    ours, report, rows = bench.ours, bench.report, bench.scaled(5_000_000)
    first, second = (str(datasets.cached_csv(bench, f"snapshot{update}", rows, snapshot(update)))
                     for update in (1, 2))
    ours.run(f"CREATE TABLE staging ({COLUMNS}) WITH (cluster_by = '{KEY}',"
             " merge_mode = 'replacing', version_column = 'update_id', auto_maintenance = off)")
    refresh(bench, first)
    ours.run("CHECKPOINT")
    seconds = refresh(bench, second)
    merge = merge_on_heap(bench, first, second, "")
    check_same("the refresh", ours.run(DIGEST.format("target")),
               bench.heap.run(DIGEST.format("target")), "MERGE")
    report.time_ratio("COPY, optimize and clone, times faster than COPY and MERGE on heap",
                      merge, seconds, at_least=5)
    report.time_ratio("The same, when MERGE skips unchanged rows",
                      merge_on_heap(bench, first, second, "AND t.attr_value <> s.attr_value"),
                      seconds)

    ours.run(f"CREATE TABLE warm ({COLUMNS}); SELECT append_delta.clone('warm', 'warm_clone')")
    copying = ours.seconds("CREATE TABLE source WITH (auto_maintenance = off) AS TABLE target")
    query = "SELECT store_id, count(*), sum(attr_value) FROM {} GROUP BY 1"
    ours.run("ANALYZE source")
    before = ours.best(query.format("source"), 4 * bench.runs)
    report.time_ratio("A clone, times faster than CREATE TABLE AS", copying,
                      ours.seconds("SELECT append_delta.clone('source', 'twin')"), at_least=100)
    ours.run("ANALYZE twin")
    report.time_ratio("Scanning the clone, beside its source before",
                      ours.best(query.format("twin"), 4 * bench.runs), before, at_most=1.05)
    ours.run("VACUUM FULL source")
    cost = measure.cost(bench, "ours", "SELECT append_delta.clone('source', 'another')")
    report.figure("WAL of a clone, MB", cost.wal_bytes / 1e6, at_most=1)
