"""The MQActive paper's protocol: an SVM that gains 4 labels a round, chosen by each strategy.

Unlike a session, a strategy sees all unlabelled items and may take near-copies, as in the paper.
"""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from warmer.learning.arrays import Bools, Floats, Ints, take
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import ScoredRanking, best_first
from warmer.learning.evaluation.simulation import Answers, SimulatedUser, simulate
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.rankers import fit
from warmer.learning.space import centred_space
from warmer.learning.strategies import STRATEGIES
from warmer.learning.strategies.request import BatchRequest, StrategyParameters

COMPARED = ("mqactive", "svmactive", "kqbc", "bmal", "random")
"""The strategies in the paper's figures, its own first."""

BATCH = 4
QUADRATIC, QUADRATIC_ITEMS = ("kqbc", "bmal"), 800
"""These strategies compare every two items, and so choose from a random subset of this size."""


def label_counts(rounds: int) -> list[int]:
    return [2 + BATCH * done for done in range(rounds + 1)]


class PaperSearcher:
    """`width` is the kernel's sigma, in the units of the data's only feature."""

    def __init__(
        self, dataset: Dataset, strategy: str, width: float | None, rng: np.random.Generator
    ) -> None:
        self._dataset, self._strategy, self._width, self._rng = dataset, strategy, width, rng

    def start(self, examples: Answers, text: Mapping[str, Floats]) -> None:
        self._answers = examples

    def label(self, answers: Answers) -> None:
        self._answers += answers

    def ranking(self) -> ScoredRanking:
        vectors, answers = self._dataset.vectors, self._answers
        feedback = Feedback(
            take(vectors, np.sort(answers.positive)), take(vectors, np.sort(answers.negative))
        )
        parameters = RankerParameters(kernel_width=self._width)
        model = fit("svm", self._dataset.profile, feedback, 0, parameters)
        scores = model.score(vectors)
        rows, profile = best_first(scores, answers.rows), self._dataset.profile
        self._latest = ScoredRanking(rows, profile, feedback, model, scores, asked=())
        return self._latest

    def batch(self) -> Ints:
        latest, profile = self._latest, self._dataset.profile
        rows = self._rng.permutation(np.sort(latest.rows))
        rows = rows[:QUADRATIC_ITEMS] if self._strategy in QUADRATIC else rows
        rows = rows[np.argsort(-latest.scores[rows], kind="stable")]
        radius = next(iter(profile.derive(centred_space).values())).radius
        request = BatchRequest(
            profile=profile,
            feedback=latest.feedback,
            model=latest.model,
            shortlist=take(self._dataset.vectors, rows),
            scores=latest.scores[rows],
            at_random=0,
            size=BATCH,
            parameters=StrategyParameters(kernel_width=self._width and self._width / radius),
            rng=self._rng,
        )
        return rows[STRATEGIES[self._strategy](request)]


def rankings(
    dataset: Dataset,
    relevant: Bools,
    strategy: str,
    rounds: int,
    seed: int,
    width: float | None = None,
) -> Iterator[ScoredRanking]:
    """The SVM's ranking after one random label of each kind, and then after each batch."""
    rng = np.random.default_rng(seed)
    examples = Answers(*(np.array([rng.choice(np.flatnonzero(m))]) for m in (relevant, ~relevant)))
    user, searcher = (
        SimulatedUser(relevant, examples, seed),
        PaperSearcher(dataset, strategy, width, rng),
    )
    return (state.ranking for state in islice(simulate(user, searcher), rounds + 1))
