"""The data sets: generated once into a cache outside the checkout, and loaded into each engine."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .bench import WORKLOAD, Bench
from .session import BenchError, Session, open_duckdb


@dataclass(frozen=True)
class Dataset:
    name: str
    columns: str
    cluster_by: str
    csv: Path


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def cached(path: Path, make: Callable[[Path], None]) -> Path:
    """Makes a file or folder of the cache if it is missing. Several benchmarks may ask at once."""
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            print(f"Making {path}", flush=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as directory:
                unfinished = Path(directory) / path.name
                make(unfinished)
                for made in (unfinished, *unfinished.rglob("*")):
                    made.chmod(0o755 if made.is_dir() else made.stat().st_mode | 0o444)
                unfinished.rename(path)
    return path


def cached_csv(bench: Bench, name: str, rows: int, query: str) -> Path:
    """A CSV file of what `query` gives for the rows {first} to {last}, made in two halves."""
    def make(path: Path) -> None:
        second = path.with_suffix(".second")
        shells = [
            subprocess.Popen(["psql", "-Xq", "-o", str(part), "-c",
                              f"COPY ({query.format(first=first, last=last)}) TO STDOUT CSV"],
                             env=bench.environment("heap"))
            for part, first, last in ((path, 1, rows // 2), (second, rows // 2 + 1, rows))]
        if any([shell.wait() for shell in shells]):
            raise BenchError(f"could not generate {name}")
        with path.open("ab") as whole, second.open("rb") as rest:
            shutil.copyfileobj(rest, whole)

    version = digest(query + (WORKLOAD / "events.sql").read_text())
    return cached(bench.cache / f"{name}-{rows}-{version}.csv", make)


EVENT_COLUMNS = """ts timestamptz, tenant_id int, user_id bigint, country text, device text,
    event_type text, url text, status smallint, latency_ms int, bytes bigint,
    revenue numeric(12, 2), score float8"""


def events(bench: Bench, rows: int | None = None) -> Dataset:
    """The reference data."""
    csv = cached_csv(bench, "events", rows or bench.rows,
                     "SELECT * FROM event_rows({first}, {last})")
    return Dataset("events", EVENT_COLUMNS, "tenant_id, ts", csv)


def flights(bench: Bench) -> Dataset | None:
    """The file that FLIGHTS names, if any: CSV with a header, plain or compressed with zstd."""
    if not os.environ.get("FLIGHTS"):
        bench.report.note("Not run: FLIGHTS names no file.")
        return None
    source = Path(os.environ["FLIGHTS"]).resolve(strict=True)

    def make(path: Path) -> None:
        text = subprocess.run(["zstd", "-dcf", str(source)], check=True, capture_output=True).stdout
        path.write_bytes(text.partition(b"\n")[2])

    version = digest(f"{source} {source.stat().st_mtime}")
    return Dataset("flights",
                   "departure timestamp, delay int, distance int, origin text, destination text",
                   "origin, departure", cached(bench.cache / f"flights-{version}.csv", make))


def create(session: Session, data: Dataset, table: str, options: str = "") -> None:
    """Creates an empty table. Ours is clustered by the data set's key, and left alone by the
    worker, so that only what is timed runs."""
    clause = ""
    if session.name == "ours":
        clause = (f"WITH (cluster_by = '{data.cluster_by}', auto_maintenance = off"
                  f"{options and ', '}{options})")
    session.run(f"CREATE TABLE {table} ({data.columns}) {clause}")


def copy_statement(data: Dataset, table: str) -> str:
    return f"COPY {table} FROM '{data.csv}' CSV"


def optimize_statement(table: str) -> str:
    return f"CALL append_delta.optimize('{table}')"


def settle(session: Session, table: str) -> None:
    """Brings a loaded table to the state in which it is queried."""
    if session.name == "ours":
        session.run(optimize_statement(table))
    session.run(f"VACUUM ANALYZE {table}")


def load(session: Session, data: Dataset, table: str, options: str = "") -> None:
    create(session, data, table, options)
    session.run(copy_statement(data, table))
    settle(session, table)


def bucket_bytes(session: Session, table: str) -> float:
    return session.number(f"SELECT coalesce(sum(bytes), 0) FROM append_delta.buckets('{table}')")


def relation_bytes(session: Session, table: str) -> float:
    return session.number(f"SELECT pg_table_size('{table}')")


def share(session: Session, data: Dataset) -> None:
    """Keeps the scenario's settled table of this data set for the scenarios that follow."""
    table = f"{session.name}.{data.name}"
    session.run(f"DROP TABLE IF EXISTS {table}; ALTER TABLE {data.name} SET SCHEMA {session.name};"
                f"COMMENT ON TABLE {table} IS '{data.csv.name}'")


def shared(session: Session, data: Dataset) -> None:
    """Provides the data set, settled and in memory, under its name. It is for reading only."""
    table = f"{session.name}.{data.name}"
    source = session.run(f"SELECT obj_description(to_regclass('{table}'), 'pg_class')")
    if source != [[data.csv.name]]:
        load(session, data, data.name)
        share(session, data)
        session.run("CHECKPOINT")
    session.run(f"SELECT pg_prewarm('{table}')")


def taken(session: Session, data: Dataset) -> None:
    """As `shared`, for a scenario that changes the table. The next one loads it again."""
    shared(session, data)
    session.run(f"ALTER TABLE {data.name} SET SCHEMA {session.name}_scratch")


def duckdb_suffix(program: str) -> str:
    """Ends the name of a database file, so that each version of DuckDB makes its own."""
    return f".{digest(subprocess.check_output([program, '--version'], text=True))}.duckdb"


def duckdb_file(bench: Bench, data: Dataset) -> Path | None:
    """DuckDB's best case: the rows sorted by the key, and timestamps without a time zone."""
    program = bench.duckdb
    if not program:
        return None

    def make(path: Path) -> None:
        assert program
        with closing(open_duckdb(program, path, read_only=False)) as duckdb:
            duckdb.run(f"""
                CREATE TEMP TABLE unsorted ({data.columns.replace('timestamptz', 'timestamp')});
                COPY unsorted FROM '{data.csv}' (FORMAT csv, HEADER false);
                CREATE TABLE {data.name} AS FROM unsorted ORDER BY {data.cluster_by};
                CREATE TABLE tenants (tenant_id int, plan text, region text);
                COPY tenants FROM '{tenants}' (FORMAT csv, HEADER false);
                CHECKPOINT""")

    tenants = cached_csv(bench, "tenants", int(bench.heap.number("SELECT count(*) FROM tenants")),
                         "SELECT * FROM tenants WHERE tenant_id BETWEEN {first} AND {last}")
    return cached(data.csv.with_suffix(duckdb_suffix(program)), make)


@contextmanager
def duckdb_session(bench: Bench, data: Dataset) -> Iterator[list[Session]]:
    """A list of one session on the data set in DuckDB, or of none if it does not take part."""
    file = duckdb_file(bench, data)
    if file and bench.duckdb:
        with closing(open_duckdb(bench.duckdb, file, read_only=True)) as duckdb:
            yield [duckdb]
    else:
        yield []
