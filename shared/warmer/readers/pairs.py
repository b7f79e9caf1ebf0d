"""Finds the files that are one photo: a raw file and its JPEG, or a Live Photo's still and film.

This runs on every walk of a folder, so it reads only the files' tags wherever those can tell.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO

import av
from PIL import Image
from PIL.ExifTags import Base

from warmer.media import likeness
from warmer.media.child_process import ChildLostError, ChildProcess
from warmer.media.decoders.colours import on_white
from warmer.media.decoders.containers import container_tags
from warmer.media.decoders.exif import Tags, parse_exif, read_tags
from warmer.media.decoders.maker_notes import live_photo_identifier
from warmer.media.decoders.raw_pictures import cr3_tags
from warmer.media.decoders.table import DEVELOPED_SUFFIXES, RAW_SUFFIXES
from warmer.media.decoding import read_file
from warmer.media.previews import read_picture
from warmer.media.records import Failure
from warmer.media.signals import PICTURE_SIDE
from warmer.media.thumbnails import thumbnail

Compare = Callable[[Path, Path], bool | None]
"""Whether two pictures show the same. None if the first cannot be decoded."""

FILM_SUFFIXES = (".mov", ".mp4")
SAME_SHOT_SECONDS = 2  # a camera may write the two files one after the other
DECODING_SECONDS = 120

_HEAD_BYTES = 1 << 17
_EXIF = re.compile(rb"MM\0\*\0\0\0\x08|II\*\0\x08\0\0\0")


def _thumbnail(file: BinaryIO) -> bytes:
    return thumbnail(on_white(read_picture(file, PICTURE_SIDE)))


def _show_the_same(one: Path, other: Path) -> bool | None:
    if isinstance(first := read_file(one, _thumbnail), Failure):
        return None
    if isinstance(second := read_file(other, _thumbnail), Failure):
        return False
    return any(each >= likeness.ALIKE for each in likeness.of_pictures(first, second))


@contextmanager
def comparing() -> Iterator[Compare]:
    """The pictures are decoded in a child process, which starts when it is first needed."""

    def compare(one: Path, other: Path) -> bool | None:
        with suppress(ChildLostError):
            return child.run(DECODING_SECONDS, _show_the_same, one, other)
        return None

    with closing(ChildProcess()) as child:
        yield compare


def _tiff_exif(file: BinaryIO, head: bytes) -> Image.Exif:
    """Some makers change nothing of a TIFF but the number at its start."""
    exif, is_little = Image.Exif(), head.startswith(b"II")
    exif.endian = "<" if is_little else ">"
    exif.load_from_fp(file, int.from_bytes(head[4:8], "little" if is_little else "big"))
    return exif


def _tags(path: Path) -> Tags:
    """No decoder opens the file: some would read all of it, and any might crash the command."""
    quietly = warnings.catch_warnings(action="ignore")  # Pillow warns of odd tags, in no named file
    with quietly, suppress(OSError), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if head.startswith((b"II", b"MM")):
            return read_tags(partial(_tiff_exif, file, head))
        if head[4:12] == b"ftypcrx ":
            return cr3_tags(head)
        if head[4:8] == b"ftyp" and not _EXIF.search(head):  # a HEIC may have it after its pixels
            head += file.read()
        if found := _EXIF.search(head):
            exif = head[found.start() :][:_HEAD_BYTES] + file.read(min(found.start(), _HEAD_BYTES))
            return read_tags(partial(parse_exif, exif))
    return Tags()


def _is_one_shot(raw: Path, developed: Path, compare: Compare | None) -> bool:
    """Where nothing else can tell, their names do."""
    first, second = _tags(raw), _tags(developed)
    if first.taken and second.taken:
        apart = datetime.fromisoformat(first.taken) - datetime.fromisoformat(second.taken)
        if abs(apart.total_seconds()) > SAME_SHOT_SECONDS:
            return False
        if first.camera == second.camera:
            return True
    return compare is None or compare(raw, developed) is not False


def lower_stem(name: str) -> str:
    return name.rpartition(".")[0].lower()


def _stills(files: Mapping[str, Path], key: Callable[[str], str]) -> dict[str, list[str]]:
    stills = defaultdict(list)
    for name, path in files.items():
        if path.suffix.lower() in DEVELOPED_SUFFIXES:
            stills[key(name)].append(name)
    return stills


def raw_twins(files: Mapping[str, Path], compare: Compare | None) -> dict[str, str]:
    """The JPEG or HEIC for each raw file that has one. A camera gives the two one name."""
    namesakes = _stills(files, lower_stem)
    return {
        name: developed
        for name, path in files.items()
        if path.suffix.lower() in RAW_SUFFIXES
        for developed in namesakes[lower_stem(name)]
        if _is_one_shot(path, files[developed], compare)
    }


def _folder(name: str) -> str:
    return name.rpartition("/")[0]


def _film_identifier(path: Path) -> str:
    with suppress(OSError, av.FFmpegError), path.open("rb") as file:
        return container_tags(file).get("com.apple.quicktime.content.identifier", "")
    return ""


def live_films(files: Mapping[str, Path]) -> dict[str, str]:
    """The still for each film whose folder has it, whatever the two are called."""
    stills, twins = _stills(files, _folder), {}
    films = defaultdict[str, dict[str, str]](dict)
    for name, path in files.items():
        is_candidate = path.suffix.lower() in FILM_SUFFIXES and stills[_folder(name)]
        if is_candidate and (identifier := _film_identifier(path)):
            films[_folder(name)][name] = identifier
    for folder, identifiers in films.items():
        known = defaultdict(list)
        for still in stills[folder]:
            known[live_photo_identifier(_tags(files[still]).main.get(Base.MakerNote))].append(still)
        for film, identifier in identifiers.items():
            if own := known[identifier]:  # an edited copy has it too
                twins[film] = next(
                    (each for each in own if lower_stem(each) == lower_stem(film)), own[0]
                )
    return twins
