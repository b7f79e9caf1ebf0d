"""Warmer in the caller's process: the time to a first ranking, and a round beside one over HTTP."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import typer

from benchmarks.servers import running
from benchmarks.tables import print_heading, print_row
from warmer.client import Warmer

ITEMS, DIM = 10_000, 384
PROGRAMS = {
    "Importing FAISS and scikit-learn": "import faiss, sklearn",
    "From the imports to a first ranking": f"""
import numpy as np
from warmer.client import Warmer
items = Warmer(":memory:").create_collection("items", dim={DIM})
items.upsert(range({ITEMS}), np.random.default_rng(0).normal(size=({ITEMS}, {DIM})))
next(items.search(positive=[0]))""",
}


def seconds_of(program: str) -> tuple[float, float]:
    """By the clock and of the processor, from the start of a new interpreter to the last line."""
    start = time.time()
    code = f"{program}\nimport time; print(time.time(), time.process_time())"
    end, processor = subprocess.check_output([sys.executable, "-c", code]).split()
    return float(end) - start, float(processor)


def processor_seconds(server: psutil.Process) -> float:
    return time.process_time() + sum(server.cpu_times()[:2])


def round_seconds(
    clients: dict[str, Warmer], server: psutil.Process, rounds: int
) -> dict[str, list[tuple[float, float]]]:
    """By the clock, and of the processor in both processes. The clients take turns."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(ITEMS, DIM))
    for warmer in clients.values():
        warmer.create_collection("items", dim=DIM).upsert(range(ITEMS), vectors)
        warmer.collection("items").wait_until_indexed()
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in clients}
    for _ in range(rounds):
        ids = rng.choice(ITEMS, 50, replace=False)
        for name in rng.permutation(list(clients)):
            session = clients[name].collection("items").start(ids[:20], ids[20:40])
            used, start = processor_seconds(server), time.perf_counter()
            session.label(ids[40:45], ids[45:], limit=100)
            times[name].append((time.perf_counter() - start, processor_seconds(server) - used))
    return times


def main(starts: int = 7, rounds: int = 300) -> None:
    runs = [{name: seconds_of(code) for name, code in PROGRAMS.items()} for _ in range(starts)]
    print_heading("Median", "Seconds", "Of the processor")
    for name in PROGRAMS:
        print_row(name, *(f"{each:.2f}" for each in np.median([run[name] for run in runs], axis=0)))
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), cluster=False) as server,
        Warmer(server.url, server.key) as remote,
        Warmer(":memory:") as local,
    ):
        clients = {"Over HTTP": remote, "In the process": local}
        times = round_seconds(clients, psutil.Process(server.replica.child.pid), rounds)
    print_heading("A round", "Median ms", "Mean ms of the processor")
    for name, each in times.items():
        clock, processor = 1000 * np.transpose(each)
        print_row(name, f"{np.median(clock):.1f}", f"{processor.mean():.1f}")


if __name__ == "__main__":
    typer.run(main)
