"""Scoring with several models at once, such as those of a project's classes.

Models that were taught by the same items, with the same kernel, have many of the same basis
functions. Each such function is worked out only once. Past `MOST_IN_FULL` labels, where it saves
most, the default ranker's kernel no longer depends on the number of positives.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from warmer.learning.arrays import Floats, Vectors, count
from warmer.learning.basis_functions import ProjectionTerm, Term
from warmer.learning.distances import squared_norms
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Model

ROUNDING = 5e-7
"""By this share, an item's float32 coordinates may depend on its place among a fit's labels."""

MOST_AT_ONCE = 1024
"""Basis functions in one term, which bounds the memory of its activations."""


@dataclass(frozen=True, eq=False)
class SharedBases:
    """For k models. `biases` is (k,), and each term's `weights` are (m, k)."""

    terms: list[Term]
    biases: Floats

    @classmethod
    def of(cls, models: Sequence[Model]) -> "SharedBases":
        terms, biases = list[Term](), []
        kinds = defaultdict[Hashable, list[ProjectionTerm]](list)
        for model, column in zip(models, np.eye(len(models)), strict=True):
            assert isinstance(model, BasisModel)
            biases.append(model.bias)
            for own in model.terms:
                term = replace(own, weights=np.outer(own.weights, column))
                if isinstance(term, ProjectionTerm):
                    kinds[_kind(term)].append(term)
                else:
                    terms.append(term)
        terms += [term for alike in kinds.values() for term in _joined(alike)]
        return cls(terms, np.array(biases))

    def scores(self, vectors: Vectors) -> Floats:
        """(n, k): each model's `score`, but for rounding."""
        scores = np.tile(self.biases, (count(vectors), 1))
        for term in self.terms:
            scores += term.activations(vectors) @ term.weights
        return scores


def _kind(term: ProjectionTerm) -> Hashable:
    """Equal for terms that differ only in their directions, offsets and weights."""
    space = ((n, t.shape, t.normalisation, t.gain, t.stretches) for n, t in term.space.items())
    return term.link, term.curvature, *space


def _joined(alike: list[ProjectionTerm]) -> list[ProjectionTerm]:
    rows = np.vstack([np.column_stack([x.directions, x.offsets]) for x in alike], dtype=np.float64)
    # In the order of any one projection, equal rows are neighbours.
    order = np.argsort(rows @ np.random.default_rng(0).normal(size=rows.shape[1]))
    rows, weights = rows[order], np.vstack([term.weights for term in alike])[order]
    differs = squared_norms(np.diff(rows, axis=0)) > ROUNDING**2 * squared_norms(rows[1:])
    firsts = np.flatnonzero(np.append(True, differs))
    weights = np.add.reduceat(weights, firsts)
    pieces = 1 + len(firsts) // MOST_AT_ONCE
    return [
        replace(alike[0], directions=rows[some, :-1], offsets=rows[some, -1], weights=theirs)
        for some, theirs in zip(
            np.array_split(firsts, pieces), np.array_split(weights, pieces), strict=True
        )
    ]
