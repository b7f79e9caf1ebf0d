"""A collection's profile: the row ids of the items whose vectors have the smallest hashes."""

from dataclasses import replace

import numpy as np

from warmer.learning.arrays import Ints
from warmer.learning.profile import SAMPLE_SIZE
from warmer.storage.catalog import item_table, profile_table, tombstone_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection

WRITTEN_SHARE = 0.02  # of the items, after which the profile is replaced


def _sample(tx: Connection, collection: Collection) -> Ints:
    """While items are only added, as in a bulk load, only the new ones need be looked at."""
    former, since = profile_table.current_sample(tx, collection), collection.profile_revision
    if (
        former is None
        or len(former) != SAMPLE_SIZE
        or tombstone_table.revision_of_nth(tx, collection.id, since, 1)
    ):
        return item_table.with_smallest_hashes(tx, collection, SAMPLE_SIZE)
    added = item_table.sampled_after(tx, collection.id, since, int(former[-1, 1]))
    both = np.concatenate([former, added[np.argsort(added[:, 0])]])
    _, first_copies = np.unique(both[:, 1], return_index=True)
    return both[first_copies[:SAMPLE_SIZE]]


def with_new_profile(tx: Connection, collection: Collection) -> Collection:
    """Store a profile for the collection's revision. The caller saves the returned record."""
    profile_table.insert(tx, collection, _sample(tx, collection))
    due = collection.writes + max(1, int(WRITTEN_SHARE * collection.item_count))
    return replace(collection, profile_revision=collection.revision, profile_due=due)
