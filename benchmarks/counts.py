"""How true the counts and their ranges are for files of many parts, and for a project's classes.

python -m benchmarks.counts parts|project DATA...
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import datasets, estimate_errors
from benchmarks.estimate_errors import Errors
from benchmarks.protocol import BATCH, ESTIMATED_AT
from benchmarks.tables import print_heading, print_row
from warmer.cli.labelled_data import LabelledData
from warmer.client import Collection, Warmer
from warmer.learning.arrays import Ints

LONGEST_RUN, MOST_RUNS = 6, 5
MOST_CLASSES = 10


def files_of(classes: Ints, rng: np.random.Generator) -> Ints:
    """Each item's file. As in a recording, a file has a few runs of parts of one class each."""
    order = np.lexsort((rng.random(len(classes)), classes))
    starts = (rng.random(len(order)) < 2 / (LONGEST_RUN + 1)) | (
        np.diff(classes[order], prepend=-2) > 0
    )
    runs = starts.cumsum()
    files = rng.permutation((rng.random(runs[-1] + 1) < 2 / (MOST_RUNS + 1)).cumsum())
    return files[runs][np.argsort(order)]


def parts(
    items: Collection, classes: Ints, files: Ints, rng: np.random.Generator
) -> Iterator[Errors]:
    """The user starts from one part, and says of whole files whether they hold its class."""
    example = rng.choice(np.flatnonzero(classes >= 0))
    matches = {f"file {each}" for each in files[classes == classes[example]]}
    session, confirmed = items.start([example], group_by="parent"), {f"file {files[example]}"}
    for labels in range(BATCH, ESTIMATED_AT[-1] + 1, BATCH):
        asked = {hit.parent for hit in session.batch(BATCH)}
        session.label(sorted(asked & matches), sorted(asked - matches), limit=0)
        confirmed |= asked & matches
        if labels in ESTIMATED_AT:
            yield estimate_errors.of_session(session, matches, confirmed)


def project(items: Collection, classes: Ints, rng: np.random.Generator) -> Iterator[Errors]:
    """Up to ten classes start from one example each."""
    wanted = rng.permutation(np.unique(classes[classes >= 0]))[:MOST_CLASSES]
    members = {f"class {c}": set(np.flatnonzero(classes == c).astype(str).tolist()) for c in wanted}
    confirmed = {name: {str(rng.choice(sorted(ids)))} for name, ids in members.items()}
    team = items.start_project(str(rng.random()), {k: list(ids) for k, ids in confirmed.items()})
    for labels in range(BATCH, ESTIMATED_AT[-1] + 1, BATCH):
        asked = {hit.id for hit in team.batch(BATCH)}
        team.answer({each: [k for k, ids in members.items() if each in ids] for each in asked})
        for name, ids in members.items():
            confirmed[name] |= asked & ids
            if labels in ESTIMATED_AT:
                yield estimate_errors.of_session(team.session(name), ids, confirmed[name])


def measure(search: str, data: LabelledData, searches: int, seed: int) -> Iterator[Errors]:
    (x,), rng = data.vectors.values(), np.random.default_rng(seed)
    files = files_of(data.classes, rng)
    with Warmer(":memory:") as warmer:
        items = warmer.create_collection("items", dim=x.shape[1])
        columns = {"parent": [f"file {each}" for each in files]} if search == "parts" else {}
        items.upsert(range(len(x)), x, **columns)
        items.wait_until_indexed()
        for _ in range(searches):
            if search == "parts":
                yield from parts(items, data.classes, files, rng)
            else:
                yield from project(items, data.classes, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("search", choices=["parts", "project"])
    parser.add_argument("paths", type=Path, nargs="+", help="vectors with classes")
    parser.add_argument("--searches", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print_heading("Collection", *estimate_errors.COLUMNS)
    for path in args.paths:
        rows = measure(args.search, datasets.read(path), args.searches, args.seed)
        print_row(f"`{path.stem}`", *estimate_errors.cells(rows))


if __name__ == "__main__":
    main()
