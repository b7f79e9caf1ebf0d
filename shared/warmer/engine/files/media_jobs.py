"""Media jobs: files become items, a few at a time, and the job can resume after any commit.

A long file is committed piece by piece. Its source says how far it has come, so that this job or
a later one goes on from there.
"""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from warmer.engine import documents
from warmer.engine.access.lookup import lock_collection
from warmer.engine.collections.positions import remove_positions
from warmer.engine.collections.writes import Entry, Write, check_room
from warmer.engine.files import coverage
from warmer.engine.files.found_metadata import folder_of, with_details
from warmer.engine.files.media_writes import Outcome, apply, given_metadata, with_metadata
from warmer.engine.files.originals import (
    Originals,
    Pieces,
    digest_of,
    in_place,
    part_id,
    unstorable,
)
from warmer.engine.files.uploads import MediaInput, QueuedFile, check_encoded
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import no_files_yet
from warmer.media.records import EncodedFile, Failure, Sampling, nothing_decoded
from warmer.schemas.jobs import MediaResult
from warmer.schemas.problems import Unavailable
from warmer.storage.blob_keys import media_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import claim_table, item_table, source_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.source_table import SourceRecord

COMMIT_SECONDS = 0.5
DIGEST_CHARACTERS = 12
BEGUN = 0.001  # the least share of a file that a commit reports, and 1 less this the most


@dataclass(frozen=True)
class _Task:
    """`known` is the file's source if that has the same bytes. `sampling` is what it lacks."""

    file: QueuedFile
    known: SourceRecord | None
    sampling: Sampling | None


def _done(result: MediaResult) -> int:
    return result.ingested + result.unchanged + result.superseded + len(result.failed)


@dataclass(frozen=True)
class MediaJobs:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    sizes: IndexSizes
    originals: Originals

    def run(self, attempt: Attempt, work: MediaInput) -> None:
        with self.catalog.write() as tx:
            collection = lock_collection(tx, attempt.job.collection_id)
            if not collection.location:  # the job that removes positions may not have come so far
                sources = source_table.by_ids(tx, collection.id, [file.id for file in work.files])
                remove_positions(Write(tx, collection, self.jobs, self.sizes), sources)
        check_encoded(collection)
        self.catalog.check_room()
        result = MediaResult.model_validate(attempt.job.result or no_files_yet())
        # An earlier attempt may have stopped within the next file.
        begun = attempt.job.progress * len(work.files) > _done(result) + BEGUN / 2
        while files := work.files[_done(result) :]:
            with closing(self._outcomes(attempt, collection, files, begun)) as outcomes:
                self._commit_all(attempt, work, collection, outcomes, result)
            begun = False
        with self.catalog.write() as tx:
            attempt.succeed(tx, result)

    def _commit_all(
        self,
        attempt: Attempt,
        work: MediaInput,
        collection: Collection,
        outcomes: Iterator[Outcome],
        result: MediaResult,
    ) -> None:
        """Stops early if a long file is given up, since the rest of it need not be decoded."""
        group: list[Outcome] = []
        ended, committed_at = _done(result), time.monotonic()
        for outcome in outcomes:
            group.append(outcome)
            ended += outcome.ends_file
            if not outcome.ends_file or time.monotonic() - committed_at > COMMIT_SECONDS:
                self._commit(attempt, work, collection, group, result)
                group, committed_at = [], time.monotonic()
                if _done(result) > ended:
                    return
        if group:
            self._commit(attempt, work, collection, group, result)

    def _tasks(self, collection: Collection, files: Sequence[QueuedFile]) -> Iterator[_Task]:
        with self.catalog.read() as connection:
            found = source_table.by_ids(connection, collection.id, [file.id for file in files])
        sources, roots = {source.id: source for source in found}, self.originals.media_roots
        for file in files:
            source = sources.get(file.id)
            step = file.step or (source.step if source else None)
            if source and source.sha256 == (
                file.sha256 or digest_of(in_place(file, collection.tenant, roots))
            ):
                moved = source._replace(
                    blob=file.blob,
                    path=file.path,
                    found_metadata=with_details(source.found_metadata, file, collection.location),
                    stamp=file.stamp,
                    origin=file.origin,
                )
                yield _Task(file, moved, coverage.still_wanted(source, step))
            else:
                yield _Task(file, None, Sampling(step))

    def _outcomes(
        self, attempt: Attempt, collection: Collection, files: Sequence[QueuedFile], begun: bool
    ) -> Generator[Outcome]:
        tasks = list(self._tasks(collection, files))
        wanted = [(task.file, task.sampling) for task in tasks if task.sampling]
        encodings = self.originals.encode(collection.tenant, wanted, collection.all_features)
        with closing(encodings):
            for task in tasks:
                file, known, metadata = task.file, task.known, None
                if known and not task.sampling:
                    yield Outcome(file, known._replace(step=file.step or known.step), known=True)
                    continue
                is_amended = file.metadata or file.sidecar
                if known and is_amended and not (begun and task is tasks[0]):
                    yield Outcome(file, known, share=BEGUN, known=True)
                    metadata = given_metadata(file, known)
                if known and metadata is None:
                    metadata = self._shared_metadata(collection, file.id)
                if isinstance(encoding := next(encodings), Failure):
                    yield Outcome(file, reason=encoding.reason)
                else:
                    for outcome in self._pieces(attempt, collection, task, *encoding):
                        yield replace(outcome, metadata=metadata)

    def _shared_metadata(self, collection: Collection, file_id: str) -> dict[str, Any]:
        """The fields on which all of a file's items agree. Parts that join them get these."""
        with self.catalog.read() as connection:
            items = item_table.with_children(connection, collection, [file_id])
        loaded = (orjson.loads(item.document) for item in items)
        each_own = (document.get("metadata", {}) for document in loaded if "file" in document)
        shared: dict[str, Any] = next(each_own, {})
        for own in each_own:
            shared = {key: value for key, value in shared.items() if own.get(key) == value}
        return shared

    def _pieces(
        self, attempt: Attempt, collection: Collection, task: _Task, path: Path, pieces: Pieces
    ) -> Iterator[Outcome]:
        file, source, sampling = task.file, task.known, task.sampling or Sampling()
        gaps = coverage.gaps_before(source, sampling.resume_at) if source else []
        digest = source.sha256 if source else file.sha256 or digest_of(path)
        for piece in pieces:
            if isinstance(piece, Failure):
                yield Outcome(file, reason=piece.reason)
                continue
            gaps, adds = coverage.with_gaps(gaps, piece.gaps), source is not None
            share = 1.0
            if piece.until is not None:
                share = min(max(BEGUN, piece.until / piece.metadata["duration"]), 1 - BEGUN)
            if digest is None:
                yield Outcome(file, reason="The file could no longer be read.", share=share)
            elif not (source or piece.parts):
                yield Outcome(file, reason=nothing_decoded(gaps).reason, share=share)
            elif reason := unstorable(collection.all_features, piece.parts):
                yield Outcome(file, reason=reason)
                return
            else:
                source = source or self._source(collection, file, piece, path, digest)
                source = coverage.with_coverage(source._replace(step=sampling.step), piece, gaps)
                entries = self._prepare(attempt, collection, source, piece)
                yield Outcome(file, source, entries, share=share, adds=adds)

    def _source(
        self,
        collection: Collection,
        file: QueuedFile,
        encoded: EncodedFile,
        path: Path,
        digest: str,
    ) -> SourceRecord:
        found = {"folder": folder_of(file.id), "bytes": path.stat().st_size}
        return SourceRecord(
            collection_id=collection.id,
            sha256=digest,
            content_type=encoded.content_type,
            found_metadata=with_details(found | encoded.metadata, file, collection.location),
            **file.model_dump(exclude={"sha256", "metadata", "sidecar"}),
        )

    def _prepare(
        self, attempt: Attempt, collection: Collection, source: SourceRecord, encoded: EncodedFile
    ) -> list[Entry]:
        """Store the parts' thumbnails, and make their items."""
        entries, thumbnail = [], ""
        for part in encoded.parts:
            if not part.region:  # regions follow their picture, and share its thumbnail
                name = sha256(part.thumbnail).hexdigest()[:32]
                thumbnail = f"{media_prefix(collection.id)}/{attempt.job.id}/{name}"
                self.blobs.put(thumbnail, part.thumbnail)
            item_id = part_id(source.id, part)
            parent = None if item_id == source.id else source.id
            document = documents.dump(
                id=item_id,
                metadata=source.found_metadata,
                parent=parent,
                time=part.time,
                end=part.end,
                region=part.region,
                media_type=encoded.content_type,
                thumbnail=thumbnail,
                file=source.sha256[:DIGEST_CHARACTERS],
            )
            features = (feature for feature in collection.all_features if feature.encoder)
            vectors = {each.id: each.to_bytes(part.vectors[each.name]) for each in features}
            # A region's neighbours are its picture's other regions, which would spoil the space.
            entries.append(Entry(item_id, parent, document, vectors, is_sampled=not part.region))
        return entries

    def _commit(
        self,
        attempt: Attempt,
        work: MediaInput,
        collection: Collection,
        outcomes: Sequence[Outcome],
        result: MediaResult,
    ) -> None:
        """Write the files that the job still has a claim on, and count them in `result`."""
        with self.catalog.write() as tx:
            now = lock_collection(tx, collection.id)
            if (now.all_features, now.location) != (collection.all_features, collection.location):
                raise Unavailable("the collection has been changed, so the job starts again")
            check_room(self.catalog, self.sizes, now)
            addresses = [now.address(outcome.file.id) for outcome in outcomes]
            claims = {
                each.address: each for each in claim_table.take(tx, addresses, attempt.job.id)
            }
            write = Write(tx, now, self.jobs, self.sizes)
            owned = [
                with_metadata(write, outcome, claims[address].changes)
                for outcome, address in zip(outcomes, addresses, strict=True)
                if address in claims
            ]
            apply(write, owned, result)
            result.superseded += len(outcomes) - len(owned)
            share = 0.0
            if owned and not owned[-1].ends_file:
                share = owned[-1].share
                claim_table.put(tx, [claims[addresses[-1]]])
            attempt.checkpoint(tx, (_done(result) + share) / len(work.files), result)
