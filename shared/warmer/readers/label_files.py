"""Labels that were made elsewhere: a table of ids and classes, or a folder for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warmer.media.errors import MediaError
from warmer.readers.columns import find_column, id_text, listed, require_column
from warmer.readers.folders import walk
from warmer.readers.metadata_files import find_key, with_slashes
from warmer.readers.reading import Place, Reading
from warmer.readers.tables.opening import Table, open_table

ID_COLUMNS = ("id", "item id", "item")
LABEL_COLUMNS = ("label", "labels", "class", "classes", "category", "answer", "match")
SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}


@dataclass(frozen=True)
class Entry:
    """One class of one item. `ids` has the ids that it may go by, the likeliest first.

    An entry from a folder has its `file`, and the `bare_name` of that inside its class's folder.
    """

    ids: list[str]
    answer: str
    file: Path | None = None
    bare_name: str | None = None
    weight: float = 1.0


def read_labels(
    path: Path,
    id_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> tuple[list[Entry], list[str]]:
    """With notes on what was skipped. A folder without media is read as the shards of a table."""
    reading = Reading(encoding, delimiter)
    if path.is_dir() and (entries := list(_of_folder(path, reading))):
        return entries, reading.notes()
    table = open_table(path, reading)
    id_name = _column(table, id_column, ID_COLUMNS, find_key(table), "--id-column")
    others = [name for name in table.names if name and name != id_name]
    label_name = _column(table, label_column, LABEL_COLUMNS, _only(others), "--label-column")
    if not (entries := list(_of_table(table, id_name, label_name, reading))):
        raise MediaError(f"{path.name} holds no labels: its column {label_name!r} is empty.")
    return entries, reading.notes()


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _column(
    table: Table, wanted: str | None, usual: tuple[str, ...], otherwise: str | None, option: str
) -> str:
    if wanted:
        return require_column(table.path, table.names, wanted)
    if found := find_column(table.names, usual) or otherwise:
        return found
    raise MediaError(
        f"{table.path.name}: none of {listed(table.names)} is called {usual[0]!r}. "
        f"Rename one, or name it with {option}."
    )


def _of_table(table: Table, id_name: str, label_name: str, reading: Reading) -> Iterator[Entry]:
    # Only as an export has it. In other tables, a weight is likelier to be the item's own.
    is_export = {"id", "label", "parent", "time", "weight"} <= set(table.names)
    for place, row in table.rows(table.names):
        item_id, cell = id_text(row.get(id_name), place), row.get(label_name)
        # A CSV export puts an apostrophe before an id that a spreadsheet would run.
        ids = list(dict.fromkeys([item_id, with_slashes(item_id), item_id.removeprefix("'")]))
        values = cell if isinstance(cell, list) else [cell]
        answers = [answer for value in values if (answer := _answer(value, place))]
        if not answers:
            reading.note(f"Skipped, since {label_name!r} is empty", place, item_id)
        weight = _weight(row.get("weight"), place) if is_export else 1.0
        yield from (Entry([i for i in ids if i], answer, weight=weight) for answer in answers)


def _weight(value: object, place: Place) -> float:
    try:
        return float(_answer(value, place) or 1)
    except ValueError:
        raise MediaError(f"{place}: the weight is {value!r}. Give a number.") from None


def _answer(value: object, place: Place) -> str:
    if isinstance(value, dict | list):
        raise MediaError(f"{place}: the label is {value!r}. Give a word or a number.")
    if value is None or str(value).lower() in ("nan", "n/a", "#n/a", "null"):
        return ""
    # Pandas writes 1 as 1.0 in a column that has gaps.
    text = str(value).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def _of_folder(root: Path, reading: Reading) -> Iterator[Entry]:
    """As in cats/a.jpg, or train/cats/a.jpg."""
    listing = walk(root)
    paths = [name.split("/") for name, _ in listing.files]
    depth = int(all(len(parts) > 2 and parts[0].lower() in SPLITS for parts in paths))
    loose = [name for name, _ in listing.files if "/" not in name]
    if loose and len(loose) == len(paths):
        raise MediaError(f"{root} holds no folder with media files. Give each class a folder.")
    if loose:
        reading.note(f"Skipped, since they are in no class's folder: {listed(loose, 5)}")
    for name, reason in listing.failed:
        reading.note(f"Skipped {name}: {reason.rstrip('.')}")
    for parts, (name, file) in zip(paths, listing.files, strict=True):
        if len(parts) > 1:
            ids = [name, "/".join(parts[depth:]), f"{root.resolve().name}/{name}"]
            yield Entry([*dict.fromkeys(ids)], parts[depth], file, "/".join(parts[depth + 1 :]))
