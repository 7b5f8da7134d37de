"""Replacing tables: what a blind insert saves, and what resolution costs a reader."""

from harness import datasets, measure
from harness.bench import Bench, scenario
from harness.queries import check_same

COLUMNS = "id bigint, version int, topic int, status text, views bigint, score float8"
REPLACING = "merge_mode = replacing, version_column = version"
BATCHES = 8
AGGREGATE = ("SELECT topic, count(*), sum(views), max(score) FROM {} AS posts"
             " GROUP BY topic ORDER BY topic")


def _posts(bench: Bench, rows: int, version: int) -> datasets.Dataset:
    """Distinct keys in scattered order. Those of later versions are among the first's."""
    step = {1: 2654435761, 2: 2246822519, 3: 3266489917}[version]  # primes
    csv = datasets.cached_csv(bench, f"posts{version}", rows, f"""
        SELECT i::bigint * {step} % {bench.rows}, {version}, floor(draw(i, {version}1) * 1000),
               (ARRAY['draft', 'published', 'hidden'])[1 + floor(draw(i, {version}2) * 3)],
               floor(draw(i, {version}3) * 100000), round(draw(i, {version}4)::numeric, 3)
        FROM generate_series({{first}}, {{last}}) AS i""")
    return datasets.Dataset("posts", COLUMNS, "id", csv)


def _load(bench: Bench, data: datasets.Dataset) -> None:
    ours = bench.ours
    times: dict[str, list[float]] = {"plain": [], "posts": []}
    datasets.create(ours, data, "plain")
    datasets.create(ours, data, "posts", REPLACING)
    for _ in range(bench.runs):
        for table, seconds in times.items():
            ours.run(f"TRUNCATE {table}; CHECKPOINT")
            seconds.append(ours.seconds(datasets.copy_statement(data, table)))
    bench.report.time_ratio("COPY, of the rate into a plain table", min(times["plain"]),
                            min(times["posts"]), at_least=0.9)
    for table in times:
        datasets.settle(ours, table)
    datasets.create(bench.heap, data, "posts")
    bench.heap.run(datasets.copy_statement(data, "posts"))


def _beside_plain(bench: Bench, label: str, at_most: float) -> float:
    resolved, plain = bench.ours.best_in_turns(
        [AGGREGATE.format(table) for table in ("posts", "plain")], 4 * bench.runs)
    bench.report.time_ratio(f"Aggregate {label}, times as long as on a plain table", resolved,
                            plain, at_most=at_most)
    return resolved


def _read_unfolded(bench: Bench) -> None:
    ours, heap = bench.ours, bench.heap
    changes = _posts(bench, bench.rows // 100, 2)
    for session in (ours, heap):
        session.run("CREATE TEMP TABLE changes (LIKE posts) USING heap;"
                    + datasets.copy_statement(changes, "changes"))
        for batch in range(BATCHES):
            session.run("INSERT INTO posts SELECT * FROM changes"
                        f" WHERE views % {BATCHES} = {batch}")
    datasets.settle(heap, "posts")
    resolved = _beside_plain(bench, f"with 1% replaced in {BATCHES} batches", 1.5)
    latest = AGGREGATE.format("(SELECT DISTINCT ON (id) * FROM posts ORDER BY id, version DESC)")
    answer, seconds = min((heap.timed(latest) for _ in range(bench.long_runs)),
                          key=lambda run: run[1])
    check_same("the aggregate", ours.run(AGGREGATE.format("posts")), answer, "heap")
    bench.report.time_ratio("The same, times faster than DISTINCT ON over heap", seconds, resolved,
                            at_least=20)
    heap.run("DELETE FROM posts USING changes WHERE posts.id = changes.id AND posts.version = 1")


def _apply_changes(bench: Bench) -> None:
    """Each engine reads the changes from a heap table."""
    ours, heap = bench.ours, bench.heap
    changes = _posts(bench, bench.rows // 10, 3)
    heap.run("ALTER TABLE posts ADD PRIMARY KEY (id); VACUUM posts")
    for session in (ours, heap):
        session.run(f"TRUNCATE changes; {datasets.copy_statement(changes, 'changes')}; CHECKPOINT")
    insert = "INSERT INTO posts SELECT * FROM changes"
    blind = ours.seconds(insert)
    upsert = heap.seconds(f"{insert} ON CONFLICT (id) DO UPDATE"
                          " SET (version, topic, status, views, score) = (excluded.version,"
                          " excluded.topic, excluded.status, excluded.views, excluded.score)")
    bench.report.time_ratio(f"{bench.rows // 10:,} changed rows, times faster than heap's upsert",
                            upsert, blind, at_least=5)
    answer = heap.run(AGGREGATE.format("posts"))
    check_same("the changes", ours.run(AGGREGATE.format("posts")), answer, "heap")
    bench.report.figure("optimize after them, seconds",
                        ours.seconds(datasets.optimize_statement("posts")))
    check_same("optimize", ours.run(AGGREGATE.format("posts")), answer, "heap")


def _bound_memory(bench: Bench, data: datasets.Dataset) -> None:
    versions = bench.scaled(5_000_000)
    datasets.create(bench.ours, data, "backlog", REPLACING)
    bench.ours.run(datasets.copy_statement(data, "backlog"))
    datasets.create(bench.ours, data, "hot", REPLACING)
    bench.ours.run("INSERT INTO hot (id, version, views) SELECT 1, i, i"
                   f" FROM generate_series(1, {versions}) AS i")
    check_same("one key", bench.ours.run("SELECT views FROM hot"), [[str(versions)]], "arithmetic")
    for table, label in (("backlog", f"{bench.rows:,} unsorted keys"),
                         ("hot", f"One key with {versions:,} versions")):
        cost = measure.cost(bench, "ours", AGGREGATE.format(table), "SET work_mem = '16MB'")
        bench.report.memory(f"{label} at work_mem 16MB", cost.private_bytes, 16)
        bench.report.figure(f"{label} at work_mem 16MB, seconds", cost.seconds)


@scenario("merge_modes", "Replacing tables")
def merge_modes(bench: Bench) -> None:
    data = _posts(bench, bench.rows, 1)
    _load(bench, data)
    check_same("the load", bench.ours.run(AGGREGATE.format("posts")),
               bench.ours.run(AGGREGATE.format("plain")), "a plain table")
    _beside_plain(bench, "after optimize", 1.05)
    _read_unfolded(bench)
    _apply_changes(bench)
    _bound_memory(bench, data)


_OTHER_KEYS = {"text": ("slug", "'post-' || lpad(id::text, 9, '0') AS slug"),
               "composite": ("site, post", "(id % 1000)::int AS site, id / 1000 AS post")}


@scenario("merge_keys", "Replacing tables with a text or a composite key")
def merge_keys(bench: Bench) -> None:
    ours = bench.ours
    for name, rows, version in (("first", bench.rows, 1), ("second", bench.rows // 100, 2)):
        ours.run(f"CREATE UNLOGGED TABLE {name} ({COLUMNS}) WITH (auto_maintenance = off);"
                 + datasets.copy_statement(_posts(bench, rows, version), name))
    for kind, (key, columns) in _OTHER_KEYS.items():
        select = f"SELECT {columns}, version, topic, status, views, score FROM"
        options = f"cluster_by = '{key}', auto_maintenance = off"
        ours.run(f"CREATE TABLE posts WITH ({options}, {REPLACING}) AS {select} first")
        datasets.settle(ours, "posts")
        for batch in range(BATCHES):
            ours.run(f"INSERT INTO posts {select} second WHERE views % {BATCHES} = {batch}")
        ours.run(f"CREATE TABLE plain WITH ({options}) AS {select} first"
                 " WHERE NOT EXISTS (SELECT FROM second WHERE id = first.id)"
                 f" UNION ALL {select} second")
        datasets.settle(ours, "plain")
        (answer, first), (expected, plain) = (ours.timed(AGGREGATE.format(table))
                                              for table in ("posts", "plain"))
        check_same(f"the {kind} key", answer, expected, "a plain table")
        bench.report.time_ratio(f"The first aggregate after the changes, with a {kind} key", first,
                                plain)
        _beside_plain(bench, f"with a {kind} key and 1% replaced", 1.3)
        ours.run("DROP TABLE posts, plain")
