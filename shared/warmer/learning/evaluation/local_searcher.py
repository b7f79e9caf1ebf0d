"""Warmer's rankers and strategies as a `Searcher` in this process, with no server and no index."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warmer.learning import rankers, strategies
from warmer.learning.arrays import Floats, Ints, take
from warmer.learning.estimates import coverage
from warmer.learning.estimates.coverage import Extent
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.simulation import Answers, Ranking
from warmer.learning.models.model import HEAD, Feedback, Model, RankerParameters
from warmer.learning.strategies import shortlist
from warmer.learning.strategies.request import BatchRequest, StrategyParameters


@dataclass(frozen=True)
class Method:
    ranker: str = "auto"
    strategy: str = "auto"
    batch_size: int = 10
    target_recall: float | None = None


@dataclass(frozen=True, eq=False)
class ScoredRanking(Ranking):
    """A ranking with the model behind it. `scores` has one value for every row of the data."""

    feedback: Feedback
    model: Model
    scores: Floats


class LocalSearcher:
    """Scores every item, and then reorders the head and draws a shortlist as the server does."""

    def __init__(
        self, dataset: Dataset, method: Method, rng: np.random.Generator, depth: int | None = None
    ) -> None:
        """A ranking holds the best `depth` unlabelled items, or all of them."""
        self._dataset, self._method, self._rng, self._depth = dataset, method, rng, depth

    def start(self, examples: Answers, text: Mapping[str, Floats]) -> None:
        self._answers, self._text = examples, text

    def label(self, answers: Answers) -> None:
        self._answers += answers

    def ranking(self, weights: Floats | None = None) -> ScoredRanking:
        """`weights` says, for every row of the data, how much its label counts."""
        vectors, answers = self._dataset.vectors, self._answers
        positive, negative = take(vectors, answers.positive), take(vectors, answers.negative)
        counts = None if weights is None else weights[answers.rows]
        feedback = Feedback(positive, negative, text=self._text, weights=counts)
        profile = self._dataset.profile
        model = rankers.fit(self._method.ranker, profile, feedback, 0, RankerParameters())
        scores = model.score(vectors)
        rows = best_first(scores, answers.rows)
        if len(head := rows[:HEAD]):
            rows[:HEAD] = head[model.reorder(take(vectors, head), scores[head])]
        self._latest = ScoredRanking(rows, feedback, model, scores)
        return ScoredRanking(rows[: self._depth], feedback, model, scores)

    def batch(self) -> Ints:
        latest = self._latest
        ranked, scores, model = latest.rows, latest.scores, latest.model
        places = shortlist.draw(min(HEAD, len(ranked)), scores[ranked], model.boundary)
        extent, others, wanted = None, np.delete(ranked, places), shortlist.SHORTLIST_RANDOM
        if self._method.target_recall and self._method.strategy == "auto":
            positives = len(self._answers.positive)
            extent = Extent.of(len(ranked), positives, scores[ranked], model.boundary)
            others, wanted = ranked, coverage.SAMPLE
        at_random = self._rng.permutation(others)[:wanted]
        rows = np.concatenate([ranked[places][~np.isin(ranked[places], at_random)], at_random])
        request = BatchRequest(
            profile=self._dataset.profile,
            feedback=latest.feedback,
            model=model,
            shortlist=take(self._dataset.vectors, rows),
            scores=scores[rows],
            at_random=len(at_random),
            size=self._method.batch_size,
            parameters=StrategyParameters(),
            rng=self._rng,
            extent=extent,
        )
        return rows[strategies.choose(self._method.strategy, request)]


def best_first(scores: Floats, left_out: Ints) -> Ints:
    """The rows that are not `left_out`, by falling score.

    Ties fall at random, since files often come sorted by class and their order must not help.
    """
    shuffled = np.random.default_rng(0).permutation(len(scores))
    rows = shuffled[~np.isin(shuffled, left_out)]
    return rows[np.argsort(-scores[rows], kind="stable")]
