"""What the labels leave unknown about a batch's candidates, as the default strategies see it."""

import numpy as np

from warmer.learning.arrays import Floats
from warmer.learning.gp.kernel import Kernel, nearest_labels, posterior
from warmer.learning.gp.smoothing import smoothed_coordinates

NEIGHBOURS_SHARE = 0.5
"""How far the candidates are drawn towards their neighbours, since a label speaks for a cluster."""


def covariance_of(kernel: Kernel, z: Floats, labelled: Floats, clustered: bool = True) -> Floats:
    """The posterior covariance (n, n) of the scores at coordinates z."""
    nodes = np.vstack([z, labelled[nearest_labels(z, labelled)]])
    if clustered:
        nodes = smoothed_coordinates(nodes, NEIGHBOURS_SHARE, 1)
    return posterior(kernel.gram(nodes), len(z))
