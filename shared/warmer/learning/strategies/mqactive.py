"""MQActive: the batch that is expected to leave the least of the version space.

Cui and Zhang, "Towards optimal query design for relevance feedback in image retrieval",
algorithms 1 and 2. docs/papers.md lists the corrections to the text.
"""

import math

import numpy as np

from warmer.learning.arrays import Ints
from warmer.learning.selection import Selection
from warmer.learning.strategies.geometry import committee, examples, kernel, margins
from warmer.learning.version_space import expected_share


def select(selection: Selection) -> Ints:
    parameters = selection.parameters
    candidates = candidate_set(selection)
    votes = committee(selection, candidates)
    tries = subsets_to_try(parameters.confidence, parameters.top_share)
    batches = selection.rng.random((tries, len(candidates))).argsort(axis=1)[:, : selection.size]
    best: Ints = candidates[batches[expected_share(votes, batches).argmin()]]
    return best


def candidate_set(selection: Selection) -> Ints:
    """Algorithm 1: items drawn without replacement by equation 6, and at least a batch of them.

    The distance d is taken in the kernel's feature space, where the margin also lies.
    """
    labelled, _ = examples(selection)
    nearest = kernel(selection, selection.pool, labelled).max(axis=1, initial=0)
    s = np.sqrt(2 - 2 * nearest) - selection.parameters.alpha * np.abs(margins(selection))
    # The largest of s plus Gumbel noise are successive draws from softmax(s), with no underflow.
    order = np.argsort(-(s + selection.rng.gumbel(size=len(s))))
    return order[: max(selection.parameters.candidates, selection.size)]


def subsets_to_try(confidence: float, top_share: float) -> int:
    """Equation 5: how many random subsets hold one of the best `top_share`, at `confidence`."""
    return max(1, math.ceil(math.log1p(-confidence) / math.log1p(-top_share)))
