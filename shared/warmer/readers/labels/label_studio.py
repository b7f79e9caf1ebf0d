"""Label Studio's tasks, and its exports as JSON, JSON-MIN and CSV: https://labelstud.io/guide/export"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, FiniteFloat

from warmer.media.errors import MediaError
from warmer.readers.columns import Row, id_text
from warmer.readers.labels.entries import (
    NOT,
    Entry,
    Extent,
    Name,
    in_shares,
    name_of,
    overlap,
)
from warmer.readers.labels.tables import LABEL_COLUMNS, as_json, column
from warmer.readers.reading import Place, Reading
from warmer.readers.tables.opening import Table

_FILES = ("file", "image", "audio", "video", "video_url", "url")


class _Value(BaseModel, extra="allow"):
    """A box is in percent, and is turned clockwise about its first corner."""

    start: FiniteFloat | None = None
    end: FiniteFloat | None = None
    x: FiniteFloat | None = None
    y: FiniteFloat = 0
    width: FiniteFloat = 0
    height: FiniteFloat = 0
    rotation: FiniteFloat = 0
    points: list[tuple[FiniteFloat, FiniteFloat]] = []


class _Meta(BaseModel):
    weight: float = 1
    disputed: bool = False


class _Result(BaseModel):
    value: _Value = _Value()
    meta: _Meta = _Meta()
    original_width: float = 1
    original_height: float = 1


class _Prediction(BaseModel):
    result: list[_Result] = []


class _Annotation(_Prediction):
    """`prediction` is the one that the reviewer started from."""

    was_cancelled: bool = False
    prediction: _Prediction | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def wrote(table: Table) -> bool:
    names = set(table.names)
    has_tasks = "data" in names and bool(names & {"annotations", "predictions"})
    return has_tasks or {"annotation_id", "annotator"} <= names


def read(
    table: Table, id_column: str | None, label_column: str | None, reading: Reading
) -> Iterator[Entry]:
    choice = column(table, label_column, ("choice", *LABEL_COLUMNS))
    tasks: dict[Name, tuple[Place, list[_Task]]] = {}
    for place, row in table.rows(table.names):
        task = _Task.model_validate(row if "data" in row else _unflattened(row, choice))
        files = (task.data.get(key) for key in ([id_column] if id_column else _FILES))
        if (file := next(filter(None, files), None)) is None:
            raise MediaError(f"{place}: say with --id-column which field names the task's file.")
        tasks.setdefault(name_of(id_text(file, place), True), (place, []))[1].append(task)
    for name, (place, found) in tasks.items():
        given = [a for task in found for a in task.annotations if not a.was_cancelled]
        said = [_judged(name, each) for each in given]
        if not any(said):
            reading.note("Skipped, since no annotation gives a class", place, name.ids[0])
        whole = ({e.answer for e in each if not (e.span or e.box)} for each in said)
        is_disputed = len({frozenset(each) for each in whole if each}) > 1
        for entry in (entry for each in said for entry in each):
            yield replace(entry, is_unsure=True) if is_disputed else entry


def _unflattened(row: Row, choice: str | None) -> Row:
    """JSON-MIN and CSV have a row for each annotation, with a cell for each tag."""
    cells = {name: as_json(cell) for name, cell in row.items()}
    values = [each for cell in cells.values() if isinstance(cell, list) for each in cell]
    chosen = cells.get(choice or "")
    values += [{"choices": [chosen]} if isinstance(chosen, str) and chosen else chosen]
    results = [{"value": each} | _sizes(each) for each in values if isinstance(each, dict)]
    return {"data": row, "annotations": [{"result": results}]}


def _sizes(value: Row) -> Row:
    return {name: size for name, size in value.items() if name.startswith("original_")}


def _judged(name: Name, annotation: _Annotation) -> list[Entry]:
    """A predicted label was wrong if the reviewer has removed it, or rejected its whole file."""
    kept = list(_entries(name, annotation.result))
    predicted = list(_entries(name, annotation.prediction.result if annotation.prediction else []))
    of_file = {each.answer for each in kept if not (each.span or each.box)}
    kept = [each for each in kept if not (each in predicted and NOT + each.answer in of_file)]
    removed = (old for old in predicted if not any(_upholds(new, old) for new in kept))
    # Label Studio at times fails to show a prediction, and then records that it was emptied.
    return kept + [replace(old, answer=NOT + old.answer, is_unsure=not kept) for old in removed]


def _upholds(new: Entry, old: Entry) -> bool:
    here, there = new.span or new.box, old.span or old.box
    meets = not (here and there) or len(here) != len(there) or overlap(here, there) > 0
    return new.answer == old.answer and meets


def _entries(name: Name, results: Sequence[_Result]) -> Iterator[Entry]:
    for result in results:
        value, meta = result.value, result.meta
        extra = value.model_extra or {}
        if "ranges" in extra or "sequence" in extra:
            raise MediaError(
                f"{name.ids[0]!r} is marked by the numbers of its frames. Mark a video's seconds "
                "on its sound track, as the labelling interface in Warmer's manual does."
            )
        span = None if value.start is None else ((value.start, value.end or value.start),)
        entry = Entry(name, "", meta.weight, span, _box(result), is_unsure=meta.disputed)
        for key, answers in extra.items():
            if (key == "choices" or key.endswith("labels")) and isinstance(answers, list):
                yield from (replace(entry, answer=str(each)) for each in answers)


def _box(result: _Result) -> Extent | None:
    """The upright box around a shape."""
    value, across, down = result.value, result.original_width, result.original_height
    points = [complex(x * across, y * down) for x, y in value.points]
    if value.x is not None:
        first = complex(value.x * across, value.y * down)
        turn = cmath.rect(1, math.radians(value.rotation))
        sides = (0, value.width * across), (0, value.height * down)
        points = [first + turn * complex(x, y) for x in sides[0] for y in sides[1]]
    if not (points and across > 0 and down > 0):
        return None
    xs, ys = [each.real for each in points], [each.imag for each in points]
    return in_shares(((min(xs), max(xs)), (min(ys), max(ys))), 100 * across, 100 * down)
