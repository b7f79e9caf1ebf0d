"""Joins the rows of an export that show one thing: adjacent parts, and overlapping regions."""

from collections.abc import Iterator, Sequence

from warmer.engine.exports.formats.rows import Row, by_file
from warmer.learning.estimates.events import runs

# Two boxes show one object if they share this much of the smaller one.
SHARED_AREA = 0.5


def merged(rows: Sequence[Row], gap: float) -> list[Row]:
    """Each new row is its best part's, in that part's place, and lists all its `parts`.

    `rows` must come best first, and have their ends. Only parts of one class are joined.
    """
    places = {row["id"]: place for place, row in enumerate(rows)}
    joined = []
    for parts in by_file(rows).values():
        for said in set(map(_said_of, parts)):
            for group in _groups([row for row in parts if _said_of(row) == said], gap):
                best = min(group, key=lambda row: places[row["id"]])
                joined.append(best | _span(group) | {"parts": [row["id"] for row in group]})
    return sorted(joined, key=lambda row: places[row["id"]])


def _said_of(row: Row) -> tuple[object, ...]:
    """A click or a disputed label may not pass for part of a full answer."""
    return row["class"], row.get("weight", 1) < 1, row.get("disputed")


def _span(group: Sequence[Row]) -> Row:
    if group[0].get("time") is None:
        return {}
    return {"time": group[0]["time"], "end": max(row["end"] for row in group)}


def _groups(parts: Sequence[Row], gap: float) -> Iterator[list[Row]]:
    timed = [row for row in parts if row.get("time") is not None]
    still = [row for row in parts if row.get("time") is None]
    for run in runs([(row["time"], row["end"]) for row in timed], gap):
        yield [timed[index] for index in run]
    yield from _objects([row for row in still if row.get("region")])
    yield from ([row] for row in still if not row.get("region"))


def _objects(parts: Sequence[Row]) -> list[list[Row]]:
    """Non-maximum suppression: a box goes to the first better one that it overlaps."""
    objects: list[list[Row]] = []
    for row in parts:
        fitting = (each for each in objects if _overlap(each[0]["region"], row["region"]))
        if group := next(fitting, None):
            group.append(row)
        else:
            objects.append([row])
    return objects


def _overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    width, height = (
        max(0, min(a[at] + a[at + 2], b[at] + b[at + 2]) - max(a[at], b[at])) for at in (0, 1)
    )
    return width * height >= SHARED_AREA * min(a[2] * a[3], b[2] * b[3])
