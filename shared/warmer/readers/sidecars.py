"""What the files that editors and Google Takeout put beside media say of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

import orjson

from warmer.media.decoders.descriptions import Facts, description
from warmer.media.decoders.places import in_local_zone, position
from warmer.media.decoders.table import RAW_SUFFIXES
from warmer.media.decoders.xmp import read_xmp
from warmer.readers.pairs import Compare, lower_stem

MAX_BYTES = 16 << 20
TAKEOUT_NAME_CHARACTERS = 46  # Takeout cuts a longer name there, and then adds ".json"

_SUPPLEMENT = ".supplemental-metadata"
_COPY = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
# What Google Photos adds to the name of an edited copy, which has no sidecar of its own.
_EDITED = re.compile(
    "-(edited|effects|smile|mix|bearbeitet|bewerkt|modifié|modificato|editado|editada|ha editado"
    "|editat|edytowane|redigerad|redigeret|redigert|muokattu|upraveno|upravené|szerkesztett"
    "|düzenlendi|изменено|измененный|編集済み|编辑|已编辑|已修改|已編輯|편집됨|수정됨)$"
)
_LAST_WORDS = re.compile(r"(.+)-[^\d/.-]+((?:\(\d+\))?\.\w+)", re.DOTALL)
_STILLS = (".heic", ".jpg", ".jpeg")  # a live photo's video shares the sidecar of its picture


def _key(name: str) -> str:
    return normalize("NFC", name).lower()


def _split_copy(text: str) -> tuple[str, str]:
    """The name, and the "(1)" that Takeout adds to the second file of that name."""
    match = _COPY.fullmatch(text)
    assert match is not None
    return match[1], match[2] or ""


class Sidecars:
    """`names` and `media` are paths from `root`. `failed` gathers why each damaged one is so."""

    def __init__(
        self,
        root: Path,
        names: Iterable[str],
        media: Iterable[str] = (),
        compare: Compare | None = None,
    ) -> None:
        self._root, self._compare = root, compare
        self._media = {_key(name): name for name in media}
        self._raw_stems = {lower_stem(name) for name in self._media if _is_raw(name)}
        self._xmp: dict[str, str] = {}
        self._takeout: dict[tuple[str, str], str] = {}
        self.failed: dict[str, str] = {}
        for name in names:
            stem, _, suffix = _key(name).rpartition(".")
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
                read = read_xmp if sidecar.lower().endswith(".xmp") else _read_takeout
                found = read(content) | found
            except (OSError, ValueError, OverflowError) as error:
                self.failed[sidecar] = getattr(error, "strerror", None) or str(error)
        return found

    def _names_for(self, names: Sequence[str]) -> Iterator[str]:
        keys = [_key(name) for name in names]
        # Lightroom's a.xmp is the raw file's, and not that of another photo which is called a.
        stems = [lower_stem(k) for k in keys if _is_raw(k) or lower_stem(k) not in self._raw_stems]
        xmp = (self._xmp.get(key) for key in [keys[0], *stems, *keys[1:]])
        takeout = chain(map(self._takeout_of, keys), map(self._takeout_of_original, names))
        for candidates in (xmp, takeout):
            first = next(filter(None, candidates), None)
            if first and (self._root / first).is_file():  # reading a pipe would wait for ever
                yield first

    def _takeout_of(self, key: str) -> str | None:
        return next(filter(None, map(self._takeout.get, _takeout_keys(key))), None)

    def _takeout_of_original(self, name: str) -> str | None:
        """In a language that is not listed, an edited copy is known by its look."""
        match = _LAST_WORDS.fullmatch(_key(name))
        original = self._media.get(match[1] + match[2]) if match else None
        if not (original and self._compare and (sidecar := self._takeout_of(_key(original)))):
            return None
        return sidecar if self._compare(self._root / name, self._root / original) else None


def _is_raw(key: str) -> bool:
    return key[key.rfind(".") :] in RAW_SUFFIXES


def _takeout_keys(name: str) -> Iterator[tuple[str, str]]:
    folder, slash, file_name = name.rpartition("/")
    stem, dot, suffix = file_name.rpartition(".") if "." in file_name else (file_name, "", "")
    original, copy = _split_copy(stem)
    endings = [dot + suffix, "", *(_STILLS if suffix in ("mov", "mp4", "mp") else ())]
    if suffix.partition("~")[0] == "mp":  # the video a.MP comes from the picture a.MP.jpg
        endings += [dot + suffix + still for still in _STILLS]
    for ending in endings:
        for start, number in [(stem, ""), (original, copy), (_EDITED.sub("", original), copy)]:
            for length in (None, TAKEOUT_NAME_CHARACTERS):
                yield folder + slash + (start + ending)[:length].removesuffix("."), number


def _read_takeout(content: bytes) -> Facts:
    """Takeout gives UTC. Other JSON gives nothing."""
    if b'"photoTakenTime"' not in content:
        return {}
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
    facts = {"captured": seconds and time.isoformat(), "gps": place}
    caption = description([str(fields.get("description") or "")])
    return {name: value for name, value in facts.items() if value} | caption
