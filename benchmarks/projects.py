"""Ten classes that look alike, and 200 answers: taught apart, and together in one project.

python -m benchmarks.projects DATA...
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.tables import print_heading, print_row, with_error
from warmer.learning.arrays import Ints, take
from warmer.learning.estimates.classes import JointModel
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import Answers, SearchState, SimulatedUser, simulate
from warmer.learning.strategies import classes

CLASSES, BATCHES, BATCH, DEPTH = 10, 20, 10, 1000


def alike(dataset: Dataset, truth: Ints, rng: np.random.Generator) -> Ints:
    """One example each of a random class and of those whose means are nearest to its."""
    x, kinds = np.hstack(list(dataset.vectors.values())), np.unique(truth[truth >= 0])
    means = np.array([x[truth == kind].mean(axis=0) for kind in kinds])
    nearest = kinds[np.argsort(np.square(means - rng.choice(means)).sum(axis=1))[:CLASSES]]
    return np.array([rng.choice(np.flatnonzero(truth == kind)) for kind in nearest])


def searcher(dataset: Dataset) -> LocalSearcher:
    return LocalSearcher(dataset, Method(batch_size=BATCH), np.random.default_rng(0), DEPTH)


def apart(dataset: Dataset, truth: Ints, examples: Ints) -> float:
    figures = []
    for row in examples:
        user = SimulatedUser(truth == truth[row], Answers(np.array([row]), np.arange(0)), seed=0)
        *_, last = islice(simulate(user, searcher(dataset)), BATCHES // len(examples) + 1)
        figures.append(last.average_precision)
    return float(np.mean(figures))


def together(dataset: Dataset, truth: Ints, examples: Ints) -> float:
    answered, figures = examples, []
    for _ in range(BATCHES):
        matches = (truth[answered, None] == truth[examples]).astype(np.float32)
        model = JointModel.fit(dataset.profile, take(dataset.vectors, answered), matches)
        left = np.setdiff1d(np.arange(len(truth)), answered)
        scores = model.scores(dataset.vectors)
        rows = left[classes.shortlist(scores[left])]
        batch = rows[classes.select(model, take(dataset.vectors, rows), scores[rows], BATCH)]
        answered = np.append(answered, batch)
    for row in examples:
        relevant, own = truth == truth[row], searcher(dataset)
        answers = Answers(answered[relevant[answered]], answered[~relevant[answered]])
        own.start(answers, {})
        figures.append(SearchState(relevant, answers, own.ranking()).average_precision)
    return float(np.mean(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help=datasets.PATH_HELP)
    parser.add_argument("--projects", type=int, default=8)
    args = parser.parse_args()
    print_heading("Collection", "Apart", "Together", "Gain")
    for path in args.paths:
        data, rng = datasets.read(path), np.random.default_rng(1)
        dataset = Dataset.of(data.vectors, data.distances)
        starts = [alike(dataset, data.classes, rng) for _ in range(args.projects)]
        runs = np.array(
            [[way(dataset, data.classes, s) for s in starts] for way in (apart, together)]
        )
        print_row(path.stem, *map(with_error, (*runs, runs[1] - runs[0])))


if __name__ == "__main__":
    main()
