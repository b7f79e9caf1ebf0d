"""WebDataset's shards: tars whose members are media, and notes that share their names.

A member's key is its path up to the first dot of its name. Members with one key are one sample.
"""

import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from warmer.readers.columns import metadata_of
from warmer.readers.metadata_files import names_media

SUFFIXES = (".tar", ".tar.gz", ".tgz")
NOTES = ("json", "txt", "cls")
NOTE_BYTES = 1 << 20
FIRST_MEMBERS = 32  # which tell a shard from a backup


@dataclass(frozen=True)
class Member:
    """`notes` has the metadata of its sample."""

    shard: Path
    info: tarfile.TarInfo
    notes: dict[str, Any]


@contextmanager
def _damage_as_os_error() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise OSError(0, "the tar is damaged or truncated") from error


def _name(info: tarfile.TarInfo) -> str:
    return "/".join(step for step in info.name.split("/") if step not in ("", "."))


def _key_and_kind(name: str) -> tuple[str, str]:
    folder, slash, own = name.rpartition("/")
    stem, _, kind = own.partition(".")
    return folder + slash + stem, kind.lower()


def is_shard(path: Path) -> bool:
    """Its first media have notes, or lie in no folder. A backup would only repeat a library."""
    names = []
    with suppress(OSError), _damage_as_os_error(), tarfile.open(path) as tar:
        for info in islice(tar, FIRST_MEMBERS):
            names.append(_name(info))
    noted = {key for key, kind in map(_key_and_kind, names) if kind in NOTES}
    media = filter(names_media, names)
    return any("/" not in name or _key_and_kind(name)[0] in noted for name in media)


def _fields(kind: str, content: bytes) -> dict[str, Any]:
    """An object gives its own fields. Any other note is a field that is named as its extension."""
    text = content.decode("utf-8-sig").strip()
    if kind == "json":
        value = orjson.loads(text)
        return metadata_of(value.items() if isinstance(value, dict) else [(kind, value)])
    return {kind: int(text) if kind == "cls" and text.removeprefix("-").isdecimal() else text}


def members(path: Path) -> Iterator[tuple[str, Member | str | None]]:
    """Each file's name, with the member, or why it fails, or None if it is a note that was read.

    A member's `notes` are whole only at the end. Raises OSError where the tar is damaged.
    """
    notes, seen = defaultdict[str, dict[str, Any]](dict), set()
    with _damage_as_os_error(), tarfile.open(path) as tar:
        for info in (each for each in tar if not each.isdir()):
            key, kind = _key_and_kind(name := _name(info))
            if name in seen or not info.isfile():
                yield name, "It is a link, or the tar has an earlier member of this name."
            elif kind not in NOTES or info.size > NOTE_BYTES:
                yield name, Member(path, info, notes[key])
            else:
                try:
                    notes[key].update(_fields(kind, _content(tar, info).read()))
                    yield name, None
                except ValueError as error:
                    yield name, f"It cannot be read as metadata: {error}."
            seen.add(name)
        assert tar.fileobj is not None
        tar.fileobj.seek(tar.offset)  # tarfile takes a damaged or missing header for the end
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError


def _content(tar: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(info)
    assert content is not None
    return content


class Unpacker(ExitStack):
    """Keeps the latest shard open, since a compressed one must be read from its start."""

    _latest: tuple[Path, tarfile.TarFile] | None = None

    @contextmanager
    def open(self, member: Member) -> Iterator[IO[bytes]]:
        """Raises OSError."""
        with _damage_as_os_error():
            if self._latest is None or self._latest[0] != member.shard:
                self._latest = None
                self.close()
                tar = self.enter_context(tarfile.open(member.shard))  # noqa: SIM115
                self._latest = member.shard, tar
            yield _content(self._latest[1], member.info)
