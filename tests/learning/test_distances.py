import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from warmer.learning.distances import DISTANCES, KL_SMOOTHING

A, B = np.split(np.random.default_rng(0).uniform(0, 3, (12, 7)), [5])


@pytest.mark.parametrize("name", ["cosine", "euclidean"])
def test_geometric_distances_agree_with_scipy(name):
    np.testing.assert_allclose(DISTANCES[name].pairwise(A, B), cdist(A, B, name), atol=1e-12)


def test_euclidean_distance_stays_accurate_far_from_the_origin():
    a, b = (A + 1e4).astype(np.float32), (B + 1e4).astype(np.float32)
    np.testing.assert_allclose(DISTANCES["euclidean"].pairwise(a, b), cdist(a, b), rtol=1e-5)


def test_symmetric_kl_agrees_with_scipy():
    p, q = ((1 - KL_SMOOTHING) * x / x.sum(1, keepdims=True) + KL_SMOOTHING / 7 for x in (A, B))
    expected = cdist(p, q, lambda u, v: entropy(u, v) + entropy(v, u))
    np.testing.assert_allclose(DISTANCES["symmetric_kl"].pairwise(A, B), expected, atol=1e-12)


def test_chi2_gives_worked_values():
    others = np.array([[5.0, 5, 0], [0, 0, 7], [1, 3, 0]])
    found = DISTANCES["chi2"].pairwise(np.array([[1.0, 1, 0]]), others)
    # (1/2, 1/2) against (1/4, 3/4): half of 1/12 + 1/20.
    np.testing.assert_allclose(found, [[0, 1, 1 / 15]], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("euclidean", [np.nan, 1], "NaN"),
        ("euclidean", [1e19, 1], "too large"),
        ("cosine", [0, 0], "zero vector"),
        ("chi2", [-1, 2], "negative"),
        ("symmetric_kl", [0, 0], "all zero"),
    ],
)
def test_a_fault_names_its_row_and_cause(name, row, cause):
    x = np.array([[1, 2], row], np.float32)
    index, message = DISTANCES[name].fault(x)
    assert index == 1
    assert cause in message
    assert DISTANCES[name].fault(x[:1]) is None
