"""The QDS paper's second baseline: biased discriminant analysis (Zhou and Huang 2001)."""

import numpy as np

from warmer.learning.arrays import Floats
from warmer.learning.basis_functions import ProjectionTerm, radial_term
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.models.probes import nearest_probe
from warmer.learning.profile import Profile
from warmer.learning.rankers import published
from warmer.learning.rankers.examples import example_weights
from warmer.learning.space import coordinates

REGULARISATION = 0.1


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> BasisModel:
    """Minus the squared distance to the positives' centroid, in the discriminative subspace.

    It works on the embedded features side by side. With no negative there is no such subspace,
    and the plain distance ranks.
    """
    positive, negative = published.all_examples(profile, feedback)
    space = published.space_of(profile, positive)
    x, y = (coordinates(space, each).astype(np.float64) for each in (positive, negative))
    counts = example_weights(feedback, positive)
    centroid, roots = np.average(x, 0, counts[: len(x)]), np.sqrt(counts)[:, None]
    if len(y) and (y != centroid).any():
        mu = REGULARISATION if parameters.regularisation is None else parameters.regularisation
        scattered = (x - centroid) * roots[: len(x)], (y - centroid) * roots[len(x) :]
        axes = discriminative_axes(*scattered, mu)
        term = ProjectionTerm(space, axes, -axes @ centroid, 0.0, "square", -np.ones(len(axes)))
    else:
        term = radial_term(space, centroid[None], 1.0, "linear", np.ones(1))
    # A positive only moves the centroid, so its support is how near the item is to it.
    support = radial_term(space, x, 1 / len(space), "exp", counts[: len(x)] / len(x))
    model = BasisModel(
        (term,), index_probes=(nearest_probe(space, centroid),), support_terms=(support,)
    )
    return published.with_boundary(model, profile, positive, negative)


def discriminative_axes(x: Floats, y: Floats, mu: float) -> Floats:
    """Rows (k, dim) of the transform, from positives x and negatives y about the centroid.

    The transform is V L^(1/2), from the eigenproblem Sy V = Sx V L, with the positives' scatter
    shrunk to Sx = (1 - mu) x'x + mu tr(x'x) / dim I. Its metric V L V' is Sx^-1 Sy Sx^-1, so the
    rows of y Sx^-1 give the same distances. They are scaled to a total length of 1.
    """
    mu = min(max(mu, 1e-9), 1.0)
    _, spreads, basis = np.linalg.svd(x, full_matrices=False)
    scatter = (1 - mu) * spreads**2
    ridge = mu * (spreads**2).sum() / x.shape[1] or 1.0
    if len(y) > y.shape[1]:  # fewer rows with the same scatter; QR would stop every other thread
        variances, directions = np.linalg.eigh(y.T @ y)
        y = (directions * np.sqrt(np.maximum(variances, 0))).T
    axes: Floats = y - (y @ basis.T * (scatter / (scatter + ridge))) @ basis
    return axes / (float(np.linalg.norm(axes)) or 1.0)
