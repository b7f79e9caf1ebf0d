"""What XMP says of a file. It is the XML that editors put into a picture or beside it."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from warmer.media.decoders.descriptions import Facts, description
from warmer.media.decoders.places import (
    YEAR_OR_MONTH,
    Position,
    clock,
    degrees,
    in_local_zone,
    parse_time,
    position,
)

_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
_IPTC = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}"

_TIMES = (f"{_EXIF}DateTimeOriginal", f"{_PHOTOSHOP}DateCreated", f"{_XMP}CreateDate")
_KEYWORD_TREES = (
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject",
    "{http://www.digikam.org/ns/1.0/}TagsList",
)
_EXPORTED = "{urn:warmer:xmp:1/}Added"
"""The keywords that Warmer's exports have written. Read back, its guesses would pass for facts."""

_PLACES = (
    "{http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/}Location",
    *(_PHOTOSHOP + name for name in ("City", "State", "Country")),
)
_LOCATIONS = (f"{_IPTC}LocationShown", f"{_IPTC}LocationCreated")
_PARTS_OF_LOCATIONS = [_IPTC + x for x in ("Sublocation", "City", "ProvinceState", "CountryName")]


def read_xmp(packet: bytes | str, with_file_date: bool = True) -> Facts:
    """Those of `captured`, `gps` and the fields of `description` that it has. Raises ValueError.

    Inside a file, `CreateDate` may only tell when that copy was saved.
    """
    try:
        root = ElementTree.fromstring(packet.rstrip(b"\0") if isinstance(packet, bytes) else packet)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from None
    values: dict[str, str] = {}
    for element in root.iter():  # a property is an attribute or an element
        values.update(element.attrib)
        values.setdefault(element.tag, element.text or "")
    place = position(_angle(values, "GPSLatitude"), _angle(values, "GPSLongitude"))
    time = _captured(values, _TIMES if with_file_date else _TIMES[:-1], place)
    return {k: v for k, v in (("captured", time), ("gps", place)) if v} | _description(root)


def _captured(values: dict[str, str], names: Sequence[str], place: Position | None) -> str | None:
    for name in names:
        # Some editors write the date as EXIF does.
        text = re.sub(r"^\d{4}(:\d\d){1,2}", _with_dashes, values.get(name, "").strip())
        if YEAR_OR_MONTH.fullmatch(text):  # all that is known of many an old print
            return text
        if time := parse_time(text):
            return clock(in_local_zone(time, place))
    return None


def _texts(holders: Iterable[Element], *names: str) -> list[str]:
    """Each property's one value, or those of its list."""
    return [
        text
        for name, holder in product(names, holders)
        for text in (holder.get(name), *(x for e in holder.findall(name) for x in e.itertext()))
        if text and text.strip()
    ]


def _description(root: Element) -> Facts:
    # Deeper ones describe the pictures that an editor has pasted into this one.
    own = [each for rdf in root.iter(f"{_RDF}RDF") for each in rdf]
    paths = (re.split("[|/]", each) for each in _texts(own, *_KEYWORD_TREES))
    keywords = _texts(own, f"{_DC}subject") or [path[-1] for path in paths]
    guessed = {each.partition(" ")[2] for each in _texts(own, _EXPORTED)}
    shown = [x for name in _LOCATIONS for each in own for x in each.iterfind(f"{name}//")]
    return description(
        captions=_texts(own, f"{_DC}title", f"{_PHOTOSHOP}Headline", f"{_DC}description"),
        keywords=[each for each in keywords if each not in guessed],
        rating=next(iter(_texts(own, f"{_XMP}Rating")), None),
        places=_texts(own, *_PLACES) + _texts(shown, *_PARTS_OF_LOCATIONS),
    )


def _with_dashes(date: re.Match[str]) -> str:
    return date[0].replace(":", "-")


def _angle(values: dict[str, str], name: str) -> float:
    """As in `48,51.46N`, or a plain number with its side in another property."""
    text = values.get(_EXIF + name, "").strip()
    number = text.rstrip("NSEW")
    return degrees(number.split(","), text[len(number) :] or values.get(f"{_EXIF}{name}Ref", ""))
