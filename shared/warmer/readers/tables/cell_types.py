"""Tells a CSV file's columns of numbers and booleans from its columns of text."""

import math
import re
from collections import Counter
from collections.abc import Callable

from warmer.media.errors import MediaError
from warmer.readers.columns import Row
from warmer.readers.reading import Place, Reading

Value = bool | int | float | str
Parser = Callable[[str], Value | None]

MINUS = "\N{MINUS SIGN}"  # as spreadsheets write it in Nordic locales
STRAY_SHARE = 0.1
_DATES = "{} stays text, which filters can order by date only as 2024-01-31"
_CODE = re.compile(r"[0+][0-9]+|[0-9]{19,}")  # 007 and +4930 would not survive as numbers
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?((0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]+)?|[0-9][eE][-+][0-9]+)")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}([,\u00a0\u202f’][0-9]{3})+(\.[0-9]+)?")
_AMOUNT = re.compile(r"[-(]?[$€£¥]? ?-?\d[\d.,]*(\s?[-)$€£¥%]|\s[^\W\d]{1,3})?")
_LOCAL_DATE = re.compile(
    r"(\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{2,4}|\d{4}[/.]\d\d?[/.]\d\d?)\b"
)
_SERIAL_DATE = re.compile(r"[2-5][0-9]{4}(\.[0-9]+)?")  # days since 1900
_SWAP_MARKS = str.maketrans(",.", ".,")
_MISSING = {
    *("na", "n/a", "nan", "inf", "-inf", "infinity", "-infinity", "null", "none", "-"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
}


class ColumnType:
    """Is shown every filled cell of a column with `see`, and `settle`s, before it reads any."""

    def __init__(self, name: str, delimiter: str, reading: Reading) -> None:
        self._name, self._delimiter, self._reading = name, delimiter, reading
        self._parsers: list[Parser] = [_boolean, number]
        self._parsers += [] if delimiter == "," else [_number_with_decimal_comma]
        self._fitting: Counter[Parser | str] = Counter()
        self._examples: dict[str, tuple[Place, str]] = {}
        self._filled = 0
        self._may_be_days = bool(re.search("date|taken|captured|created", name, re.IGNORECASE))
        self._parse: Parser = str

    def see(self, cell: str, place: Place) -> None:
        if cell.lower() in _MISSING:
            return
        self._filled += 1
        fitting = [parse for parse in self._parsers if parse(cell) is not None]
        kind = _kind_of_text(cell) if not fitting else ""
        # 1.234 can mean 1234 only between semicolons, as spreadsheets write it.
        if len(fitting) > 1 and ("," in cell or ("." in cell and self._delimiter == ";")):
            kind = "ambiguous"
        elif self._may_be_days and _SERIAL_DATE.fullmatch(cell):
            kind = "serial"
        self._fitting.update([*fitting, kind])
        self._examples.setdefault(kind, (place, cell))

    def settle(self) -> None:
        fitting, name = self._fitting, repr(self._name)
        best = max(self._parsers, key=fitting.__getitem__)
        strays = self._filled - fitting[best]
        are_few = strays < fitting[best] and strays <= max(1, STRAY_SHARE * self._filled)
        if are_few and not fitting["code"]:
            if fitting["ambiguous"] and fitting[number] == fitting[_number_with_decimal_comma]:
                place, cell = self._examples["ambiguous"]
                raise MediaError(
                    f"{place}: {cell!r} under {name} could be {number(cell)} or "
                    f"{_number_with_decimal_comma(cell)}. Save the file separated by commas."
                )
            self._parse = best
            if fitting["serial"] == fitting[best]:
                what = f"{name} stays numbers, though a spreadsheet may have meant dates"
                self._reading.note(what, *self._examples["serial"])
        elif fitting["date"] and 2 * fitting["date"] >= self._filled:
            self._reading.note(_DATES.format(name), *self._examples["date"])
        elif 2 * (fitting[best] + fitting["amount"]) >= self._filled:
            for kind in [k for k in self._examples if k in ("code", "date", "amount", "text")]:
                self._reading.note(f"All of {name} stays text, because of", *self._examples[kind])

    def read(self, cell: str, place: Place) -> Value | None:
        if (value := self._parse(cell)) is not None:
            return value
        if cell.lower() in _MISSING:
            self._reading.note(f"Left out of {self._name!r}, as missing values", place, cell)
            return None
        kind = "booleans" if self._parse is _boolean else "numbers"
        self._reading.note(f"{self._name!r} holds {kind}, but these stay text", place, cell)
        return cell


def note_text_columns(sample: list[Row], names: list[str], reading: Reading) -> None:
    """For a format whose values have types, which are kept even if they look mistaken."""
    for name in names:
        cells = [row[name] for row in sample if row.get(name) not in (None, "")]
        if cells and all(isinstance(cell, str) for cell in cells):
            if all(map(_LOCAL_DATE.match, cells)):
                reading.note(f"{_DATES.format(repr(name))}, and not as {cells[0]!r}")
            elif all(number(cell) is not None for cell in cells):
                reading.note(f"{name!r} stays text, since its numbers are in quotes: {cells[0]!r}")


def sole_number(cell: str) -> Value:
    """The number, if the cell reads as one and only one. Otherwise the cell."""
    readings = [
        each for each in (number(cell), _number_with_decimal_comma(cell)) if each is not None
    ]
    return readings[0] if len(set(readings)) == 1 else cell


def _kind_of_text(cell: str) -> str:
    if _CODE.fullmatch(cell):
        return "code"
    return "date" if _LOCAL_DATE.match(cell) else "amount" if _AMOUNT.fullmatch(cell) else "text"


def _boolean(cell: str) -> bool | None:
    return {"true": True, "false": False}.get(cell.lower())


def number(cell: str) -> int | float | None:
    cell = cell.replace(MINUS, "-")
    if _GROUPED.fullmatch(cell):
        cell = re.sub(r"[^-.0-9]", "", cell)
    if _INTEGER.fullmatch(cell):
        return int(cell)
    if _DECIMAL.fullmatch(cell) and math.isfinite(float(cell)):
        return float(cell)
    return None


def _number_with_decimal_comma(cell: str) -> int | float | None:
    return number(cell.translate(_SWAP_MARKS))
