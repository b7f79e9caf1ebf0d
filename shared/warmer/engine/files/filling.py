"""Fill jobs: a pending feature's vectors, from the files that were ingested before it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from warmer.engine import documents
from warmer.engine.access.lookup import find_collection, lock_collection
from warmer.engine.access.receipts import once
from warmer.engine.collections.encoding import encoder_specs
from warmer.engine.collections.features import pending
from warmer.engine.files.originals import (
    FILES_FETCHED,
    Originals,
    digest_of,
    in_place,
    part_id,
    unstorable,
)
from warmer.engine.files.sameness import cheapest
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import no_files_yet
from warmer.media.records import EncodedFile, Failure, Gap, Sampling, Span
from warmer.schemas.jobs import FailedFile, Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid
from warmer.storage.catalog import item_table, source_table, vector_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.statements import chunks
from warmer.storage.features import Feature

ITEMS_PER_COMMIT = 64
LISTED_FAILURES = 1000
CHANGED = "The file has changed since it was ingested; ingest it again."


class _Unfilled(NamedTuple):
    row: int
    span: Span


ItemsByFile = dict[str, dict[str, _Unfilled]]
"""For each file, its items by their ids."""


class FillInput(JobInput):
    kind = "fill"
    queue = "imports"
    feature: str


@dataclass(frozen=True)
class Fills:
    catalog: Catalog
    jobs: JobQueue
    originals: Originals

    def request(self, caller: Caller, name: str, feature_name: str) -> Job:
        def accept() -> str:
            collection = find_collection(tx, caller, name, lock=True)
            if not pending(collection, feature_name).encoder:
                raise Invalid(
                    f"the feature {feature_name!r} has no encoder; send its vectors instead"
                )
            work = FillInput(feature=feature_name)
            return self.jobs.enqueue(tx, collection.id, work, caller=caller)

        with self.catalog.write() as tx:
            job_id = once(tx, caller, accept)
        return self.jobs.get(caller, job_id)

    def run(self, attempt: Attempt, work: FillInput) -> None:
        """An attempt that is cut short leaves its vectors, so the next has less to do."""
        with self.catalog.write() as tx:
            collection = lock_collection(tx, attempt.job.collection_id)
        feature = pending(collection, work.feature)
        files, result = self._unfilled(collection, feature), no_files_yet()
        total, done = sum(map(len, files.values())), 0
        data: dict[int, bytes] = {}

        def commit() -> None:
            nonlocal done
            self.catalog.check_room()
            done += len(data)
            with self.catalog.write() as tx:
                if feature not in lock_collection(tx, collection.id).all_features:
                    raise Conflict(f"the feature {feature.name!r} is no longer pending")
                vector_table.put_pending(tx, feature.id, data)
                attempt.checkpoint(tx, done / max(1, total), result)
            data.clear()

        for name, pieces in self._encode(collection, feature, files, attempt.job.failures):
            lacking, gaps = files[name], list[Gap]()
            for piece in pieces:
                if isinstance(piece, Failure):
                    gaps.append(Gap(piece.reason, 0))
                    continue
                if reason := unstorable([feature], piece.parts):
                    gaps.append(Gap(reason, 0))
                    continue
                gaps += piece.gaps
                for part in piece.parts:
                    if item := lacking.pop(part_id(name, part), None):
                        data[item.row] = feature.to_bytes(part.vectors[feature.name])
                if len(data) >= ITEMS_PER_COMMIT:
                    commit()
            if not lacking:
                result.ingested += 1
            elif len(result.failed) < LISTED_FAILURES:
                reason = next((gap.reason for gap in gaps if gap.start is not None), CHANGED)
                result.failed.append(FailedFile(id=name, reason=reason))
        commit()
        with self.catalog.write() as tx:
            attempt.succeed(tx, result)

    def _unfilled(self, collection: Collection, feature: Feature) -> ItemsByFile:
        files: ItemsByFile = {}
        with self.catalog.read() as connection:
            for item in item_table.lacking_feature(connection, collection.id, feature):
                document = orjson.loads(item.document)
                unfilled = _Unfilled(item.row, (document.get("time"), document.get("end")))
                files.setdefault(documents.file_id(document), {})[document["id"]] = unfilled
        return files

    def _encode(
        self, collection: Collection, feature: Feature, files: ItemsByFile, crashes: int
    ) -> Iterator[tuple[str, Iterable[EncodedFile | Failure]]]:
        """Each file's pieces, with the parts that its items have, however those were chosen."""
        for names in chunks(list(files), FILES_FETCHED):
            with self.catalog.read() as connection:
                sources = source_table.by_ids(connection, collection.id, names)
            for name in sorted(set(names) - {source.id for source in sources}):
                yield name, [Failure("No file is stored for this item; send its vector instead.")]
            wanted = []
            for source in sources:
                path = in_place(source, collection.tenant, self.originals.media_roots)
                if digest_of(path) in (None, source.sha256):
                    spans = {item.span for item in files[source.id].values()}
                    wanted.append((source, Sampling(spans=sorted(spans, key=lambda s: s[0] or 0))))
                else:
                    yield source.id, [Failure(CHANGED)]
            # The other sense is read too, since it decides what each part hears or sees.
            others = cheapest(each for each in collection.features if each.sense != feature.sense)
            encoders = encoder_specs([feature]) | others
            outcomes = self.originals.encode(collection.tenant, wanted, encoders, crashes)
            with closing(outcomes):
                for (source, _), outcome in zip(wanted, outcomes, strict=True):
                    yield source.id, [outcome] if isinstance(outcome, Failure) else outcome[1]
