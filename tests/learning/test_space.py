from dataclasses import replace

import numpy as np
import pytest

from warmer.learning.distances import DISTANCES, squared_norms
from warmer.learning.gp.learned_space import learned_space
from warmer.learning.profile import Profile


def transform_and_items(distance):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 24)) + 2 * rng.normal(size=(6, 24))[np.arange(300) % 6]
    x = x if distance in ("cosine", "euclidean") else np.exp(x / 2)
    return learned_space(Profile({"x": distance}, {"x": x.astype(np.float32)}, 300))["x"], x


@pytest.mark.parametrize("distance", DISTANCES)
def test_projecting_agrees_with_the_coordinates_whoever_measured_the_sizes(distance):
    transform, x = transform_and_items(distance)
    sizes = transform.sizes(x)
    other = replace(transform, gain=3.0, normalisation=0.9)
    z, directions = other.apply(x), np.random.default_rng(1).normal(size=(5, 24))
    assert other.shape == transform.shape
    for kept in (None, sizes):
        products, squares = other.project(x, directions, kept)
        assert products == pytest.approx(z @ directions.T, abs=1e-5)
        assert squares == pytest.approx(squared_norms(z), abs=1e-5)


def test_transforms_that_measure_other_sizes_have_other_shapes():
    transform, _ = transform_and_items("cosine")
    changes = [
        {},
        {"radius": 2 * transform.radius},
        {"centre": transform.centre[::-1]},
        {"damped_axes": None},
        {"damped_axes": transform.damped_axes / 2},
        {"distance": "euclidean"},
        {"may_lack": True},
    ]
    assert len({replace(transform, **each).shape for each in changes}) == len(changes)
