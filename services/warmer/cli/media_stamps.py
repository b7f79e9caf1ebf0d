"""The note that the command leaves with each file, to tell on its next run what has changed."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from warmer.cli.media_options import MediaLoad, short_digest

MAX_CHARACTERS = 1024  # of a stamp, in the API
MOVED = ":moved"  # ends `Stamp.file` until the server has been told the file's new path


class Stamp(NamedTuple):
    """Stored with spaces between its fields. The first release wrote only the first two."""

    file: str = ""
    row: str = ""  # a digest of its row of metadata
    sidecar: str = ""  # a digest of what its sidecars say
    spare: str = ""  # stored stamps may have a word here
    machine: str = ""
    place: str = ""  # the folder and the prefix of its id, as JSON

    @classmethod
    def parse(cls, text: str | None) -> "Stamp":
        return cls(*(text or "").split(" ", len(cls._fields) - 1))

    def __str__(self) -> str:
        whole = " ".join(self)
        return whole if len(whole) <= MAX_CHARACTERS else " ".join(self[:3])

    @property
    def size(self) -> str:
        return self.file.partition(":")[0]

    def former_place(self, here: "Stamp") -> tuple[Path, str] | None:
        """The folder and the prefix, if they are known and of this machine."""
        with suppress(ValueError, TypeError):
            if self.machine == here.machine:
                folder, prefix = json.loads(self.place)
                return Path(folder), str(prefix)
        return None


def folder_stamp(load: MediaLoad) -> Stamp:
    """What all files of a load share."""
    machine = short_digest(os.fsencode(socket.gethostname()))[:8]
    return Stamp(machine=machine, place=json.dumps([str(load.folder), load.id_prefix]))


def file_stamp(load: MediaLoad, stat: os.stat_result) -> str:
    """ctime moves even when an editor keeps the old mtime."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{'copy' if load.upload else ''}"
