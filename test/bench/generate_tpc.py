"""Writes TPC-H or TPC-DS into a folder: schema.sql, a CSV file for each table, and queries/NN.sql.

Usage: generate_tpc.py tpch|tpcds SCALE FOLDER

It runs under the Python of conda-forge's python-duckdb=0.10.2, which has both generators built in.
"""

import importlib
import math
import shutil
import sys
from pathlib import Path
from typing import Any

# The Python that checks this file need not have the module.
duckdb = importlib.import_module("duckdb")


def _append_rows(database: Any, folder: Path) -> None:
    part = folder / "part.tmp"
    for (table,) in database.execute("SHOW TABLES").fetchall():
        database.table(table).write_csv(str(part), header=False)
        with (folder / f"{table}.csv").open("ab") as whole, part.open("rb") as rows:
            shutil.copyfileobj(rows, whole)
        part.unlink()


def _write_schema(database: Any, folder: Path) -> None:
    with (folder / "schema.sql").open("w") as schema:
        for (table,) in database.execute("SHOW TABLES").fetchall():
            columns = [
                f"{name} {kind.replace('VARCHAR', 'text')}{' NOT NULL' * (nullable == 'NO')}"
                for name, kind, nullable, *_ in database.execute(f"DESCRIBE {table}").fetchall()]
            print(f"CREATE TABLE {table} ({', '.join(columns)});", file=schema)


def _write_queries(database: Any, suite: str, folder: Path) -> None:
    folder.mkdir()
    for number, text in database.execute(f"FROM {suite}_queries()").fetchall():
        # Later versions of DuckDB reserve the word.
        (folder / f"{number:02}.sql").write_text(text.replace(") AT,", ") morning,"))


def main(suite: str, scale: float, folder: Path) -> None:
    folder.mkdir()
    # The rows are made in memory. TPC-H's generator can make them a gigabyte at a time.
    steps = math.ceil(scale) if suite == "tpch" else 1
    for step in range(steps):
        part = f", children = {steps}, step = {step}" if steps > 1 else ""
        with duckdb.connect() as database:
            database.execute(f"CALL {'dbgen' if suite == 'tpch' else 'dsdgen'}(sf = {scale}{part})")
            _append_rows(database, folder)
            if step == 0:
                _write_schema(database, folder)
                _write_queries(database, suite, folder / "queries")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), Path(sys.argv[3]))
