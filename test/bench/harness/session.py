"""A connection to PostgreSQL or DuckDB, held open through the engine's own shell.

Both are timed in the same way, from writing a statement to reading its last row, since DuckDB's
own timer stops at milliseconds.
"""

import subprocess
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

Rows = list[list[str]]

_END = "-- end of result --"


class BenchError(Exception):
    """A statement failed, or an answer was wrong."""


class Session:
    def __init__(self, name: str, command: Sequence[str], echo: str,
                 environment: Mapping[str, str] | None = None) -> None:
        self.name = name
        self._echo = echo
        self._open = partial(subprocess.Popen, command, stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, env=environment, text=True)
        self._shell = self._open()

    def run(self, sql: str) -> Rows:
        """Runs one or more statements, and returns what they print. NULL is the empty string."""
        assert self._shell.stdin and self._shell.stdout
        self._shell.stdin.write(f"{sql.rstrip().rstrip(';')};\n{self._echo} '{_END}'\n")
        self._shell.stdin.flush()
        rows: Rows = []
        for line in self._shell.stdout:
            if line.startswith(_END):
                return rows
            rows.append(line.rstrip("\n").split("\t"))
        raise BenchError(f"{self.name} failed in: {sql.strip()}")

    def number(self, sql: str) -> float:
        """The one value that a query gives."""
        return float(self.run(sql)[0][0])

    def timed(self, sql: str) -> tuple[Rows, float]:
        """As `run`, with the seconds that it took."""
        start = time.perf_counter()
        rows = self.run(sql)
        return rows, time.perf_counter() - start

    def seconds(self, sql: str) -> float:
        return self.timed(sql)[1]

    def best(self, sql: str, runs: int) -> float:
        """The shortest time of several runs."""
        return min(self.seconds(sql) for _ in range(runs))

    def best_in_turns(self, statements: Sequence[str], runs: int) -> list[float]:
        """The same for each of several, so that a slow moment of the machine hits them all."""
        rounds = [[self.seconds(sql) for sql in statements] for _ in range(runs)]
        return [min(times) for times in zip(*rounds)]

    def reconnect(self) -> None:
        """Starts the shell anew, as it must be after a statement has failed."""
        self.close()
        self._shell = self._open()

    def close(self) -> None:
        self._shell.terminate()
        self._shell.wait()


def open_postgres(name: str, environment: Mapping[str, str]) -> Session:
    command = ["psql", "-XqAt", "-F", "\t", "-v", "ON_ERROR_STOP=1"]
    return Session(name, command, "\\echo", environment)


def open_duckdb(program: str, database: Path, read_only: bool, settings: str = "") -> Session:
    settings = f"SET threads = 2; SET autoinstall_known_extensions = false; {settings}"
    command = [program, "-init", "/dev/null", "-batch", "-bail", "-list", "-noheader",
               "-separator", "\t", "-nullvalue", "", *(["-readonly"] if read_only else []),
               "-cmd", settings, str(database)]
    session = Session("DuckDB", command, ".print")
    session.run("SELECT 1")  # The time that the shell takes to start is no query's.
    return session
