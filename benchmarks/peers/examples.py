"""What the peers' searchers share: they keep the labels themselves, and know one cosine feature."""

from collections.abc import Mapping

import numpy as np

from warmer.learning.arrays import Floats
from warmer.learning.evaluation.simulation import Answers


class ExampleKeeper:
    """`start` and `label` of a `Searcher`. The peers know no text, so it is one more positive."""

    def __init__(self, vectors: Floats) -> None:
        """The rows of `vectors` have length 1."""
        self.vectors = vectors

    def start(self, examples: Answers, text: Mapping[str, Floats]) -> None:
        self.answers = examples
        self._texts = [vector / np.linalg.norm(vector) for vector in text.values()]

    def label(self, answers: Answers) -> None:
        self.answers += answers

    def examples(self) -> tuple[Floats, Floats]:
        """The positives' vectors and the negatives'."""
        positive = np.vstack([self.vectors[self.answers.positive], *self._texts])
        return positive, self.vectors[self.answers.negative]
