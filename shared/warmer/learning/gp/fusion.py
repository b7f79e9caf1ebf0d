"""How much each feature counts in one search."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from warmer.learning.arrays import Floats, Ints, Vectors, count, held, stack, take
from warmer.learning.distances import squared_distances, squared_norms
from warmer.learning.gp.kernel import NOISE, RIDGE, Kernel
from warmer.learning.gp.learned_space import learned_space
from warmer.learning.gp.sense_fits import NO_LEAD, cosines
from warmer.learning.gp.text_prior import SensePrior, height_with
from warmer.learning.profile import Profile
from warmer.learning.space import Space, coordinates, feature_columns

MOST_WEIGHED = 64
"""The most labels of each kind from which the weights are learned."""

PRIOR_DEVIATION = 0.7
"""The prior's standard deviation for the logarithm of a weight."""

STEPS = 4
"""Steps of Fisher scoring. With none, the weights stay where the collection put them."""

LEADS = (1.0, 2.5, 5.0, 10.0)
"""The logarithms of the factors by which labels may raise one sense's weight."""

PAIR_LEADS, PAIRED = (1.0, 2.5), -2.0
"""The same for a sentence's pair against each sense alone, if no sense's lead is under `PAIRED`."""

LEAD_COST = 0.1
"""The prior of such a factor falls by exp(LEAD_COST) for each unit of its logarithm."""

DISPENSABLE = 3.0
"""Taken off the logarithm of a sense's weight if some positive does without it."""

NEGATIVE_NOISE = 1.0
"""Negatives were shown for being near the positives in the sense that counted most. At full weight
they would always speak for the other."""

LEAST_MISFIT = 1.0
"""Without it, a few negatives would be explained perfectly by a sense that they all lack."""

TELLING_LABELS = 20
"""If so many labels have found nothing like a lone video in either sense, the asking stops."""


def starting_kernel(
    profile: Profile, features: Iterable[str], leads: Floats | None = None
) -> Kernel:
    """The kernel over some features before any label.

    `leads` has the logarithm of each sense's weight, in the order of `Profile.by_sense`.
    """
    space = {name: profile.derive(learned_space)[name] for name in features}
    if len(parts := profile.by_sense()) > 1:
        shares = softmax(np.zeros(len(parts)) if leads is None else leads).tolist()
        roots = {n: s**0.5 for part, s in zip(parts, shares, strict=True) for n in part.distances}
        space = {name: replace(t, gain=t.gain * roots[name]) for name, t in space.items()}
    weights = [transform.gain**2 for transform in space.values()]
    normalisations = [transform.normalisation for transform in space.values()]
    return Kernel(space, float(np.average(normalisations, weights=weights)) ** 2)


def fused_kernel(profile: Profile, positive: Vectors, negative: Vectors) -> Kernel:
    """The kernel over the features that `positive` holds, weighted as the labels suggest."""
    if len(profile.by_sense()) > 1:
        return fused_senses(profile, positive, negative, {})[0]
    start = starting_kernel(profile, positive)
    space, centring = start.space, start.centring
    weights = np.array([transform.gain**2 for transform in space.values()])
    if len(space) > 1 and count(positive) and count(positive) + count(negative) > 2:
        labelled, targets = _weighed(positive, negative)
        blocks = [replace(space[name], gain=1.0).apply(x) for name, x in labelled.items()]
        weights = _likeliest([z.astype(np.float64) for z in blocks], targets, weights, centring)
        gains = dict(zip(space, np.sqrt(weights).tolist(), strict=True))
        space = {name: replace(transform, gain=gains[name]) for name, transform in space.items()}
    return Kernel(space, centring)


def _weighed(positive: Vectors, negative: Vectors) -> tuple[Vectors, Floats]:
    sets = [take(s, slice(0, None, count(s) // MOST_WEIGHED + 1)) for s in (positive, negative)]
    return stack(sets), np.repeat([1.0, 0.0], [count(each) for each in sets])


def fused_senses(
    profile: Profile, positive: Vectors, negative: Vectors, text: Mapping[str, Floats]
) -> tuple[Kernel, Floats]:
    """The likeliest of a few choices of how much each sense counts, and the leads that it adds.

    A sense may say nothing at all of what is wanted, so these go much further than `_likeliest`.
    """
    parts = profile.by_sense()
    prior = SensePrior.of(profile, text) if text else None
    has = np.array([np.any([held(positive[n]) for n in part.distances], 0) for part in parts])
    start = (prior.leads if prior else 0) - DISPENSABLE * ~has.all(axis=1)
    if count(positive):  # a sense that none of them has would only blur what they have in common
        start = np.where(has.any(axis=1), start, -np.inf)

    def kernel(taught: Floats) -> Kernel:
        leads = start + taught
        return starting_kernel(profile, positive, np.maximum(leads - leads.max(), NO_LEAD))

    choices = [np.zeros(len(parts)), *(lead * one for one in np.eye(len(parts)) for lead in LEADS)]
    if count(positive) + count(negative) <= 2 or not (prior or np.isfinite(start).sum() > 1):
        return kernel(choices[0]), choices[0]
    labelled, targets = _weighed(positive, negative)
    # Only an item that has every sense can show that one of them alone is not enough.
    is_whole = np.all([held(labelled[name]) for name in profile.senses], axis=0)
    if prior and prior.leads[prior.senses].min() > PAIRED and is_whole.any():
        choices += [np.full(len(parts), -lead) for lead in PAIR_LEADS]
    noise = np.diag(np.where(targets, RIDGE, NEGATIVE_NOISE))
    expected = prior.basis.activations(labelled) if prior else 0

    def merit(taught: Floats) -> float:
        tried, left = kernel(taught), targets
        if prior:
            left = targets - expected @ prior.term(height_with(count(positive)), taught).weights
        gram = tried.gram(coordinates(tried.space, labelled).astype(np.float64)) + noise
        misfit = left @ np.linalg.solve(gram, left) + LEAST_MISFIT
        likelihood = -(len(gram) * np.log(misfit) + np.linalg.slogdet(gram)[1]) / 2
        return float(likelihood - LEAD_COST * np.abs(taught).max())

    best = max(choices, key=merit)
    return kernel(best), best


def nearest_by_sense(
    space: Space, items: Vectors, positive: Floats, labels: int, each: int
) -> Ints:
    """The items that are nearest to a lone positive in one of its senses, so many for each.

    One video does not say whether its picture or its sound is wanted, and labels on these tell.
    There are none unless `positive` holds the coordinates of just one item, with several senses.
    """
    if len(positive) != 1 or labels > TELLING_LABELS:
        return np.arange(0)
    senses = [columns for name, columns in feature_columns(space).items() if space[name].may_lack]
    own = [columns for columns in senses if positive[0, columns].any()]
    if len(own) < 2:
        return np.arange(0)
    z = coordinates(space, items)
    nearest = [np.argsort(-cosines(z[:, x], positive[0, x]), kind="stable")[:each] for x in own]
    return np.unique(nearest)


def _likeliest(blocks: list[Floats], targets: Floats, prior: Floats, centring: float) -> Floats:
    """The weights that best explain the labels, by Fisher scoring of the marginal likelihood.

    Rasmussen and Williams 2006, equation 5.9, with the process's amplitude at its own optimum.
    Only the weights' ratios are kept, since a few labels say little about the kernel's width.
    """
    n = len(targets)
    squares = np.array([squared_distances(z, z) for z in blocks])
    lengths = np.array([np.add.outer(squared_norms(z), squared_norms(z)) for z in blocks])
    shifts = np.zeros(len(prior))
    for _ in range(STEPS):
        weights = prior * np.exp(shifts)
        near = np.exp(-np.tensordot(weights, squares, 1))
        central = centring * np.exp(-np.tensordot(weights, lengths, 1))
        inverse = np.linalg.inv(near - central + NOISE * np.eye(n))
        alphas = inverse @ targets
        slopes = weights[:, None, None] * (lengths * central - squares * near)
        relative = inverse @ slopes
        traces = relative.trace(axis1=1, axis2=2)
        gradient = (n * (slopes @ alphas) @ alphas / (alphas @ targets) - traces) / 2
        overlaps = np.einsum("fij,gji->fg", relative, relative) - np.outer(traces, traces) / n
        information = overlaps / 2 + np.eye(len(prior)) / PRIOR_DEVIATION**2
        shifts += np.clip(
            np.linalg.solve(information, gradient - shifts / PRIOR_DEVIATION**2), -1, 1
        )
    likeliest: Floats = prior * np.exp(shifts)
    return likeliest * float(prior.sum() / likeliest.sum())
