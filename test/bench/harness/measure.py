"""Measures what is not a statement's time: rates under pgbench, memory, WAL and rows read."""

import json
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .bench import Bench
from .session import BenchError, Session

_Reading = TypeVar("_Reading")


def pgbench(bench: Bench, engine: str, *arguments: str, script: str = "") -> str:
    """Runs pgbench, on `script` if there is one, with asynchronous commits."""
    environment = bench.environment(engine)
    environment["PGOPTIONS"] += " -c synchronous_commit=off"
    source = ["-n", "-M", "prepared", "-f", "-"] if script else []
    result = subprocess.run(["pgbench", *source, *arguments], input=script, env=environment,
                            text=True, capture_output=True)
    if result.returncode != 0:
        raise BenchError(f"pgbench failed: {result.stderr}")
    return result.stdout


def rate(bench: Bench, engine: str, clients: int, seconds: int, script: str = "",
         builtin: str = "tpcb-like") -> float:
    """Transactions a second, of `script` or else of one of pgbench's own."""
    output = pgbench(bench, engine, f"--client={clients}", f"--jobs={min(clients, 2)}",
                     f"--time={seconds}", *[f"--builtin={builtin}"] * (not script), script=script)
    return float(re.findall(r"^tps = ([\d.]+)", output, re.M)[0])


def rates(bench: Bench, clients: int, script: str) -> tuple[float, float]:
    """The best rates of a script on our table and on heap's, run in turns."""
    pairs = [[rate(bench, engine, clients, bench.scaled(4), script) for engine in ("ours", "heap")]
             for _ in range(bench.long_runs)]
    return max(ours for ours, _ in pairs), max(heap for _, heap in pairs)


def latencies(bench: Bench, per_second: int, seconds: int,
              script: str) -> list[tuple[float, float]]:
    """For each transaction of one paced client: when it ended, and how long after it was due."""
    with tempfile.TemporaryDirectory() as directory:
        pgbench(bench, "ours", f"--rate={per_second}", f"--time={seconds}", "--log",
                f"--log-prefix={directory}/log", script=script)
        lines = [line.split() for log in Path(directory).iterdir()
                 for line in log.read_text().splitlines()]
    return [(int(line[4]) + int(line[5]) / 1e6, int(line[2]) / 1e6) for line in lines]


@contextmanager
def repeating(step: Callable[[], None], pause: float) -> Iterator[None]:
    """Calls `step` over and over in a thread while the body runs, and raises what it raised."""
    done = threading.Event()
    errors: list[Exception] = []

    def loop() -> None:
        try:
            while not done.wait(pause):
                step()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    if errors:
        raise errors[0]


def wait_until(session: Session, condition: str, timeout: float = 600) -> None:
    deadline = time.monotonic() + timeout
    while session.run(f"SELECT {condition}") != [["t"]]:
        if time.monotonic() > deadline:
            raise BenchError(f"waited in vain for: {condition}")
        time.sleep(0.05)


def _status(pid: int, field: str) -> int:
    return int(re.findall(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[0])


def _of_each_process(backend: int, read: Callable[[int], _Reading]) -> list[_Reading]:
    """Reads something of a backend, and of each of its parallel workers."""
    postmaster = _status(backend, "PPid")
    readings = [read(backend)]
    for pid in Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split():
        try:
            if f"parallel worker for PID {backend}" in Path(f"/proc/{pid}/cmdline").read_text():
                readings.append(read(int(pid)))
        except (OSError, IndexError):
            continue  # It has just ended.
    return readings


def _private_bytes(backend: int) -> int:
    """The private memory of a backend or of one of its parallel workers, whichever has most."""
    return max(_of_each_process(backend, lambda pid: _status(pid, "RssAnon"))) * 1024


def _shared_bytes(backend: int) -> int:
    """The dynamic shared memory that a backend or any of its parallel workers has mapped."""
    maps = "".join(_of_each_process(backend, lambda pid: Path(f"/proc/{pid}/maps").read_text()))
    found = re.findall(r"^(\w+)-(\w+) .* /dev/shm/(PostgreSQL\.\d+)", maps, re.M)
    return sum({name: int(end, 16) - int(start, 16) for start, end, name in found}.values())


@dataclass(frozen=True)
class Peak:
    private_bytes: int
    shared_bytes: int


def peak_memory(session: Session, sql: str) -> Peak:
    """Runs a query in a new backend. The samples are frequent, so they would spoil a timing."""
    session.reconnect()
    backend = int(session.number("SELECT pg_backend_pid()"))
    private, shared = [_private_bytes(backend)], [_shared_bytes(backend)]

    def sample() -> None:
        private.append(_private_bytes(backend))
        shared.append(_shared_bytes(backend))

    with repeating(sample, 0.003):
        session.run(sql)
    return Peak(max(private), max(shared) - shared[0])


@dataclass(frozen=True)
class Cost:
    seconds: float
    private_bytes: int
    wal_bytes: float


def cost(bench: Bench, engine: str, sql: str, settings: str = "") -> Cost:
    """Runs a statement in a new backend, after a checkpoint and any SET statements."""
    with bench.new_session(engine) as session:
        session.run(f"CHECKPOINT; {settings}")
        backend, start = session.run("SELECT pg_backend_pid(), pg_current_wal_insert_lsn()")[0]
        samples = [_private_bytes(int(backend))]
        with repeating(lambda: samples.append(_private_bytes(int(backend))), 0.02):
            seconds = session.seconds(sql)
        return Cost(seconds, max(samples),
                    session.number(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))


def rows_read(session: Session, query: str) -> int:
    """The rows that pruning left for a query to read."""
    lines = session.run(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
    plans = [json.loads("".join(line[0] for line in lines))[0]["Plan"]]
    for plan in plans:
        plans.extend(plan.get("Plans", []))
    counts = [int(plan["Rows Read"]) for plan in plans if "Rows Read" in plan]
    if not counts:
        raise BenchError(f"no node reports its rows read in: {query}")
    return sum(counts)
