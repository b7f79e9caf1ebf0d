"""What `warmer ingest` has been asked to do with a folder of media."""

import socket
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from warmer.schemas.collections import NumberType, Precision, PresetName


def short_digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:24]


@dataclass(frozen=True)
class MediaLoad:
    path: Path
    preset: PresetName | None = None
    model: str | None = None
    id_prefix: str = ""
    metadata: Path | None = None
    metadata_key: str | None = None
    prune: bool = False
    upload: bool = False
    leave_out: Path | None = None
    list_passed_over: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    step: float | None = None
    location: bool = True
    regions: bool = False
    dtype: NumberType | None = None
    precision: Precision | None = None

    @property
    def folder(self) -> Path:
        return (self.path if self.path.is_dir() else self.path.parent).resolve()

    @property
    def origin(self) -> str:
        """Two machines may have folders of one name, and must not prune each other's files."""
        return short_digest(
            ascii((socket.gethostname(), str(self.folder), self.id_prefix)).encode()
        )
