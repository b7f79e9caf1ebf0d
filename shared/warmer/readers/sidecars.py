"""The time and the position in the files that editors and Google Takeout put beside media."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from warmer.media.decoders.places import Position, in_local_zone, position
from warmer.media.decoders.xmp import read_xmp

MAX_BYTES = 16 << 20
TAKEOUT_NAME_CHARACTERS = 46  # Takeout cuts a longer name there, and then adds ".json"

_SUPPLEMENT = ".supplemental-metadata"
_COPY = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_EDITED = re.compile(r"-(edited|bearbeitet|modifié|modificato|editado|bewerkt)$")
_STILLS = (".heic", ".jpg", ".jpeg")  # a live photo's video shares the sidecar of its picture


def _split_copy(text: str) -> tuple[str, str]:
    """The name, and the "(1)" that Takeout adds to the second file of that name."""
    match = _COPY.fullmatch(text)
    assert match is not None
    return match[1], match[2] or ""


class Sidecars:
    """`names` are paths from `root`. `failed` gathers the name and reason of each damaged one."""

    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self._root = root
        self._xmp: dict[str, str] = {}
        self._takeout: dict[tuple[str, str], str] = {}
        self.failed: dict[str, str] = {}
        for name in names:
            stem, _, suffix = name.lower().rpartition(".")
            if suffix == "xmp":
                self._xmp[stem] = name
            elif suffix == "json":
                stem, copy = _split_copy(stem)
                head, dot, tail = stem.rpartition(".")
                is_supplement = dot and _SUPPLEMENT.startswith(dot + tail)
                self._takeout[head if is_supplement else stem, copy] = name

    def read(self, *names: str) -> dict[str, Any]:
        """As `schemas.items.Sidecar` takes it, for the files of one photo. XMP comes first."""
        found: dict[str, Any] = {}
        for sidecar in self._names_for(names):
            try:
                with (self._root / sidecar).open("rb") as file:
                    content = file.read(MAX_BYTES)
                read = _read_xmp if sidecar.lower().endswith(".xmp") else _read_takeout
                time, place = read(content)
            except (OSError, ValueError, OverflowError) as error:
                self.failed[sidecar] = getattr(error, "strerror", None) or str(error)
            else:
                found = {k: v for k, v in (("captured", time), ("gps", place)) if v} | found
        return found

    def _names_for(self, names: Iterable[str]) -> Iterator[str]:
        lowered = [name.lower() for name in names]
        xmp = (self._xmp.get(key) for name in lowered for key in (name, name.rpartition(".")[0]))
        takeout = (self._takeout.get(key) for name in lowered for key in _takeout_keys(name))
        for candidates in (xmp, takeout):
            first = next(filter(None, candidates), None)
            if first and (self._root / first).is_file():  # reading a pipe would wait for ever
                yield first


def _takeout_keys(name: str) -> Iterator[tuple[str, str]]:
    folder, slash, file_name = name.rpartition("/")
    stem, dot, suffix = file_name.rpartition(".") if "." in file_name else (file_name, "", "")
    original, copy = _split_copy(stem)
    endings = [dot + suffix, "", *(_STILLS if suffix in ("mov", "mp4", "mp") else ())]
    for ending in endings:
        for start, number in [(stem, ""), (original, copy), (_EDITED.sub("", original), copy)]:
            for length in (None, TAKEOUT_NAME_CHARACTERS):
                yield folder + slash + (start + ending)[:length].removesuffix("."), number


def _read_xmp(content: bytes) -> tuple[str | None, Position | None]:
    time, place = read_xmp(content)
    return time, place


def _read_takeout(content: bytes) -> tuple[str | None, Position | None]:
    """Takeout gives UTC. Other JSON gives nothing."""
    if b'"photoTakenTime"' not in content:
        return None, None
    fields = orjson.loads(content.removeprefix(b"\xef\xbb\xbf"))
    try:
        noted = (fields.get(key) or {} for key in ("geoData", "geoDataExif"))
        places = (position(each.get("latitude"), each.get("longitude")) for each in noted)
        place, seconds = (
            next(filter(None, places), None),
            int(fields["photoTakenTime"]["timestamp"]),
        )
    except (AttributeError, KeyError, TypeError):
        raise ValueError("its fields are not those that Google Takeout writes") from None
    time = in_local_zone(datetime.fromtimestamp(seconds, UTC), place)
    return time.isoformat() if seconds else None, place
