"""When, where and with what a video or a recording was made, from its tags, chunks and name."""

import io
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO

from warmer.media.decoders.places import (
    Position,
    clock,
    degrees,
    in_local_zone,
    iso_6709_position,
    parse_time,
    position,
)
from warmer.media.decoders.tags import camera_name

MAX_CHUNKS = 256
CHUNK_BYTES = 1 << 16

_MAKER = re.compile(r"^com\.(apple\.quicktime|(samsung\.)?android)\.")
_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d) (\d\d)/(\d\d)/(\d{4})")
_BEXT_TIME = re.compile(rb"(\d{4})\D(\d\d)\D(\d\d)(\d\d)\D(\d\d)\D(\d\d)")
_WAMD_MODEL, _WAMD_TIME = 0x01, 0x05
_WAMD_POSITIONS = (0x06, 0x14)  # at the start of the recording, and as it was last set
# As in "WGS84,42.5,N,71.3,W,20" or "WGS84,42.5,-71.3". The datum may be empty or left out.
_WAMD_POSITION = re.compile(r"(?:^|,)([+-]?[\d.]+),?([NS]?),([+-]?[\d.]+),?([EW]?)")
# 20260501_040000 and 20260501T040000, or 2026-05-01 04-00-00 and the like. A year of two digits,
# or a run of 14, may as well be a serial number.
_NAMED_TIME = re.compile(
    r"""(?<!\d) ((?:19|20)\d\d) ([-_.]?) (\d\d) \2 (\d\d) (?:[-_T$\ ] | -birdnet-)
        (\d\d) ([-_.:]?) (\d\d) \6 (\d\d) (?!\d)""",
    re.ASCII | re.VERBOSE,
)
# What follows a time on a clock of 12 hours, or that of a file from which this clip was cut.
_OTHER_TIME = re.compile(
    r"[-_ .\s]?[ap]m(?![a-z])|.*(\.\w+_[\d.]+-\d|_[\d.]+s_[\d.]+s)", re.IGNORECASE
)

Facts = dict[str, Any]


def recording_metadata(file: BinaryIO, container_tags: Mapping[str, str]) -> Facts:
    """`captured`, `camera` and `gps`, as far as the file gives them."""
    facts = [_from_tags({_MAKER.sub("", k.lower()): v for k, v in container_tags.items()})]
    before = file.tell()
    chunks = dict(_wav_chunks(file))
    file.seek(before)
    facts += [read(chunks[name]) for name, read in _CHUNKS.items() if name in chunks]
    return {key: value for each in facts for key, value in each.items() if value}


def time_in_name(file_id: str) -> str | None:
    """The start of a recording, as recorders write it in a name. None if there are two times."""
    name = file_id.rpartition("/")[2]
    found = list(_NAMED_TIME.finditer(name))
    if len(found) != 1 or _OTHER_TIME.match(name, found[0].end()):
        return None
    return clock(parse_time(found[0].expand(r"\1-\3-\4T\5:\7:\8")))


def _from_tags(tags: Mapping[str, str]) -> Facts:
    place = iso_6709_position(tags.get("location.iso6709") or tags.get("location", ""))
    return {
        "captured": clock(_tagged_time(tags, place)),
        "camera": camera_name(tags.get("make") or tags.get("manufacturer"), tags.get("model")),
        "gps": place,
    }


def _tagged_time(tags: Mapping[str, str], place: Position | None) -> datetime | None:
    if note := _AUDIOMOTH.match(tags.get("comment", "")):
        return parse_time(f"{note[4]}-{note[3]}-{note[2]}T{note[1]}")
    date = tags.get("date", "")
    # A date without a time of day is that of a song's release.
    if time := parse_time(tags.get("creationdate") or (date if ":" in date else None)):
        return in_local_zone(time, place)
    if not (time := parse_time(tags.get("creation_time"))):
        return None
    with suppress(ValueError):
        zone = datetime.strptime(tags.get("utc_offset", ""), "%z").tzinfo
        return time.astimezone(zone) if time.tzinfo else time
    return in_local_zone(time, place)


def _wav_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """The names and contents of those in `_CHUNKS`. They may lie after the samples."""
    file.seek(0)
    head, data_bytes = file.read(12), None
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return
    for _ in range(MAX_CHUNKS):
        if len(head := file.read(8)) < 8:
            return
        name, size = struct.unpack("<4sI", head)
        start, content = file.tell(), file.read(min(size, CHUNK_BYTES))
        if name == b"ds64":  # the sizes of a file over 4 GiB
            data_bytes = int.from_bytes(content[8:14], "little")
        elif name == b"data":
            size = data_bytes or size
        elif name in _CHUNKS:
            yield name, content
        file.seek(start + size)
        # A chunk of odd size should be padded with a zero, but not every recorder does it.
        if size % 2 and file.read(1).strip(b"\0"):
            file.seek(-1, io.SEEK_CUR)


def _broadcast_wav(chunk: bytes) -> Facts:
    """EBU Tech 3285."""
    if match := _BEXT_TIME.match(chunk, 320):
        return {"captured": clock(parse_time((b"%b-%b-%bT%b:%b:%b" % match.groups()).decode()))}
    return {}


def _wildlife_acoustics(chunk: bytes) -> Facts:
    fields, at = {}, 0
    while at + 6 <= len(chunk):
        number, size = struct.unpack_from("<HI", chunk, at)
        fields[number] = chunk[at + 6 : at + 6 + size].decode(errors="replace").strip("\0")
        at += 6 + size
    texts = (fields.get(number, "").replace(" ", "") for number in _WAMD_POSITIONS)
    found = filter(None, map(_WAMD_POSITION.search, texts))
    places = (position(degrees(each[1], each[2]), degrees(each[3], each[4])) for each in found)
    return {
        "captured": clock(parse_time(fields.get(_WAMD_TIME))),
        "camera": camera_name(None, fields.get(_WAMD_MODEL)),
        "gps": next(filter(None, places), None),
    }


def _guano(chunk: bytes) -> Facts:
    """The Grand Unified Acoustic Notation Ontology: a field on each line."""
    lines = (line.partition(":") for line in chunk.decode(errors="replace").splitlines())
    fields = {name.strip(): value.strip("\0 \t") for name, _, value in lines}
    lat, lon, *_ = [*fields.get("Loc Position", "").replace(",", " ").split(), None, None]
    return {
        "captured": clock(parse_time(fields.get("Timestamp"))),
        "camera": camera_name(fields.get("Make"), fields.get("Model")),
        "gps": position(lat, lon),
    }


# The later overrules the earlier.
_CHUNKS = {b"bext": _broadcast_wav, b"wamd": _wildlife_acoustics, b"guan": _guano}
