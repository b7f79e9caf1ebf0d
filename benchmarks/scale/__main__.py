"""Speed and memory on a large collection. docs/results/speed.md has the figures.

    python -m benchmarks.scale FOLDER --items 1000000 [--cluster]

The folder keeps the data and the loaded collection, so a second run skips the load. The section
`writes` makes the collection larger, and deletes it afterwards.
"""

import os
import time
from pathlib import Path
from statistics import median, quantiles
from typing import Annotated

import numpy as np
import typer

from benchmarks import servers, timing
from benchmarks.scale import loading, rounds
from benchmarks.scale.data import Synthetic, searches

SECTIONS = ["filters", "clusters", "batch", "clicks", "concurrency", "memory", "writes"]
CROWD, TURNS = 16, 4
LONG_SESSION_LABELS = 2000  # only when asked for: its fits would count in the memory after writes


def main(
    folder: Path,
    items: int = 1_000_000,
    dim: int = 384,
    distance: Annotated[list[str] | None, typer.Option(help="One feature for each.")] = None,
    dtype: str = "float32",
    cluster: Annotated[
        bool, typer.Option(help="PostgreSQL, Redis and one of each service.")
    ] = False,
    section: Annotated[list[str] | None, typer.Option(help=", ".join([*SECTIONS, "long"]))] = None,
    checked: Annotated[int, typer.Option(help="Rounds to compare with exact scoring.")] = 8,
    beside: Annotated[int, typer.Option(help="The size of an earlier run in this folder.")] = 0,
    cold: Annotated[bool, typer.Option(help="Start with the files out of memory.")] = False,
) -> None:
    distances, sections = distance or ["cosine"], section or SECTIONS
    (folder := folder.resolve()).mkdir(parents=True, exist_ok=True)

    def name_of(size: int) -> str:
        return "-".join([str(size), str(dim), *distances, dtype])

    def data(size: int) -> Path:
        path = folder / f"{'-'.join([str(size), str(dim), *distances])}.parquet"
        if not path.exists():
            loading.write_parquet(path, size, dim, distances)
        return path

    name = name_of(items)
    installation = folder / f"{'cluster' if cluster else 'embedded'}-{dtype}"
    with servers.running(installation, cluster, media_roots=folder) as server:
        environment = os.environ | {"WARMER_URL": server.url, "WARMER_API_KEY": server.key}
        target = rounds.Target(server, name, Synthetic(items, dim).classes)
        with server.connect() as http:
            known = [each["name"] for each in http.get("/collections").json()["collections"]]
        if name not in known:
            command = loading.ingest_command(name, data(items), distances, f"--dtype={dtype}")
            print(f"load and index: {loading.load(command, environment):.0f} s")
        ready = server.restart(filter(Path.is_file, installation.rglob("*") if cold else ()))
        with server.connect() as http:
            drawn = next(searches(target.classes, 1, seed=2**31))
            start = time.perf_counter()
            timing.time_round(target.searcher(http), drawn)
            first = 1000 * (time.perf_counter() - start)
        print(f"ready in {ready:.1f} s")

        rounds.warm_up(target)
        quiet, recall = rounds.time_and_recall(target, checked)
        print(f"round: {quiet:.1f} ms, recall {recall:.3f}")

        def show(label: str, milliseconds: float, recall: float | None = None) -> None:
            found = "" if recall is None else f", recall {recall:.3f}"
            print(f"{label}: {milliseconds:.1f} ms ({milliseconds / quiet:.2f} rounds){found}")

        show("the first round after the start, with making its session", first)
        if beside:
            other = rounds.Target(server, name_of(beside), Synthetic(beside, dim).classes)
            own, theirs = rounds.time_in_turns(target, other)
            print(f"in turns with {beside}: {own:.1f} ms, {own / theirs:.2f} times theirs")
        if "filters" in sections:
            for share in (0.5, 0.01, 0.0001):
                clause = {"lot": {"$lt": share}}
                show(f"filter {share:.2%}", *rounds.time_and_recall(target, checked, filter=clause))
        if "clusters" in sections:
            show("three clusters", *rounds.time_and_recall(target, checked, clusters=3))
        if "batch" in sections:
            show("batch", rounds.time_batches(target))
        if "clicks" in sections:
            show("labels with limit 0", rounds.time_clicks(target))
        if "concurrency" in sections:
            turns = [[rounds.throughput(target, n) for n in (1, CROWD)] for _ in range(TURNS)]
            for sessions, (rate, busy) in zip((1, CROWD), np.mean(turns, axis=0), strict=True):
                print(f"{sessions} sessions: {rate:.0f} rounds/s, cores {busy:.0%} busy")
        if "memory" in sections:
            print("memory: {:.2f} GB private, {:.2f} GB mapped".format(*server.memory()))
            if cluster:
                print(f"PostgreSQL: {server.postgres_gigabytes():.3f} GB")
            else:
                disk = sum(path.stat().st_size for path in installation.rglob("*"))
                print(f"disk: {disk / 1e9:.2f} GB")
        if "long" in sections:
            labels = LONG_SESSION_LABELS
            show(f"a session of {labels} labels", rounds.time_long_session(target, labels))
        if "writes" in sections:
            for way in ("import", "ingest"):
                prefix = f"--id-prefix={time.time():.0f}"  # digits, since ids are read as numbers
                command = loading.ingest_command(name, data(items // 5), distances, prefix, way=way)
                start = time.perf_counter()
                times = rounds.times_during(target, command, environment)
                seconds = time.perf_counter() - start
                show(f"during `warmer {way}` of a fifth more, {seconds:.0f} s", median(times))
                show("  95th percentile", quantiles(times, n=20)[-1])
            print("  memory: {:.2f} GB private, {:.2f} GB mapped".format(*server.memory()))
            with server.connect() as http:
                http.delete(f"/collections/{name}")


typer.run(main)
