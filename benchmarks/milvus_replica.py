"""What a query replica holds and reads with Milvus. docs/results/speed.md has the figures.

    python -m benchmarks.milvus_replica --items 50000 --items 400000

Each size gets a new local cluster with S3, and a new Milvus Lite. Linux only.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks import servers
from benchmarks.scale import loading, rounds
from benchmarks.scale.data import Synthetic
from benchmarks.tables import print_heading, print_row
from deploy.local.cluster import launch
from deploy.local.processes import HOST, Process, free_port, temporary_folder

NAME, DISTANCES = "items", ["cosine"]
MEGABYTE = 1e6


@contextmanager
def milvus_lite(folder: Path) -> Iterator[str]:
    port, program = free_port(), str(Path(sys.executable).with_name("milvus-lite"))
    options = ["--data-dir", str(folder / "milvus"), "--host", HOST, "--port", str(port)]
    process = Process([program, "server", *options], {}, folder / "milvus.log")

    def listens() -> bool:
        with suppress(OSError), socket.create_connection((HOST, port)):
            return True
        return False

    process.start()
    try:
        process.wait_for(listens)
        yield f"http://{HOST}:{port}"
    finally:
        process.kill()


def loopback_bytes() -> int:
    """All that this machine's processes have sent each other, and so more than the replica read."""
    return int(psutil.net_io_counters(pernic=True)["lo"].bytes_recv)


def measure(items: int, dim: int, index: str) -> dict[str, float]:
    with temporary_folder() as folder, milvus_lite(folder) as url:
        settings = {"index": index, "milvus_url": url}
        with launch(folder, counts=servers.ONE_OF_EACH, **settings) as cluster:
            key, replica = (
                cluster.run("keys", "create", "--scope", "admin"),
                cluster.replicas["query"][0],
            )
            server = servers.Server(cluster.url, key, replica)
            loading.write_parquet(path := folder / "items.parquet", items, dim, DISTANCES)
            environment = os.environ | {"WARMER_URL": server.url, "WARMER_API_KEY": key}
            loading.load(loading.ingest_command(NAME, path, DISTANCES), environment)

            before = loopback_bytes()
            server.restart()
            started, target = (
                loopback_bytes(),
                rounds.Target(server, NAME, Synthetic(items, dim).classes),
            )
            milliseconds, _ = rounds.time_and_recall(target, checked=0)
            each_search = (loopback_bytes() - started) / rounds.SEARCHES
            private, mapped = server.memory()
            scratch = Path(replica.environment["WARMER_SCRATCH"])
            return {
                "On its disk, MB": sum(f.stat().st_size for f in scratch.rglob("*")) / MEGABYTE,
                "Private memory, MB": 1000 * private,
                "Mapped memory, MB": 1000 * mapped,
                "Traffic of its start, MB": (started - before) / MEGABYTE,
                "Traffic of a search, MB": each_search / MEGABYTE,
                "A round, ms": milliseconds,
                "Recall, %": 100 * rounds.time_and_recall(target, checked=8)[1],
            }


def main(
    items: Annotated[list[int], typer.Option(help="Once for each size.")],
    dim: int = 384,
    index: Annotated[str, typer.Option(help="Or faiss, to compare.")] = "milvus",
) -> None:
    columns = [measure(size, dim, index) for size in items]
    print_heading("Items", *(f"{size:,}" for size in items))
    for name in columns[0]:
        print_row(name, *(f"{column[name]:.1f}" for column in columns))


typer.run(main)
