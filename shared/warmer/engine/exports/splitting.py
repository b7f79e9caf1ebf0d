"""Divides an export into training, validation and test, so that no set gives another away.

Rows that show the same thing form a group: the parts of a file, near-copies, and a burst. Each
group goes whole into one set.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from warmer.engine.documents import file_id
from warmer.engine.exports.formats.rows import VECTORS, Row
from warmer.learning.arrays import Ints
from warmer.learning.near_copies import possible_copies
from warmer.schemas import limits
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature, senses_of
from warmer.storage.hashes import short_hash

BURST_SECONDS = 10


def assign(rows: Sequence[Row], features: Sequence[Feature], shares: Mapping[str, float]) -> None:
    """Gives each row its `split`. Each class is divided by the shares, as far as its groups allow.

    The same rows are always divided in the same way.
    """
    if len(rows) > limits.SPLIT_ROWS:
        raise Invalid(f"a split takes at most {limits.SPLIT_ROWS:,} rows; these are {len(rows):,}")
    if not rows:
        return
    rows = sorted(rows, key=lambda row: short_hash(row["id"].encode()))
    groups = defaultdict[int, list[Row]](list)
    for row, number in zip(rows, _groups(rows, features).tolist(), strict=True):
        groups[number].append(row)
    classes = {name: at for at, name in enumerate({row["class"]: None for row in rows})}

    def sizes(some: Sequence[Row]) -> Ints:
        return np.bincount([classes[row["class"]] for row in some], minlength=len(classes))

    names = [name for name, share in shares.items() if share]
    wanted = np.array([shares[name] for name in names]) / sum(shares.values())
    totals = sizes(rows)
    lacking = np.outer(wanted, totals)  # (sets, classes)
    for group in sorted(groups.values(), key=len, reverse=True):
        chosen = int((lacking @ ((size := sizes(group)) / totals)).argmax())
        lacking[chosen] -= size
        for row in group:
            row["split"] = names[chosen]


def _groups(rows: Sequence[Row], features: Sequence[Feature]) -> Ints:
    files = {file_id(row): at for at, row in enumerate(rows)}
    pairs = [(at, files[file_id(row)]) for at, row in enumerate(rows)]
    pairs += _bursts(rows)
    # A patch of sky is like one in any other picture, so a region is a copy of nothing.
    wholes = np.array([at for at, row in enumerate(rows) if "region" not in row], np.int64)
    if len(wholes) > 1:
        vectors = {
            f.name: np.array([rows[at][VECTORS + f.name] for at in wholes]) for f in features
        }
        distances = {f.name: f.distance for f in features}
        pairs += wholes[possible_copies(distances, vectors, senses_of(features))].tolist()
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(links, directed=False)[1])


def _bursts(rows: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """Pairs that one camera took in a row. Midnight stands for a day whose time is not known."""
    taken = []
    for at, row in enumerate(rows):
        with suppress(TypeError, ValueError):
            moment = datetime.fromisoformat(row["metadata"].get("captured")).replace(tzinfo=None)
            if moment.time() != time():
                taken.append((str(row["metadata"].get("camera")), moment, at))
    for (camera, before, one), (same, after, other) in pairwise(sorted(taken)):
        if camera == same and (after - before).total_seconds() <= BURST_SECONDS:
            yield one, other
