"""A segment's manifest: the version of its format, and the size and checksum of each file."""

from hashlib import file_digest
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from warmer.storage.catalog.segment_table import FileFacts, Manifest

VERSION = 3
"""Raise it when the files change. Segments of an earlier version are rebuilt in the background."""

REMOTE_MARK = "remote.txt"
"""A segment that has this file can be read without a copy, through its index's directory."""


class DamagedSegment(Exception):
    """The message says what is wrong with the segment, which must be built again."""


def _checksum(path: Path) -> str:
    algorithm: Any = xxh3_128
    with path.open("rb") as file:
        return str(file_digest(file, algorithm).hexdigest())


def manifest_of(folder: Path) -> Manifest:
    files = {
        path.name: FileFacts(size=path.stat().st_size, checksum=_checksum(path))
        for path in sorted(folder.iterdir())
    }
    return Manifest(version=VERSION, files=files)


def is_outdated(manifest: Manifest | None) -> bool:
    return manifest is None or manifest.version < VERSION


def is_remote(manifest: Manifest | None) -> bool:
    """An outdated segment is copied, since its index's directory lacks columns."""
    return manifest is not None and not is_outdated(manifest) and REMOTE_MARK in manifest.files


def needs_rebuild(manifest: Manifest | None, index_is_remote: bool) -> bool:
    return is_outdated(manifest) or (index_is_remote and not is_remote(manifest))


def verify_size(name: str, size: int, facts: FileFacts) -> None:
    if size != facts.size:
        raise DamagedSegment(f"its file {name} has {size:,} bytes, not {facts.size:,}")


def verify(path: Path, facts: FileFacts) -> None:
    verify_size(path.name, path.stat().st_size, facts)
    if _checksum(path) != facts.checksum:
        raise DamagedSegment(f"its file {path.name} does not match its checksum")
