"""The usual home-made active learner as a `Searcher`: a linear SVM on the embeddings.

Matches are rare, so a random sample of the collection serves as negatives of low weight. That
lets the SVM learn from the first positive on.
"""

import numpy as np
from sklearn.svm import SVC

from benchmarks.peers.examples import ExampleKeeper
from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.local_searcher import best_first
from warmer.learning.evaluation.simulation import Ranking

SAMPLE = 256
POSITIVE_WEIGHT, SAMPLE_WEIGHT = 2.0, 0.05
"""Both are relative to the weight of a labelled negative."""


class LinearSvmSearcher(ExampleKeeper):
    """A batch is the items nearest the boundary if `by_margin`, and otherwise the best ones."""

    def __init__(self, vectors: Floats, by_margin: bool, depth: int, batch_size: int) -> None:
        super().__init__(vectors)
        self._by_margin, self._depth, self._batch_size = by_margin, depth, batch_size
        self._sample = np.random.default_rng(0).permutation(len(vectors))[:SAMPLE]

    def ranking(self) -> Ranking:
        positive, negative = self.examples()
        # A sentence lies apart from all pictures, so an SVM needs a picture to learn from.
        if len(self.answers.positive):
            svm = self._fitted(positive, negative)
            self.weights, self.bias = svm.coef_[0].astype(np.float32), float(svm.intercept_[0])
        else:
            self.weights, self.bias = positive.mean(axis=0), 0.0
        self._scores = self.vectors @ self.weights + self.bias
        return Ranking(self.best(self._depth))

    def _fitted(self, positive: Floats, negative: Floats) -> SVC:
        sample = self.vectors[np.setdiff1d(self._sample, self.answers.rows)]
        sizes = [len(positive), len(negative), len(sample)]
        x, weights = np.vstack([positive, negative, sample]), [POSITIVE_WEIGHT, 1, SAMPLE_WEIGHT]
        return SVC(kernel="linear").fit(x, np.repeat([1, 0, 0], sizes), np.repeat(weights, sizes))

    def best(self, count: int) -> Ints:
        return best_first(self._scores, self.answers.rows)[:count]

    def batch(self) -> Ints:
        has_boundary = len(self.answers.positive) > 0
        merit = -np.abs(self._scores) if self._by_margin and has_boundary else self._scores
        return best_first(merit, self.answers.rows)[: self._batch_size]


class BalancedSvmSearcher(LinearSvmSearcher):
    """For common matches: once it has negatives, it takes no sample and weighs both sides alike."""

    def _fitted(self, positive: Floats, negative: Floats) -> SVC:
        if not len(negative):
            return super()._fitted(positive, negative)
        y = np.repeat([1, 0], [len(positive), len(negative)])
        return SVC(kernel="linear", C=3, class_weight="balanced").fit(
            np.vstack([positive, negative]), y
        )
