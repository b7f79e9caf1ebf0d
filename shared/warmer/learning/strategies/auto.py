"""The default strategy: MQActive, changed for searches in which few items match.

MQActive draws hypotheses uniformly from the version space, so that an unexplored item matches half
of them. Here the hypotheses are Gaussian about the ranker's scores, so that it matches few, and the
share that it matches has a closed form. The batch holds the items whose labels would remove most
variance from the items on which the hypotheses disagree.
"""

import numpy as np
from scipy.special import ndtr

from warmer.learning.arrays import Floats, Ints, count, stack, take
from warmer.learning.gp.fusion import fused_kernel, nearest_by_sense
from warmer.learning.gp.kernel import reduce_variance
from warmer.learning.rankers.examples import examples
from warmer.learning.space import coordinates
from warmer.learning.strategies.covariance import covariance_of
from warmer.learning.strategies.published import margins
from warmer.learning.strategies.request import BatchRequest
from warmer.learning.strategies.shortlist import SHORTLIST_TOP

SPREAD = 1.2
"""The hypotheses' standard deviation at an item far from all labels, in units of the margin."""

HALF_VARIANCE_LABELS, LEAST_SPREAD = 6, 0.4
"""The spread narrows as labels come in: its square is halved at this many, down to this floor."""

PLACE_SHARE = 0.7
"""The share of an item's margin that comes from its place once the model has reordered them."""

MATCH_POWER, HALF_POWER_LABELS = 1.0, 40
"""A label's worth rises with a power of the chance of a match, since a match that is confirmed
cannot be missed. The power grows from 0 with the labels, since the first must find the boundary."""

ASKED_PER_SENSE = 2
"""A batch starts with up to this many items that are nearest to a lone video in each sense."""


def select(request: BatchRequest) -> Ints:
    profile, feedback = request.profile, request.feedback
    positive, negative = examples(profile, feedback, [feedback.query])
    kernel = fused_kernel(profile, positive, negative)
    margin = _placed_margins(request)
    enough = max(request.parameters.candidates, 2 * request.size)
    candidates = np.argsort(np.abs(margin), kind="stable")[:enough]

    z = coordinates(kernel.space, take(request.shortlist, candidates))
    labelled = coordinates(kernel.space, stack([positive, negative]))
    # A sentence's prior already tells the items of a cluster apart.
    covariance = covariance_of(kernel, z, labelled, not feedback.text)
    spread = max(SPREAD / (1 + len(labelled) / HALF_VARIANCE_LABELS) ** 0.5, LEAST_SPREAD)
    share = ndtr(margin[candidates] / (spread * np.sqrt(np.maximum(covariance.diagonal(), 1e-6))))
    disagreement = (share * (1 - share) + 1e-9).astype(covariance.dtype)
    worth = (share + 1e-9) ** (MATCH_POWER * len(labelled) / (len(labelled) + HALF_POWER_LABELS))
    batch = candidates[reduce_variance(covariance, disagreement, request.size, lambda v: v * worth)]
    if profile.senses:
        each = min(ASKED_PER_SENSE, request.size // 4)
        known = labelled[: count(positive)], len(labelled)
        telling = nearest_by_sense(kernel.space, request.shortlist, *known, each)
        return np.append(telling, batch[~np.isin(batch, telling)])[: request.size]
    return batch


def _placed_margins(request: BatchRequest) -> Floats:
    """Each item's margin, mixed with that of the item whose place it takes in the ranking."""
    margin = margins(request)
    ranked = margin[: min(SHORTLIST_TOP, len(margin) - request.at_random)]
    ranked += PLACE_SHARE * (np.sort(ranked)[::-1] - ranked)
    return margin
