"""Opening a collection's live segments on a query replica, once their files have been verified."""

import logging
import mmap
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from warmer.engine.access.lookup import living_collection
from warmer.engine.index.layouts import rebuild_from
from warmer.engine.index.snapshots import HeldBlock, OpenSegments
from warmer.engine.jobs.queue import JobQueue
from warmer.learning.arrays import Floats
from warmer.schemas.problems import Unavailable
from warmer.storage.blob_arrays import Blob
from warmer.storage.blob_keys import segment_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import segment_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.segment_table import SegmentRecord
from warmer.storage.feature_cache import FeatureCache, read_vectors
from warmer.storage.features import Feature
from warmer.storage.indexes.interface import CandidateIndex, Directory
from warmer.storage.segments import manifests
from warmer.storage.segments.files import IndexedBlock, open_segment
from warmer.storage.segments.manifests import DamagedSegment
from warmer.storage.segments.remote import open_remote
from warmer.storage.subsets import Subset

log = logging.getLogger(__name__)
OPENED_AT_ONCE = 4


@dataclass(frozen=True)
class SegmentOpener:
    catalog: Catalog
    blobs: Blobs
    index: CandidateIndex
    jobs: JobQueue
    scratch: Path
    feature_cache: FeatureCache

    def open_live(self, collection_id: int, held: Sequence[HeldBlock]) -> OpenSegments:
        """Segments that are `held` already are kept. A damaged one is given up and built again."""
        opened = {segment.name: segment for segment in held}
        while True:
            with self.catalog.frozen() as connection:
                collection = living_collection(connection, collection_id)
                records = segment_table.live(connection, collection_id)
            # A disk or a store gives far more bytes a second to several readers than to one.
            with ThreadPoolExecutor(OPENED_AT_ONCE) as threads:
                new = [record for record in records if record.id not in opened]
                holding = [threads.submit(self._hold, collection, record) for record in new]
            for record, segment in zip(new, holding, strict=True):
                try:
                    opened[record.id] = segment.result()
                except DamagedSegment as error:
                    log.warning("segment %s will be rebuilt: %s", record.id, error)
                    with self.catalog.write() as tx:
                        rebuild_from(tx, self.jobs, record)
                    break
            else:
                return OpenSegments(collection, [opened[record.id] for record in records])

    def _hold(self, collection: Collection, record: SegmentRecord) -> HeldBlock:
        if record.index_kind != self.index.kind:
            raise DamagedSegment(f"it was built for {record.index_kind}")
        segment = self.open(collection, record, manifests.is_remote(record.manifest))
        if not segment.block.is_remote:
            threading.Thread(target=_touch, args=[segment], daemon=True).start()
        return HeldBlock(record.id, segment, record.low, record.as_of, Subset.whole(record.size))

    def open(
        self, collection: Collection, record: SegmentRecord, in_place: bool = False
    ) -> IndexedBlock:
        """Raises `DamagedSegment`, or `Unavailable` if the fault lies elsewhere.

        Files that are read `in_place` are not copied, and only their sizes are verified.
        """
        if record.manifest and record.manifest.version > manifests.VERSION:
            raise Unavailable("a newer Warmer has built this index; upgrade this server")
        try:
            fetch = partial(self._verified, record)
            segment = (
                self._open_in_place(collection, record)
                if in_place
                else open_segment(record, collection.features, self.index, fetch)
            )
        except FileNotFoundError as error:
            missing = Path(error.filename or str(error)).name
            raise DamagedSegment(f"its file {missing} is missing") from error
        # Without a manifest, damage shows only when NumPy or FAISS reads the file.
        except (ValueError, EOFError, RuntimeError) as error:
            raise DamagedSegment(f"it cannot be read: {error}") from error
        return segment

    def _open_in_place(self, collection: Collection, record: SegmentRecord) -> IndexedBlock:
        def blob(name: str) -> Blob:
            assert record.manifest
            key = f"{segment_prefix(record.collection_id, record.id)}/{name}"
            manifests.verify_size(name, size := self.blobs.size(key), record.manifest.files[name])
            return Blob(self.blobs, key, size)

        def vectors(feature: Feature, rows: Sequence[int]) -> Floats:
            return read_vectors(self.catalog, self.feature_cache, [feature], rows)[feature.name]

        directory = self.index.open(record.id, partial(self._verified, record))
        assert isinstance(directory, Directory)
        return open_remote(record, collection.features, directory, blob, self.catalog, vectors)

    def _verified(self, record: SegmentRecord, name: str) -> Path:
        key = f"{segment_prefix(record.collection_id, record.id)}/{name}"
        path = self.blobs.fetch(key, self.scratch)
        if record.manifest:
            facts = record.manifest.files[name]
            try:
                manifests.verify(path, facts)
            except DamagedSegment:
                if path != self.scratch / key:
                    raise
                path.unlink()  # only this replica's copy may be damaged
                manifests.verify(self.blobs.fetch(key, self.scratch), facts)
        return path

    def remove_downloads(self) -> None:
        """Delete this replica's copies of the segments that the catalog no longer has."""
        # Listed first, since another replica that shares the folder may fetch a newer segment.
        folders = list(self.scratch.glob("segments/*/*"))
        with self.catalog.read() as connection:
            known = segment_table.ids(connection)
        for folder in folders:
            if folder.name not in known:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):  # unless it was its collection's last
                    folder.parent.rmdir()


def _touch(segment: IndexedBlock) -> None:
    """Map the segment's pages now: a page fault for each candidate would double a round."""
    (point_map, searcher), size = segment.index(), len(segment.block)
    with suppress(Unavailable):
        searcher.search(np.ones(point_map.dim, np.float32), 1, Subset.whole(size), effort=size)
    for vectors in segment.block.vectors.values():
        vectors.reshape(-1)[:: mmap.PAGESIZE // vectors.itemsize].max()
