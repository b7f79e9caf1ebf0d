"""Finding nearly every match of a systematic review, beside other methods.

docs/results/quality.md has the method and the figures.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.outcomes import Stage
from benchmarks.peers.linear_svm import BalancedSvmSearcher
from benchmarks.protocol import BATCH
from benchmarks.tables import decimals, print_heading, print_row
from warmer.learning.arrays import Bools, Floats, Ints
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import (
    Answers,
    Ranking,
    Searcher,
    SimulatedUser,
    simulate,
)

TARGET = 0.95
FILE_HELP = "an .npz file whose `classes` are -1 at all but the matches; other arrays are features"


class PageSearcher(LocalSearcher):
    """Its user labels the first page, near-copies and all."""

    def batch(self) -> Ints:
        return self._latest.rows[:BATCH]


def reviewer(relevant: Bools, seed: int) -> SimulatedUser:
    """Starts from one match and one other item."""
    rng = np.random.default_rng(seed)
    examples = Answers(*(rng.choice(np.flatnonzero(side), 1) for side in (relevant, ~relevant)))
    return SimulatedUser(relevant, examples, seed)


def work_saved(user: SimulatedUser, searcher: Searcher[Ranking]) -> float:
    """The share of items left unread at the target, less what a random order leaves."""
    wanted, states = round(TARGET * user.relevant.sum()), simulate(user, searcher)
    while True:
        state = next(states)
        found = len(state.answers.positive) + user.relevant[state.ranking.rows[:BATCH]].cumsum()
        if found[-1] >= wanted:
            read = len(state.answers.rows) + found.searchsorted(wanted) + 1
            return TARGET - read / len(user.relevant)


def at_stop(dataset: Dataset, user: SimulatedUser) -> tuple[float, bool]:
    """The share of items left unread when the target is said to be met, and whether it is."""
    searcher = LocalSearcher(dataset, Method(target_recall=TARGET), user.searcher_rng())
    stages = (Stage("auto", s, len(s.answers.rows)) for s in simulate(user, searcher))
    last = next(each for each in stages if each.target(TARGET).met)
    recall, matches = last.exported(last.outlook.by_default(TARGET))[1], user.relevant.sum()
    return 1 - last.labels / len(user.relevant), round(recall * matches) >= round(TARGET * matches)


def peers(vectors: Floats, with_asreview: bool) -> dict[str, Searcher[Ranking]]:
    found = {"Balanced SVM": BalancedSvmSearcher(vectors, False, BATCH, BATCH)}
    if with_asreview:
        from benchmarks.peers.asreview import MODELS, AsreviewSearcher

        found |= {f"ASReview `{m}`": AsreviewSearcher(vectors, m, BATCH, BATCH) for m in MODELS}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help=FILE_HELP)
    parser.add_argument("--asreview", action="store_true", help="needs `pip install asreview`")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    for number, path in enumerate(args.files):
        with np.load(path) as file:
            relevant = file["classes"] >= 0
            vectors = {name: file[name].astype(np.float32) for name in file if name != "classes"}
        dataset = Dataset.of(vectors, dict.fromkeys(vectors, "cosine"))
        users = [reviewer(relevant, seed) for seed in range(args.seeds)]
        joined = normalize(np.hstack([normalize(x) for x in vectors.values()]))
        ours = PageSearcher(dataset, Method(), np.random.default_rng(0))
        searchers = {"Warmer": ours, **peers(joined, args.asreview)}
        if not number:
            print_heading("Review", "Matches", *searchers, "Unread at `stop`", "Target reached")
        saved = [np.mean([work_saved(user, each) for user in users]) for each in searchers.values()]
        unread, reached = np.transpose([at_stop(dataset, user) for user in users])
        print_row(
            f"`{path.stem}`",
            f"{relevant.sum()} of {len(relevant):,}",
            *decimals(saved),
            f"{unread.mean():.0%}",
            f"{reached.sum():.0f} of {len(users)}",
        )


if __name__ == "__main__":
    main()
