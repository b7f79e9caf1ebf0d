"""The default ranker: Gaussian process regression on an item's distances to all the labels.

It is a non-linear form of QDS. docs/reference/ranking.md describes the steps.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from warmer.learning.arrays import Floats, Vectors, count, stack, take
from warmer.learning.basis_functions import ProjectionTerm, radial_term
from warmer.learning.distances import squared_norms
from warmer.learning.gp.fusion import fused_kernel, fused_senses
from warmer.learning.gp.kernel import RIDGE, Kernel
from warmer.learning.gp.low_rank import MOST_IN_FULL, BoundedRegression, LowRankPart
from warmer.learning.gp.smoothing import ITEMS_PER_PSEUDO_LABEL, PSEUDO_LABELS, Smoothing
from warmer.learning.gp.text_prior import text_prior
from warmer.learning.gp.trend import Trend
from warmer.learning.gp.tuning import with_known_kinds
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Feedback, Probe, RankerParameters
from warmer.learning.models.probes import clusters, leader_probes, slope_probe
from warmer.learning.profile import Profile
from warmer.learning.rankers.examples import example_weights, examples
from warmer.learning.space import coordinates

BOUNDARY = 0.4

MOST_IMBALANCE, FEW = 20.0, 3
"""Where negatives outnumber the positives and a few more, each counts less, by up to this factor.
Most lie beside a rare concept's matches, and at full weight they would bury the unseen ones."""

DOUBLING_SURPLUS = 200
"""With this many more negatives than positives, the ridge is doubled. The matches that are left by
then lie among the negatives, and a close fit to those would bury them."""

SHARPENING, HALF_SHARPENED = 0.8, 20
"""Squared distances grow by up to this share, and by half of it with this many positives. Many
positives outline a concept by themselves, and wide bumps would add up far from all of them."""

TEXT_FAVOURITES = 8
"""The probe for a text is taken at this many of the sample's items that fit the text best."""

FADED = 0.1
"""No probe is spent on a positive that counts less than this share of the strongest."""

HELD_OUT = 256
"""Of very many labels, about this many of each kind are scored for the calibration."""

SPHERICAL = 0.7
"""Above this `centring`, a space has so many dimensions that scores peak amid the positives."""

CENTRAL = 2
"""In such a space the best items share only part of a few positives' coordinates. So a probe is
fitted as if this many more lay at the centre."""

FURTHER, MOST_NORMALISATION = 5.0, 0.999
"""With no negative, vectors are normalised further: almost fully where `centring` is high."""


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> BasisModel:
    """Fits 1 at the positives and 0 at the negatives, less what the text already says of them."""
    positive, negative = examples(profile, feedback, [feedback.query])
    taught: Floats | float = 0.0
    if len(profile.by_sense()) > 1:
        kernel, taught = fused_senses(profile, positive, negative, feedback.text)
    else:
        kernel = fused_kernel(profile, positive, negative)
    labelled, p = stack([positive, negative]), count(positive)
    # With no negative, scores fall with distance. A low-rank part cannot ensure that.
    if is_one_sided := 0 < p <= MOST_IN_FULL and not count(negative):
        kernel = _further_normalised(kernel)
    counts, wide = example_weights(feedback, positive), kernel
    right, wrong = float(counts[:p].sum()), float(counts[p:].sum())
    # Very many labels outline a concept better without the steps that this switches on.
    if is_adapted := 0 < p < len(counts) <= MOST_IN_FULL:
        kernel = _sharpened(kernel, right)
    z = coordinates(kernel.space, labelled)
    expected: Floats = np.zeros(len(z))
    terms = []
    if feedback.text:
        prior, favourites = text_prior(profile, feedback.text, p, taught=taught)
        terms.append(prior)
        # A query alone may lack the text's features.
        if prior.space.keys() <= labelled.keys():
            expected = prior.activations(labelled) @ prior.weights
    trend, strengths = None, counts
    if is_adapted:
        left = (np.arange(len(z)) < p) - expected
        trend = Trend.beside(kernel, profile, labelled, z, left, counts)
        strengths = counts / (1 + max(wrong - right, 0) / DOUBLING_SURPLUS)
    ridges = RIDGE / strengths
    if is_adapted:
        ridges[p:] *= np.clip(wrong / (right + FEW), 1, MOST_IMBALANCE)
    bounded = BoundedRegression.of(kernel, z, p, expected, ridges, trend.gram() if trend else 0.0)
    regression, exact, low_rank = bounded.regression, bounded.exact, bounded.low_rank
    expected, centres = bounded.expected[exact], z[exact]
    targets = (exact < p).astype(np.float64)
    solve = regression.nonnegative_weights if is_one_sided else regression.weights
    weights = solve(targets - expected)
    # A weak label passes on to its neighbours mostly what the fit says of it.
    passed_on = targets - np.maximum(1 - strengths[exact], 0) * ridges[exact] * weights
    smoothing = Smoothing(kernel, centres, passed_on, _items_to_assume(profile.items, right, wrong))
    bias = 0.0
    if trend:
        slope, bias = trend.fitted(weights)
        terms.append(slope)
    if low_rank is None:  # beside very many labels, the known kinds add nothing
        centres, weights = with_known_kinds(
            profile.tuning, kernel, regression, z, weights, p, BOUNDARY
        )
    if is_one_sided:
        learned, bias = _nearness(kernel, centres, weights)
    else:
        learned = _posterior_mean(kernel, centres, weights, low_rank)
    terms.append(learned)
    held_out = np.zeros(len(z))
    held_out[exact] = regression.left_out(targets, expected)
    sides = [np.arange(p), np.arange(p, len(z))]
    if low_rank:  # one of the others has too little effect to be worth leaving out
        sides = [side[:: len(side) // HELD_OUT + 1] for side in sides]
        others = np.setdiff1d(np.concatenate(sides), exact)
        readable = _readable(terms, positive)
        held_out[others] = sum(t.activations(take(labelled, others)) @ t.weights for t in readable)
    columns = np.full(len(z), -1)
    columns[exact] = np.arange(len(exact))

    # A cached model keeps what its probes will read, so it gets the sample only if they need it.
    sample = None if kernel.centring > SPHERICAL else profile.sample
    probes = partial(_probes, wide, _readable(terms, positive), positive, counts[:p], sample)
    for_text = []
    if feedback.text and len(favourites):
        for_text.append(slope_probe(terms, take(profile.sample, favourites[:TEXT_FAVOURITES])))
        # The sample's favourites may all owe their places to one sense.
        for_text += [Probe({n: x}, {}) for n, x in feedback.text.items() if n in profile.senses]
    return BasisModel(
        tuple(terms),
        bias,
        BOUNDARY,
        cache(lambda: probes() + for_text),
        smoothing,
        support_terms=(learned,),
        held_out=(held_out[sides[0]], held_out[sides[1]]),
        support_columns=tuple(columns[:p].tolist()),
    )


def _readable(terms: list[ProjectionTerm], vectors: Vectors) -> list[ProjectionTerm]:
    return [term for term in terms if term.space.keys() <= vectors.keys()]


def _probes(
    kernel: Kernel,
    terms: list[ProjectionTerm],
    positive: Vectors,
    counts: Floats,
    sample: Vectors | None,
) -> list[Probe]:
    """Around the positives, which count so much each; or around the best of them and a sample."""
    if not len(counts):
        return []
    if sample is not None:
        some = take(positive, slice(None, None, len(counts) // MOST_IN_FULL + 1))
        return leader_probes(terms, kernel, stack([some, sample]))
    strong = take(positive, counts >= FADED * counts.max())
    groups = clusters(coordinates(kernel.space, strong), kernel)
    return [slope_probe(terms, take(strong, rows), CENTRAL) for rows in groups]


def _sharpened(kernel: Kernel, positives: float) -> Kernel:
    factor = (1 + SHARPENING * positives / (positives + HALF_SHARPENED)) ** 0.5
    space = {name: replace(t, gain=t.gain * factor) for name, t in kernel.space.items()}
    return replace(kernel, space=space)


def _items_to_assume(items: int, right: float, wrong: float) -> int:
    """Where under a third of the labels match, few of the best do, as in a small collection."""
    share = 2 * (right + 1) / max(wrong, 1)
    return min(items, int(share * ITEMS_PER_PSEUDO_LABEL * PSEUDO_LABELS))


def _further_normalised(kernel: Kernel) -> Kernel:
    """An item near the centre is near everything. `_nearness` has no dip there to lower it."""
    power = 1 + FURTHER * kernel.centring
    space = {
        name: replace(t, normalisation=min(1 - (1 - t.normalisation) ** power, MOST_NORMALISATION))
        for name, t in kernel.space.items()
    }
    return replace(kernel, space=space)


def _nearness(kernel: Kernel, z: Floats, weights: Floats) -> tuple[ProjectionTerm, float]:
    """A term and a bias like the posterior mean, but only ever falling away from the positives.

    The basis function for `centring` is a dip, out of which scores would rise again far from the
    centre. The bias is its value at an ordinary item.
    """
    ordinary = sum(transform.gain**2 for transform in kernel.space.values())
    bias = -kernel.centring * weights @ np.exp(-squared_norms(z) - ordinary)
    return radial_term(kernel.space, z, 1.0, "exp_tail", weights), float(bias)


def _posterior_mean(
    kernel: Kernel, z: Floats, weights: Floats, low_rank: LowRankPart | None
) -> ProjectionTerm:
    """A basis function at each row of z, one for the kernel's `centring`, and `low_rank`'s."""
    central = -kernel.centring * weights @ np.exp(-squared_norms(z))
    bumps = [(z, weights), (np.zeros((1, z.shape[1]), z.dtype), np.array([central]))]
    bumps += [low_rank.bumps(weights)] if low_rank else []
    centres, heights = map(np.concatenate, zip(*bumps, strict=True))
    return radial_term(kernel.space, centres, 1.0, "exp", heights)
