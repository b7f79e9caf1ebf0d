"""The time and the position in XMP, the XML that editors put into a picture or beside it."""

import re
from xml.etree import ElementTree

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
_TIMES = (
    f"{_EXIF}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)


def read_xmp(
    packet: bytes | str, with_file_date: bool = True
) -> tuple[str | None, Position | None]:
    """The fields `captured` and `gps`. Raises ValueError.

    Inside a file, `CreateDate` may only tell when that copy was saved.
    """
    try:
        root = ElementTree.fromstring(packet)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from None
    values: dict[str, str] = {}
    for element in root.iter():  # a property is an attribute or an element
        values.update(element.attrib)
        values.setdefault(element.tag, element.text or "")
    place = position(_angle(values, "GPSLatitude"), _angle(values, "GPSLongitude"))
    for name in _TIMES if with_file_date else _TIMES[:-1]:
        # Some editors write the date as EXIF does.
        text = re.sub(r"^\d{4}(:\d\d){1,2}", _with_dashes, values.get(name, "").strip())
        if YEAR_OR_MONTH.fullmatch(text):  # all that is known of many an old print
            return text, place
        if time := parse_time(text):
            return clock(in_local_zone(time, place)), place
    return None, place


def _with_dashes(date: re.Match[str]) -> str:
    return date[0].replace(":", "-")


def _angle(values: dict[str, str], name: str) -> float:
    """As in `48,51.46N`, or a plain number with its side in another property."""
    text = values.get(_EXIF + name, "").strip()
    number = text.rstrip("NSEW")
    return degrees(number.split(","), text[len(number) :] or values.get(f"{_EXIF}{name}Ref", ""))
