"""The ways to load vectors, on the same rows. docs/results/speed.md has the figures.

    python -m benchmarks.loading [--cluster] [--before OTHER_CHECKOUT]

Each way gets a new server. With `--before`, `warmer ingest` and JSON are also measured on another
checkout's code, and the ratios are against that; without it, against this one's `warmer ingest`.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, NamedTuple
from unittest.mock import patch

import orjson
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import typer

from benchmarks import servers
from benchmarks.scale.data import CHUNK, Synthetic
from benchmarks.tables import print_heading, print_row
from deploy.local.processes import temporary_folder

WAYS = ["ingest", "import", "json"]
ITEMS_PER_REQUEST = 1000


class Cost(NamedTuple):
    """Seconds. `server_cpu` runs until the rows are in, and `all_cpu` until they are indexed.

    Only the second counts the child processes, which read an import's files and build the index.
    """

    rows_in: float
    indexed: float
    server_cpu: float
    all_cpu: float


def write_shards(folder: Path, data: Synthetic, suffix: str) -> None:
    for number, vectors in enumerate(data.chunks()):
        rows = range(number * CHUNK, number * CHUNK + len(vectors))
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), data.dim)
        table = pa.table({"id": list(map(str, rows)), "lot": data.lots[rows], "vector": column})
        path = folder / f"part-{number}.{suffix}"
        if suffix == "parquet":
            pq.write_table(table, path, use_dictionary=False, compression="none")
        else:
            path.write_bytes(b"\n".join(map(orjson.dumps, table.to_pylist())))


def join_shards(folder: Path, whole: Path) -> None:
    """Release 1dd5380 reads no folder of shards."""
    shards = sorted(folder.iterdir())
    if whole.suffix == ".parquet":
        table = pa.concat_tables(map(pq.read_table, shards))
        pq.write_table(table, whole, CHUNK, use_dictionary=False, compression="none")
    else:
        whole.write_bytes(b"\n".join(shard.read_bytes() for shard in shards))


def json_bodies(data: Synthetic) -> Iterator[bytes]:
    for number, vectors in enumerate(data.chunks()):
        for start in range(0, len(vectors), ITEMS_PER_REQUEST):
            rows = enumerate(vectors[start:][:ITEMS_PER_REQUEST].tolist(), number * CHUNK + start)
            items = [{"id": str(row), "vectors": {"default": vector}} for row, vector in rows]
            yield orjson.dumps({"items": items})


def senders_seconds(data: Synthetic) -> float:
    """What a sender spends in Python's `json`, which most HTTP libraries use. From a sample."""
    rows = next(data.chunks())[:5000]
    start = time.process_time()
    json.dumps([{"id": "0", "vectors": {"default": v}} for v in rows.tolist()]).encode()
    return (time.process_time() - start) * data.items / len(rows)


def servers_cpu() -> tuple[float, float]:
    """Of the servers and their stores: without child processes, which are nicer, and with them."""
    own = whole = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if {"ingest", "import"} & set(process.cmdline()):
                continue
            times = process.cpu_times()
            own += (times.user + times.system) * (process.nice() == os.nice(0))
            whole += times.user + times.system + times.children_user + times.children_system
    return own, whole


def by_command(server: servers.Server, way: str, files: Path) -> Iterator[None]:
    """Yields once the rows are in, and ends once they are indexed."""
    variables = os.environ | {"WARMER_URL": server.url, "WARMER_API_KEY": server.key}
    command = [servers.WARMER, way, "c", str(files)]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout or () if line.startswith(("All rows", "Loaded")))
        yield
        process.communicate()
    assert process.returncode == 0


def by_json(
    server: servers.Server, bodies: list[bytes], dim: int, name: str = "c"
) -> Iterator[None]:
    with server.connect() as http:
        http.post("/collections", json={"name": name, "features": {"default": {"dim": dim}}})
        hooks, http.event_hooks = http.event_hooks, {}
        for body in bodies:
            request = {"content": body, "headers": {"Content-Type": "application/json"}}
            while (reply := http.post(f"/collections/{name}/items", **request)).status_code == 429:
                time.sleep(float(reply.headers["Retry-After"]))
            reply.raise_for_status()
        yield
        http.event_hooks = hooks
        while http.get(f"/collections/{name}").json()["indexing"]:
            time.sleep(0.2)


def cost_of(load: Iterator[None]) -> Cost:
    (own, whole), start = servers_cpu(), time.perf_counter()
    next(load)
    rows_in, own_then = time.perf_counter() - start, servers_cpu()[0]
    next(load, None)
    return Cost(rows_in, time.perf_counter() - start, own_then - own, servers_cpu()[1] - whole)


@contextmanager
def serving(checkout: Path | None, files: Path, cluster: bool) -> Iterator[servers.Server]:
    """Commands that are started meanwhile run the checkout's code too."""
    folders = (
        [str(checkout.resolve() / each) for each in ("shared", "services")] if checkout else []
    )
    with (
        patch.dict(os.environ, {"PYTHONPATH": os.pathsep.join(folders)} if checkout else {}),
        temporary_folder() as folder,
        servers.running(folder, cluster, workers=2, media_roots=files) as server,
    ):
        yield server


def main(
    items: int = 200_000,
    dim: int = 384,
    cluster: Annotated[bool, typer.Option(help="With two workers.")] = False,
    before: Annotated[Path | None, typer.Option(help="Another checkout of Warmer.")] = None,
    way: Annotated[list[str] | None, typer.Option(help=", ".join(WAYS))] = None,
    suffix: Annotated[str, typer.Option(help="Of the shards: parquet or jsonl.")] = "parquet",
) -> None:
    data, ways, costs = Synthetic(items, dim), way or WAYS, {}
    bodies = list(json_bodies(data)) if "json" in ways else []

    def measure(name: str, checkout: Path | None) -> Cost:
        with serving(checkout, files, cluster) as server:
            if name == "json":
                return cost_of(by_json(server, bodies, dim))
            return cost_of(by_command(server, name, whole if checkout else shards))

    print_heading("Seconds", "Rows are in", "Indexed", "Servers' CPU", "All CPU")
    with temporary_folder() as files:
        shards, whole = files / "shards", files / f"whole.{suffix}"
        if ways != ["json"]:
            shards.mkdir()
            write_shards(shards, data, suffix)
            join_shards(shards, whole)
        for name in ways:
            peer = name if before and name == "json" else "ingest"
            if peer not in costs:
                costs[peer] = measure(peer, before)
                print_row(f"{peer}, before" if before else peer, *(f"{s:.1f}" for s in costs[peer]))
            if before or name != peer:
                pairs = zip(measure(name, None), costs[peer], strict=True)
                print_row(name, *(f"{own:.1f} ({own / other:.2f})" for own, other in pairs))
    if bodies:
        print(f"\nMaking the bodies with Python's json would take {senders_seconds(data):.0f} s.")


if __name__ == "__main__":
    typer.run(main)
