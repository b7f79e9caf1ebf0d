"""What following the progress advice costs and saves, for simulated users.

Each user labels on to a fixed end, so that stopping can be compared with what would have followed.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np

from warmer.cli.labelled import read_vectors
from warmer.learning.metrics import average_precision, mean_and_error
from warmer.learning.model import HEAD
from warmer.learning.progress import DEPTH, ROUND_LABELS, ROUNDS, SETTLED, assess
from warmer.learning.simulation import Collection, Method, Round, draw_users, simulate

THRESHOLDS = sorted({0.9, 0.93, SETTLED, 0.97})
COLUMNS = (
    "settled at",
    "told to stop",
    "labels",
    "AP",
    "AP, same labels for all",
    "AP at the end",
    "next round's gain, told to go on",
    "told to stop",
)


def says_stop(states: list[Round], settled: float) -> bool:
    """The advice after the last of `states`, from what the engine would pass."""
    now = states[-1]
    common = np.concatenate([now.ranking[:HEAD], now.positive, now.negative])
    tops = [np.argsort(-state.scores[common])[:DEPTH] for state in states[-ROUNDS - 1 :]]
    totals = [(0, 0), *((len(state.positive), len(state.negative)) for state in states[1:])]
    rounds = [(int(yes), int(no)) for yes, no in np.diff(totals, axis=0)]
    return assess(tops, rounds, settled).advice == "stop"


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
        "{:.3f} ± {:.3f}".format(*mean_and_error(precisions[users, ends])),
        f"{same_budget.mean():.3f}",
        f"{precisions[:, -1].mean():.3f}",
        *(f"{gains[part].mean():.4f}" if part.any() else "" for part in (before, ~before)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=".npz with vectors and classes")
    parser.add_argument("--searches", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    method = Method(strategy=args.strategy, batch_size=ROUND_LABELS)

    print("| collection |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for path in args.files:
        labelled = read_vectors(path)
        collection = Collection.of(labelled.vectors, labelled.distances, args.seed)
        precisions, stops = [], []
        for user in draw_users(labelled.classes, args.searches, args.seed):
            states = list(islice(simulate(collection, user, method), args.rounds + 1))
            relevant = user.relevant.sum()
            precisions.append([average_precision(user.relevant[s.held], relevant) for s in states])
            prefixes = [states[: done + 1] for done in range(len(states))]
            stops.append([[says_stop(prefix, t) for prefix in prefixes] for t in THRESHOLDS])
        for threshold, advice in zip(THRESHOLDS, np.swapaxes(stops, 0, 1), strict=True):
            cells = row(np.array(precisions), advice)
            print(f"| {path.stem} | {threshold} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
