"""Verifying an installation, and mending whatever can be derived from the catalog again."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

from warmer.engine import documents
from warmer.engine.access.lookup import living_collection, lock_collection
from warmer.engine.collections.writes import SWEEP_SECONDS
from warmer.engine.index.layouts import rebuild_from, recount_tail
from warmer.engine.index.opening import SegmentOpener
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.maintenance import named_blobs
from warmer.engine.workspaces import workspace
from warmer.learning.models import saving
from warmer.schemas.problems import NotFound
from warmer.storage.blob_keys import OWN_BLOBS, media_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import (
    collection_table,
    concept_table,
    installation_table,
    item_table,
    segment_table,
    source_table,
    sqlite_file,
)
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.segments.manifests import DamagedSegment

NAMED = 5


@dataclass(frozen=True)
class Finding:
    text: str
    mended: bool = False


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - NAMED:,} more" if len(ids) > NAMED else ""
    return ", ".join(map(repr, sorted(ids)[:NAMED])) + more


@dataclass(frozen=True)
class Checker:
    """Every step is safe while the servers run."""

    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    opener: SegmentOpener
    sizes: IndexSizes

    def run(self) -> Iterator[Finding]:
        if damage := sqlite_file.damage(self.catalog):
            yield Finding(f"The catalog's file is damaged; restore a backup. {damage[0]}")
            return  # a write might make it worse
        with self.catalog.read() as connection:
            collections = [each for each in collection_table.every(connection) if each.name]
        for collection in collections:
            where = f"Collection {collection.name!r} of tenant {collection.tenant!r}"
            try:
                for finding in self._check(collection):
                    yield replace(finding, text=f"{where}: {finding.text}")
            except NotFound:  # deleted meanwhile
                continue
        yield from self._remove_strays()
        if freed := sqlite_file.shrink(self.catalog, math.inf):
            yield Finding(f"The catalog has given {freed:,} unused bytes back to the disk.", True)

    def _check(self, collection: Collection) -> Iterator[Finding]:
        yield from self._check_counters(collection.id)
        yield from self._check_segments(collection.id)
        yield from self._check_vectors(collection.id)
        yield from self._check_files(collection)
        with self.catalog.read() as connection:
            for concept in concept_table.of_collection(connection, collection.id):
                try:
                    saving.load(concept.model)
                except (ValueError, KeyError, EOFError, BadZipFile):
                    yield Finding(f"the concept {concept.summary.name!r} cannot be read.")

    def _check_counters(self, collection_id: int) -> Iterator[Finding]:
        with self.catalog.write() as tx:
            stored = lock_collection(tx, collection_id)
            items = item_table.count_after(tx, collection_id, 0)
            if items != stored.item_count:
                collection_table.save(tx, replace(stored, item_count=items))
            now = recount_tail(tx, self.jobs, self.sizes, collection_id)
        if items != stored.item_count:
            yield Finding(f"it has {items:,} items, not {stored.item_count:,} as recorded.", True)
        if self.sizes.is_build_due(now) and not self.sizes.is_build_due(stored):
            yield Finding("its index was overdue; a build is queued.", True)

    def _check_segments(self, collection_id: int) -> Iterator[Finding]:
        with self.catalog.frozen() as connection:
            collection = living_collection(connection, collection_id)
            records = segment_table.live(connection, collection_id)
        for record in records:
            if record.index_kind != self.opener.index.kind:
                yield Finding(f"segment {record.id} needs WARMER_INDEX={record.index_kind}.")
                continue
            try:
                with workspace(self.opener.scratch) as folder:
                    replace(self.opener, scratch=folder).open(collection, record)
            except DamagedSegment as error:
                with self.catalog.write() as tx:
                    rebuild_from(tx, self.jobs, record)
                yield Finding(f"segment {record.id} is queued for a rebuild, as {error}.", True)

    def _check_vectors(self, collection_id: int) -> Iterator[Finding]:
        with self.catalog.frozen() as connection:
            for feature in living_collection(connection, collection_id).features:
                lacking = item_table.lacking_feature(connection, collection_id, feature)
                if ids := [documents.item_id(item.document) for item in lacking]:
                    yield Finding(
                        f"these items have no whole vector of feature {feature.name!r}; delete "
                        f"them and send them again: {_some(ids)}."
                    )

    def _check_files(self, collection: Collection) -> Iterator[Finding]:
        """The catalog is read before the blobs are listed, since a blob is stored first."""
        with self.catalog.frozen() as connection:
            blobs = list(named_blobs.media(connection, collection))
            pages = source_table.pages(connection, collection.id, missing=False)
            in_place = ((each.id, each.path or "") for page in pages for each in page)
            local = ((name, path) for name, path in in_place if path.startswith("/"))
            moved = [file_id for file_id, path in local if not Path(path).is_file()]
        stored = {key for key, _ in self.blobs.list(media_prefix(collection.id))}
        if lost := {file_id for key, file_id in blobs if key not in stored}:
            yield Finding(
                "the blob store lacks these files or their thumbnails; delete their items and "
                f"ingest them again: {_some(list(lost))}."
            )
        if moved:
            yield Finding(
                "these files are no longer where they were indexed; `warmer ingest --prune` marks "
                f"them as missing: {_some(moved)}."
            )

    def _remove_strays(self) -> Iterator[Finding]:
        """Blobs of collections and segments that are gone, which a crash or a race can leave."""
        old = time.time() - SWEEP_SECONDS
        keys = [key for kind in OWN_BLOBS for key, at in self.blobs.list(kind) if at < old]
        with self.catalog.frozen() as connection:
            made = installation_table.read(connection).collections_created
            living = {each.id for each in collection_table.every(connection)}
            segments = segment_table.ids(connection)
        # Only ids that this catalog has given out, in case it is not the store's own.
        gone = {str(number) for number in range(1, made + 1) if number not in living}
        known = gone | set(map(str, living))

        def is_stray(key: str) -> bool:
            kind, collection, folder, *_ = [*key.split("/"), ""]
            unknown_segment = kind == "segments" and collection in known and folder not in segments
            return collection in gone or unknown_segment

        if strays := list(filter(is_stray, keys)):
            for key in strays:
                self.blobs.delete(key)
            yield Finding(f"{len(strays):,} blobs that nothing refers to have been deleted.", True)
