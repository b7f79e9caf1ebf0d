"""Blobs: media, thumbnails, index segments and exports, in a folder or on S3."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from warmer.schemas.problems import Unavailable

CHUNK_BYTES = 2**20
Content = bytes | BinaryIO | Path


class Blobs(Protocol):
    """Keys look like relative paths. Reading a missing key raises FileNotFoundError."""

    def put(self, key: str, content: Content) -> None:
        """Store durably and atomically. A Path is consumed: it may be moved."""

    def fetch(self, key: str, scratch: Path) -> Path:
        """A local file with the blob's bytes; if it takes a copy, that goes under `scratch`."""

    def size(self, key: str) -> int: ...

    def read(self, key: str, start: int, stop: int) -> Iterator[bytes]: ...

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        """Each key under a folder-like prefix, with the time it was last stored."""

    def delete(self, key: str) -> None: ...


def delete_all(blobs: Blobs, prefix: str) -> None:
    for key, _ in blobs.list(prefix):
        blobs.delete(key)


def read_file(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(min(CHUNK_BYTES, stop - file.tell())):
            yield chunk


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """A temporary name that becomes `target` once its bytes are on disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}")
    try:
        yield partial
        _sync(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def put(self, key: str, content: Content) -> None:
        target = self.root / key
        changed = [target.parent, *(p.parent for p in target.parents if not p.exists())]
        try:
            with _replacing(target) as partial:
                if isinstance(content, Path):
                    shutil.move(content, partial)
                else:
                    with partial.open("wb") as file:
                        source = BytesIO(content) if isinstance(content, bytes) else content
                        shutil.copyfileobj(source, file)
            for folder in changed:
                _sync(folder)
        except OSError as error:
            raise Unavailable(f"the blob folder cannot be written: {error.strerror}") from error

    def fetch(self, key: str, scratch: Path) -> Path:
        self.size(key)
        return self.root / key

    def size(self, key: str) -> int:
        return (self.root / key).stat().st_size

    def read(self, key: str, start: int, stop: int) -> Iterator[bytes]:
        return read_file(self.root / key, start, stop)

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        for folder, _, names in os.walk(self.root / prefix):
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):  # deleted meanwhile
                    yield path.relative_to(self.root).as_posix(), path.stat().st_mtime

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)
        with suppress(OSError):  # unless it was the last in its folder
            (self.root / key).parent.rmdir()


@contextmanager
def _reaching_s3() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise Unavailable("the blob store is not available") from error


class S3Blobs:
    def __init__(self, store: S3Store) -> None:
        self.store = store

    def put(self, key: str, content: Content) -> None:
        with _reaching_s3():
            obstore.put(self.store, key, content)

    def fetch(self, key: str, scratch: Path) -> Path:
        target = scratch / key
        if not target.exists():
            with _reaching_s3(), _replacing(target) as partial, partial.open("wb") as file:
                file.writelines(obstore.get(self.store, key).stream(CHUNK_BYTES))
        return target

    def size(self, key: str) -> int:
        with _reaching_s3():
            return obstore.head(self.store, key)["size"]

    def read(self, key: str, start: int, stop: int) -> Iterator[bytes]:
        if start < stop:
            with _reaching_s3():
                reply = obstore.get(self.store, key, options={"range": (start, stop)})
                yield from map(bytes, reply.stream(CHUNK_BYTES))

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        with _reaching_s3():
            for page in obstore.list(self.store, prefix):
                yield from ((blob["path"], blob["last_modified"].timestamp()) for blob in page)

    def delete(self, key: str) -> None:
        with _reaching_s3():
            obstore.delete(self.store, key)
