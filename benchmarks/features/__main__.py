"""Every feature through every way in, at a usual size and at ten times that. Linux only.

    python -m benchmarks.features [--items 10000] [--only PATTERN] [--way command]

Processor time is that of the caller, the embedded server and all their children together.
"""

import re
import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count, islice
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks import servers
from benchmarks.features.cases import Case, Way, cases
from benchmarks.features.site import Site
from benchmarks.tables import print_heading, print_row
from deploy.local.processes import temporary_folder
from warmer.client import Warmer

WAYS = ["http", "client", "command", "page"]


def processor_seconds(processes: list[psutil.Process]) -> float:
    """With the children that have ended. Unlike `cpu_times`, a process's clock counts finely."""
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess, OSError):
            clock = (~process.pid << 3) | 2  # what clock_getcpuclockid(3) gives
            total += sum(process.cpu_times()[2:4]) + time.clock_gettime(clock)
    return total


def cost(way: Way, turn: int) -> tuple[float, float]:
    """Seconds of the processor and by the clock."""

    def children() -> float:
        return processor_seconds(psutil.Process().children(recursive=True))

    def own() -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + ended.ru_utime + ended.ru_stime

    before, start = children() + own(), time.perf_counter()
    way(turn)
    elapsed, after = time.perf_counter() - start, own()
    return after + children() - before, elapsed


def measure(site: Site, case: Case, way: Way, turns: int, numbers: Iterator[int]) -> np.ndarray:
    """The medians. Unless the case is long, a first turn loads what the server imports late."""
    for part in case.needs.split():
        getattr(site, part)
    costs = []
    for number in islice(numbers, 1 if case.long else 1 + turns):
        if case.before:
            case.before(number)
        costs.append(cost(way, number))
    return np.median(costs[not case.long :], axis=0)


def measure_all(
    items: int, only: str, ways: list[str], turns: int
) -> dict[tuple[str, str], np.ndarray]:
    with temporary_folder() as folder, ExitStack() as stack:
        (files := folder / "files").mkdir()
        server = stack.enter_context(servers.running(folder / "data", False, media_roots=files))
        http, warmer = map(stack.enter_context, (server.connect(), Warmer(server.url, server.key)))
        site, numbers = Site(server, http, warmer, folder, items), count(2)
        return {
            (case.name, way): measure(site, case, getattr(case, way), turns, numbers)
            for case in cases(site, stack)
            for way in ways
            if getattr(case, way) and re.search(only, case.name)
        }


def main(
    items: Annotated[int, typer.Option(min=2000, help="The usual size.")] = 10_000,
    only: Annotated[str, typer.Option(help="A pattern that a feature's name must hold.")] = "",
    way: Annotated[list[str] | None, typer.Option(help=", ".join(WAYS))] = None,
    turns: Annotated[int, typer.Option(min=1, max=5)] = 3,
) -> None:
    small, large = (measure_all(size, only, way or WAYS, turns) for size in (items, 10 * items))
    sizes = (f"{size:,}: {kind}" for size in (items, 10 * items) for kind in ("CPU ms", "wall ms"))
    print_heading("Feature", "Through", *sizes, "CPU ratio", "Wall ratio")
    for row, costs in small.items():
        times = (f"{1000 * seconds:,.0f}" for seconds in (*costs, *large[row]))
        print_row(*row, *times, *(f"{ratio:.1f}" for ratio in large[row] / costs))


if __name__ == "__main__":
    typer.run(main)
