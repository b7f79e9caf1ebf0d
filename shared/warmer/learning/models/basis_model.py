"""The one form that every ranker's model takes: a weighted sum of basis functions.

So saving, exporting and scoring are written once, for all rankers. A saved concept holds this class
and those inside it field by field. `saving` says what a change to them needs.
"""

from dataclasses import dataclass, field

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, count
from warmer.learning.basis_functions import Term
from warmer.learning.gp.smoothing import SMOOTHED, Smoothing
from warmer.learning.models.farthest_first import FarthestFirst
from warmer.learning.models.model import HEAD, Probe


@dataclass(frozen=True, eq=False)
class BasisModel:
    """A `Model` whose score is `bias` plus the sum of its `terms`.

    `support_terms` explain a score. Each has one basis function for each example, whose value is
    near `support_baseline` at an item that has nothing to do with that example.

    `rankers.fit` fills in the last two fields. `support_columns` says which of those basis
    functions belongs to each positive, or -1 if none does. A ranker may leave it empty if they are
    in the positives' order. `dims` gives the length of every feature's vectors.
    """

    terms: tuple[Term, ...]
    bias: float = 0.0
    boundary: float = 0.0
    index_probes: tuple[Probe, ...] = ()
    reordering: Smoothing | FarthestFirst | None = None
    support_terms: tuple[Term, ...] = ()
    support_baseline: float = 0.0
    held_out: tuple[Floats, Floats] | None = None
    support_columns: tuple[int, ...] = ()
    dims: dict[str, int] = field(default_factory=dict)

    @property
    def reorder_depth(self) -> int:
        return SMOOTHED if isinstance(self.reordering, Smoothing) else HEAD

    def score(self, vectors: Vectors) -> Floats:
        scores = np.full(count(vectors), self.bias, np.result_type(*vectors.values()))
        if len(vectors) < len(self.dims):
            zeros = {n: np.zeros((len(scores), dim), scores.dtype) for n, dim in self.dims.items()}
            vectors = {**zeros, **vectors}
        for term in self.terms:
            scores += term.activations(vectors) @ term.weights.astype(scores.dtype, copy=False)
        return scores

    def probes(self) -> list[Probe]:
        return list(self.index_probes)

    def reorder(self, vectors: Vectors, scores: Floats) -> Ints:
        if self.reordering is None or len(scores) < 3:
            return np.arange(len(scores))
        return self.reordering.order(vectors, scores)

    def support(self, vectors: Vectors) -> Floats:
        columns = np.array(self.support_columns, int)
        support = np.zeros((count(vectors), len(columns)))
        for term in self.support_terms:
            shares = (term.activations(vectors) - self.support_baseline) * term.weights
            support[:, columns >= 0] += shares[:, columns[columns >= 0]]
        return support
