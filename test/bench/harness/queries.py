"""Times a file of queries on several engines, and checks that their answers agree."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatch
from statistics import geometric_mean

from .bench import WORKLOAD, Bench, listed
from .report import duration, number
from .session import BenchError, Rows, Session

# Heap is the slowest by far, and a second run is enough to see that the first was not a fluke.
_SLOW_HEAP_SECONDS = 1.0


@dataclass(frozen=True)
class Query:
    kind: str
    name: str
    sql: str = field(compare=False)  # Its constants may vary with the scale.


# Seconds, by query and then by session name.
Times = dict[Query, dict[str, float]]


def selected(queries: Iterable[Query]) -> list[Query]:
    return [query for query in queries if any(pattern == query.kind or fnmatch(query.name, pattern)
                                              for pattern in listed("QUERIES", "*"))]


def read_queries(file: str) -> list[Query]:
    """The queries that follow "-- kind: name" lines, as far as QUERIES selects them."""
    found = re.findall(r"^-- (\w+): (\w+)\n(.*?;)$", (WORKLOAD / file).read_text(), re.M | re.S)
    return selected(Query(*parts) for parts in found)


def _plain(value: str) -> str:
    """Drops the differences in how the engines print times and booleans."""
    value = re.sub(r"^(\d{4}-\d\d-\d\d.*?)( 00:00:00)?(\+00)?$", r"\1", value)
    return {"t": "true", "f": "false"}.get(value, value)


def _same_value(left: str, right: str) -> bool:
    if _plain(left) == _plain(right):
        return True
    try:
        exact = Decimal(left) == Decimal(right)
    except InvalidOperation:
        return False
    # Floats may be added in any order, and DuckDB's averages are floats.
    return exact or ("." in left + right and math.isclose(float(left), float(right), rel_tol=1e-10))


def check_same(what: str, ours: Rows, other: Rows, other_name: str) -> None:
    if len(ours) != len(other):
        raise BenchError(f"{what}: {len(ours)} rows, but {other_name} gives {len(other)}")
    for left, right in zip(ours, other):
        if len(left) != len(right) or not all(map(_same_value, left, right)):
            raise BenchError(f"{what}: the row {left}, but {other_name} gives {right}")


def in_any_order(rows: Rows) -> Rows:
    """Sorts an answer, in the same way whichever engine printed it."""
    def rounded(value: str) -> str:
        try:
            return f"{float(value):.9g}"
        except ValueError:
            return _plain(value)

    return sorted(rows, key=lambda row: [rounded(value) for value in row])


def check_beside_heap(bench: Bench, sql: str) -> None:
    check_same(sql, bench.ours.run(sql), bench.heap.run(sql), "heap")


def fingerprint(table: str) -> str:
    """A query whose answer changes with any value of the table, but not with the rows' order."""
    return f"SELECT count(*), sum(hash_record_extended(t, 0)) FROM {table} AS t"


def time_queries(bench: Bench, queries: Sequence[Query], sessions: Sequence[Session]) -> Times:
    """Each query's best time on each session. Every answer must be the first session's."""
    times: Times = {}
    for query in queries:
        times[query] = {}
        first_answer = None
        for session in sessions:
            answer, best = session.timed(query.sql)
            if first_answer is None:
                first_answer = answer
            check_same(query.name, first_answer, answer, session.name)
            is_slow = session.name == "heap" and best > _SLOW_HEAP_SECONDS
            for _ in range(min(bench.runs, 2 if is_slow else bench.runs) - 1):
                best = min(best, session.seconds(query.sql))
            times[query][session.name] = best
    return times


def mean_ratio(times: Times, above: str, below: str, queries: Iterable[Query]) -> float | None:
    """The geometric mean of one engine's time over another's, if all were measured."""
    pairs = [times[query] for query in queries]
    if not pairs or not all(above in pair and below in pair for pair in pairs):
        return None
    return geometric_mean(pair[above] / pair[below] for pair in pairs)


def report_times(bench: Bench, times: Times) -> None:
    bench.report.table(
        ["Class", "Query", "append_delta", "DuckDB", "heap", "Ours / DuckDB", "Heap / ours"],
        [[query.kind, query.name, *(duration(row.get(name)) for name in ("ours", "DuckDB", "heap")),
          number(mean_ratio(times, "ours", "DuckDB", [query])),
          number(mean_ratio(times, "heap", "ours", [query]))] for query, row in times.items()])


def report_beside_duckdb(bench: Bench, times: Times, label: str, queries: Iterable[Query],
                         at_most: float | None = None) -> None:
    ratio = mean_ratio(times, "ours", "DuckDB", queries)
    if ratio is not None:
        bench.report.figure(f"{label}, times DuckDB's time", ratio, at_most=at_most)


def report_worst(bench: Bench, times: Times, at_most: float | None = None) -> None:
    if times and all("DuckDB" in row for row in times.values()):
        worst = max(times, key=lambda query: times[query]["ours"] / times[query]["DuckDB"])
        report_beside_duckdb(bench, times, f"The worst query (`{worst.name}`)", [worst], at_most)
