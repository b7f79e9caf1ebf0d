"""The part of a batch of `auto` that looks for kinds of match which no label has shown.

A ranker finds only what resembles its positives. So some of a batch goes elsewhere, for as long as
that pays: one item is drawn at random, and any others stand for the largest unlabelled parts of the
collection. Their answers are also what tells how many matches the ranking does not see.
"""

import numpy as np

from warmer.learning.arrays import Floats, Ints, count, stack, take
from warmer.learning.estimates.recall_target import owed_exploration
from warmer.learning.gp.fusion import starting_kernel
from warmer.learning.gp.kernel import Kernel, reduce_variance
from warmer.learning.space import coordinates
from warmer.learning.strategies.covariance import covariance_of
from warmer.learning.strategies.request import BatchRequest

SHARE_PER_RATE, MOST_SHARE = 2.5, 0.4
"""The share of a batch that explores is this many times the rate of surprises, up to a limit."""

PRIOR_SURPRISES, PRIOR_ASKED = 0.2, 5
"""That rate starts as if so many of so many items had matched."""

UNLIKE, PER_STRAY, MOST_STRAYS = 0.1, 0.5, 3
"""A positive whose kernel with every other is this low is a stray, and counts as some of a
surprise: whoever wants unlike things probably wants more kinds of them."""

TARGET_SHARE = 0.5
"""The least share while a recall target is owed more exploration."""

RANK_OFFSET = 50
"""An item is drawn with a chance that is in proportion to 1 / sqrt(its rank + this)."""

_MOST_COMPARED = 200


def select(request: BatchRequest) -> Ints:
    """Indexes into the shortlist. The first, if there is any, is the random one."""
    profile, feedback, (asked, surprises) = request.profile, request.feedback, request.exploration
    if not (count(feedback.positive) or feedback.query or feedback.text):
        return np.arange(0)
    kernel = starting_kernel(profile, request.shortlist)
    positive = coordinates(kernel.space, take(feedback.positive, slice(_MOST_COMPARED)))
    rate = (PRIOR_SURPRISES + surprises + PER_STRAY * _strays(kernel, positive)) / (
        PRIOR_ASKED + asked
    )
    share = min(SHARE_PER_RATE * rate, MOST_SHARE)
    if request.has_target and asked < owed_exploration(count(feedback.positive)):
        share = max(share, TARGET_SHARE)
    # Rounded at random, so that small shares and small batches explore too.
    size = min(int(share * request.size + request.rng.random()), request.size)
    if not size:
        return np.arange(0)
    drawn = _draw(request)
    return np.append(drawn, _scout(request, kernel, drawn, size - 1))


def _strays(kernel: Kernel, positive: Floats) -> int:
    if len(positive) < 2:
        return 0
    gram = kernel.gram(positive)
    np.fill_diagonal(gram, -np.inf)
    return min(int(np.count_nonzero(gram.max(axis=1) < UNLIKE)), MOST_STRAYS)


def _draw(request: BatchRequest) -> int:
    order = np.argsort(-request.scores, kind="stable")
    items = request.stands_for()[order]
    chances = items / np.sqrt(items.cumsum() - items / 2 + RANK_OFFSET)
    return int(request.rng.choice(order, p=chances / chances.sum()))


def _scout(request: BatchRequest, kernel: Kernel, drawn: int, size: int) -> Ints:
    """The random rows whose labels would say most about all of those rows."""
    if not size:
        return np.arange(0)
    rows = np.delete(np.arange(len(request.scores)), drawn)[-max(request.at_random, 2 * size) :]
    z = coordinates(kernel.space, take(request.shortlist, rows))
    feedback = request.feedback
    labelled = coordinates(kernel.space, stack([feedback.positive, feedback.negative]))
    covariance = covariance_of(kernel, z, labelled)
    return rows[reduce_variance(covariance, np.ones(len(z), covariance.dtype), size)]
