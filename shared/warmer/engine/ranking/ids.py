"""What the ids in a request name: an item, the parts of a file, or both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from warmer.engine.index.snapshots import Snapshot
from warmer.learning.arrays import Ints
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.storage.hashes import id_hashes


@dataclass(frozen=True, eq=False)
class Named:
    """`items` has each id's position, or -1. `parts[i]` is a part of the file `owners[i]`."""

    items: Ints
    owners: Ints
    parts: Ints

    @classmethod
    def find(cls, snapshot: Snapshot, caller: Caller, ids: Sequence[str]) -> "Named":
        """Only what this caller may see. A file's parts come in the order of their row ids."""
        hashes = id_hashes(ids)
        items, (owners, parts) = snapshot.locate("id_hash", hashes), snapshot.parts(hashes)
        if caller.filter and (len(parts) or (items >= 0).any()):
            visible = snapshot.passing(caller.filter)
            items[~visible.has(items)] = -1
            is_seen = visible.has(parts)
            owners, parts = owners[is_seen], parts[is_seen]
        if not len(parts):
            return cls(items, owners, parts)
        order = np.lexsort((snapshot.column("row", parts), owners))
        return cls(items, owners[order], parts[order])

    def standing(self) -> Ints:
        """A position to stand for each id: its item's, or else its first part's, or else -1."""
        if not len(self.parts):
            return self.items
        files, first = np.unique(self.owners, return_index=True)
        positions = self.items.copy()
        positions[files] = np.where(positions[files] < 0, self.parts[first], positions[files])
        return positions


def find_visible(snapshot: Snapshot, caller: Caller, ids: Sequence[str]) -> Ints:
    """Each id's position, or -1 if there is no such item for this caller."""
    positions = snapshot.locate("id_hash", id_hashes(ids))
    if caller.filter and (positions >= 0).any():
        positions[~snapshot.passing(caller.filter).has(positions)] = -1
    return positions


def find_standing(snapshot: Snapshot, caller: Caller, ids: Sequence[str]) -> Ints:
    """The same, but the id of a file that is no item gets the position of its first part."""
    return Named.find(snapshot, caller, ids).standing()


Find = Callable[[Snapshot, Caller, Sequence[str]], Ints]


def check_known(
    snapshot: Snapshot, caller: Caller, ids: Sequence[str], find: Find = find_standing
) -> None:
    if len(unknown := np.flatnonzero(find(snapshot, caller, ids) < 0)):
        more = f", nor {len(unknown) - 1} more of the labelled ids" if len(unknown) > 1 else ""
        raise Invalid(f"there is no item {ids[unknown[0]]!r}{more}")


def in_files(snapshot: Snapshot, files: Ints) -> Ints:
    """The positions of all items of these files, which are given by the hashes of their ids."""
    whole = snapshot.locate("id_hash", files)
    return np.append(whole[whole >= 0], snapshot.parts(files)[1])
