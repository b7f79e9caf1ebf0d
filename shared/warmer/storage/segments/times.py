"""The further terms of a text that is an ISO 8601 time, and the ranges of them that a filter means.

Two times that both have a zone compare as instants, and any others by the clocks that they show.
So a time with a zone has a term for each. Such a term is a tag, the time's first moment in one
spelling, its precision, and the text itself if that is spelled otherwise.
"""

import re
from datetime import UTC, datetime
from typing import NamedTuple

ZONELESS, INSTANT, ZONED_CLOCK = b"C", b"I", b"L"
"""These tags sort before those of values."""

DATED = b"D"
"""The tag of a text that starts as a time does but is none: 2024-02-30, or 2024-06-11_b."""

YEAR_OR_MONTH, DAY, MOMENT = b"\1", b"\2", b"\3"
"""Precisions. They sort before the digits of a longer fraction."""

STARTS_AS_TIME = re.compile(r"[0-9]{4}(-|\Z)")

OTHER_DATE = re.compile(r"(\d{4}([/.]\d\d?){2}|(\d\d?[/.-]){2}\d{4})([T ]\d\d?:[^/]*)?")
"""A date that is not in ISO 8601: 01/06/2024, 2023/06/30, 1.6.2024 or 01-06-2024."""

# `fromisoformat` alone takes codes such as 20240611, and takes more in each version of Python.
_FORM = re.compile(
    r"""(\d{4}) (?:-(\d\d) (?:-(\d\d)
        (?:[T\ ] ((?:[01]\d|2[0-3]):\d\d) (?::(\d\d) (?:[.,](\d+))? )?
            (?:\ ? (Z | [+-]\d\d (?::?[0-5]\d)?) )?
    )?)?)?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_LIKELY_YEARS = range(1500, 2200)


class Time(NamedTuple):
    """`clock` is its first moment as written. `instant` is that in UTC, if it has a zone."""

    text: bytes
    precision: bytes
    clock: bytes
    instant: bytes | None

    def spans(self) -> list[tuple[bytes, bytes, bytes]]:
        """Each tag that it compares with, and where under that tag it starts and stops."""
        zoned = (INSTANT, self.instant) if self.instant else (ZONED_CLOCK, self.clock)
        return [
            (tag, start, start + b"\4" if self.precision == MOMENT else self.text + b"\xff")
            for tag, start in ((ZONELESS, self.clock), zoned)
        ]

    def days(self) -> list[tuple[bytes, bytes]]:
        """Of a year or a month: the ranges of the terms of its days and moments, month by month."""
        is_year = len(self.text) == 4
        months = [b"%b-%02d" % (self.text, n) for n in range(1, 13)] if is_year else [self.text]
        return [
            (tag + month + b"-01T00:00:00" + DAY, tag + month + b"\xff")
            for tag in (ZONELESS, ZONED_CLOCK)
            for month in months
        ]


def read_time(value: object) -> Time | None:
    if not isinstance(value, str) or not (form := _FORM.fullmatch(value)):
        return None
    year, month, day, minute, second, fraction, zone = form.groups("")
    clock = f"{year}-{month or '01'}-{day or '01'}T{minute or '00:00'}:{second or '00'}"
    fraction = fraction.rstrip("0")  # kept as digits, since `datetime` would drop nanoseconds
    try:
        parsed = datetime.fromisoformat(clock + zone.upper())
        instant = (parsed.astimezone(UTC).isoformat()[:19] + fraction).encode() if zone else None
    except (ValueError, OverflowError):
        return None
    precision = MOMENT if minute else DAY if day else YEAR_OR_MONTH
    return Time(value.encode(), precision, (clock + fraction).encode(), instant)


def time_terms(text: str) -> list[bytes]:
    """There are none unless it is a time. A stored 1234 or 1234-05 is more likely a code."""
    time = read_time(text)
    if not time or (time.precision == YEAR_OR_MONTH and int(text[:4]) not in _LIKELY_YEARS):
        return []
    spelled, precision, clock, instant = time
    if instant:
        return [INSTANT + instant + precision + spelled, ZONED_CLOCK + clock + precision]
    return [ZONELESS + clock + precision + (b"" if spelled == clock else spelled)]


def text_of(term: bytes) -> str:
    """From a term that is `ZONELESS` or an `INSTANT`, without its tag."""
    moment, spelled = re.split(b"[\1-\3]", term)
    return (spelled or moment).decode()
