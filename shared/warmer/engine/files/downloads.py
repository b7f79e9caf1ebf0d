"""The file that a signed link stands for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from warmer.engine.access import links
from warmer.engine.access.lookup import living_collection
from warmer.engine.access.roots import Roots
from warmer.engine.access.signing import Signer
from warmer.engine.exports.formats import MEDIA_TYPES
from warmer.engine.files.originals import in_place
from warmer.engine.files.previews import Original, Previews, Wanted
from warmer.media.copies import COPY_TYPES
from warmer.schemas.problems import NotFound
from warmer.storage.blobs import Blobs, read_file
from warmer.storage.catalog import source_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.source_table import SourceRecord
from warmer.storage.media_buckets import BucketFile


@dataclass(frozen=True)
class Download:
    """`read(start, stop)` streams a range of bytes. A file with a `name` is meant to be saved."""

    content_type: str
    size: int
    read: Callable[[int, int], Iterator[bytes]]
    name: str | None = None


@contextmanager
def _gone_as_not_found() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound("this file has been deleted, replaced or moved") from None


@dataclass(frozen=True)
class Downloads:
    catalog: Catalog
    blobs: Blobs
    signer: Signer
    media_roots: Roots
    previews: Previews

    def resolve(self, token: str) -> Download:
        """Makes a preview or a copy if need be, which may take long."""
        kind, target = links.follow(self.signer, token)
        with _gone_as_not_found():
            if kind == "preview":
                return self._preview(self._source(*target[:3]), *target[3:])
            return self._stored(kind, target) or self._new_copy(self._source(*target))

    def stored(self, token: str) -> Download | None:
        """What `resolve` gives, or None if something may have to be made first."""
        with _gone_as_not_found():
            return self._stored(*links.follow(self.signer, token))

    def _stored(self, kind: links.LinkKind, target: list[Any]) -> Download | None:
        if kind == "preview":
            return None
        if kind == "copy":
            key = self.previews.find_copy(self._to_copy(self._source(*target)))
            return self._copy(key) if key else None
        if kind == "source":
            return self._original(self._source(*target))
        if kind == "thumbnail":
            return self._blob(target[0], "image/jpeg")
        path = PurePosixPath(target[0])
        return self._blob(target[0], MEDIA_TYPES[path.suffix], path.name)

    def _blob(self, key: str, content_type: str, name: str | None = None) -> Download:
        return Download(content_type, self.blobs.size(key), partial(self.blobs.read, key), name)

    def _source(self, collection_id: int, file_id: str, digest: str) -> SourceRecord:
        """A link goes by the file's content, so it outlasts a rename. Its id tells copies apart."""
        with self.catalog.read() as connection:
            found = source_table.with_digest(connection, collection_id, digest)
        if not (sources := [each for each in found if not each.missing]):
            raise FileNotFoundError
        return max(sources, key=lambda source: source.id == file_id)

    def _path(self, source: SourceRecord) -> Path | BucketFile:
        with self.catalog.read() as connection:
            tenant = living_collection(connection, source.collection_id).tenant
        if remote := self.media_roots.in_bucket(tenant, source.path):
            return remote
        if (path := in_place(source, tenant, self.media_roots)) is None:
            raise FileNotFoundError
        return path

    def _original(self, source: SourceRecord) -> Download:
        if source.blob:
            return self._blob(source.blob, source.content_type)
        if isinstance(path := self._path(source), BucketFile):
            return Download(source.content_type, path.size(), path.read)
        return Download(source.content_type, path.stat().st_size, partial(read_file, path))

    def _preview(self, source: SourceRecord, start: float = 0, end: float = 0) -> Download:
        seconds = (start, end) if end else None
        made = self.previews.get(Wanted(source.blob or self._path(source), source.sha256, seconds))
        return Download(
            made.content_type, len(made.content), lambda a, b: iter([made.content[a:b]])
        )

    def _to_copy(self, source: SourceRecord) -> Original:
        file = source.blob or self._path(source)
        return Original(source.collection_id, file, source.sha256, source.content_type)

    def _copy(self, key: str) -> Download:
        return self._blob(key, COPY_TYPES[PurePosixPath(key).suffix])

    def _new_copy(self, source: SourceRecord) -> Download:
        self.catalog.check_room()
        key = self.previews.copy(self._to_copy(source))
        try:
            self._source(source.collection_id, source.id, source.sha256)
        except FileNotFoundError:  # deleted meanwhile, and its sweep may have run already
            self.blobs.delete(key)
            raise
        return self._copy(key)
