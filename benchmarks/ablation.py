"""What each step of the `auto` ranker adds: the same simulated users, with one step switched off.

The users and the figure are those of `benchmarks.peers.quality`, but no server is needed.
"""

import argparse
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import datasets, protocol
from benchmarks.tables import decimals, print_heading, print_row, with_error
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import draw_users
from warmer.learning.gp import fusion, learned_space, smoothing
from warmer.learning.rankers import RANKERS
from warmer.learning.strategies import STRATEGIES

VARIANTS: dict[str, AbstractContextManager[object]] = {
    "whole": nullcontext(),
    "no-damping": patch.object(learned_space, "DAMPING", 1e-9),
    "no-smoothing": patch.object(smoothing, "NEIGHBOURS_SHARE", 0.0),
    "plain-first-page": patch.object(smoothing, "VARIETY_BONUS", 0.0),
    "fixed-weights": patch.object(fusion, "STEPS", 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=datasets.PATH_HELP)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--ranker", choices=RANKERS, default="auto")
    parser.add_argument("--strategy", choices=STRATEGIES, default="top")
    parser.add_argument("--searches", type=int, default=protocol.SEARCHES)
    parser.add_argument("--wrong-rate", type=float, default=0.0)
    parser.add_argument("--noise", type=int, default=0, help="add a noise feature this wide")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    method = Method(args.ranker, args.strategy, protocol.BATCH)

    print_heading("collection", "variant", *protocol.LABELS, "mean", "lead of the first")
    for path in args.files:
        data = datasets.read(path)
        texts = datasets.class_texts(path, data)
        users = draw_users(data.classes, args.searches, args.seed, args.wrong_rate, texts)
        vectors, distances = dict(data.vectors), dict(data.distances)
        if args.noise:
            shape = len(data.classes), args.noise
            vectors["noise"] = np.random.default_rng(args.seed).standard_normal(shape, np.float32)
            distances["noise"] = "euclidean"
        means = []
        for name in args.variants:
            # A new profile for each variant, since a profile keeps the space that it has learned.
            dataset = Dataset.of(vectors, distances, args.seed)
            with VARIANTS[name]:
                curves = protocol.curves(
                    (user, LocalSearcher(dataset, method, user.searcher_rng(), protocol.DEPTH))
                    for user in users
                )
            means.append(protocol.mean_after_labels(curves))
            figures = decimals([*curves.mean(axis=0), means[-1].mean()])
            print_row(path.stem, name, *figures, with_error(means[0] - means[-1]))


if __name__ == "__main__":
    main()
