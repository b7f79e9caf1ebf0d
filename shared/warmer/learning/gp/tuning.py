"""What a collection learns from finished searches, and how a later search uses it.

The matches of one search are of one kind, so the directions in which they differ are damped, as
those between neighbours are. And the middle of each search's matches marks a kind that is known, so
a search for something else starts out doubting it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from warmer.learning.arrays import Floats, Vectors, held
from warmer.learning.distances import DISTANCES
from warmer.learning.gp.fusion import starting_kernel
from warmer.learning.gp.kernel import Kernel
from warmer.learning.gp.learned_space import undamped
from warmer.learning.gp.regression import Regression
from warmer.learning.profile import Profile, Tuning
from warmer.learning.space import FeatureTransform, coordinates
from warmer.learning.variation import Variation

FEWEST_MATCHES, MOST_MATCHES = 5, 100
"""A search with fewer matches is passed over. Of one with more, a sample is used."""

NEAREST_KINDS = 12
"""How many known kinds take part in a fit."""

SAME_KIND = 0.55
"""A search may want a known kind if its positives are this like it, where its own matches are 1."""

KIND_NOISE = 0.5
"""The variance of a known kind as a negative. It is more than a label's, so that labels win."""


def tune(profile: Profile, searches: Sequence[Vectors]) -> Tuning:
    """From the matches of each search, which are at least two, and whatever their order."""
    names = sorted(profile.distances)
    matches = sorted(
        ({name: _sorted_rows(each, names)[name] for name in names} for each in searches),
        key=lambda each: [each[name].tobytes() for name in names],
    )
    variations = {}
    for name in names:
        transform = undamped(profile, name)
        groups = (each[name] for each in matches)
        if transform.may_lack:
            groups = (x[held(x)] for x in groups)
        differences = [z - z.mean(axis=0) if len(z) else z for z in map(transform.apply, groups)]
        if variation := Variation.of(np.vstack(differences)):
            variations[name] = variation
    kernel = starting_kernel(replace(profile, tuning=Tuning(variations)), names)
    embedded = [{n: DISTANCES[profile.distances[n]].embed(x[n]) for n in names} for x in matches]
    means = {n: np.array([_mean(kernel.space[n], each[n]) for each in embedded]) for n in names}
    return Tuning(variations, means, np.array([_likeness(kernel, each) for each in embedded]))


def _sorted_rows(vectors: Vectors, names: Sequence[str]) -> Vectors:
    order = np.lexsort(np.hstack([vectors[name] for name in names]).T)
    return {name: vectors[name][order] for name in names}


def _mean(transform: FeatureTransform, e: Floats) -> Floats:
    """Of the rows that have the feature, or else zeros."""
    mean: Floats = (e[held(e)] if transform.may_lack and e.any() else e).mean(axis=0)
    return mean


def _coordinates(kernel: Kernel, embedded: Vectors) -> Floats:
    """Of points that are embedded already, as a mean is."""
    space = {name: replace(t, distance="euclidean") for name, t in kernel.space.items()}
    return coordinates(space, embedded)


def _likeness(kernel: Kernel, embedded: Vectors) -> float:
    """The mean kernel between a match and the mean of the others."""
    others = {}
    for name, e in embedded.items():
        counted = (held(e) | (not kernel.space[name].may_lack)).astype(e.dtype)[:, None]
        others[name] = (e.sum(axis=0) - e) / np.maximum(counted.sum() - counted, 1)
    pairs = kernel.between(_coordinates(kernel, embedded), _coordinates(kernel, others))
    return float(pairs.diagonal().mean())


def with_known_kinds(
    tuning: Tuning,
    kernel: Kernel,
    regression: Regression,
    z: Floats,
    weights: Floats,
    positives: int,
    boundary: float,
) -> tuple[Floats, Floats]:
    """The centres z and `weights` of a fit, with the nearest known kinds added as weak negatives.

    The first rows of z are the `positives`. A kind that the search may want is left out: one that
    is as like those as its own matches were, or that the labels already put above the `boundary`.
    """
    if not (positives and kernel.space.keys() <= tuning.means.keys()):
        return z, weights
    kinds = _coordinates(kernel, tuning.means).astype(z.dtype)
    across = kernel.between(z, kinds).astype(np.float64)
    alike = across[:positives].mean(axis=0) / np.maximum(tuning.likeness, 1e-6)
    scores = weights @ across
    others = np.flatnonzero((alike < SAME_KIND) & (scores < boundary))
    used = others[np.argsort(-alike[others], kind="stable")[:NEAREST_KINDS]]
    if not len(used):
        return z, weights
    kinds, across = kinds[used], across[:, used]
    explained = regression.weights(across)
    left = kernel.gram(kinds.astype(np.float64)) - across.T @ explained
    added = np.linalg.solve(left + KIND_NOISE * np.eye(len(used)), -scores[used])
    return np.vstack([z, kinds]), np.concatenate([weights - explained @ added, added])
