"""What following the progress advice costs and saves, for simulated users.

Each user labels on to a fixed end, so that stopping can be compared with what would have followed.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.tables import print_heading, print_row, with_error
from warmer.learning.estimates.progress import DEPTH, ROUND_LABELS, SETTLED, assess
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method, ScoredRanking
from warmer.learning.evaluation.metrics import mean_and_error
from warmer.learning.evaluation.simulation import SearchState, draw_users, simulate
from warmer.learning.strategies import STRATEGIES

COLUMNS = (
    "settled at",
    "told to stop",
    "labels",
    "AP",
    "AP, same labels for all",
    "AP at the end",
    "next round's gain, told to go on",
    "the same, told to stop",
)


def told_to_stop(states: list[SearchState[ScoredRanking]], settled: float) -> list[bool]:
    """The advice after each of `states`, from what the engine would pass."""
    tops = [np.argsort(-state.ranking.scores)[:DEPTH] for state in states]
    totals = [(0, 0), *((len(s.answers.positive), len(s.answers.negative)) for s in states)]
    rounds = np.diff(totals, axis=0).tolist()
    ends = range(1, len(states) + 1)
    return [assess(tops[:end], rounds[:end], settled).advice == "stop" for end in ends]


def row(precisions: np.ndarray, stops: np.ndarray) -> list[str]:
    """From each user's average precision and advice after each round: both (users, rounds + 1)."""
    users, last = np.arange(len(stops)), stops.shape[1] - 1
    ends = np.where(stops.any(axis=1), stops.argmax(axis=1), last)
    same_budget = np.array([np.interp(ends.mean(), range(last + 1), run) for run in precisions])
    gains = np.diff(precisions, axis=1)
    before = np.arange(last) < ends[:, None]
    return [
        f"{stops.any(axis=1).mean():.0%}",
        "{:.0f} ± {:.0f}".format(*mean_and_error(ROUND_LABELS * ends)),
        with_error(precisions[users, ends]),
        f"{same_budget.mean():.3f}",
        f"{precisions[:, -1].mean():.3f}",
        *(f"{gains[rounds].mean():.4f}" if rounds.any() else "" for rounds in (before, ~before)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=datasets.PATH_HELP)
    parser.add_argument("--searches", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--strategy", choices=STRATEGIES, default="auto")
    parser.add_argument("--settled", type=float, nargs="+", default=[SETTLED])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    method = Method(strategy=args.strategy, batch_size=ROUND_LABELS)

    print_heading("collection", *COLUMNS)
    for path in args.files:
        labelled = datasets.read(path)
        dataset = Dataset.of(labelled.vectors, labelled.distances, args.seed)
        precisions, stops = [], []
        for user in draw_users(labelled.classes, args.searches, args.seed):
            searcher = LocalSearcher(dataset, method, user.searcher_rng())
            states = list(islice(simulate(user, searcher), args.rounds + 1))
            precisions.append([state.average_precision for state in states])
            stops.append([told_to_stop(states, threshold) for threshold in args.settled])
        for threshold, advice in zip(args.settled, np.swapaxes(stops, 0, 1), strict=True):
            print_row(path.stem, threshold, *row(np.array(precisions), advice))


if __name__ == "__main__":
    main()
