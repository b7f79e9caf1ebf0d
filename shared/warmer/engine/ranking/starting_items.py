"""A search's example, taken from an item of the collection or from a box in it."""

from collections.abc import Callable, Sequence

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.collections.naming import Visible
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.scoring import CHUNK
from warmer.learning.arrays import Floats, Ints
from warmer.schemas.encoding import StoredPicture
from warmer.schemas.problems import Invalid

Example = dict[str, Floats]
"""One vector for each feature, by name."""


def overlaps(boxes: Floats, box: Sequence[float]) -> Floats:
    """The area that each of the boxes (n, 4) shares with one, over that of their union."""
    corner, size = np.array(box[:2]), np.array(box[2:])
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], corner + size) - np.maximum(
        boxes[:, :2], corner
    )
    shared = np.maximum(sides, 0).prod(axis=1)
    shares: Floats = shared / (boxes[:, 2:].prod(axis=1) + size.prod() - shared)
    return shares


def _mean(snapshot: Snapshot, positions: Ints, weights: Floats | None = None) -> Example:
    weights = np.ones(len(positions)) if weights is None else weights
    shares, means = weights / weights.sum(), dict[str, Floats]()
    for chunk in np.array_split(np.arange(len(positions)), 1 + len(positions) // CHUNK):
        for name, x in snapshot.vectors(positions[chunk]).items():
            means[name] = means.get(name, 0) + (shares[chunk] @ x).astype(np.float32)
    return means


def example_of(
    visible: Visible,
    item_id: str,
    box: Sequence[float] | None,
    cut: Callable[[StoredPicture], Example],
) -> Example:
    """A box is the mean of the regions that it meets. Without regions, `cut` encodes it alone.

    Regions find more: a box that is cut out has lost its surroundings, and is blurred.
    """
    if not (keys := visible.keys_of([item_id])):
        raise Invalid(f"there is no item {item_id!r}")
    snapshot, named = visible.snapshot, visible.locate(keys.values())
    position, is_item = named.standing(), named.items[0] >= 0
    if box is None:
        return _mean(snapshot, position if is_item else named.parts)
    own = orjson.loads(snapshot.documents(position)[0])
    if not is_item and "time" in own:
        raise Invalid(f"a region needs one frame of {item_id!r}, such as {own['id']!r}")
    if "file" in own and not snapshot.collection.has_regions:
        place = {"time": own.get("time"), "end": own.get("end")}
        file_id = documents.file_id(own)
        return cut(StoredPicture(collection_id=snapshot.collection.id, file_id=file_id, **place))
    parts = visible.locate(snapshot.files(position)).parts
    boxes = {
        part: each["region"]
        for part, each in zip(
            parts.tolist(), map(orjson.loads, snapshot.documents(parts)), strict=True
        )
        if "region" in each and each.get("time") == own.get("time")
    }
    weights = overlaps(np.array([*boxes.values()]).reshape(-1, 4), box)
    if not weights.any():
        raise Invalid(f"the item {item_id!r} has no file to cut, and no region that meets the box")
    return _mean(snapshot, np.array([*boxes]), weights)
