"""Media jobs: files become items, a few at a time, and the job can resume after any commit.

A long file is committed piece by piece. Its source says how far it has come, so that this job or
a later one goes on from there.
"""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from warmer.engine import documents
from warmer.engine.access.lookup import lock_collection
from warmer.engine.collections.encoding import encoder_specs
from warmer.engine.collections.missing_files import missing_items
from warmer.engine.collections.positions import remove_positions
from warmer.engine.collections.speech import BESIDE, HEARD, INSIDE
from warmer.engine.collections.writes import Entry, Write, check_room
from warmer.engine.files import coverage, sameness
from warmer.engine.files.found_metadata import folder_of, with_details
from warmer.engine.files.media_writes import Outcome, apply
from warmer.engine.files.originals import (
    Originals,
    Pieces,
    digest_of,
    in_place,
    part_id,
    unstorable,
)
from warmer.engine.files.sameness import Earlier
from warmer.engine.files.uploads import MediaInput, QueuedFile, check_encoded
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Attempt, InterruptedAttempt
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import no_files_yet
from warmer.media.records import Cue, EncodedFile, Failure, Sampling, nothing_decoded
from warmer.schemas.jobs import MediaResult
from warmer.schemas.problems import Unavailable
from warmer.storage.blob_keys import media_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import claim_table, item_table, source_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.source_table import SourceRecord

COMMIT_SECONDS = 0.5
DIGEST_CHARACTERS = 12
BEGUN = 0.001  # the least share of a file that a commit reports, and 1 less this the most


@dataclass(frozen=True)
class _Task:
    """`known` is a source with the same bytes, whose items stay. `sampling` is what it lacks."""

    file: QueuedFile
    sampling: Sampling | None
    continues: str | None = None  # as in `Outcome`
    known: SourceRecord | None = None
    had_speech: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # of the continued file


def _earlier(connection: Connection, collection: Collection, source: SourceRecord) -> Earlier:
    present = item_table.with_children(connection, collection, [source.id])
    stored = [i.document for i in present] + [
        i.document for i in missing_items(connection, [source])
    ]
    parts = [each for each in map(orjson.loads, stored) if "file" in each and "region" not in each]
    return Earlier(source.found_metadata, sorted(parts, key=lambda each: each.get("time", 0)))


def _same_parts(source: SourceRecord, earlier: Earlier, file: QueuedFile) -> Sampling:
    """For a file that is encoded again, so that each part keeps its id, labels and edits."""
    step, spans = file.step or source.step, earlier.spans
    keeps = step == source.step and source.resume_at is None and spans and spans[0][0] is not None
    return Sampling(step, spans=spans if keeps else None)


def _with_same_bytes(
    connection: Connection, collection: Collection, file: QueuedFile, source: SourceRecord
) -> _Task:
    wanted = {feature.id for feature in collection.all_features if feature.encoder}
    if any(wanted - item.vectors.keys() for item in missing_items(connection, [source])):
        earlier = _earlier(connection, collection, source)
        return _Task(file, _same_parts(source, earlier, file), source.id)
    found = source.found_metadata | {"folder": folder_of(file.id)}
    moved = source._replace(
        found_metadata=with_details(found, file, collection.location),
        **file.model_dump(include={"id", "blob", "path", "stamp", "origin"}),
    )
    return _Task(file, coverage.still_wanted(source, file.step), source.id, moved)


def _set_aside(
    connection: Connection, collection: Collection, file_id: str, digest: str, taken: set[str]
) -> SourceRecord | None:
    """A file that has lost its id to another thing returns under whichever id its bytes come."""
    same = source_table.with_digest(connection, collection.id, digest)
    waiting = [each for each in same if each.former_id and each.id not in taken]
    if not waiting or (
        item_table.with_children(connection, collection, [file_id])
        and not source_table.by_ids(connection, collection.id, [file_id])  # the user's own items
    ):
        return None
    return max(waiting, key=lambda source: source.former_id == file_id)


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
        while files := work.files[_done(result) :]:
            with closing(self._outcomes(attempt, collection, files)) as outcomes:
                self._commit_all(attempt, work, collection, outcomes, result)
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

    def _tasks(self, collection: Collection, files: Sequence[QueuedFile]) -> list[_Task]:
        """Finds out which stored file each one is, if any."""
        with self.catalog.read() as connection:
            found = source_table.by_ids(connection, collection.id, [file.id for file in files])
            some_missing = source_table.page(connection, collection.id, "", 1, missing=True)
        sources, roots = {source.id: source for source in found}, self.originals.media_roots
        tasks = {file.id: _Task(file, Sampling(file.step)) for file in files}
        taken, changed = set(tasks), []
        for file in (each for each in files if some_missing or each.id in sources):
            digest = file.sha256 or digest_of(in_place(file, collection.tenant, roots))
            same = source = sources.get(file.id)
            with self.catalog.read() as connection:
                if not (source and source.sha256 == digest):
                    same = (
                        _set_aside(connection, collection, file.id, digest, taken)
                        if digest
                        else None
                    )
                if same:
                    taken.add(same.id)
                    task = _with_same_bytes(connection, collection, file, same)
                    tasks[file.id] = replace(task, had_speech=same.speech)
                elif source:
                    changed.append((_earlier(connection, collection, source), file))
        verdicts = sameness.verdicts(self.originals, collection, changed)
        for (earlier, file), verdict in zip(changed, verdicts, strict=True):
            source = sources[file.id]
            if verdict.is_same:
                anew = Sampling(file.step or source.step)
                sampling = _same_parts(source, earlier, file) if verdict.is_as_long else anew
                tasks[file.id] = _Task(file, sampling, file.id, had_speech=source.speech)
        return list(tasks.values())

    def _outcomes(
        self, attempt: Attempt, collection: Collection, files: Sequence[QueuedFile]
    ) -> Generator[Outcome]:
        tasks, encoders = self._tasks(collection, files), encoder_specs(collection.all_features)
        wanted = [(task.file, task.sampling) for task in tasks if task.sampling]
        encodings = self.originals.encode(collection.tenant, wanted, encoders, attempt.job.failures)
        with closing(encodings):
            for task in tasks:
                file, known = task.file, task.known
                if known and not task.sampling:
                    known = known._replace(step=file.step or known.step)
                    new = self._with_speech(attempt, collection, task, known)
                    if isinstance(new, Failure):
                        yield Outcome(file, reason=new.reason)
                    else:
                        is_same = new.speech == known.speech
                        yield Outcome(file, new, continues=task.continues, adds=True, known=is_same)
                elif isinstance(encoding := next(encodings), Failure):
                    yield Outcome(file, reason=encoding.reason)
                else:
                    yield from self._pieces(attempt, collection, task, *encoding)

    def _pieces(
        self, attempt: Attempt, collection: Collection, task: _Task, path: Path, pieces: Pieces
    ) -> Iterator[Outcome]:
        file, source, sampling = task.file, task.known, task.sampling or Sampling()
        gaps = coverage.gaps_before(source, sampling.resume_at) if source else []
        digest = source.sha256 if source else file.sha256 or digest_of(path)
        continues, has_speech = task.continues, False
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
                if not has_speech:
                    new = self._with_speech(attempt, collection, task, source)
                    if isinstance(new, Failure):
                        yield Outcome(file, reason=new.reason)
                        return
                    source, has_speech = new, True
                source = coverage.with_coverage(source._replace(step=sampling.step), piece, gaps)
                made = self._prepare(attempt, collection, source, piece)
                yield Outcome(file, source, *made, share=share, continues=continues, adds=adds)
                continues = file.id

    def _with_speech(
        self, attempt: Attempt, collection: Collection, task: _Task, source: SourceRecord
    ) -> SourceRecord | Failure:
        """An edit of a file keeps the subtitles that were sent, and is transcribed if that was."""
        file, speech = task.file, {k: v for k, v in source.speech.items() if k != BESIDE}
        sent = sorted([each.start, each.end, each.text] for each in file.subtitles or ())
        if beside := task.had_speech.get(BESIDE) if file.subtitles is None else sent:
            speech[BESIDE] = beside
        is_wanted = file.speech or HEARD in task.had_speech
        if is_wanted and not speech and source.content_type.partition("/")[0] != "image":
            heard: list[Cue] = []
            with closing(self.originals.transcribe(collection.tenant, file)) as windows:
                for cues in windows:
                    if isinstance(cues, Failure):
                        return Failure(f"Its speech cannot be transcribed. {cues.reason}")
                    heard += cues
                    with self.catalog.write() as tx:
                        if attempt.stopping.is_set() or not attempt.renew(tx):
                            raise InterruptedAttempt
            speech[HEARD] = sorted(map(list, heard))
        return source._replace(speech=speech)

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
            speech={INSIDE: list(map(list, encoded.subtitles))} if encoded.subtitles else {},
            **file.model_dump(include={"id", "blob", "path", "stamp", "origin", "step"}),
        )

    def _prepare(
        self, attempt: Attempt, collection: Collection, source: SourceRecord, encoded: EncodedFile
    ) -> tuple[list[Entry], dict[str, bytes]]:
        """The parts' items and thumbnails."""
        entries, thumbnails, thumbnail = [], {}, ""
        for part in encoded.parts:
            if not part.region:  # regions follow their picture, and share its thumbnail
                name = sha256(part.thumbnail).hexdigest()[:32]
                thumbnail = f"{media_prefix(collection.id)}/{attempt.job.id}/{name}"
                thumbnails[thumbnail] = part.thumbnail
            item_id = part_id(source.id, part)
            parent = None if item_id == source.id else source.id
            document = documents.dump(
                id=item_id,
                metadata=source.found_metadata,  # the commit adds what people wrote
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
        return entries, thumbnails

    def _commit(
        self,
        attempt: Attempt,
        work: MediaInput,
        collection: Collection,
        outcomes: Sequence[Outcome],
        result: MediaResult,
    ) -> None:
        """Write the files that the job still has a claim on, and count them in `result`."""
        if thumbnails := {key: x for each in outcomes for key, x in each.thumbnails.items()}:
            self.blobs.put_all(thumbnails)
        with self.catalog.write() as tx:
            now = lock_collection(tx, collection.id)
            if (now.all_features, now.location) != (collection.all_features, collection.location):
                raise Unavailable("the collection has been changed, so the job starts again")
            check_room(self.catalog, self.sizes, now)
            addresses = [now.address(outcome.file.id) for outcome in outcomes]
            claims = {
                each.address: each for each in claim_table.take(tx, addresses, attempt.job.id)
            }
            owned = [
                (outcome, claims[address].changes)
                for outcome, address in zip(outcomes, addresses, strict=True)
                if address in claims
            ]
            failures = len(result.failed)
            apply(Write(tx, now, self.jobs, self.sizes), owned, result)
            result.superseded += len(outcomes) - len(owned)
            share, last = 0.0, outcomes[-1]
            has_failed = any(each.id == last.file.id for each in result.failed[failures:])
            if addresses[-1] in claims and not (last.ends_file or has_failed):
                share = last.share
                claim_table.put(tx, [claims[addresses[-1]]])
            attempt.checkpoint(tx, (_done(result) + share) / len(work.files), result)
