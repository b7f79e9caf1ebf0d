"""What every ranker does until it is shown something that the user wants."""

import numpy as np

from warmer.learning.arrays import Vectors, count
from warmer.learning.expansion import Expansion, Projections, bumps
from warmer.learning.profile import Profile
from warmer.learning.reordering import Variety
from warmer.learning.space import flat_space, place

WAVES = 16
FREQUENCY = 30.0
VARIED = 60
RIPPLE = 0.01
REPULSION = 2.0


def fit(profile: Profile, negative: Vectors, seed: int) -> Expansion:
    """Small seeded waves, which shuffle the collection, and a hollow around each negative.

    The boundary lies above every score, since nothing is known to match.
    """
    space = profile.derive(flat_space)
    z = place(space, negative)
    rng = np.random.default_rng(seed % 2**64)
    directions = FREQUENCY * rng.standard_normal((WAVES, z.shape[1]), np.float32)
    phases = rng.uniform(0, 2 * np.pi, WAVES)
    waves = Projections(space, directions, phases, 0.0, "sine", np.full(WAVES, RIPPLE / WAVES))
    if not count(negative):
        return Expansion((waves,), boundary=2 * RIPPLE, reordering=Variety(space, VARIED))
    hollows = bumps(space, z, REPULSION / len(space), "exp", -np.ones(len(z)))
    return Expansion((waves, hollows), boundary=2 * RIPPLE)
