"""Showing one item for each group, or for each set of near-copies."""

from functools import partial
from typing import Any

import numpy as np
import orjson

from warmer.engine.index.snapshots import HeldBlock, Snapshot
from warmer.engine.ranking.scoring import CHUNK
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Ints, Vectors
from warmer.learning.near_copies import near_copies
from warmer.learning.profile import Profile
from warmer.storage.hashes import short_hash
from warmer.storage.segments.blocks import Block
from warmer.storage.segments.filters import encode
from warmer.storage.segments.remote import MOST_LOOKED_UP


def value_in(metadata: dict[str, Any], field: str) -> Any:
    value: Any = metadata
    for step in [field] if field in value else field.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _group(text: bytes, field: str) -> int:
    """The hash of an item's value, or -1. It is no key, since no id starts with NUL."""
    value = value_in(orjson.loads(text).get("metadata", {}), field)
    return -1 if value is None else short_hash(b"\0" + encode(value))


def groups_of(block: Block, field: str, positions: Ints) -> Ints:
    """A number for each item's group. An item that lacks the field is a group of its own."""
    if field == "parent":
        groups = block.columns["parent_key"][positions]
    else:
        groups = np.array([_group(x, field) for x in block.documents.take(positions)], np.int64)
    return np.where(groups < 0, block.columns["key"][positions], groups)


def block_groups(block: Block, field: str) -> Ints:
    """`groups_of` a whole block, from its postings wherever they leave no doubt."""
    if field == "parent":
        return groups_of(block, field, np.arange(len(block)))
    values, counts, holders = block.values(field)
    numbers = np.repeat(np.array([short_hash(b"\0" + x) for x in values], np.int64), counts)
    has_value = np.repeat(np.array([value != encode(None) for value in values], bool), counts)
    groups = np.array(block.columns["key"])
    groups[holders[has_value]] = numbers[has_value]
    # Postings also hold the elements of a list, and a dotted path in them may lead through one.
    doubtful = np.flatnonzero(np.bincount(holders) > (0 if "." in field else 1))
    for chunk in np.array_split(doubtful, 1 + len(doubtful) // CHUNK):
        groups[chunk] = groups_of(block, field, chunk)
    return groups


def _held_groups(results: ResultCache, held: HeldBlock, field: str) -> Ints:
    compute = partial(block_groups, held.block, field)
    return results.get(("groups", held.name, field), 8 * len(held.block), compute)


def all_groups(results: ResultCache, snapshot: Snapshot, field: str) -> Ints:
    return np.concatenate([_held_groups(results, held, field) for held in snapshot.held])


def groups_at(results: ResultCache, snapshot: Snapshot, field: str, positions: Ints) -> Ints:
    """A few items' documents are read, unless their block's groups are known already."""
    if field == "parent":
        return snapshot.files(positions)
    groups = np.empty(len(positions), np.int64)
    for held, span in snapshot.spans:
        here = np.flatnonzero((positions >= span.start) & (positions < span.stop))
        local, known = (
            positions[here] - span.start,
            results.peek(("groups", held.name, field), None),
        )
        if known is not None or len(here) > (MOST_LOOKED_UP if held.block.is_remote else CHUNK):
            groups[here] = _held_groups(results, held, field)[local]
        else:
            groups[here] = groups_of(held.block, field, local)
    return groups


def first_of_each(groups: Ints) -> Ints:
    """The rising indexes at which each group first appears."""
    return np.sort(np.unique(groups, return_index=True)[1])


def fold_copies(profile: Profile, vectors: Vectors) -> dict[int, Ints]:
    """For each item that copies no earlier one that is shown, the later ones that copy it."""
    alike = np.triu(near_copies(profile, vectors, vectors), 1)
    folded = np.zeros(len(alike), bool)
    copies: dict[int, Ints] = {}
    for index in range(len(alike)):
        if not folded[index]:
            copies[index] = np.flatnonzero(alike[index] & ~folded)
            folded[copies[index]] = True
    return copies
