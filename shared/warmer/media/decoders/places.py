"""Where a file was captured, and what the clocks there showed."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypedDict
from zoneinfo import ZoneInfo

YEAR_OR_MONTH = re.compile(r"(1[89]|2[01])[0-9]{2}(-(0[1-9]|1[0-2]))?")
_ISO_6709 = re.compile(r"([+-])(\d+(?:\.\d*)?)([+-])(\d+(?:\.\d*)?)")


class Position(TypedDict):
    """Degrees north and east."""

    lat: float
    lon: float


def position(latitude: Any, longitude: Any) -> Position | None:
    """None unless both are numbers on the globe. A receiver without a fix writes two zeros."""
    with suppress(TypeError, ValueError, OverflowError):
        lat, lon = float(latitude), float(longitude)
        if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
            return {"lat": round(lat, 6), "lon": round(lon, 6)}
    return None


def degrees(parts: Any, side: str) -> float:
    """From degrees and perhaps minutes and seconds, and N, S, E or W. NaN if they are no such."""
    with suppress(TypeError, ValueError):
        listed = parts if isinstance(parts, list | tuple) else [parts]
        amount = sum(float(part) / 60**at for at, part in enumerate(listed[:3]))
        return -abs(amount) if side.strip().upper()[:1] in ("S", "W") else amount
    return math.nan


def iso_6709_position(text: str) -> Position | None:
    """As in `+48.8577+002.2950/`. Further pairs of whole digits are minutes and seconds."""
    if not (match := _ISO_6709.match(text.strip())):
        return None

    def angle(sign: str, digits: str, width: int) -> float:
        whole, parts = len(digits.partition(".")[0]), [digits]
        if whole == width + 2:
            parts = [digits[:width], digits[width:]]
        elif whole == width + 4:
            parts = [digits[:width], digits[width : width + 2], digits[width + 2 :]]
        return degrees(parts, "S" if sign == "-" else "N")

    return position(angle(match[1], match[2], 2), angle(match[3], match[4], 3))


def parse_time(text: str | None) -> datetime | None:
    """ISO 8601. Clocks that were never set give zeros, or the first day of 1904 or 1970."""
    with suppress(ValueError):
        time = datetime.fromisoformat((text or "").strip())
        if 1800 < time.year < 9000 and f"{time:%Y-%m-%d}" not in ("1904-01-01", "1970-01-01"):
            return time
    return None


def in_local_zone(time: datetime, place: Position | None) -> datetime:
    """A time in UTC becomes the time at the place, if that is known. Other times stay."""
    if place is None or time.utcoffset() != timedelta(0):
        return time
    from tzfpy import get_tz  # its map takes time and memory to load

    zone = get_tz(place["lon"], place["lat"])
    return time.astimezone(ZoneInfo(zone)) if zone else time


def clock(time: datetime | None) -> str | None:
    """The text of the field `captured`: to the second, and without a zone."""
    return None if time is None else time.replace(tzinfo=None, microsecond=0).isoformat()
