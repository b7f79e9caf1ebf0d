import numpy as np
import pytest
from scipy.spatial import KDTree

from warmer.learning import neighbours


@pytest.mark.parametrize("count", [2, 9, 60])
def test_the_nearest_points_are_those_of_a_tree(count, monkeypatch):
    monkeypatch.setattr(neighbours, "_CELLS_AT_ONCE", 500)
    points = np.random.default_rng(0).normal(size=(60, 5))
    indexes, squares = neighbours.nearest(points[:25], points, count)
    distances, expected = KDTree(points).query(points[:25], count)
    np.testing.assert_equal(indexes, expected)
    np.testing.assert_allclose(squares, distances**2, atol=1e-12)
