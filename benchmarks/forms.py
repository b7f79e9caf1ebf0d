"""A round in the cluster against the embedded form, and two query replicas against one. Linux only.

python -m benchmarks.forms FOLDER
"""

import os
from pathlib import Path
from statistics import median

import psutil
import typer

from benchmarks.scale import loading, rounds
from benchmarks.scale.data import Synthetic
from benchmarks.servers import ONE_OF_EACH, Server, running
from benchmarks.tables import print_heading, print_row
from deploy.local.cluster import Replica, launch

DISTANCES, SESSIONS = ["cosine"], 16


def filled(server: Server, path: Path, data: Synthetic) -> rounds.Target:
    environment = os.environ | {"WARMER_URL": server.url, "WARMER_API_KEY": server.key}
    loading.load(loading.ingest_command("c", path, DISTANCES), environment)
    rounds.warm_up(target := rounds.Target(server, "c", data.classes))
    return target


def pin(replica: Replica, core: int) -> None:
    assert replica.child
    for thread in psutil.Process(replica.child.pid).threads():
        os.sched_setaffinity(thread.id, {core})


def one_and_two(target: rounds.Target, replicas: list[Replica], seconds: float) -> list[float]:
    """Searches a second with the first replica, and with both. Each has a core of its own."""
    rates = []
    for replica, core in zip(replicas, sorted(os.sched_getaffinity(0))[:2], strict=True):
        replica.start()
        replica.wait_until_ready()
        pin(replica, core)
        rounds.throughput(target, SESSIONS)  # until the gateway has noticed it
        rates.append(rounds.throughput(target, SESSIONS, seconds)[0])
    replicas[1].stop()
    return rates


def main(
    folder: Path, items: int = 100_000, dim: int = 384, turns: int = 3, seconds: float = 5
) -> None:
    """FOLDER is a new one, for the servers' data."""
    folder.mkdir(parents=True)
    with (
        running(folder / "embedded", cluster=False) as embedded,
        launch(folder / "cluster", s3=False, counts=ONE_OF_EACH | {"query": 2}) as cluster,
    ):
        loading.write_parquet(path := folder / "items.parquet", items, dim, DISTANCES)
        replicas, key = cluster.replicas["query"], cluster.run("keys", "create", "--scope", "admin")
        replicas[1].stop()
        servers = embedded, Server(cluster.url, key, replicas[0])
        targets = [filled(server, path, Synthetic(items, dim)) for server in servers]
        times = [rounds.time_in_turns(*targets) for _ in range(turns)]
        rates = [one_and_two(targets[1], replicas, seconds) for _ in range(turns)]
    print_heading("Measure", "First", "Second", "Ratio")
    for measure, pairs in (
        ("Milliseconds a round: embedded, cluster", times),
        ("Searches a second: one replica, two", rates),
    ):
        first, second = map(median, zip(*pairs, strict=True))
        print_row(measure, f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}")


if __name__ == "__main__":
    typer.run(main)
