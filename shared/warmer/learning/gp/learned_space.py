"""The space in which the `auto` ranker measures distance, learned before any label of a search."""

from dataclasses import replace

import numpy as np

from warmer.learning import neighbours
from warmer.learning.arrays import Floats, Ints, held, take
from warmer.learning.distances import squared_distances, squared_norms
from warmer.learning.profile import SAMPLE_SIZE, Profile
from warmer.learning.space import FeatureTransform, centred_space, coordinates
from warmer.learning.variation import Variation

HALF_NORMALISED = 6.0
"""A feature's `normalisation` is 0.5 if its directions have this many degrees of freedom."""

LEAST_NORMALISATION = 1e-3
"""It hardly moves an ordinary item, and keeps an outlier's coordinates small enough for float32."""

SAMPLE_NEIGHBOURS, COLLECTION_NEIGHBOURS = 3, 8
"""How many neighbours an item is compared with: fewer in a profile, whose items lie far apart."""

MOST_COMPARED, MOST_SEARCHED, MOST_NUMBERS = 8192, 32_768, 2**24
"""These bound a job's time and memory: the items that are compared with their neighbours, the items
among which those are sought, and the numbers in the vectors of the latter."""

DAMPING = 1.0
HALF_DAMPED_SAMPLE = 500
"""A sample of this size gets half of `DAMPING`, since a small sample's neighbours say less."""

HALF_TUNED_MATCHES = 400
"""With this many matches, finished searches count as much as neighbours in what is damped."""

NEAR_SHARE = 0.02
NEAR = 1.2
"""The squared distance within which `NEAR_SHARE` of the pairs lie at a sharpness of 1."""

LEAST_WEIGHT = 0.1
CLEAR_STRUCTURE = 0.2
"""A feature has full weight if its neighbours are this share nearer than after shuffling."""


def learned_space(profile: Profile) -> dict[str, FeatureTransform]:
    """The space in which a search starts. The features' squared gains are their weights.

    Each sense has the space that it would have alone.
    """
    space = {name: t for part in profile.by_sense() for name, t in _of_one_sense(part).items()}
    return dict(sorted(space.items()))


def _of_one_sense(profile: Profile) -> dict[str, FeatureTransform]:
    learned = {name: _learn_transform(profile, name) for name in profile.derive(centred_space)}
    total = sum(weight for _, weight in learned.values())
    space = {
        n: replace(transform, gain=(weight / total) ** 0.5)
        for n, (transform, weight) in learned.items()
    }
    sharpness = _sharpness(coordinates(space, take(profile.sample, slice(512))))
    return {
        n: replace(transform, gain=transform.gain * sharpness**0.5)
        for n, transform in space.items()
    }


def items_searched(dims: int) -> int:
    """How many items `between_neighbours` should be given, if each has this many numbers in all."""
    return min(MOST_SEARCHED, max(MOST_NUMBERS // dims, 2 * SAMPLE_SIZE))


def between_neighbours(distance: str, x: Floats, may_lack: bool = False) -> Variation | None:
    """How items differ from their neighbours. x (n, dim) is one feature, in random order.

    The neighbours are sought in the space that a profile of the first rows gives.
    """
    x = x[held(x)] if may_lack else x
    if len(x) <= SAMPLE_SIZE:
        return None
    profile = Profile({"": distance}, {"": x[:SAMPLE_SIZE]}, len(x))
    nearest, _ = _neighbours(_learn_transform(profile, "")[0].apply(x), COLLECTION_NEIGHBOURS)
    return _variation(undamped(profile, "").apply(x), nearest)


def undamped(profile: Profile, name: str) -> FeatureTransform:
    """A feature centred and normalised. Variations are measured in these coordinates."""
    part = next(part for part in profile.by_sense() if name in part.distances)
    centred, x = part.derive(centred_space)[name], part.sample[name][:512]
    # In many dimensions, how far an item lies from the centre is mostly noise. On a line, where
    # a direction has no freedom, it is all that there is.
    freedom = _effective_dimensions(replace(centred, normalisation=0.5).apply(x)) - 1
    normalisation = max(freedom / (freedom + HALF_NORMALISED), LEAST_NORMALISATION)
    return replace(centred, normalisation=normalisation)


def _learn_transform(profile: Profile, name: str) -> tuple[FeatureTransform, float]:
    """One feature's transform, and its weight before any label."""
    x = profile.sample[name]
    if len(x) <= 2 * SAMPLE_NEIGHBOURS:
        return profile.derive(centred_space)[name], 1.0
    transform = undamped(profile, name)
    weight = _starting_weight(transform, x[:512])
    # What a job learned is out of date if the collection has since shrunk into its profile.
    variation = profile.between_neighbours.get(name) if profile.items > SAMPLE_SIZE else None
    if variation is None:
        z = transform.apply(x)
        variation = _variation(z, _neighbours(z, SAMPLE_NEIGHBOURS)[0])
    if variation and (tuned := profile.tuning.between_matches.get(name)):
        variation = variation.mixed(tuned, tuned.samples / (tuned.samples + HALF_TUNED_MATCHES))
    transform = replace(transform, damped_axes=_damped_axes(variation) if variation else None)
    lengths = np.sqrt(squared_norms(transform.damp(transform.offsets(x))))
    transform = replace(transform, radius=transform.radius * max(float(np.median(lengths)), 0.1))
    return transform, weight


def _sharpness(z: Floats) -> float:
    """What squared distances are multiplied by: more where items have close neighbours."""
    squares = squared_distances(z, z)
    squares = squares[squares > 1e-4]
    near = float(np.quantile(squares, NEAR_SHARE)) if len(squares) else 1.0
    return float(np.sqrt(NEAR / max(near, 0.01)))


def _effective_dimensions(z: Floats) -> float:
    """The participation ratio of the covariance's eigenvalues."""
    products = (z @ z.T).astype(np.float64)
    return float(products.trace() ** 2 / (np.square(products).sum() or 1))


def _neighbours(z: Floats, count: int) -> tuple[Ints, Floats]:
    """The nearest other rows of each of the first `MOST_COMPARED`, and their squared distances."""
    indexes, squares = neighbours.nearest(z[:MOST_COMPARED], z, count + 1)
    return indexes[:, 1:], squares[:, 1:]


def _variation(z: Floats, nearest: Ints) -> Variation | None:
    """Of the differences between each item and the mean of its neighbours."""
    return Variation.of(z[: len(nearest)] - sum(z[each] for each in nearest.T) / nearest.shape[1])


def _damped_axes(variation: Variation) -> Floats:
    """A shrunk, low-rank whitening of the way in which items of one kind differ.

    Neighbours mostly show the same thing, so what differs between them (pose, light, background)
    says little about what a user wants.
    """
    dimensions = min(variation.axes.shape[1], variation.samples)
    floor = (1 + HALF_DAMPED_SAMPLE / variation.samples) / (DAMPING * dimensions)
    variances = variation.variances
    kept = np.sqrt((floor + variation.rest) / (floor + variances))
    scales = np.sqrt(np.maximum(1 - kept, 0) / np.maximum(variances, 1e-20))
    damped_axes: Floats = scales[:, None] * variation.axes
    return damped_axes.astype(np.float32)


def _starting_weight(transform: FeatureTransform, x: Floats) -> float:
    """How much structure a feature shows, from `LEAST_WEIGHT` to 1.

    Shuffling each coordinate among the items moves real neighbours apart, and changes nothing in
    a feature of pure noise.
    """
    u = transform.offsets(x)
    real, shuffled = (
        float(
            _neighbours(v * transform.scale_factor(squared_norms(v))[:, None], SAMPLE_NEIGHBOURS)[
                1
            ].mean()
        )
        for v in (u, np.random.default_rng(0).permuted(u, axis=0))
    )
    structure = 1 - real / shuffled if shuffled > 1e-6 else 0.0
    return float(np.clip(structure / CLEAR_STRUCTURE, LEAST_WEIGHT, 1))
