"""What a ranker is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from warmer.learning.arrays import Floats, Ints, Vectors

HEAD = 1000
"""The head of a ranking is this many of its best items. `Model.reorder` sees no others."""


@dataclass(frozen=True, eq=False)
class Feedback:
    """All that a user has told one search.

    `positive` and `negative` hold every feature, with zero rows or more. `query` (something like
    an item) and `text` (a sentence's embedding) map some of the features to one (dim,) vector.
    `weights` says how much each positive and then each negative counts. None means 1 for all.
    `unwanted` holds sentences, as `text` does, for what is to be ranked lower.
    """

    positive: Vectors
    negative: Vectors
    query: Mapping[str, Floats] = field(default_factory=dict)
    text: Mapping[str, Floats] = field(default_factory=dict)
    weights: Floats | None = None
    unwanted: Sequence[Mapping[str, Floats]] = ()


@dataclass(frozen=True)
class RankerParameters:
    """The papers' parameters. None derives the value from the collection."""

    c: float | None = None
    kernel_width: float | None = None
    regularisation: float | None = None


@dataclass(frozen=True, eq=False)
class Probe:
    """A simple score that a vector index can maximise, in place of a model's own.

    It rises as the model's score does near one cluster of positives. With e = the distance's
    `embed` of feature f, it is the sum over features of `direction[f] @ e - curvature[f] * e @ e`.
    """

    direction: Mapping[str, Floats]
    curvature: Mapping[str, float]


class Model(Protocol):
    """A fitted ranker. Immutable, so threads may share it."""

    @property
    def boundary(self) -> float:
        """The score at which an item is taken to be as likely a match as not."""

    @property
    def reorder_depth(self) -> int:
        """How many of the best items `reorder` may move."""

    @property
    def held_out(self) -> tuple[Floats, Floats] | None:
        """Positives' and negatives' scores, each by a fit without it, if those come cheaply.

        Only a model that is fitted to 1 at the positives and 0 at the negatives may give them.
        """

    def score(self, vectors: Vectors) -> Floats:
        """Scores (n,), higher is better; each depends on its own item alone.

        The work is done in the precision of the input, float32 or float64. The features of a sense
        that all the items lack may be left out.
        """

    def probes(self) -> list[Probe]:
        """Where an index should look. Empty when the model has no preference yet."""

    def reorder(self, vectors: Vectors, scores: Floats) -> Ints:
        """The order in which to show the best `HEAD` items or fewer, which arrive best first."""

    def support(self, vectors: Vectors) -> Floats:
        """How much each positive raises each item's score: shape (n, positives)."""
