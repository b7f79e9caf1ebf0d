"""Coordinates in which a collection is centred and has unit spread, whatever its features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Vectors
from warmer.learning.distances import DISTANCES, squared_norms
from warmer.learning.profile import Profile

REACH = 1e9
"""Coordinates are clipped here, so that an absurd outlier still gets a finite score."""


def reach(unit: float) -> float:
    """`REACH` units, or as many as a float32 holds."""
    return min(REACH * unit, float(np.finfo(np.float32).max))


def within_reach(x: Floats, unit: float) -> Floats:
    """x / unit, clipped at `REACH`. Overwrites x."""
    np.clip(x, -reach(unit), reach(unit), out=x)
    x *= 1 / unit
    return x


@dataclass(frozen=True, eq=False)
class Chart:
    """One feature's coordinates.

    With u = (embed(x) - centre) / radius, they are gain * u / sqrt(1 - bend + bend * |u|^2).
    A bend of 0 keeps the geometry; a bend near 1 puts every item on a sphere about the centre.
    """

    distance: str
    centre: Floats
    radius: float
    bend: float = 0.0
    gain: float = 1.0

    def offsets(self, x: Floats) -> Floats:
        """u, of shape (n, dim)."""
        embedded = DISTANCES[self.distance].embed(x)
        return within_reach(embedded - self.centre.astype(x.dtype), self.radius)

    def place(self, x: Floats) -> Floats:
        u = self.offsets(x)
        u *= (self.gain / np.sqrt(1 - self.bend + self.bend * squared_norms(u)))[:, None]
        return u


Space = Mapping[str, Chart]


def place(space: Space, vectors: Vectors) -> Floats:
    """The features' coordinates side by side: (n, the sum of their dims)."""
    blocks = [chart.place(vectors[name]) for name, chart in space.items()]
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def flat_space(profile: Profile) -> dict[str, Chart]:
    """Each feature centred on the sample's mean, with the median item at distance 1."""
    space = {}
    for name, distance in sorted(profile.distances.items()):
        embedded = DISTANCES[distance].embed(profile.sample[name].astype(np.float64))
        # Rounded, so that float32 and float64 scores subtract the very same centre.
        centre = (embedded.sum(axis=0) / max(len(embedded), 1)).astype(np.float32)
        radii = np.sqrt(squared_norms(embedded - centre))
        radii = radii[radii > max(1e-7 * float(np.abs(centre).max()), 1e-30)]
        space[name] = Chart(distance, centre, float(np.median(radii)) if len(radii) else 1.0)
    return space
