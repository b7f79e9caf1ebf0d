"""MQActive: the batch that is expected to leave the least of the version space.

Cui and Zhang, "Towards optimal query design for relevance feedback in image retrieval",
algorithms 1 and 2. docs/results/papers.md lists the corrections to the text.
"""

import math

import numpy as np

from warmer.learning.arrays import Ints
from warmer.learning.strategies.published import committee, examples, kernel, margins
from warmer.learning.strategies.request import BatchRequest
from warmer.learning.strategies.version_space import expected_share


def select(request: BatchRequest) -> Ints:
    parameters = request.parameters
    candidates = candidate_set(request)
    votes = committee(request, candidates)
    tries = subsets_to_try(parameters.confidence, parameters.top_share)
    batches = request.rng.random((tries, len(candidates))).argsort(axis=1)[:, : request.size]
    best: Ints = candidates[batches[expected_share(votes, batches).argmin()]]
    return best


def candidate_set(request: BatchRequest) -> Ints:
    """Algorithm 1: items drawn without replacement by equation 6, and at least a batch of them.

    The distance d is taken in the kernel's feature space, where the margin also lies.
    """
    labelled, _ = examples(request)
    nearest = kernel(request, request.shortlist, labelled).max(axis=1, initial=0)
    s = np.sqrt(2 - 2 * nearest) - request.parameters.alpha * np.abs(margins(request))
    # The largest of s plus Gumbel noise are successive draws from softmax(s), with no underflow.
    order = np.argsort(-(s + request.rng.gumbel(size=len(s))))
    return order[: max(request.parameters.candidates, request.size)]


def subsets_to_try(confidence: float, top_share: float) -> int:
    """Equation 5: how many random subsets hold one of the best `top_share`, at `confidence`."""
    return max(1, math.ceil(math.log1p(-confidence) / math.log1p(-top_share)))
