"""Previews, and copies without tags, are made when they are first asked for.

The latest previews are kept in memory. A copy is as large as its file, so it becomes a blob, from
which every replica serves it until the file is gone.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cachetools import LRUCache, TLRUCache, cached

from warmer.engine.files.originals import digest_of
from warmer.engine.workspaces import workspace
from warmer.media.child_process import ChildLostError, ChildPool
from warmer.media.copies import make_copy
from warmer.media.errors import PoolClosedError
from warmer.media.pool import effort_of
from warmer.media.previews import Preview, make_preview
from warmer.media.records import Failure
from warmer.schemas.problems import Invalid, Unavailable
from warmer.storage.blob_keys import copies_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.media_buckets import BucketFile

T = TypeVar("T")

# A copy may fail only at the end of its time limit, so it is not tried again for each request.
FAILURE_SECONDS = 600
FAILURES_KEPT = 1000


@dataclass(frozen=True)
class Wanted:
    """`file` is a blob's key, or a file in place. A picture has no `seconds`."""

    file: str | Path | BucketFile
    sha256: str
    seconds: tuple[float, float] | None


@dataclass(frozen=True)
class Original:
    """`file` is a blob's key, or a file in place."""

    collection_id: int
    file: str | Path | BucketFile
    sha256: str
    content_type: str

    @property
    def folder_of_copy(self) -> str:
        return f"{copies_prefix(self.collection_id)}/{self.sha256}"


def _kept_until(_: object, made: str | Failure, now: float) -> float:
    return now + FAILURE_SECONDS if isinstance(made, Failure) else now


class Previews:
    """Thread-safe. Callers who want one thing at once wait for the first of them to make it."""

    def __init__(
        self, blobs: Blobs, children: ChildPool, scratch: Path, seconds: float, kept_bytes: int
    ) -> None:
        self._blobs, self._children = blobs, children
        self._scratch, self._seconds = scratch, seconds
        kept: LRUCache[object, Preview] = LRUCache(kept_bytes, lambda each: len(each.content))
        self.get = cached(kept, condition=threading.Condition())(self._make)
        failures = TLRUCache(FAILURES_KEPT, _kept_until)
        self._copy_once = cached(failures, condition=threading.Condition())(self._store_copy)

    def close(self) -> None:
        self._children.close()

    def find_copy(self, original: Original) -> str | None:
        """The key of its blob, if it has been made."""
        stored = self._blobs.list(original.folder_of_copy)
        return min((key for key, _ in stored), default=None)

    def copy(self, original: Original) -> str:
        """The key of its blob. Raises FileNotFoundError if the file is gone or has changed."""
        made = self._copy_once(original)
        if isinstance(made, Failure):
            raise Invalid(f"no copy without the file's tags can be made. {made.reason}")
        return made

    def _make(self, wanted: Wanted) -> Preview:
        with workspace(self._scratch) as folder:
            made = self._run(1, make_preview, self._fetch(wanted.file, folder), wanted.seconds)
        if isinstance(made, Failure):
            raise Invalid(f"no preview can be made. {made.reason}")
        return made

    def _store_copy(self, original: Original) -> str | Failure:
        if key := self.find_copy(original):
            return key
        with workspace(self._scratch) as folder:
            path, target = self._fetch(original.file, folder), folder.absolute() / "copy"
            # Files with one digest share a copy, so it must not be made of other bytes.
            if not isinstance(original.file, str) and digest_of(path) != original.sha256:
                raise FileNotFoundError
            try:
                suffix = self._run(effort_of(path), make_copy, path, original.content_type, target)
            except OSError as error:
                cause = f"the scratch folder cannot be written: {error.strerror}"
                raise Unavailable(cause) from error
            if isinstance(suffix, Failure):
                return suffix
            # Another replica may have been quicker, and be serving ranges of its copy.
            if not (key := self.find_copy(original)):
                key = f"{original.folder_of_copy}/copy{suffix}"
                self._blobs.put(key, target)
        return key

    def _fetch(self, file: str | Path | BucketFile, folder: Path) -> Path:
        if isinstance(file, BucketFile):
            return file.fetch(folder.absolute())
        return (file if isinstance(file, Path) else self._blobs.fetch(file, folder)).absolute()

    def _run(self, effort: float, make: Callable[..., T | Failure], *given: object) -> T | Failure:
        try:
            return self._children.run(self._seconds * effort, make, *given)
        except ChildLostError as error:
            return Failure(f"Decoding the file {error}.")
        except PoolClosedError:
            raise Unavailable("this server is stopping") from None
