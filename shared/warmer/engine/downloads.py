"""What a signed URL stands for."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import orjson
import sqlalchemy as sa

from warmer.engine.documents import LINK_PURPOSE
from warmer.engine.export_files import FORMATS
from warmer.engine.originals import in_place
from warmer.engine.resources import Resources
from warmer.schemas.problems import Forbidden, NotFound
from warmer.storage import tables
from warmer.storage.blobs import read_file


@dataclass(frozen=True)
class Download:
    """`read(start, stop)` streams a range of bytes. A file with a `name` is meant to be saved."""

    content_type: str
    size: int
    read: Callable[[int, int], Iterator[bytes]]
    name: str | None = None


def _blob(resources: Resources, key: str, content_type: str, name: str | None = None) -> Download:
    blobs = resources.blobs
    return Download(content_type, blobs.size(key), partial(blobs.read, key), name)


def _source(resources: Resources, collection_id: int, file_id: str, digest: str) -> Download:
    table = tables.sources
    named = table.c.collection_id == collection_id, table.c.id == file_id
    with resources.catalog.read() as connection:
        source = connection.execute(sa.select(table).where(*named)).first()
    if source is None or not source.sha256.startswith(digest):
        raise FileNotFoundError
    if source.blob:
        return _blob(resources, source.blob, source.content_type)
    if (path := in_place(resources, source.path)) is None:
        raise FileNotFoundError
    return Download(source.content_type, path.stat().st_size, partial(read_file, path))


def resolve(resources: Resources, token: str) -> Download:
    payload = resources.signer.verify(LINK_PURPOSE, token)
    if payload is None:
        raise NotFound("this link was not issued here")
    expiry, kind, *target = orjson.loads(payload)
    if expiry < time.time():
        raise Forbidden("this link has expired; read the item or job again for a new one")
    try:
        if kind == "source":
            return _source(resources, *target)
        if kind == "thumbnail":
            return _blob(resources, target[0], "image/jpeg")
        path = PurePosixPath(target[0])
        return _blob(resources, target[0], FORMATS[path.suffix[1:]][0], path.name)
    except FileNotFoundError:
        raise NotFound("this file has been deleted, replaced or moved") from None
