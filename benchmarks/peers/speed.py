"""The time to load a large collection, and the time and recall of a round: Warmer beside Qdrant.

The collection is drawn from Gaussians that are fitted to the classes of the given files.
docs/results/speed.md has the method and the figures.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks import servers, timing
from benchmarks.http_searcher import HttpSearcher
from benchmarks.peers import qdrant
from benchmarks.peers.loading import FILE_HELP, load_warmer, unit_vectors
from benchmarks.tables import print_heading, print_row
from warmer.cli.labelled_data import read_vectors
from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import Answers

COLLECTION, FEATURE = "speed", "embedding"
SHRINKAGE = 0.3
"""A class has fewer items than dimensions, so its covariance takes this share of the mean one."""

NEAR_MISSES = 500
"""Negatives are drawn from this many items of other classes that lie nearest the positives."""

WARM_UP = 5
"""Searches that are not counted, since they bring each system's files into memory."""


def real_classes(paths: Sequence[Path]) -> list[Floats]:
    """The vectors of each class that has two items or more."""
    found = []
    for data in map(read_vectors, paths):
        vectors = unit_vectors(data)
        found += [vectors[data.classes == each] for each in np.unique(data.classes) if each >= 0]
    if len({members.shape[1] for members in found}) > 1:
        raise SystemExit("The files' vectors differ in length.")
    return [members for members in found if len(members) > 1]


def enlarge(real: Sequence[Floats], items: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Unit vectors in random order, and the index in `real` of each one's class."""
    covariances = [np.cov(members, rowvar=False) for members in real]
    mean_covariance = np.mean(covariances, axis=0)
    classes = rng.integers(len(real), size=items)
    vectors = np.empty((items, len(mean_covariance)), np.float32)
    for index, (members, own) in enumerate(zip(real, covariances, strict=True)):
        chosen = classes == index
        covariance = (1 - SHRINKAGE) * own + SHRINKAGE * mean_covariance
        mean, size = members.mean(axis=0), chosen.sum()
        vectors[chosen] = rng.multivariate_normal(mean, covariance, size, method="eigh")
    return normalize(vectors, copy=False), classes


def searches(vectors: Floats, classes: Ints, rng: np.random.Generator) -> Iterator[Answers]:
    """Each has positives from one random class, and near misses as negatives."""
    while True:
        wanted = classes == rng.choice(classes)
        positive = rng.choice(np.flatnonzero(wanted), timing.OF_EACH_KIND, replace=False)
        nearest = np.argsort(vectors @ -vectors[positive].mean(axis=0))
        misses = nearest[~wanted[nearest]][:NEAR_MISSES]
        yield Answers(positive, rng.choice(misses, timing.OF_EACH_KIND, replace=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=FILE_HELP)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--searches", type=int, default=40)
    parser.add_argument(
        "--hnsw-ef", type=int, nargs="*", default=[], help="search efforts beside Qdrant's own"
    )
    parser.add_argument("--queries", nargs="+", choices=qdrant.QUERIES, default=qdrant.QUERIES)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, real = np.random.default_rng(args.seed), real_classes(args.files)
    if args.items < 4 * timing.OF_EACH_KIND * len(real):
        parser.error(f"{len(real)} classes need {4 * timing.OF_EACH_KIND * len(real)} items")
    vectors, classes = enlarge(real, args.items, rng)
    drawn = searches(vectors, classes, rng)
    all_answers = [next(drawn) for _ in range(WARM_UP + args.searches)]

    with ExitStack() as stack:
        ours, theirs = (Path(stack.enter_context(TemporaryDirectory())) for _ in range(2))
        server = stack.enter_context(servers.running(ours, cluster=False))
        start = time.perf_counter()
        load_warmer(server, COLLECTION, FEATURE, vectors)
        warmer_seconds, start = time.perf_counter() - start, time.perf_counter()
        shard = stack.enter_context(qdrant.loaded(vectors, theirs, index=True))
        qdrant_seconds = time.perf_counter() - start

        http = stack.enter_context(server.connect())
        warmer = HttpSearcher(http, COLLECTION, Method(), timing.DEPTH)
        systems: list[tuple[str, float, timing.IndexedSearcher]] = [
            ("Warmer, embedded", warmer_seconds, warmer)
        ]
        for query, effort in product(args.queries, [None, *args.hnsw_ef]):
            peer = qdrant.QdrantSearcher(shard, vectors, query, timing.DEPTH, hnsw_ef=effort)
            name = f"Qdrant `{query}`" + (f", `hnsw_ef` {effort}" if effort else "")
            systems.append((name, qdrant_seconds, peer))
        # The systems take turns, so that a slow spell of the machine falls on all of them.
        runs = [
            [(timing.time_round(each, answers), timing.recall(each)) for *_, each in systems]
            for answers in all_answers
        ]
        print(f"Qdrant's index holds {shard.info().indexed_vectors_count:,} of the vectors.")

    print_heading(f"{args.items:,} items", "Load and index", "Median", "95th percentile", "Recall")
    for (name, seconds, _), (times, recalls) in zip(
        systems, np.transpose(runs[WARM_UP:], (1, 2, 0)), strict=True
    ):
        percentiles = (f"{value:.1f} ms" for value in np.percentile(times, [50, 95]))
        print_row(name, f"{seconds:.0f} s", *percentiles, f"{recalls.mean():.3f}")


if __name__ == "__main__":
    main()
