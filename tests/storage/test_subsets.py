"""Subsets and selections, with plain masks as the reference."""

import numpy as np
import pytest

from warmer.engine.index.selections import Selection
from warmer.storage.subsets import MOST_LISTED, Subset

SIZE = 3 * MOST_LISTED + 5


def drawn(rng, share, removed):
    mask = rng.random(SIZE) < share
    subset, gone = Subset.of(mask), rng.integers(SIZE, size=removed)
    mask[gone] = False
    return subset.without(gone[::2]).without(gone), mask


def check(subset, mask):
    assert subset.count == mask.sum()
    np.testing.assert_array_equal(subset.mask(), mask)
    np.testing.assert_array_equal(subset.has(np.arange(len(mask))), mask)
    np.testing.assert_array_equal(subset.positions(), np.flatnonzero(mask))


@pytest.mark.parametrize("removed", [0, 30, 2 * MOST_LISTED])
@pytest.mark.parametrize("share", [0, 0.7, 1])
def test_a_subset_holds_what_its_mask_holds(share, removed):
    rng = np.random.default_rng(0)
    subset, mask = drawn(rng, share, removed)
    check(subset, mask)
    assert len(subset.left_out) <= MOST_LISTED
    for other, its_mask in (drawn(rng, 1, 50), drawn(rng, 0.5, 50), (subset, mask)):
        check(subset & other, mask & its_mask)
        check(other & subset, mask & its_mask)


def test_a_selection_counts_through_its_blocks_and_never_holds_minus_one():
    starts = np.array([0, 5, 6, 20])
    mask = np.arange(20) % 3 > 0
    whole = Selection(starts, [Subset.whole(size) for size in (5, 1, 14)])
    selection = whole.among(mask).without(np.array([-1, 5, 19]))
    mask[[5, 19]] = False
    check(selection, mask)
    assert not whole.has(np.array([-1])).any()
    assert selection.only(np.array([-1, 3, 4, 7])).positions().tolist() == [4, 7]
    assert not selection.only(np.array([-1]))
