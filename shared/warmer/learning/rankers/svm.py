"""The QDS paper's first baseline: an SVM with a Gaussian kernel in feature space."""

from dataclasses import replace

import numpy as np

from warmer.learning.arrays import count, stack, take
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.models.probes import dissimilarity_probes
from warmer.learning.profile import Profile
from warmer.learning.rankers import published
from warmer.learning.rankers.examples import example_weights

C = 10.0
WIDTH = 0.5
"""The default kernel width, as a share of the feature's typical distance."""

_ROWS_AT_ONCE = 256


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> BasisModel:
    """Equation 3 with k = exp(-d^2 / (2 width^2)), in each feature's own distance d.

    Several features' kernels are averaged. With no negative, the score is the mean kernel to the
    positives, with a tail that keeps far items in order.
    """
    positive, negative = published.all_examples(profile, feedback)
    labelled, p = stack([positive, negative]), count(positive)
    typical = profile.derive(published.typical_distances)
    kernels, link = [], "gaussian" if count(negative) else "gaussian_tail"
    for name, x in labelled.items():
        scale = 2**0.5 * max(parameters.kernel_width or WIDTH * typical[name], 1e-30)
        kernels.append(published.distance_term(profile, name, x, scale, link))
    counts = example_weights(feedback, positive)
    alphas, bias = counts[:p] / counts[:p].sum(), 0.0
    if count(negative):
        gram = np.zeros((count(labelled), count(labelled)))
        for start in range(0, len(gram), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for kernel in kernels:
                gram[rows] += kernel.activations(take(labelled, rows))
        gram /= len(kernels)
        alphas, bias = published.support_vector_machine(gram, p, parameters.c or C, counts)
    weights = alphas / len(kernels)
    used = np.flatnonzero(weights)
    terms = tuple(replace(k, anchors=k.anchors[used], weights=weights[used]) for k in kernels)
    support = tuple(replace(k, anchors=k.anchors[:p], weights=weights[:p]) for k in kernels)
    probes = dissimilarity_probes(published.space_of(profile, positive), terms, positive)
    model = BasisModel(terms, bias, index_probes=probes, support_terms=support)
    return model if count(negative) else published.with_boundary(model, profile, positive, negative)
