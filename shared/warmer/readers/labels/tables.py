"""Tables of labels: people's own, Warmer's exports, and Raven's selection tables."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from warmer.media.errors import MediaError
from warmer.readers.columns import Row, find_column, id_text, listed, require_column
from warmer.readers.labels.answers import WORDS
from warmer.readers.labels.entries import NONE, NOT, Entry, Extent, box_of, name_of, unescaped
from warmer.readers.metadata_files import find_key
from warmer.readers.reading import Place, Reading, quoted
from warmer.readers.tables.opening import Table

ID_COLUMNS = ("id", "item id", "item")
LABEL_COLUMNS = ("label", "labels", "class", "classes", "category", "answer", "match")
_SPECIES = ("annotation", "species", "common name", "species code", "tags")
_VERDICTS = ("correct", "is correct", "present", "presence")
_RAVEN_VERDICTS = ("valid", "validation", "keep")  # elsewhere these may name a split
_MISSING = ("", "nan", "n/a", "<na>", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#name?")
_WHOLE = re.compile(r"-?\d+([.,]0+|([.,]0*)?[eE]\+00?)")

# Of a heading without its spaces and signs, as in "Start (s)" or "event_onset_ms".
_TIME = r"(?:t|time|event|segment|clip)?(?:{})(?:t|time)?(?:in)?(s|secs?|seconds?|ms|frame|sample)?"
_STARTS = ("start|begin|onset|tmin|from", "time|timestamp|offset|seconds")
_ENDS = ("end|stop|tmax|to", "offset")
_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*s?", re.IGNORECASE)
_CORNERS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"))
_SIDES = (
    ("x", "y", "width", "height"),
    ("x", "y", "w", "h"),
    ("bbox x", "bbox y", "bbox width", "bbox height"),
)


def read(
    table: Table, id_column: str | None, label_column: str | None, reading: Reading
) -> Iterator[Entry]:
    names = table.names
    is_raven = bool(find_column(names, ["begin time (s)"]) and find_column(names, ["selection"]))
    is_export = not id_column and all(find_column(names, [x]) for x in ("id", "parent", "time"))
    if is_raven and not id_column:
        id_name = find_column(names, ["begin path", "begin file"])
    else:
        id_name = column(table, id_column, ID_COLUMNS) or _key(table)
    where = _Columns(table, is_raven)
    others = [name for name in names if name and name != id_name and name not in where.used]
    label_name = column(table, label_column, (*LABEL_COLUMNS, *_SPECIES))
    if label_name is None and len(others) != 1:
        raise _lack(table, "label", "--label-column")
    label_name = label_name or others[0]
    verdict = find_column({*others} - {label_name}, _VERDICTS + _RAVEN_VERDICTS * is_raven)
    if not is_raven and any(name.lower().startswith("pred") for name in {*others} - {label_name}):
        verdict = None  # it judges the prediction, and not the label
    for place, row in table.rows(names):
        # Raven names a table after its recording, as in dawn.Table.1.selections.txt.
        text = id_text(row.get(id_name), place) if id_name else _recording(table)
        entry = Entry(name_of(text, is_raven), "")
        cell = row.get(label_name)
        answers = [
            a for v in (cell if isinstance(cell, list) else [cell]) if (a := _text(v, place))
        ]
        own = {name.lower(): row.get(name) for name in names} if is_raven or is_export else {}
        if own:  # in other tables, a weight is likelier to be the item's own
            entry, answers = _as_exported(entry, answers, own, label_name.lower(), place)
        if verdict and answers:
            entry, answers = _as_judged(entry, answers, _text(row.get(verdict), place), place)
        if not answers:
            reading.note(f"Skipped, since {label_name!r} is empty", place, text)
        entries = [entry if is_export else where.add(entry, row, place)]
        if is_export and (parts := as_json(own.get("parts"))) and isinstance(parts, list):
            entries = [replace(entry, name=name_of(id_text(part, place))) for part in parts]
        yield from (replace(each, answer=answer) for each in entries for answer in answers)


def column(table: Table, wanted: str | None, usual: Sequence[str]) -> str | None:
    if wanted:
        return require_column(table.path, table.names, wanted)
    return find_column(table.names, usual)


def _key(table: Table) -> str:
    if found := find_key(table):
        return found
    raise _lack(table, "id", "--id-column")


def _lack(table: Table, usual: str, option: str) -> MediaError:
    return MediaError(
        f"{table.path.name}: none of {listed(table.names)} is called {usual!r}. "
        f"Rename one, or name it with {option}."
    )


def _recording(table: Table) -> str:
    return re.split(r"\.(?:Table\.\d|BirdNET\.|selections?\.|txt$)", table.path.name)[0]


def as_json(cell: Any) -> Any:
    """CSV holds lists and objects as text."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(cell)
    return cell


def _text(value: object, place: Place) -> str:
    if isinstance(value, dict | list):
        raise MediaError(f"{place}: the label is {quoted(value)}. Give a word or a number.")
    text = "" if value is None else unescaped(str(value).strip())
    text = re.sub("^\N{MINUS SIGN}", "-", text)
    if _WHOLE.fullmatch(text):  # pandas writes 1 as 1.0, and NumPy as 1.000e+00
        return re.split("[.,eE]", text)[0]
    return "" if text.lower() in _MISSING else text


def _as_exported(
    entry: Entry, answers: list[str], row: Row, label_name: str, place: Place
) -> tuple[Entry, list[str]]:
    def cell(name: str) -> str:
        return _text(row.get(name), place)

    try:
        weight = float(cell("weight").replace(",", ".") or 1)
    except ValueError:
        raise MediaError(f"{place}: the weight is {cell('weight')!r}. Give a number.") from None
    is_unsure = WORDS.get(cell("disputed").lower()) == "positive" or answers == [cell("predicted")]
    if label_name == "class" and "confirmed" in row:  # a project's table
        is_unsure = WORDS.get(cell("confirmed").lower()) != "positive"
        answers = answers or [NONE]
    return replace(entry, weight=weight, is_unsure=is_unsure), answers


def _as_judged(
    entry: Entry, answers: list[str], verdict: str, place: Place
) -> tuple[Entry, list[str]]:
    """A reviewer has said in another column whether the row's class is right."""
    kind = WORDS.get(verdict.lower()) if verdict else "skip"
    if kind is None:
        raise MediaError(f"{place}: {verdict!r} does not say whether the class is right or wrong.")
    if kind == "negative":
        answers = [NOT + each for each in answers if not each.startswith(NOT)]
    return replace(entry, is_unsure=kind == "skip"), answers


class _Columns:
    """Those that say where in its file a row's label lies."""

    def __init__(self, table: Table, is_raven: bool) -> None:
        names = table.names
        self._start = _time_column(names, _STARTS)
        self._end = _time_column([name for name in names if name != self._start], _ENDS)
        self._length = None if self._end else find_column(names, ["duration", "duration (s)"])
        self._offset = find_column(names, ["file offset (s)"]) if is_raven else None
        files = find_column(names, ["begin path", "begin file"]) if is_raven else None
        if files and not self._offset and len(set(table.column(files))) > 1:
            raise MediaError(
                f"{table.path.name} counts its times across several files. In Raven, add the "
                "measurement File Offset, and save the table again."
            )
        sets = ([find_column(names, [name]) for name in each] for each in (*_CORNERS, *_SIDES))
        whole = ((at, [*filter(None, each)]) for at, each in enumerate(sets) if all(each))
        at, self._box = next(whole, (len(_CORNERS), []))
        self._has_corners = at < len(_CORNERS)
        self._box = self._box or [*filter(None, [find_column(names, ["bbox"])])]
        self.used = {self._start, self._end, self._length, *self._box}

    def add(self, entry: Entry, row: Row, place: Place) -> Entry:
        entry = replace(entry, box=self._box_in(row, place))
        try:
            return replace(entry, span=self._span(row))
        except ValueError as error:
            return replace(entry, fault=f"{place}: {error}.")

    def _span(self, row: Row) -> Extent | None:
        start, end = _seconds(row, self._start), _seconds(row, self._end)
        if start is None and end is None:
            return None
        if start is None or (end is not None and end < start):
            raise ValueError(f"{self._end!r} needs a start, which may not be later")
        length = _seconds(row, self._length) or 0 if end is None else end - start
        offset = _seconds(row, self._offset)
        start = start if offset is None else offset
        return ((start, start + length),)

    def _box_in(self, row: Row, place: Place) -> Extent | None:
        cells = [as_json(row.get(name)) for name in self._box]
        if all(str(cell).lower() in ("none", *_MISSING) for cell in cells):
            return None
        numbers = cells[0] if isinstance(cells[0], list) else cells
        try:
            x, y, a, b = (float(str(each).replace(",", ".")) for each in numbers)
        except ValueError:
            raise MediaError(f"{place}: the box is {quoted(numbers)}. Give four numbers.") from None
        return ((x, a), (y, b)) if self._has_corners else box_of(x, y, a, b)


def _timing(name: str, words: str) -> re.Match[str] | None:
    return re.fullmatch(_TIME.format(words), re.sub(r"[\W_]", "", name.lower()))


def _time_column(names: Sequence[str], wanted: Sequence[str]) -> str | None:
    return next((name for words in wanted for name in names if _timing(name, words)), None)


def _seconds(row: Row, name: str | None) -> float | None:
    if name is None or row.get(name) is None or (text := str(row[name])).lower() in _MISSING:
        return None
    unit = (match := _timing(name, "|".join(_STARTS + _ENDS))) and match[1]
    clock = _CLOCK.fullmatch(text)
    if not clock or unit in ("frame", "sample"):
        raise ValueError(
            f"{quoted(text)} under {name!r} is not the seconds from the file's start, as in 75.5 "
            "or 1:15.5. Change that, or rename the column if it means something else"
        )
    hours, minutes, seconds = (float((each or "0").replace(",", ".")) for each in clock.groups())
    return (3600 * hours + 60 * minutes + seconds) / (1000 if unit == "ms" else 1)
