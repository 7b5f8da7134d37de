"""What Bloom filters skip, and what they cost."""

from statistics import mean

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_same


@scenario("bloom", "Bloom filters on a unique text column")
def bloom(bench: Bench) -> None:
    ours, rows = bench.ours, bench.rows
    ours.run("CREATE TABLE plain (id bigint, token text) WITH (auto_maintenance = off);"
             "CREATE TABLE filtered (LIKE plain)"
             " WITH (auto_maintenance = off, bloom_columns = 'token');"
             f"INSERT INTO plain SELECT i, md5(i::text) FROM generate_series(1, {rows}) AS i;"
             "INSERT INTO filtered SELECT * FROM plain ORDER BY id")
    for table in ("plain", "filtered"):
        datasets.settle(ours, table)

    def lookup(table: str, row: int) -> str:
        return f"SELECT id FROM {table} WHERE token = md5('{row}')"

    wanted = range(1, rows, rows // 20)
    for row in wanted:
        check_same("lookup", ours.run(lookup("filtered", row)), [[str(row)]], "its generator")
    read = mean(measure.rows_read(ours, lookup("filtered", row)) for row in wanted)
    extra = datasets.bucket_bytes(ours, "filtered") - datasets.bucket_bytes(ours, "plain")
    bench.report.figure("Rows read for one value, %", 100 * read / rows, at_most=3)
    bench.report.figure("Bytes of filter a value", extra / rows, at_most=2)
    bench.report.time_ratio("A lookup, times faster than without the filters",
                            ours.best(lookup("plain", wanted[7]), bench.runs),
                            ours.best(lookup("filtered", wanted[7]), bench.runs))
