"""The files that a tenant may import: those under its media roots, and under `imports/TENANT/`.

A file is named as the API names it, by its absolute path or by its key.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from warmer.engine.access.roots import EACH_TENANT, Root, Roots, has_no_link, without_dots
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.blob_keys import IMPORTS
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
    tenant: str
    roots: Roots
    blobs: Blobs

    def _on_disk(self, name: str) -> Path | None:
        if name.startswith("/"):
            return without_dots(name)
        return self.blobs.root / name if isinstance(self.blobs, FolderBlobs) else None

    def _refusal(self, name: str) -> Forbidden:
        """The same whether or not there is such a file."""
        return Forbidden(
            f"{name!r} is not under a folder that the server's operator has given to the tenant "
            f"{self.tenant!r} with --media-root or WARMER_MEDIA_ROOTS, nor under "
            f"{IMPORTS}/{self.tenant}/ in the blob store; send it with `warmer ingest` instead"
        )

    def admit(self, name: str) -> None:
        """Refuses a request for what is not the tenant's own, or is not there."""
        if not name.startswith("/"):
            if name.split("/")[1:2] != [self.tenant]:
                raise self._refusal(name)
        elif not self.roots.admit(self.tenant, without_dots(name)):
            raise self._refusal(name)
        elif self.roots.has_others_in(self.tenant, without_dots(name)):
            raise Forbidden(f"{name!r} holds Warmer's own data or another tenant's root")
        self.stamps(name)

    def check(self, name: str) -> None:
        """Just before each read of an admitted name, since a link may have taken a file's place."""
        if name.startswith("/"):
            is_open = self.roots.keep(self.tenant, without_dots(name))
        elif (is_open := _is_key(name)) and isinstance(self.blobs, FolderBlobs):
            imports = Path(os.path.realpath(self.blobs.root / IMPORTS))
            path = imports.joinpath(*name.split("/")[1:])
            folders = Roots([Root(EACH_TENANT, imports)])
            is_open = has_no_link(path) or folders.admit(self.tenant, path)
        if not is_open:
            raise self._refusal(name)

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
