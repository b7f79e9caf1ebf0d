"""Reading ingested files, which are blobs or lie in place, through the encoders."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from typing import Protocol

import numpy as np

from warmer.engine.access.lookup import living_collection
from warmer.engine.access.roots import Roots
from warmer.engine.documents import ingested_id
from warmer.engine.workspaces import workspace
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.pool import MediaPool, pieces_of_next
from warmer.media.records import Cue, EncodedFile, Failure, Part, Sampling
from warmer.media.regions import BOXES
from warmer.schemas.problems import Invalid
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import source_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.statements import chunks
from warmer.storage.features import Feature

FILES_FETCHED = 256
DIGESTS_KEPT = 4096

Pieces = Iterator[EncodedFile | Failure]


class StoredFile(Protocol):
    """It has a blob's key or a path."""

    @property
    def blob(self) -> str | None: ...

    @property
    def path(self) -> str | None: ...

    @property
    def sha256(self) -> str | None: ...


def part_id(file_id: str, part: Part) -> str:
    return ingested_id(file_id, part.time, BOXES.index(part.region) if part.region else None)


def unstorable(features: Iterable[Feature], parts: Sequence[Part]) -> str | None:
    """Why the parts cannot be stored, if an encoder gave numbers that float16 cannot hold."""
    for feature in features if parts else ():
        if feature.encoder and feature.is_compact:
            vectors = np.array([part.vectors[feature.name] for part in parts])
            if fault := feature.fault(vectors, may_lack=True):
                return f"Its vector of feature {feature.name!r} {fault[1]}."
    return None


def digest_of(path: Path | None) -> str | None:
    """The SHA-256 of a file, or None if it cannot be read."""
    if path is None:
        return None
    try:
        with path.open("rb") as content:
            return file_digest(content, "sha256").hexdigest()
    except OSError:
        return None


@lru_cache(DIGESTS_KEPT)
def _digest_while(path: Path, *unchanged: int) -> str | None:
    """A player asks for many ranges of one long file."""
    return digest_of(path)


def in_place(file: StoredFile, tenant: str, roots: Roots) -> Path | None:
    """Checked at each use, since a link may have taken the file's place.

    In a root that is no longer the tenant's, only the bytes that it has indexed stay its own.
    """
    if not (file.path and os.path.isfile(path := Path(file.path))):  # noqa: PTH113 - never raises
        return None
    if file.sha256 is None:  # a job has yet to read it
        return path if roots.keep(tenant, path) else None
    if tenant in roots.owners(path):
        return path
    if not roots.cover(path):
        return None
    status = path.stat()
    digest = _digest_while(path, status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    return path if digest == file.sha256 else None


@dataclass(frozen=True)
class Originals:
    blobs: Blobs
    media: MediaPool
    media_roots: Roots
    scratch: Path
    speech_model: str

    def encode(
        self,
        tenant: str,
        files: Sequence[tuple[StoredFile, Sampling]],
        encoders: Mapping[str, EncoderSpec],
        crashes: int = 0,
    ) -> Generator[tuple[Path, Pieces] | Failure]:
        """Each file's path and pieces, in order. Asking for the next file drops any not taken."""
        for chunk in chunks(files, FILES_FETCHED):
            with workspace(self.scratch) as folder:
                places = [(self._locate(tenant, file, folder), each) for file, each in chunk]
                found = [(place, sampling) for place, sampling in places if isinstance(place, Path)]
                with closing(self.media.stream_files(found, encoders, halvings=crashes)) as stream:
                    for place, _ in places:
                        if isinstance(place, Failure):
                            yield place
                        else:
                            yield place, (pieces := pieces_of_next(stream))
                            deque(pieces, 0)

    def transcribe(self, tenant: str, file: StoredFile) -> Generator[list[Cue] | Failure]:
        with workspace(self.scratch) as folder:
            if isinstance(place := self._locate(tenant, file, folder), Failure):
                yield place
            else:
                yield from self.media.transcribe(place, self.speech_model)

    @contextmanager
    def fetched(self, catalog: Catalog, collection_id: int, file_id: str) -> Iterator[Path]:
        with catalog.read() as connection:
            tenant = living_collection(connection, collection_id).tenant
            sources = source_table.by_ids(connection, collection_id, [file_id])
        if not sources:
            raise Invalid("The file is gone.")
        with workspace(self.scratch) as folder:
            place = self._locate(tenant, sources[0], folder)
            if isinstance(place, Failure):
                raise Invalid(place.reason)
            yield place

    def _locate(self, tenant: str, file: StoredFile, folder: Path) -> Path | Failure:
        if remote := self.media_roots.in_bucket(tenant, file.path):
            try:
                return remote.fetch(folder)
            except FileNotFoundError:
                return Failure("The file is missing from its bucket.")
        if not file.blob:
            gone = "The file is missing, is no regular file, or lies outside your media roots."
            return in_place(file, tenant, self.media_roots) or Failure(gone)
        try:
            return self.blobs.fetch(file.blob, folder)
        except FileNotFoundError:
            return Failure("The file is missing from the blob store; upload it again.")
