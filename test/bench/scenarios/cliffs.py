"""Row-wise work and large counts of objects, where a column store is apt to fall behind heap."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.bench import Bench, scenario
from harness.queries import check_beside_heap, check_same
from harness.session import Session


@dataclass(frozen=True)
class _Case:
    """`setup` makes a table t, which is optimized before `indexes` are built."""
    label: str
    setup: str
    indexes: str
    work: str
    check: str
    at_most: float = 5


def _loop(count: int, statement: str) -> str:
    return f"DO $$ BEGIN FOR i IN 1..{count} LOOP {statement}; END LOOP; END $$"


def _partitions(count: int) -> str:
    return "".join(f"CREATE TABLE t_{part} PARTITION OF t FOR VALUES IN ({part});"
                   for part in range(count))


_MAXIMA = ", ".join(f"max(c{c})" for c in range(1000))
_SMALL_COLUMN = ("SELECT sum((SELECT status FROM t WHERE id = i * 389 % 3000 + 1))"
                 " FROM generate_series(1, 5000) i")
_SMALL_COLUMN_JOIN = "sum(status) FROM generate_series(1, 5) n JOIN t ON id = n * 389 % 3000 + 1"
_LARGE_ROWS = """
    CREATE TABLE t AS SELECT i AS id,
        (SELECT string_agg('word' || abs(hashint4(i * 2500 + j) % 1000), ' ')
         FROM generate_series(1, 2500) j) AS body, i AS status
    FROM generate_series(1, 3000) i"""
_RANGE_JOIN = "sum(amount) FROM windows w JOIN t ON t.ts BETWEEN w.lo AND w.hi"
_KEY = "ALTER TABLE t ADD PRIMARY KEY (id)"

_CASES = (
    _Case("ORDER BY an index with a LIMIT, over 12 partitions",
          "CREATE TABLE t (at int, part int, note text) PARTITION BY LIST (part);"
          f"{_partitions(12)} INSERT INTO t SELECT i, i % 12, md5(i::text)"
          " FROM generate_series(1, 120000) i",
          "CREATE INDEX ON t (at); SET enable_seqscan = off",
          _loop(5, "PERFORM * FROM t ORDER BY at LIMIT 5000"),
          "SELECT * FROM t ORDER BY at LIMIT 5000"),
    _Case("ORDER BY an index with a LIMIT, over 8 segments that interleave",
          "CREATE TABLE t AS SELECT i AS id, i % 100 AS amount, md5(i::text) AS note"
          " FROM generate_series(1, 1000000) i ORDER BY i % 8, i",
          f"{_KEY}; SET enable_seqscan = off",
          _loop(5, "PERFORM * FROM t ORDER BY id LIMIT 5000"),
          "SELECT * FROM t ORDER BY id LIMIT 5000"),
    _Case("ORDER BY the primary key with an OFFSET of 100,000",
          "CREATE TABLE t AS SELECT i AS id, i % 7 AS kind, i % 100 AS amount, md5(i::text) AS note"
          " FROM generate_series(1, 800000) i ORDER BY hashint4(i / 5000), i",
          f"{_KEY}; SET work_mem = '4MB'; SET max_parallel_workers_per_gather = 0",
          "SELECT * FROM t ORDER BY id OFFSET 100000 LIMIT 10",
          "SELECT * FROM t ORDER BY id OFFSET 100000 LIMIT 10"),
    _Case("Planning max() of 1,000 columns",
          f"CREATE TABLE t AS SELECT {', '.join(f'i AS c{c}' for c in range(1000))}"
          " FROM generate_series(1, 100) i", "",
          f"EXPLAIN SELECT {_MAXIMA} FROM t", f"SELECT {_MAXIMA} FROM t"),
    _Case("A range join to an indexed column",
          "CREATE TABLE t AS SELECT i AS ts, i % 7 AS kind, i % 100 AS amount"
          " FROM generate_series(1, 200000) i ORDER BY hashint4(i)",
          "ALTER TABLE t ADD PRIMARY KEY (ts); CREATE TEMP TABLE windows USING heap AS"
          " SELECT i * 900 AS lo, i * 900 + 5 AS hi FROM generate_series(1, 200) i;"
          "ANALYZE windows", _loop(5, f"PERFORM {_RANGE_JOIN}"), f"SELECT {_RANGE_JOIN}"),
    _Case("2,000 updates of one row in a transaction",
          "CREATE TABLE t AS SELECT i AS id, 0 AS n FROM generate_series(1, 10000) i", _KEY,
          _loop(2000, "UPDATE t SET n = n + 1 WHERE id = 1"), "SELECT sum(n) FROM t"),
    _Case("A small column after one of 20 kB, by primary key", _LARGE_ROWS, _KEY,
          _SMALL_COLUMN, _SMALL_COLUMN),
    _Case("The same in a join", _LARGE_ROWS, _KEY, _loop(1000, f"PERFORM {_SMALL_COLUMN_JOIN}"),
          f"SELECT {_SMALL_COLUMN_JOIN}"),
    _Case("A row of 1,500 columns by primary key",
          "CREATE TABLE t AS SELECT i AS id,"
          f" {', '.join(f'i * {c} % 1000 AS c{c}' for c in range(1, 1500))}"
          " FROM generate_series(1, 3000) i", _KEY,
          _loop(200, "PERFORM * FROM t WHERE id = i * 389 % 3000 + 1"),
          "SELECT * FROM t WHERE id IN (1, 2048, 2049, 3000) ORDER BY id"),
)

_TAGGED = """
    CREATE TABLE t AS SELECT i AS id, abs(hashint4(i)) % 250 AS kind, i % 1000 AS amount,
                             ARRAY[abs(hashint4(i)) % 250, 250 + i % 7] AS tags,
                             md5(i::text) AS note
    FROM generate_series(1, 1000000) i"""
_SCATTERED = tuple(
    _Case(f"{name} of 4,000 scattered rows", _TAGGED,
          f"CREATE INDEX ON t {index}; SET enable_seqscan = off; SET enable_indexscan = off",
          _loop(10, f"PERFORM {query}"), f"SELECT {query}", at_most=4)
    for name, index, query in (
        ("A bitmap scan", "(kind)", "sum(id), sum(amount), max(note) FROM t WHERE kind = 7"),
        ("A GIN scan", "USING gin (tags)",
         "sum(id), sum(amount), max(note) FROM t WHERE tags @> '{7}'")))


def _beside_heap(bench: Bench, case: _Case) -> None:
    bench.clean()
    sessions = (bench.ours, bench.heap)
    for session in sessions:
        session.run(case.setup)
        if session is bench.ours:
            session.run("CALL append_delta.optimize('t')")
        session.run(f"{case.indexes}; ANALYZE t")
    rounds = [[session.seconds(case.work) for session in sessions] for _ in range(bench.runs)]
    check_beside_heap(bench, case.check)
    ours, heap = (min(times) for times in zip(*rounds))
    bench.report.time_ratio(f"{case.label}, times heap", ours, heap, at_most=case.at_most)


@scenario("row_wise", "Row-wise work that heap is made for", position=33)
def row_wise(bench: Bench) -> None:
    for case in _CASES:
        _beside_heap(bench, case)


@scenario("scattered", "Scattered rows through an index", position=34)
def scattered(bench: Bench) -> None:
    for case in _SCATTERED:
        _beside_heap(bench, case)


@scenario("lookups", "Unprepared lookups among 5,000 segments, beside 500", position=35)
def lookups(bench: Bench) -> None:
    ours, counts = bench.ours, (5000, 500)
    for count in counts:
        ours.run(f"CREATE TABLE t_{count} WITH (cluster_by = key, segment_rows = 1024) AS"
                 " SELECT i AS key, i % 1024 * 5000 + i / 1024 AS id"
                 f" FROM generate_series(0, {count * 1024 - 1}) AS i;"
                 f"CALL append_delta.optimize('t_{count}');"
                 f"CREATE INDEX ON t_{count} (id); VACUUM ANALYZE t_{count}")
    for label, condition in (("an index", "id = ' || i % 1024 * 5000 + i / 1024"),
                             ("the key", "key = ' || i")):
        many, few = ours.best_in_turns([f"""
            DO $$ DECLARE found int; BEGIN FOR i IN 1..500000 BY 499 LOOP
                EXECUTE 'SELECT key FROM t_{count} WHERE {condition} INTO STRICT found;
                ASSERT found = i;
            END LOOP; END $$""" for count in counts], bench.runs)
        bench.report.time_ratio(f"1,000 lookups by {label}, times as long", many, few, at_most=1.5)


def _growth(bench: Bench, seconds: Callable[[int], float], count: int) -> tuple[float, float]:
    """The best times for a count of objects, and for a tenth of it."""
    rounds = [(seconds(count), seconds(count // 10)) for _ in range(bench.long_runs)]
    return min(many for many, _ in rounds), min(few for _, few in rounds)


def _interleaved_insert(session: Session, partitions: int) -> float:
    rows = partitions * 1500
    session.run("CREATE TABLE t (part int, id int, note text) PARTITION BY LIST (part);"
                f"{_partitions(partitions)} CHECKPOINT")
    seconds = session.seconds(f"INSERT INTO t SELECT i % {partitions}, i, 'note ' || i"
                              f" FROM generate_series(1, {rows}) AS i")
    check_same("INSERT", session.run("SELECT count(*) FROM t"), [[str(rows)]], "arithmetic")
    session.run("DROP TABLE t")
    return seconds


@scenario("partitions", "One interleaved INSERT into 1,000 partitions, beside 100", position=36)
def partitions(bench: Bench) -> None:
    bench.restart("maintenance_work_mem=64MB", "append_delta.max_workers=0")
    ours = _growth(bench, lambda count: _interleaved_insert(bench.ours, count), 1000)
    heap = _growth(bench, lambda count: _interleaved_insert(bench.heap, count), 1000)
    bench.restart()
    bench.report.time_ratio("Heap, times as long", *heap)
    bench.report.time_ratio("append_delta, times as long", *ours, at_most=heap[0] / heap[1])
    bench.report.time_ratio("1,000 partitions, times heap", ours[0], heap[0])


def _drop_clones(session: Session, count: int) -> float:
    """Each clone follows a write, and so shares a file of its own with the source."""
    session.run("CREATE TABLE source (id int) WITH (auto_maintenance = off)")
    for clone in range(count):
        session.run("TRUNCATE source; INSERT INTO source SELECT generate_series(1, 2000);"
                    f"SELECT append_delta.clone('source', 'clone_{clone}')")
    seconds = session.seconds("".join(f"DROP TABLE clone_{clone};" for clone in range(count)))
    session.run("DROP TABLE source")
    return seconds


@scenario("clone_drops", "Dropping 300 clones, beside 30", position=37)
def clone_drops(bench: Bench) -> None:
    bench.ours.run("SET synchronous_commit = off")
    bench.report.time_ratio("Times as long",
                            *_growth(bench, lambda count: _drop_clones(bench.ours, count), 300),
                            at_most=15)
