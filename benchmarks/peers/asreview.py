"""ASReview's own active learner as a `Searcher`, on the same vectors as everyone else's."""

import numpy as np
from asreview import ActiveLearningCycle
from asreview.models.models import get_ai_config

from benchmarks.peers.examples import ExampleKeeper
from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.simulation import Ranking

MODELS = ("elas_u4", "elas_h3")
"""Its default, and the one that its makers tuned for embeddings."""


class AsreviewSearcher(ExampleKeeper):
    """It needs both kinds of label. Until then it is given the items nearest the positives."""

    def __init__(self, vectors: Floats, model: str, depth: int, batch_size: int) -> None:
        super().__init__(vectors)
        settings = get_ai_config(model)["value"]
        self._cycle = ActiveLearningCycle.from_meta(settings, skip_feature_extraction=True)
        self._depth, self._batch_size = depth, batch_size

    def ranking(self) -> Ranking:
        positive, negative = self.examples()
        left = np.setdiff1d(np.arange(len(self.vectors)), self.answers.rows)
        if len(negative):
            y = np.repeat([1, 0], [len(positive), len(negative)])
            self._cycle.fit(np.vstack([positive, negative]), y)
            self._rows: Ints = left[self._cycle.rank(self.vectors[left])]
        else:
            self._rows = left[np.argsort(-self.vectors[left] @ positive.mean(axis=0))]
        return Ranking(self._rows[: self._depth])

    def batch(self) -> Ints:
        return self._rows[: self._batch_size]
