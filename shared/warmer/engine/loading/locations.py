"""The files that an import may read: those under the media roots, and blobs under `imports/`.

A file is named as the API names it, by its absolute path or by its key.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from warmer.engine.access.roots import is_within
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.blob_keys import IMPORTS, OWN_BLOBS
from warmer.storage.blobs import Blobs, FolderBlobs

KEY_BYTES = 900  # S3 takes 1,024, with the bucket's prefix

Stamps = Mapping[str, str]
"""By file, a text that differs once the file has been written again."""


def _is_key(name: str) -> bool:
    """A key under `imports/` that no store reads as another."""
    steps = name.removesuffix("/").split("/")
    is_plain = name.isprintable() and not {"", ".", ".."} & set(steps)
    return steps[0] == IMPORTS and is_plain and len(name.encode()) <= KEY_BYTES


def _stamp(path: Path) -> str:
    with suppress(OSError):  # its reader says why it cannot be read
        status = path.stat()
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def _unreadable(error: OSError) -> None:
    raise Invalid(f"the folder {Path(error.filename).name!r} cannot be read: {error.strerror}")


def _files_in(folder: Path) -> Iterator[Path]:
    """A link to a folder counts as a file, and so does a hidden folder, which no reader enters."""
    for parent, folders, files in os.walk(folder, onerror=_unreadable):
        closed = [f for f in folders if f.startswith((".", "_")) or Path(parent, f).is_symlink()]
        folders[:] = set(folders) - set(closed)
        yield from (Path(parent, name) for name in [*files, *closed])


def changed(name: str) -> Invalid:
    return Invalid(f"{name!r} has changed since the import began; start it again")


@dataclass(frozen=True)
class Locations:
    """`private` has Warmer's own files besides its blobs. A media root may well hold them."""

    media_roots: Sequence[Path]
    blobs: Blobs
    private: Sequence[Path]

    def _on_disk(self, name: str) -> Path | None:
        if name.startswith("/"):
            return Path(name)
        return self.blobs.root / name if isinstance(self.blobs, FolderBlobs) else None

    def _own_paths(self) -> list[Path]:
        return [*self.private, *filter(None, map(self._on_disk, OWN_BLOBS))]

    def check(self, name: str) -> None:
        """Also just before each read, since a link may have taken a file's place."""
        path, is_absolute = self._on_disk(name), name.startswith("/")
        roots = self.media_roots if is_absolute else filter(None, [self._on_disk(IMPORTS)])
        if not (is_absolute or _is_key(name)) or (path and not is_within(path, roots)):
            raise Forbidden(
                f"{name!r} is not under a folder that the server's operator has named with "
                f"--media-root or WARMER_MEDIA_ROOTS, nor under {IMPORTS}/ in the blob store; "
                "send it with `warmer ingest` instead"
            )
        own = self._own_paths()
        if path and (is_within(path, own) or any(is_within(each, [path]) for each in own)):
            raise Forbidden(f"{name!r} is, or holds, Warmer's own data, which no import may read")

    def stamps(self, name: str) -> dict[str, str]:
        """Of the file, or of all files in the folder. Refuses a name that has none."""
        self.check(name)
        base = PurePosixPath(name)
        if (path := self._on_disk(name)) is None:
            found = self._blob_stamps(str(base))
        elif os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises without the permission
            found = {str(base / file.relative_to(path)): _stamp(file) for file in _files_in(path)}
        else:
            found = {str(base): _stamp(path)} if os.path.lexists(path) else {}
        if not found:
            raise Invalid(f"the server has no file {name!r}, and no folder with files of that name")
        return found

    def _blob_stamps(self, key: str) -> dict[str, str]:
        listed = dict(self.blobs.list(key))
        # The marker of a folder is listed as a key.
        folders = {str(parent) for each in listed for parent in PurePosixPath(each).parents}
        found = {each: f"{at // 1}" for each, at in listed.items() if each not in folders}
        return found or ({key: stamp} if (stamp := self.stamp(key)) else {})

    def stamp(self, name: str) -> str:
        """Of one file. It is empty if the file has gone."""
        if path := self._on_disk(name):
            return _stamp(path)
        with suppress(FileNotFoundError):
            return f"{self.blobs.stored_at(name) // 1}"  # only a listing has fractions
        return ""

    def local(self, name: str, mirror: Path) -> Path:
        """Where readers find a file or folder. Blobs in a bucket are copied into `mirror`."""
        return self._on_disk(name) or mirror / name


class Files:
    """Some files as they were stamped. Outside `fetched`, the copy of a blob is an empty file."""

    def __init__(self, locations: Locations, stamps: Stamps, mirror: Path) -> None:
        self._locations, self._stamps, self._mirror = locations, stamps, mirror
        self._names = {self.local(name): name for name in stamps}
        self._in_use: set[Path] = set()
        for path, name in self._names.items():
            if self._is_copy(path):
                locations.check(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()

    def local(self, name: str) -> Path:
        return self._locations.local(name, self._mirror)

    def _is_copy(self, path: Path) -> bool:
        return path.is_relative_to(self._mirror)

    @contextmanager
    def fetched(self, paths: Sequence[Path]) -> Iterator[None]:
        wanted = [path for path in paths if path not in self._in_use]
        for path in wanted:
            self._fetch(path)
        self._in_use.update(wanted)
        try:
            yield
            for path in wanted:
                if not self._is_copy(path):
                    self._check_unchanged(self._names[path])
        finally:
            self._in_use.difference_update(wanted)
            for path in filter(self._is_copy, wanted):
                path.unlink(missing_ok=True)  # not truncated, since a reader may still map it
                with suppress(FileNotFoundError):
                    path.touch()

    def _fetch(self, path: Path) -> None:
        if (name := self._names.get(path)) is None:
            raise changed(path.parent.name)
        self._locations.check(name)
        if self._is_copy(path):
            path.unlink()
            try:
                self._locations.blobs.fetch(name, self._mirror)
            except FileNotFoundError:
                raise changed(name) from None
        self._check_unchanged(name)

    def _check_unchanged(self, name: str) -> None:
        if self._locations.stamp(name) != self._stamps[name]:
            raise changed(name)
