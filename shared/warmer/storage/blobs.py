"""Blobs: media, thumbnails, index segments and exports. The interface, and blobs in a folder."""

import errno
import fcntl
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol

from warmer.schemas.problems import Unavailable

CHUNK_BYTES = 2**20
Content = bytes | BinaryIO | Path
Guard = Callable[[], None]
"""A store calls it before each put and delete, which it forbids by raising."""


def unguarded() -> None:
    pass


class Blobs(Protocol):
    """Keys look like relative paths.

    Reading raises FileNotFoundError only if the store works and lacks the key, because callers
    then give the blob up for lost. Any fault of the store itself raises `Unavailable`.
    """

    def put(self, key: str, content: Content) -> None:
        """Store durably and atomically. A Path is consumed: it may be moved."""

    def put_all(self, contents: Mapping[str, Content]) -> None:
        """`put` for each key, in less time. After a fault, any of them may have been stored."""

    def fetch(self, key: str, scratch: Path) -> Path:
        """A local file with the blob's bytes; if it takes a copy, that goes under `scratch`."""

    def size(self, key: str) -> int: ...

    def stored_at(self, key: str) -> float: ...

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
        # On macOS, that leaves the data in the drive's cache. A network folder has no more to do.
        if hasattr(fcntl, "F_FULLFSYNC"):
            try:
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                    raise
    finally:
        os.close(descriptor)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A temporary name that becomes `target` once its bytes are on disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}")
    try:
        yield partial
        _sync(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _fail_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


class FolderBlobs:
    def __init__(self, root: Path, guard: Guard = unguarded) -> None:
        self.root, self._guard = root.resolve(), guard

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # The folder itself is missing when its volume is not mounted.
            if isinstance(error, FileNotFoundError) and self.root.exists():
                raise
            raise Unavailable(f"the blob folder cannot be read: {error.strerror}") from error

    def put(self, key: str, content: Content) -> None:
        self.put_all({key: content})

    def put_all(self, contents: Mapping[str, Content]) -> None:
        """All are written before any is synced, and each folder is synced once."""
        self._guard()
        targets = [self.root / key for key in contents]
        changed = {target.parent for target in targets}
        changed |= {p.parent for each in changed for p in (each, *each.parents) if not p.exists()}
        try:
            with ExitStack() as stack:
                for target, content in zip(targets, contents.values(), strict=True):
                    partial = stack.enter_context(replacing(target))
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
        with self._reading():
            return (self.root / key).stat().st_size

    def stored_at(self, key: str) -> float:
        with self._reading():
            return (self.root / key).stat().st_mtime

    def read(self, key: str, start: int, stop: int) -> Iterator[bytes]:
        with self._reading():
            yield from read_file(self.root / key, start, stop)

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        with self._reading():
            for folder, _, names in os.walk(self.root / prefix, onerror=_fail_unless_missing):
                for path in (Path(folder, name) for name in names if not name.startswith(".")):
                    with suppress(FileNotFoundError):  # deleted meanwhile
                        yield path.relative_to(self.root).as_posix(), path.stat().st_mtime

    def delete(self, key: str) -> None:
        self._guard()
        (self.root / key).unlink(missing_ok=True)
        with suppress(OSError):  # unless it was the last in its folder
            (self.root / key).parent.rmdir()
