"""Writing a synthetic collection to Parquet, and loading it with a `warmer` command."""

import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.scale.data import CHUNK, Synthetic, as_histograms
from benchmarks.servers import WARMER


def write_parquet(path: Path, items: int, dim: int, distances: list[str]) -> None:
    """One column of vectors for each distance, named after it, and `lot`."""
    sources = [Synthetic(items, dim, seed) for seed in range(len(distances))]
    lots, writer, partial = sources[0].lots, None, path.with_suffix(".partial")
    for number, chunks in enumerate(zip(*(source.chunks() for source in sources), strict=True)):
        columns = {"lot": lots[number * CHUNK : (number + 1) * CHUNK]}
        for distance, points in zip(distances, chunks, strict=True):
            values = as_histograms(points) if distance in ("chi2", "symmetric_kl") else points
            columns[distance] = pa.FixedSizeListArray.from_arrays(np.ravel(values), dim)
        table = pa.table(columns)
        writer = writer or pq.ParquetWriter(
            partial, table.schema, use_dictionary=False, compression="none"
        )
        writer.write_table(table)
    if writer:
        writer.close()
    partial.rename(path)


def ingest_command(
    collection: str, path: Path, distances: list[str], *more: str, way: str = "ingest"
) -> list[str]:
    options = [f"--vector-column={name}" for name in distances]
    several = len(distances) > 1
    options += [
        f"--distance={name}={name}" if several else f"--distance={name}" for name in distances
    ]
    return [WARMER, way, collection, str(path), *options, *more]


def load(command: list[str], environment: Mapping[str, str]) -> float:
    """Seconds until all is indexed."""
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
