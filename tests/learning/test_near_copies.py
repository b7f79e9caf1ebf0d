"""Which items are taken for copies, in collections whose copies are known."""

import numpy as np
import pytest

from warmer.learning.near_copies import near_copies, possible_copies
from warmer.learning.profile import Profile

COSINE = {"x": "cosine"}


def groups(count, size, noise):
    """Items that stray from their group's centre, and whether each two share a group."""
    rng, group = np.random.default_rng(0), np.arange(count * size) % count
    x = rng.normal(size=(count, 64))[group] + noise * rng.normal(size=(len(group), 64))
    return {"x": x.astype(np.float32)}, group[:, None] == group


def sure(items):
    return near_copies(Profile(COSINE, items, len(items["x"])), items, items)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_copies_are_found_even_if_every_item_has_some(size):
    items, truth = groups(100, size, 0.15)
    assert np.array_equal(sure(items), truth)
    assert {*map(tuple, possible_copies(COSINE, items))} == {*map(tuple, np.argwhere(truth))}


def test_the_members_of_a_tight_class_are_no_sure_copies():
    items, _ = groups(10, 12, 0.15)
    assert np.array_equal(sure(items), np.eye(120))


@pytest.mark.parametrize("size", [1, 2, 30])
def test_a_collection_of_one_thing_is_all_copies(size):
    assert sure(groups(1, size, 0)[0]).all()


def test_items_that_differ_in_only_one_number_are_no_copies():
    x = np.random.default_rng(0).normal(size=(200, 16)).astype(np.float32)
    profile = Profile({"x": "euclidean"}, {"x": x}, len(x))
    items = {"x": np.vstack([x[0], x[0], x[0] + 9 * np.eye(16, dtype=np.float32), x[1:9]])}
    expected = np.eye(26, dtype=bool)
    expected[:2, :2] = True
    for others in (items, dict(items)):
        assert (near_copies(profile, items, others) == expected).all()
