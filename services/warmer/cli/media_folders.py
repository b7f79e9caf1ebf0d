"""A folder of media as `warmer ingest` finds it, and what the server still needs of it."""

import json
import os
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple
from unicodedata import normalize

from warmer.backports import cached_property
from warmer.cli.terminal import warn
from warmer.client.packing import dumps
from warmer.media.decoders.table import PICTURE_SUFFIXES
from warmer.readers.folders import Listing, Why
from warmer.readers.metadata_files import read_metadata
from warmer.readers.pairs import Compare
from warmer.readers.reading import Reading
from warmer.readers.sidecars import Sidecars
from warmer.readers.subtitle_files import SubtitleFiles
from warmer.readers.tars import Member, Unpacker
from warmer.schemas.collections import LOCATION_FIELDS, NumberType, Precision, PresetName
from warmer.schemas.items import Source
from warmer.schemas.problems import Invalid

STAMP_CHARACTERS = 1024  # the most that the API takes
Rows = Mapping[str, dict[str, Any]]


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:24]


class Stamp(NamedTuple):
    """The note that is left with each file, to tell on the next run what has changed.

    It is stored with spaces between its fields. Stored stamps may lack all but the first two.
    """

    file: str = ""  # its size and times
    row: str = ""  # a digest of its row of metadata
    sidecar: str = ""  # a digest of what its sidecars say
    inode: str = ""  # a moved file keeps it, and a copy has another
    machine: str = ""
    place: str = ""  # the folder and the prefix of its id, as JSON

    @classmethod
    def parse(cls, text: str | None) -> "Stamp":
        return cls(*(text or "").split(" ", len(cls._fields) - 1))

    def __str__(self) -> str:
        whole = " ".join(self)
        return whole if len(whole) <= STAMP_CHARACTERS else " ".join(self[:-1])

    @property
    def size(self) -> str:
        return self.file.partition(":")[0]


@dataclass(frozen=True)
class MediaLoad:
    """What the command has been asked to do."""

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
    speech: bool = False

    @cached_property
    def folder(self) -> Path:
        return (self.path if self.path.is_dir() else self.path.parent).resolve()

    @cached_property
    def origin(self) -> str:
        """Two machines may have folders of one name, and must not prune each other's files."""
        return _digest(ascii((socket.gethostname(), str(self.folder), self.id_prefix)).encode())

    @cached_property
    def stamp(self) -> Stamp:
        """What all of its files share."""
        machine = _digest(os.fsencode(socket.gethostname()))[:8]
        return Stamp(machine=machine, place=json.dumps([str(self.folder), self.id_prefix]))

    def transcribes(self, path: PurePath) -> bool:
        return self.speech and path.suffix.lower() not in PICTURE_SUFFIXES

    def former_path(self, source: Source) -> Path | None:
        """Where a file was when it was last seen, if that is known and on this machine."""
        if source.origin == self.origin:
            return self.folder / source.id.removeprefix(self.id_prefix)
        with suppress(ValueError, TypeError):
            if (stamp := Stamp.parse(source.stamp)).machine == self.stamp.machine:
                folder, prefix = json.loads(stamp.place)
                return Path(folder, source.id.removeprefix(prefix))
        return None


class File(NamedTuple):
    id: str
    path: Path
    stamp: Stamp
    member: Member | None = None  # if it lies in a tar
    details: Mapping[str, Any] = {}

    def open(self, unpacker: Unpacker) -> AbstractContextManager[Any]:
        return unpacker.open(self.member) if self.member else self.path.open("rb")


@dataclass
class Survey:
    """Both are by id. `files` includes the raw files and films that belong to a still."""

    files: dict[str, File] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def lacks(self, file_id: str) -> bool:
        """What cannot be read now has not gone, nor has anything in such a folder."""
        folders = (file_id[: at + 1] for at, letter in enumerate(file_id) if letter == "/")
        return file_id not in self.files and self.failed.keys().isdisjoint([file_id, *folders])


def survey_files(load: MediaLoad, listing: Listing) -> Survey:
    survey = Survey(failed={load.id_prefix + name: reason for name, reason in listing.failed})
    for name, path in [*listing.files, *((name, load.folder / name) for name in listing.twins)]:
        file_id, member = load.id_prefix + name, listing.members.get(name)
        try:
            stat = (member.shard if member else path).stat()
        except OSError as error:
            survey.failed[file_id] = f"The file cannot be read: {error.strerror}."
            continue
        # ctime moves even when an editor keeps the old mtime.
        times = f"{stat.st_mtime_ns}:{stat.st_ctime_ns}:{'copy' if load.upload else ''}"
        size = member.info.size if member else stat.st_size
        stamp = load.stamp._replace(file=f"{size}:{times}", inode=str(stat.st_ino or ""))
        survey.files[file_id] = File(file_id, path, stamp, member)
    return survey


def _loosely(name: str) -> str:
    """Systems and spreadsheets change a name's case, accents' encoding and kind of space."""
    return normalize("NFKC", name).casefold()


def join_metadata(load: MediaLoad, listing: Listing) -> tuple[Rows, list[str]]:
    """The table's rows by file, and the keys that fit no file."""
    if load.metadata is None:
        return {}, []
    folder, names = load.folder, [name for name, _ in listing.files]
    # The ways to name a file, most exact first.
    spellings: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(5)]
    for name in [*names, *listing.twins]:
        path = PurePosixPath(name)
        ways = name, f"{folder.as_posix()}/{name}", f"{folder.name}/{name}", path.name, path.stem
        # The name without an extension stands for the still, not for its raw file or film.
        for spelling, way in zip(
            spellings, ways[: 4 if name in listing.twins else 5], strict=False
        ):
            spelling[_loosely(way)].append(name)
    joined: dict[str, dict[str, Any]] = {}
    unused = []
    reading = Reading(load.encoding, load.delimiter)
    rows = read_metadata(load.metadata, load.metadata_key, reading)
    for note in reading.notes():
        warn(note)
    for key, row in rows.items():
        wanted = _loosely(key)
        fitting = next((each[wanted] for each in spellings if wanted in each), [])
        match [key] if key in fitting else fitting:
            case []:
                unused.append(key)
            case [name] if joined.setdefault(name, row) != row:
                raise Invalid(f"{load.metadata.name} has two different rows for {name!r}")
            case [one, other, *_]:
                raise Invalid(
                    f"{load.metadata.name}: {key!r} could be {one!r} or {other!r}; "
                    "write the path from the folder"
                )
    if not joined and load.path.is_dir():
        raise Invalid(
            f"no row of {load.metadata.name} names one of the files: it has {unused[0]!r}, and "
            f"they are called like {names[0]!r}; --metadata-key chooses the column"
        )
    for twin, still in listing.twins.items():
        if twin in joined:
            joined.setdefault(still, joined[twin])
    return joined, unused


def _photos(
    load: MediaLoad, listing: Listing, sources: Mapping[str, Source]
) -> Iterator[tuple[str, list[str]]]:
    """Each id to ingest, with the names of the files that are this one photo; the still is first.

    A raw file or film that has been ingested stays, since it may have labels. If the still came
    later, it goes on standing for the two.
    """
    twins = defaultdict(list)
    for twin, still in listing.twins.items():
        twins[still].append(twin)
    for name, _ in listing.files:
        names = [name, *twins.get(name, ())]
        ids = [load.id_prefix + each for each in names]
        for file_id in [each for each in ids if each in sources] or ids[:1]:
            yield file_id, names


def _timed(listing: Listing) -> Iterator[str]:
    """A film's poster may have its name, but not its subtitles."""
    return (name for name, path in listing.files if path.suffix.lower() not in PICTURE_SUFFIXES)


def plan(
    load: MediaLoad,
    listing: Listing,
    survey: Survey,
    rows: Rows,
    sources: Mapping[str, Source],
    compare: Compare,
) -> tuple[list[File], list[Source]]:
    """The files to send, with their details, and the sources that are up to date."""
    wanted, unchanged = [], []
    beside = listing.neighbours or listing.named(Why.SIDECAR)
    sidecars = Sidecars(load.folder, beside, dict(listing.files), compare)
    subtitles = SubtitleFiles(load.folder, beside, _timed(listing), load.encoding)
    blank = dict.fromkeys(name for row in rows.values() for name in row)  # an empty cell removes
    for file_id, names in _photos(load, listing, sources):
        if not (file := survey.files.get(file_id)):
            continue
        source = sources.get(file_id)
        cues = [cue._asdict() for cue in subtitles.read(names[0])]
        speech = load.transcribes(file.path)
        row = rows.get(file_id.removeprefix(load.id_prefix), rows.get(names[0]))
        old = Stamp.parse(source.stamp if source and source.origin == load.origin else None)
        noted = sidecars.read(*names).items()
        sidecar = {k: v for k, v in noted if load.location or k not in LOCATION_FIELDS}
        stamp = file.stamp._replace(
            row=old.row if row is None else _digest(dumps(row)),
            sidecar=_digest(dumps([sidecar, cues] if cues else sidecar)) if sidecar or cues else "",
        )
        is_whole = (
            source and source.complete and not source.missing and (source.speech or not speech)
        )
        if source and is_whole and stamp[:3] == old[:3] and load.step in (None, source.step):
            unchanged.append(source)
            continue
        if row is None and stamp.file != old.file:  # it may be another thing, which has had no row
            stamp = stamp._replace(row="")
        details = {"stamp": str(stamp), "origin": load.origin, "step": load.step}
        heard = {"speech": speech, "subtitles": cues if cues or old.sidecar else None}
        notes = file.member.notes if file.member else {}
        given = {
            "metadata": notes | ({} if row is None else blank | row),
            "sidecar": sidecar or None,
        }
        wanted.append(file._replace(details=details | heard | given))
    for name, reason in sorted(sidecars.failed.items()):
        warn(f"the sidecar {name} cannot be read: {reason}")
    for note in subtitles.notes:
        warn(note)
    return wanted, unchanged
