"""Any file or folder of labels, as entries."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import from_json

from warmer.media.errors import MediaError
from warmer.readers.labels import coco, folders, label_studio, tables
from warmer.readers.labels.answers import split_cells
from warmer.readers.labels.entries import Entry
from warmer.readers.reading import Reading, explained, lines_of, require_regular_file, suffix_of
from warmer.readers.tables.opening import open_table


def read_labels(
    path: Path,
    known: Iterable[str] = (),
    id_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    reviewed: bool = False,
) -> tuple[list[Entry], list[str]]:
    """An entry for each class of each row, and notes on what was skipped.

    `known` are names of classes. Unsure entries count only if the file was `reviewed`.
    """
    reading = Reading(encoding, delimiter)
    try:
        entries = list(_entries(path, id_column, label_column, reading))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise MediaError(f"{path.name}, at {where}: {first['msg']}.") from None
    if not reviewed and (count := sum(each.is_unsure for each in entries)):
        entries = [each for each in entries if not each.is_unsure]
        reading.note(
            f"Skipped as disputed, or as not known to have been judged: {count:,}. Unchanged "
            "predictions, and files left without marks, count only with --reviewed"
        )
    answers = split_cells((each.answer for each in entries), known)
    if empty := sum(not answers[each.answer] for each in entries):
        reading.note(f"Skipped, since their lists of classes are empty: {empty:,}")
    entries = [replace(each, answer=one) for each in entries for one in answers[each.answer]]
    if not entries:
        raise MediaError(f"{path.name} holds no labels. {' '.join(reading.notes())}".strip())
    return entries, reading.notes()


def _entries(
    path: Path, id_column: str | None, label_column: str | None, reading: Reading
) -> Iterable[Entry]:
    """A folder without media is read as the shards of a table."""
    if path.is_dir() and (entries := list(folders.read(path, reading))):
        return entries
    document = _document(path, reading) if suffix_of(path) == ".json" else None
    if isinstance(document, dict) and "images" in document:
        return coco.read(document)
    table = open_table(path, reading)
    if label_studio.wrote(table):
        return label_studio.read(table, id_column, label_column, reading)
    return tables.read(table, id_column, label_column, reading)


def _document(path: Path, reading: Reading) -> object:
    """None for JSON Lines, and for a damaged file, whose fault the reader of tables names."""
    with explained(path):
        require_regular_file(path)
        text = "".join(lines_of(path, reading.encoding))
    try:
        return from_json(text)
    except ValueError:
        return None
