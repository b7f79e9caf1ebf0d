"""The server's processor time for a round, as labels, classes and answers become many. Linux only.

python -m benchmarks.long_rounds
"""

import argparse
import os
from collections.abc import Callable, Sequence
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.servers import Server, running
from benchmarks.tables import print_heading, print_row
from warmer.client import Collection, Warmer
from warmer.client.projects import send_answers

DIM, KINDS, NEW = 384, 100, 10


def costs_ms(server: Server, kinds: Sequence[Callable[[int], object]], rounds: int) -> list[float]:
    """Of each kind of round. They take turns, so that the machine's load falls on all alike."""

    def spent() -> float:
        assert server.replica.child
        fields = Path(f"/proc/{server.replica.child.pid}/stat").read_text().rsplit(")")[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    costs = np.zeros((rounds + 1, len(kinds)))
    for number, kind in np.ndindex(costs.shape):
        before = spent()
        kinds[kind](number)
        costs[number, kind] = 1000 * (spent() - before)
    return costs[1:].mean(axis=0).tolist()


def session_round(collection: Collection, labels: int) -> Callable[[int], object]:
    """Item i is of kind i % `KINDS`. Ten labels are added, and the best 100 items come back."""

    def judged(start: int, stop: int) -> tuple[list[int], list[int]]:
        items = range(start, stop)
        return [i for i in items if i % KINDS < 5], [i for i in items if i % KINDS >= 5]

    session = collection.start(*judged(0, labels))
    return lambda n: session.label(*judged(labels + n * NEW, labels + (n + 1) * NEW), limit=100)


def project_round(collection: Collection, classes: int) -> Callable[[int], object]:
    """After 200 answers, a batch of ten is fetched and answered."""

    def answers(items: list[int]) -> dict[int, str | None]:
        return {i: str(i % KINDS) if i % KINDS < classes else None for i in items}

    project = collection.start_project("p", [str(kind) for kind in range(classes)])
    project.answer(answers([*range(200)]))
    return lambda _: project.answer(answers([int(item.id) for item in project.batch(NEW)]))


def answers_round(collection: Collection, answered: int) -> Callable[[int], object]:
    """In a project with a class for every kind, ten more items are answered, one at a time."""

    def truth(start: int, stop: int) -> dict[str, list[str]]:
        return {str(i): [str(i % KINDS)] for i in range(start, stop)}

    project = collection.start_project("p", [str(kind) for kind in range(KINDS)], shared=True)
    send_answers(project, truth(0, answered))
    left = count(answered)
    return lambda _: [project.answer(truth(i, i + 1)) for i in islice(left, NEW)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--labels", type=int, nargs="+", default=[100, 750, 5000, 99_000])
    parser.add_argument("--classes", type=int, nargs="+", default=[1, 50])
    parser.add_argument("--answers", type=int, nargs="+", default=[4000, 20_000])
    parser.add_argument("--rounds", type=int, default=8)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((args.items, DIM), np.float32)
    vectors += 0.7 * rng.standard_normal((KINDS, DIM), np.float32)[np.arange(args.items) % KINDS]
    with (
        TemporaryDirectory() as folder,
        running(Path(folder), cluster=False) as server,
        Warmer(server.url, server.key) as warmer,
    ):
        collection = warmer.create_collection("c", dim=DIM)
        collection.upsert(range(args.items), vectors)
        collection.wait_until_indexed()
        for name, sizes, make in (
            ("Labels", args.labels, session_round),
            ("Classes", args.classes, project_round),
            ("Answers", args.answers, answers_round),
        ):
            print_heading(name, "Milliseconds", "Against the first")
            costs = costs_ms(server, [make(collection, size) for size in sizes], args.rounds)
            for size, cost in zip(sizes, costs, strict=True):
                print_row(f"{size:,}", f"{cost:.0f}", f"{cost / costs[0]:.1f}")


if __name__ == "__main__":
    main()
