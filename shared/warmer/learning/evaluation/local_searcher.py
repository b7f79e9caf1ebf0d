"""Warmer's rankers and strategies as a `Searcher` in this process, with no server and no index."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from warmer.backports import cached_property
from warmer.learning import rankers, strategies
from warmer.learning.arrays import Floats, Ints, take
from warmer.learning.estimates.answers import Answer, Exploration, Way
from warmer.learning.estimates.evidence import Evidence, gather
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.simulation import Answers, Ranking
from warmer.learning.models.model import HEAD, Feedback, Model, RankerParameters
from warmer.learning.profile import Profile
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
    """A ranking with the model behind it. `scores` has one value for every row of the data.

    `asked` holds the answers to the batches so far.
    """

    profile: Profile
    feedback: Feedback
    model: Model
    scores: Floats
    asked: tuple[Answer, ...]

    @cached_property
    def evidence(self) -> Evidence:
        return gather(self.profile, self.feedback, self.model)


class LocalSearcher:
    """Scores every item, and then reorders the head and draws a shortlist as the server does."""

    def __init__(
        self, dataset: Dataset, method: Method, rng: np.random.Generator, depth: int | None = None
    ) -> None:
        """A ranking holds the best `depth` unlabelled items, or all of them."""
        self._dataset, self._method, self._rng, self._depth = dataset, method, rng, depth

    def start(self, examples: Answers, text: Mapping[str, Floats]) -> None:
        self._answers, self._text = examples, text
        self._open: dict[int, tuple[Way, float, int]] = {}
        self._asked: tuple[Answer, ...] = ()

    def label(self, answers: Answers) -> None:
        self._answers += answers
        self._asked += tuple(
            Answer(*self._open.pop(row), matches=row in answers.positive)
            for row in answers.rows.tolist()
            if row in self._open
        )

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
        self._latest = ScoredRanking(rows, profile, feedback, model, scores, self._asked)
        return replace(self._latest, rows=rows[: self._depth]) if self._depth else self._latest

    def batch(self) -> Ints:
        latest = self._latest
        ranked, scores, model = latest.rows, latest.scores, latest.model
        places = shortlist.draw(min(HEAD, len(ranked)), scores[ranked], model.boundary)
        at_random = self._rng.permutation(np.delete(ranked, places))[: shortlist.SHORTLIST_RANDOM]
        rows = np.concatenate([ranked[places], at_random])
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
            exploration=Exploration.of(self._asked),
            has_target=self._method.target_recall is not None,
            unlisted=len(ranked) - len(rows),
        )
        items, ways = strategies.choose(self._method.strategy, request)
        batch, labels = rows[items], len(self._answers.rows)
        levels = latest.evidence.levels(scores[batch]).tolist()
        for row, way, level in zip(batch.tolist(), ways, levels, strict=True):
            self._open[row] = way, level, labels
        return batch


def best_first(scores: Floats, left_out: Ints) -> Ints:
    """The rows that are not `left_out`, by falling score.

    Ties fall at random, since files often come sorted by class and their order must not help.
    """
    shuffled = np.random.default_rng(0).permutation(len(scores))
    rows = shuffled[~np.isin(shuffled, left_out)]
    return rows[np.argsort(-scores[rows], kind="stable")]
