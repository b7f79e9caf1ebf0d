"""Coordinates in which a collection is centred and has unit spread, whatever its features."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from xxhash import xxh3_128_digest

from warmer.learning.arrays import Floats, Vectors, held, take
from warmer.learning.distances import DISTANCES, SHORTEST, squared_norms
from warmer.learning.profile import Profile

CLIP = 1e9
"""Coordinates are clipped here, so that an absurd outlier still gets a finite score."""

OUTLYING = 100
"""An outlier lies this many times as far from the median as nine items in ten do."""

SAFE_RADIUS = 0.3
"""From this radius on, the centre can be subtracted after a matrix product with little error."""


def clip_limit(unit: float) -> float:
    """`CLIP` units, or as many as a float32 holds."""
    return min(CLIP * unit, float(np.finfo(np.float32).max))


def scale_and_clip(x: Floats, unit: float) -> Floats:
    """x / unit, clipped at `CLIP`. Overwrites x."""
    np.clip(x, -clip_limit(unit), clip_limit(unit), out=x)
    x *= 1 / unit
    return x


@dataclass(frozen=True, eq=False)
class FeatureTransform:
    """Turns one feature's vectors x into coordinates z, in three steps.

    1. Centre and scale: u = (embed(x) - centre) / radius.
    2. Shrink some directions: v = u - u @ damped_axes.T @ damped_axes. The axes are orthogonal
       rows, each shorter than 1.
    3. Normalise in part: z = gain * v / sqrt(1 - normalisation + normalisation * |v|^2). With a
       `normalisation` of 0, lengths are kept. Near 1, every item gets the length `gain`.

    If an item `may_lack` the feature, its zeros get coordinates of zero. If the feature
    `stretches`, it grows to make up for the others that an item lacks; see `stretch`.
    """

    distance: str
    centre: Floats
    radius: float
    normalisation: float = 0.0
    gain: float = 1.0
    damped_axes: Floats | None = None
    may_lack: bool = False
    stretches: bool = False

    def offsets(self, x: Floats) -> Floats:
        """u, of shape (n, dim)."""
        u, centre = DISTANCES[self.distance].embed(x), self.centre.astype(x.dtype, copy=False)
        if u is x:
            u = scale_and_clip(u - centre, self.radius)
        else:  # new arrays of unit vectors, which need no copy and no clip
            u -= centre
            u *= 1 / self.radius
        if self.may_lack:
            u[~held(x)] = 0
        return u

    def damp(self, u: Floats) -> Floats:
        """v, of the same shape as u. The map is linear and symmetric."""
        if self.damped_axes is None:
            return u
        axes = self.damped_axes.astype(u.dtype, copy=False)
        v: Floats = (u @ axes.T) @ axes
        return np.subtract(u, v, out=v)

    def undamp(self, v: Floats) -> Floats:
        """u, given v."""
        if self.damped_axes is None:
            return v
        axes = self.damped_axes
        u: Floats = v + (v @ axes.T / (1 - squared_norms(axes))) @ axes
        return u

    def scale_factor(self, squares: Floats) -> Floats:
        """What v is multiplied by, given |v|^2."""
        return self.gain / np.sqrt(1 - self.normalisation + self.normalisation * squares)

    def apply(self, x: Floats) -> Floats:
        """z, of shape (n, dim)."""
        v = self.damp(self.offsets(x))
        v *= self.scale_factor(squared_norms(v))[:, None]
        return v

    def sizes(self, x: Floats) -> Floats:
        """(2, n): the factor that embeds and scales each item, and its |v|^2.

        They are most of the work of `project` for a few directions, and depend only on `shape`.
        """
        return self._sizes(x if self._is_direct else self.offsets(x))

    @property
    def shape(self) -> Hashable:
        """Equal for transforms that differ only in the third step."""
        arrays = self.centre, self.centre if self.damped_axes is None else self.damped_axes
        digests = (xxh3_128_digest(np.ascontiguousarray(each).data) for each in arrays)
        return self.distance, self.radius, self.may_lack, *digests

    def project(
        self, x: Floats, directions: Floats, sizes: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """z @ directions.T and |z|^2, where z is `apply(x)`, without making z."""
        base = x if self._is_direct else self.offsets(x)
        scales, squares = self._sizes(base) if sizes is None else sizes.astype(x.dtype, copy=False)
        factors = self.scale_factor(squares)
        products = self._products(base, scales, self.damp(directions))
        products *= factors
        return products.T, squares * factors**2

    @property
    def _is_direct(self) -> bool:
        """Cosine features, the usual kind, are multiplied as they are stored, with no copy."""
        return self.distance == "cosine" and self.radius >= SAFE_RADIUS

    def _products(self, base: Floats, scales: Floats, rows: Floats) -> Floats:
        """rows @ u.T. `base` is x if the transform `_is_direct`, and else u."""
        # OpenBLAS's AVX-512 kernels take a third less time with the long matrix on the left.
        products: Floats = np.ascontiguousarray((base @ rows.T).T)
        if self._is_direct:
            products *= scales
            products -= (rows @ self.centre.astype(base.dtype) / self.radius)[:, None]
            if self.may_lack:
                products[:, scales == 0] = 0
        return products

    def _sizes(self, base: Floats) -> Floats:
        squares = squared_norms(base)
        scales = np.ones_like(squares)
        if self._is_direct:
            is_held, centre = squares > 0, self.centre.astype(base.dtype) / self.radius
            scales = is_held / (self.radius * np.maximum(np.sqrt(squares), SHORTEST))
            squares = is_held * (self.radius**-2 + centre @ centre) - 2 * scales * (base @ centre)
        if self.damped_axes is not None:
            axes = self.damped_axes.astype(base.dtype, copy=False)
            along = self._products(base, scales, axes)
            squares -= (2 - squared_norms(axes)) @ np.square(along, out=along)
        return np.stack([scales, np.maximum(squares, 0)])


class Sized(dict[str, Floats]):
    """`Vectors` that are scored again and again, so that someone keeps their `sizes`."""

    def __init__(self, vectors: Vectors, sizes: Callable[[str, FeatureTransform], Floats]) -> None:
        super().__init__(vectors)
        self.sizes = sizes


Space = Mapping[str, FeatureTransform]
"""A transform for each feature that a model reads."""


def stretch(space: Space, vectors: Vectors) -> Floats | None:
    """What each item's coordinates are multiplied by (n,), or None if no feature `stretches`.

    An item that lacks a sense would otherwise lie nearer to the centre, and so to every other
    item. Stretched, it is as far from unrelated items as any item is.
    """
    if len(space) == 1 or not any(transform.stretches for transform in space.values()):
        return None
    weights = np.array([transform.gain**2 for transform in space.values()])
    own = weights @ [held(vectors[name]) | (not t.may_lack) for name, t in space.items()]
    factors: Floats = np.sqrt(weights.sum() / np.where(own > 0, own, weights.sum()))
    return factors


def coordinates(space: Space, vectors: Vectors) -> Floats:
    """The features' coordinates side by side: (n, the sum of their dims)."""
    blocks = [transform.apply(vectors[name]) for name, transform in space.items()]
    z = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    if (factors := stretch(space, vectors)) is not None:
        z *= factors[:, None]
    return z


def feature_columns(space: Space) -> dict[str, slice]:
    """Each feature's columns among the coordinates."""
    ends = accumulate(len(transform.centre) for transform in space.values())
    return {n: slice(end - len(space[n].centre), end) for n, end in zip(space, ends, strict=True)}


def centred_space(profile: Profile) -> dict[str, FeatureTransform]:
    """Each feature centred on the sample's mean, with the median item at distance 1."""
    space = {name: _centred(part, name) for part in profile.by_sense() for name in part.distances}
    return dict(sorted(space.items()))


def _centred(profile: Profile, name: str) -> FeatureTransform:
    distance, may_lack = profile.distances[name], name in profile.senses
    embedded = DISTANCES[distance].embed(profile.sample[name].astype(np.float64))
    usual = without_outliers(distance, embedded)
    # A sense's only item must not lie at the centre, where it would be near every other item.
    divisor = max(len(usual), 2 if may_lack else 1)
    # Rounded, so that float32 and float64 scores subtract the very same centre.
    centre = (usual.sum(axis=0) / divisor).astype(np.float32)
    radii = np.sqrt(squared_norms(embedded - centre))
    radii = radii[radii > max(1e-7 * float(np.abs(centre).max()), 1e-30)]
    radius = float(np.median(radii)) if len(radii) else 1.0
    return FeatureTransform(distance, centre, radius, may_lack=may_lack, stretches=may_lack)


def sized_sample(profile: Profile, size: int) -> Vectors:
    """The first items of the profile's sample, for a model of that profile to score."""
    vectors, kept = take(profile.sample, slice(size)), profile.derive(_kept_sizes)

    def sizes(name: str, transform: FeatureTransform) -> Floats:
        if (key := (name, size, transform.shape)) not in kept:
            kept[key] = transform.sizes(vectors[name])
        return kept[key]

    return Sized(vectors, sizes)


def _kept_sizes(profile: Profile) -> dict[Hashable, Floats]:
    return {}


def without_outliers(distance: str, x: Floats) -> Floats:
    """One outlier could drag a mean so far off that all other items would look alike from it."""
    if distance != "euclidean" or not len(x):  # the other distances are bounded
        return x
    radii = np.sqrt(squared_norms(x - np.median(x, axis=0)))
    usual: Floats = x[radii <= OUTLYING * (np.quantile(radii, 0.9) or np.inf)]
    return usual
