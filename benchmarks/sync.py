"""Times `warmer sync` from PostgreSQL beside `warmer ingest` of the same rows from Parquet.

    python -m benchmarks.sync postgresql://USER@HOST/DATABASE

The database needs pgvector. A table of a new name is made there, and dropped at the end.
"""

import argparse
import os
import subprocess
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.servers import WARMER, running


def fill(connection: psycopg.Connection, table: str, parquet: Path, rows: int, dim: int) -> None:
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((rows, dim), np.float32)
    vectors += 2 * rng.standard_normal((100, dim), np.float32)[np.arange(rows) % 100]
    columns = {
        "id": list(range(rows)),
        "title": [f"product {n}" for n in range(rows)],
        "price": (np.arange(rows) % 500 / 4).tolist(),
    }
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), dim)
    pq.write_table(pa.table(columns | {"embedding": lists}), parquet)
    types = f"id int PRIMARY KEY, title text, price float8, embedding vector({dim})"
    connection.execute(f"CREATE TABLE {table} ({types})")
    with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int4", "text", "float8", "bytea"])
        for *row, vector in zip(*columns.values(), vectors.astype(">f4"), strict=True):
            copy.write_row([*row, dim.to_bytes(2) + bytes(2) + vector.tobytes()])
    connection.execute(f"VACUUM ANALYZE {table}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--dim", type=int, default=384)
    options, table = parser.parse_args(), f"warmer_{uuid.uuid4().hex}"
    with (
        TemporaryDirectory() as folder,
        running(Path(folder), cluster=False) as server,
        psycopg.connect(options.database, autocommit=True) as connection,
    ):
        env = os.environ | {"WARMER_URL": server.url, "WARMER_API_KEY": server.key}

        def busy_seconds() -> float:
            """Of the commands and the server, with their children. PostgreSQL's are not in it."""
            below = psutil.Process().children(recursive=True)
            return sum(os.times()[2:4]) + sum(sum(each.cpu_times()[:4]) for each in below)

        def timed(title: str, *arguments: str | Path) -> None:
            start, busy = time.monotonic(), busy_seconds()
            subprocess.run([WARMER, *arguments], env=env, check=True, capture_output=True)
            print(f"| {title} | {time.monotonic() - start:.1f} s | {busy_seconds() - busy:.1f} s |")

        try:
            parquet = Path(folder, "rows.parquet")
            fill(connection, table, parquet, options.rows, options.dim)
            print("| Command | Time | Warmer's processor time |\n|---|---|---|")
            timed("Ingest from Parquet", "ingest", "parquet", parquet)
            for kind, source in ("table", table), ("query", f"SELECT * FROM {table}"):
                command = "sync", kind, options.database, f"--{kind}", source
                timed(f"First sync of a {kind}", *command)
                connection.execute(f"UPDATE {table} SET price = price + 1 WHERE id < 100")
                timed("The next, after 100 changes", *command)
        finally:
            connection.execute(f"DROP TABLE IF EXISTS {table}")


if __name__ == "__main__":
    main()
