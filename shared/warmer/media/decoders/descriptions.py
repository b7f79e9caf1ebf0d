"""The fields `caption`, `keywords`, `rating` and `place`, from what people have written in tags."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unicodedata import category

from PIL import IptcImagePlugin

from warmer.schemas import limits

Facts = dict[str, Any]

# Editors copy these from EXIF into IPTC and XMP, so they are dropped wherever they stand.
_NO_CAPTION = re.compile(
    r"""
    (\S+\ ){0,2}digital\ (still\ )?(camera|image) | (front|back)\ camera
    | sony\ dsc | samsung(\ csc|\ camera\ pictures|\ techwin)? | my\ beautiful\ picture
    | default | untitled | screenshot | [-_.?]+ | exif_?jpeg\w* | dcim[\\/].* | maker:.*,date:.*
    | (created|processed)\ with\ (gimp|vsco|snapseed).* | imagej=.* | <.*> | \{.*\}
    | \S+\.(jpe?g|png|tiff?|heic|dng|cr[23]|nef|arw)
    | _?(img|dsc[nf]?|pict|dji|pxl|mg|p)[-_]?\d[\d_-]{3,}
    | dav | sdr | cof | mde | nor | ptr | edf | bty | fbt | [rf]?hdr(pl)? | oznor\w* | rbt | smart
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
"""What cameras and programs write by themselves. The last line has the modes of Huawei's phones."""

_IPTC_CAPTIONS, _IPTC_KEYWORDS = (5, 105, 120), 25  # object name, headline and caption
_IPTC_PLACES = (92, 90, 95, 101)  # from the smallest to the country


def decoded(data: bytes) -> str:
    """Few programs say which encoding they use. Text in another is hardly ever valid UTF-8."""
    with suppress(UnicodeDecodeError):
        return data.decode()
    return data.decode("cp1252", errors="ignore")


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def _cleaned(texts: Iterable[str], characters: int) -> list[str]:
    """Each once, on one line, and without control characters."""
    lines = (" ".join(text.partition("\0")[0].split()) for text in texts)
    kept = (_cut(line, characters) for line in lines)
    plain = ("".join(c for c in line if category(c) not in ("Cc", "Cs")) for line in kept)
    return list(dict.fromkeys(filter(None, plain)))


def description(
    captions: Iterable[str] = (),
    keywords: Iterable[str] = (),
    rating: object = None,
    places: Iterable[str] = (),
) -> Facts:
    """Only the fields that have a value. Each of several `captions` becomes a line."""
    lines = [x for x in _cleaned(captions, limits.TEXT_CHARACTERS) if not _NO_CAPTION.fullmatch(x)]
    facts: Facts = {
        "caption": _cut("\n".join(lines), limits.TEXT_CHARACTERS),
        "keywords": _cleaned(keywords, limits.KEYWORD_CHARACTERS)[: limits.KEYWORDS],
        "place": _cut(
            ", ".join(_cleaned(places, limits.KEYWORD_CHARACTERS)), limits.TEXT_CHARACTERS
        ),
    }
    facts = {name: value for name, value in facts.items() if value}
    with suppress(ValueError):
        if -1 <= (stars := float(str(rating))) <= 5:
            facts["rating"] = int(stars) if stars.is_integer() else stars
    return facts


def read_iptc(image: Any) -> Facts:
    """Of a JPEG or a TIFF. Damaged records give nothing, and the picture is still good."""
    records = {}
    with suppress(Exception):
        records = IptcImagePlugin.getiptcinfo(image) or {}

    def texts(*numbers: int) -> list[str]:
        found = (records.get((2, number), []) for number in numbers)
        return [
            decoded(x) for each in found for x in (each if isinstance(each, list) else [each]) if x
        ]

    return description(texts(*_IPTC_CAPTIONS), texts(_IPTC_KEYWORDS), places=texts(*_IPTC_PLACES))
