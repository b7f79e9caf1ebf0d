"""Accepting media files. Their bytes and their job are on disk before the caller hears of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Any, BinaryIO

from warmer.engine import jobs
from warmer.engine.access import lock_collection, new_id, read_collection
from warmer.engine.encoders import is_within
from warmer.engine.items import check_distinct
from warmer.engine.receipts import once
from warmer.engine.resources import Resources
from warmer.engine.writing import SWEEP_SECONDS
from warmer.schemas import limits
from warmer.schemas.items import FileDetails, LocalFiles
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage import tables
from warmer.storage.catalog import replace_rows
from warmer.storage.records import Collection


@dataclass(frozen=True)
class Upload:
    id: str
    content: BinaryIO
    details: FileDetails


def media_prefix(collection_id: int) -> str:
    """Below it, each job has a folder of files and thumbnails, named by their SHA-256.

    No job reuses another's blob, so a sweep cannot remove what an upload is about to rely on.
    """
    return f"media/{collection_id}"


def check_encoded(collection: Collection) -> None:
    if bare := [feature.name for feature in collection.features if not feature.encoder]:
        raise Invalid(
            f"the feature {bare[0]!r} has no encoder, so this collection takes vectors, not files"
        )


def _check_ids(ids: Sequence[str]) -> None:
    check_distinct(ids)
    for each in ids:
        if not 0 < len(each.encode()) <= limits.FILE_ID_BYTES or "\0" in each:
            raise Invalid(
                f"the file name {each[:80]!r} must take 1 to {limits.FILE_ID_BYTES} bytes of "
                "UTF-8, without the NUL character"
            )


def _accept(
    resources: Resources,
    caller: Caller,
    collection: Collection,
    job_id: str,
    files: list[dict[str, Any]],
) -> Job:
    def claim() -> str:
        jobs.enqueue(
            resources, tx, "media", collection.id, {"files": files}, caller=caller, job_id=job_id
        )
        claims = [
            {"address": collection.address(file["id"]), "job_id": job_id, "changes": []}
            for file in files
        ]
        replace_rows(tx, tables.claims, claims)
        return job_id

    with resources.catalog.write() as tx:
        lock_collection(tx, collection.id)
        accepted = once(tx, caller, claim)
        jobs.ensure(resources, tx, "sweep", collection.id, SWEEP_SECONDS)
    return jobs.get(resources, caller, accepted)


def accept_uploads(
    resources: Resources, caller: Caller, name: str, uploads: Sequence[Upload]
) -> Job:
    collection, job_id, files = read_collection(resources, caller, name), new_id(), []
    check_encoded(collection)
    _check_ids([upload.id for upload in uploads])
    for upload in uploads:
        content: Any = upload.content
        digest = file_digest(content, "sha256").hexdigest()
        blob = f"{media_prefix(collection.id)}/{job_id}/{digest}"
        content.seek(0)
        resources.blobs.put(blob, content)
        files.append(
            upload.details.model_dump() | {"id": upload.id, "sha256": digest, "blob": blob}
        )
    return _accept(resources, caller, collection, job_id, files)


def accept_local(resources: Resources, caller: Caller, name: str, request: LocalFiles) -> Job:
    collection = read_collection(resources, caller, name)
    check_encoded(collection)
    _check_ids([file.id for file in request.files])
    for file in request.files:
        path = Path(file.path)
        if not (path.is_absolute() and is_within(path, resources.options.media_roots)):
            raise Forbidden(
                f"{file.path!r} is not under a folder that the server's operator has named with "
                "--media-root or WARMER_MEDIA_ROOTS; upload the file instead"
            )
    return _accept(resources, caller, collection, new_id(), request.model_dump()["files"])
