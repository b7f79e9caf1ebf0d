"""What the bounded fit to 5,000 labels loses against the exact one, in average precision.

python -m benchmarks.many_labels DATA
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import datasets
from benchmarks.tables import print_heading, print_row, with_error
from warmer.learning import rankers
from warmer.learning.arrays import Bools, Floats, Ints, take
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import best_first
from warmer.learning.evaluation.metrics import average_precision
from warmer.learning.gp import low_rank
from warmer.learning.models.model import Feedback, RankerParameters

CASES = {
    "One class": (1, 0.0),
    "One class, 1% slips": (1, 0.01),
    "5 classes": (5, 0.0),
    "20 classes": (20, 0.0),
}
"""How many unrelated classes match, and the share of wrong labels."""


def scores(dataset: Dataset, labelled: Ints, says_yes: Bools) -> Floats:
    sides = (take(dataset.vectors, labelled[side]) for side in (says_yes, ~says_yes))
    feedback = Feedback(*sides)
    return rankers.fit("auto", dataset.profile, feedback, 0, RankerParameters()).score(
        dataset.vectors
    )


def both_ways(
    dataset: Dataset, relevant: Bools, labels: int, slips: float, rng: np.random.Generator
) -> list[float]:
    """The exact and the bounded fit to random labels, judged on the other items."""
    labelled = rng.permutation(len(relevant))[:labels]
    says_yes = relevant[labelled] ^ (rng.random(labels) < slips)
    with patch.object(low_rank, "MOST_IN_FULL", labels):
        exact = scores(dataset, labelled, says_yes)
    hits = [relevant[best_first(s, labelled)] for s in (exact, scores(dataset, labelled, says_yes))]
    return [average_precision(each, int(each.sum())) for each in hits]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help=datasets.PATH_HELP)
    parser.add_argument("--labels", type=int, default=5000)
    parser.add_argument("--searches", type=int, default=8)
    args = parser.parse_args()
    data, rng = datasets.read(args.path), np.random.default_rng(1)
    dataset, kinds = (
        Dataset.of(data.vectors, data.distances),
        np.unique(data.classes[data.classes >= 0]),
    )
    print_heading("What matches", "Exact", "Bounded", "Loss")
    for case, (size, slips) in CASES.items():
        wanted = [
            np.isin(data.classes, rng.permutation(kinds)[:size]) for _ in range(args.searches)
        ]
        exact, bounded = np.array(
            [both_ways(dataset, w, args.labels, slips, rng) for w in wanted]
        ).T
        print_row(case, f"{exact.mean():.3f}", f"{bounded.mean():.3f}", with_error(exact - bounded))


if __name__ == "__main__":
    main()
