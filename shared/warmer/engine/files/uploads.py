"""Accepting media files. Their bytes and their job are on disk before the caller hears of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import file_digest
from typing import Any, BinaryIO

from pydantic import BaseModel

from warmer.engine.access.lookup import lock_collection, read_collection
from warmer.engine.access.receipts import once
from warmer.engine.access.roots import Roots, without_dots
from warmer.engine.collections.items import check_distinct
from warmer.engine.collections.writes import SWEEP_SECONDS
from warmer.engine.jobs.inputs import JobInput, SweepInput
from warmer.engine.jobs.queue import CLAIMING_KIND, JobQueue
from warmer.engine.stamps import new_id
from warmer.media.spreading import spread
from warmer.schemas import limits
from warmer.schemas.items import Cue, FileDetails, LocalFiles, Sidecar
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.blob_keys import media_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import claim_table
from warmer.storage.catalog.claim_table import Claim
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.media_buckets import SCHEME


@dataclass(frozen=True)
class Upload:
    id: str
    content: BinaryIO
    details: FileDetails


class QueuedFile(BaseModel):
    """An upload has a `blob` and a `sha256`. A file that is indexed in place has a `path`."""

    id: str
    blob: str | None = None
    sha256: str | None = None
    path: str | None = None
    metadata: dict[str, Any] = {}
    stamp: str | None = None
    origin: str | None = None
    step: float | None = None
    sidecar: Sidecar | None = None
    speech: bool = False
    subtitles: list[Cue] | None = None


class MediaInput(JobInput):
    kind = CLAIMING_KIND
    queue = "imports"
    files: list[QueuedFile] = []


def check_encoded(collection: Collection) -> None:
    if bare := [feature.name for feature in collection.features if not feature.encoder]:
        raise Invalid(
            f"the feature {bare[0]!r} has no encoder, so this collection takes vectors, not files"
        )


def check_file_ids(ids: Sequence[str]) -> None:
    check_distinct(ids)
    for each in ids:
        if not 0 < len(each.encode()) <= limits.FILE_ID_BYTES or "\0" in each:
            raise Invalid(
                f"the file name {each[:80]!r} must take 1 to {limits.FILE_ID_BYTES} bytes of "
                "UTF-8, without the NUL character"
            )


@dataclass(frozen=True)
class Uploads:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    media_roots: Roots

    def accept(self, caller: Caller, name: str, uploads: Sequence[Upload]) -> Job:
        collection, job_id, files = read_collection(self.catalog, caller, name), new_id(), []
        check_encoded(collection)
        check_file_ids([upload.id for upload in uploads])
        self.catalog.check_room()
        contents = {}
        for upload in uploads:
            content: Any = upload.content
            digest = file_digest(content, "sha256").hexdigest()
            blob = f"{media_prefix(collection.id)}/{job_id}/{digest}"
            content.seek(0)
            contents[blob] = content
            files.append(
                QueuedFile(id=upload.id, blob=blob, sha256=digest, **upload.details.model_dump())
            )
        self.blobs.put_all(contents)
        return self._queue(caller, collection, job_id, files)

    def accept_in_place(self, caller: Caller, name: str, request: LocalFiles) -> Job:
        collection = read_collection(self.catalog, caller, name)
        check_encoded(collection)
        check_file_ids([file.id for file in request.files])
        files = []
        for file in request.files:
            if file.path.startswith(SCHEME):
                if not self.media_roots.in_bucket(caller.tenant, file.path):
                    raise Forbidden(
                        f"{file.path!r} is no plain key under a prefix that the server's operator "
                        f"has given to the tenant {caller.tenant!r} with WARMER_MEDIA_BUCKETS"
                    )
                files.append(QueuedFile(**file.model_dump()))
                continue
            path = without_dots(file.path)
            if not (path.is_absolute() and self.media_roots.admit(caller.tenant, path)):
                raise Forbidden(
                    f"{file.path!r} is not under a folder that the server's operator has given to "
                    f"the tenant {caller.tenant!r} with --media-root or WARMER_MEDIA_ROOTS; "
                    "upload the file instead"
                )
            files.append(QueuedFile(**file.model_dump() | {"path": str(path)}))
        return self._queue(caller, collection, new_id(), files)

    def _queue(
        self, caller: Caller, collection: Collection, job_id: str, files: list[QueuedFile]
    ) -> Job:
        def claim() -> str:
            work = MediaInput(files=spread(files, lambda file: file.id))
            self.jobs.enqueue(tx, collection.id, work, caller=caller, job_id=job_id)
            claim_table.put(tx, [Claim(collection.address(file.id), job_id) for file in files])
            return job_id

        with self.catalog.write() as tx:
            lock_collection(tx, collection.id)
            accepted = once(tx, caller, claim)
            self.jobs.ensure(tx, collection.id, SweepInput(), SWEEP_SECONDS)
        return self.jobs.get(caller, accepted)
