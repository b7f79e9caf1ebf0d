"""Opening a collection's live segments on a query replica."""

import logging
import mmap
import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sa

from warmer.engine import indexing
from warmer.engine.resources import Resources
from warmer.engine.snapshots import Layout, Shard
from warmer.schemas.problems import NotFound, Unavailable
from warmer.storage.records import Collection, load_collection
from warmer.storage.segments import Segment, open_segment

log = logging.getLogger(__name__)
# Replicas may share a scratch folder, and another may know of a newer segment.
SCRATCH_GRACE_SECONDS = 120


def open_layout(resources: Resources, collection_id: int, held: Sequence[Shard]) -> Layout:
    """Segments that are `held` already are kept. One that cannot be opened is built again."""
    opened = {shard.name: shard for shard in held}
    while True:
        with resources.catalog.frozen() as connection:
            collection = load_collection(connection, collection_id)
            records = indexing.live_segments(connection, collection_id)
        if collection is None:
            raise NotFound("the collection has been deleted")
        for record in records:
            try:
                opened[record.id] = opened.get(record.id) or _open(resources, collection, record)
            except (FileNotFoundError, ValueError, EOFError) as error:
                log.warning("segment %s is lost and will be rebuilt: %r", record.id, error)
                indexing.rebuild_from(resources, collection_id, record.id)
                break
        else:
            _remove_downloads(resources, collection_id, {record.id for record in records})
            return Layout(collection, [opened[record.id] for record in records])


def _open(resources: Resources, collection: Collection, record: sa.Row[Any]) -> Shard:
    if record.index_kind != resources.index.kind:
        raise ValueError(f"it was built for {record.index_kind}")
    prefix = indexing.segment_prefix(collection.id, record.id)
    segment = open_segment(
        record.id,
        collection.features,
        resources.index,
        lambda name: resources.blobs.fetch(f"{prefix}/{name}", resources.options.scratch),
    )
    threading.Thread(target=_touch, args=[segment], daemon=True).start()
    return Shard(record.id, segment, record.low, record.as_of, np.ones(record.size, bool))


def _touch(segment: Segment) -> None:
    """Map the segment's pages now: a page fault for each candidate would double a round."""
    (lifting, searcher), size = segment.index(), len(segment.part)
    with suppress(Unavailable):
        searcher.search(np.ones(lifting.dim, np.float32), 1, np.ones(size, bool), effort=size)
    for vectors in segment.part.vectors.values():
        vectors.reshape(-1)[:: mmap.PAGESIZE // vectors.itemsize].max()


def _remove_downloads(resources: Resources, collection_id: int, live: set[str]) -> None:
    for folder in resources.options.scratch.glob(indexing.segment_prefix(collection_id, "*")):
        if folder.name not in live and folder.stat().st_mtime < time.time() - SCRATCH_GRACE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
