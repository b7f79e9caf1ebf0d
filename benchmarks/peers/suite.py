"""Quality per label on many kinds of data and of search, beside the best other method of each.

Warmer runs in this process. docs/results/quality.md has the method and the figures.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import kinds
from benchmarks.peers import qdrant
from benchmarks.peers.linear_svm import BalancedSvmSearcher, LinearSvmSearcher
from benchmarks.peers.loading import unit_vectors
from benchmarks.protocol import BATCH, DEPTH
from benchmarks.tables import decimals, print_heading, print_row, with_error
from warmer.learning.arrays import Floats
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.metrics import average_precision
from warmer.learning.evaluation.simulation import Ranking, Searcher, SimulatedUser, simulate

MEASURED = [2, 5, 10, 20]  # rounds


def curve(user: SimulatedUser, searcher: Searcher[Ranking]) -> list[float]:
    """The AP after each round, out of as many matches as the result has room for."""
    states = islice(simulate(user, searcher), MEASURED[-1] + 1)
    most = int(user.relevant.sum())
    return [average_precision(user.relevant[s.result], min(most, len(s.result))) for s in states]


def peers(vectors: Floats, with_asreview: bool) -> Iterator[tuple[str, Searcher[Ranking]]]:
    with TemporaryDirectory() as folder, qdrant.loaded(vectors, Path(folder), index=False) as shard:
        yield "Qdrant", qdrant.QdrantSearcher(shard, vectors, "average_vector", DEPTH, BATCH)
    yield "SVM", LinearSvmSearcher(vectors, True, DEPTH, BATCH)
    yield "Balanced SVM", BalancedSvmSearcher(vectors, True, DEPTH, BATCH)
    if with_asreview:
        from benchmarks.peers.asreview import MODELS, AsreviewSearcher

        for model in MODELS:
            yield f"ASReview `{model}`", AsreviewSearcher(vectors, model, DEPTH, BATCH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", nargs="+", help=kinds.HELP)
    parser.add_argument("--asreview", action="store_true", help="needs `pip install asreview`")
    parser.add_argument("--users", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    for number, named in enumerate(args.searches):
        drawn = kinds.draw(named, args.users, args.seed)
        dataset, users = drawn.dataset(), drawn.users
        ours = np.array(
            [curve(u, LocalSearcher(dataset, Method(), u.searcher_rng(), DEPTH)) for u in users]
        )
        theirs = {
            name: np.array([curve(user, searcher) for user in users])
            for name, searcher in peers(unit_vectors(drawn.data), args.asreview)
        }
        best = max(theirs.values(), key=lambda runs: runs[:, MEASURED].mean())
        reached = np.flatnonzero(ours.mean(axis=0) >= best[:, -1].mean())
        if not number:
            print_heading("Search", "Warmer", *theirs, "Lead", "Labels needed")
        print_row(
            drawn.name,
            *decimals([runs[:, MEASURED].mean() for runs in (ours, *theirs.values())]),
            with_error((ours - best)[:, MEASURED].mean(axis=1)),
            BATCH * reached[0] if len(reached) else f"over {BATCH * MEASURED[-1]}",
        )


if __name__ == "__main__":
    main()
