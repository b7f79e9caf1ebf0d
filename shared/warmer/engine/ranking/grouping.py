"""Showing one item for each group, or for each set of near-copies."""

from collections.abc import Sequence
from functools import partial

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
from warmer.storage.segments.filters import PARENT, encode
from warmer.storage.segments.remote import MOST_LOOKED_UP


def _group(text: bytes, field: str) -> int:
    """An id stands for itself by its id hash. A value's hash differs, since no id holds a NUL."""
    document = orjson.loads(text)
    if field == "parent":
        return short_hash(document.get("parent", document["id"]).encode())
    value = document.get("metadata", {})
    for step in [field] if field in value else field.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return short_hash(document["id"].encode() if value is None else b"\0" + encode(value))


def groups_of(documents: Sequence[bytes], field: str) -> Ints:
    """A number for each item's group. An item that lacks the field is a group of its own."""
    return np.array([_group(document, field) for document in documents], np.int64)


def block_groups(block: Block, field: str) -> Ints:
    """`groups_of` a whole block, from its postings wherever they leave no doubt."""
    values, counts, holders = block.values(PARENT if field == "parent" else field)
    hashed = [value[1:] if field == "parent" else b"\0" + value for value in values]
    numbers = np.repeat(np.array([short_hash(each) for each in hashed], np.int64), counts)
    has_value = np.repeat(np.array([value != encode(None) for value in values], bool), counts)
    groups = np.array(block.columns["id_hash"])
    groups[holders[has_value]] = numbers[has_value]
    # Postings also hold the elements of a list, and a dotted path in them may lead through one.
    doubtful = np.flatnonzero(np.bincount(holders) > (0 if "." in field else 1))
    for chunk in np.array_split(doubtful, 1 + len(doubtful) // CHUNK):
        groups[chunk] = groups_of(block.documents.take(chunk), field)
    return groups


def _held_groups(results: ResultCache, held: HeldBlock, field: str) -> Ints:
    compute = partial(block_groups, held.block, field)
    return results.get(("groups", held.name, field), 8 * len(held.block), compute)


def all_groups(results: ResultCache, snapshot: Snapshot, field: str) -> Ints:
    return np.concatenate([_held_groups(results, held, field) for held in snapshot.held])


def groups_at(results: ResultCache, snapshot: Snapshot, field: str, positions: Ints) -> Ints:
    """A few items' documents are read, unless their block's groups are known already."""
    groups = np.empty(len(positions), np.int64)
    for held, span in snapshot.spans:
        here = np.flatnonzero((positions >= span.start) & (positions < span.stop))
        local, known = (
            positions[here] - span.start,
            results.peek(("groups", held.name, field), None),
        )
        # A segment's files are worth finding once: every round of a search by file needs them.
        is_worth_it = len(here) > CHUNK or (field == "parent" and bool(held.block.postings))
        if held.block.is_remote:
            is_worth_it = len(here) > MOST_LOOKED_UP
        if known is not None or is_worth_it:
            groups[here] = _held_groups(results, held, field)[local]
        else:
            groups[here] = groups_of(held.block.documents.take(local), field)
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
