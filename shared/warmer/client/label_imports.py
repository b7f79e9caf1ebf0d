"""Labels from a file or a folder, matched with a collection's ids."""

import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from warmer.client.bulk import groups
from warmer.client.connection import Connection
from warmer.schemas import limits
from warmer.schemas.items import FoundIds, Sources
from warmer.schemas.problems import Forbidden, Invalid

if TYPE_CHECKING:
    from warmer.readers.label_files import Entry


class ReadOptions(TypedDict, total=False):
    id_column: str | None
    label_column: str | None
    encoding: str | None
    delimiter: str | None


@dataclass
class ImportedLabels:
    """`unknown` has the ids that name no item, and `notes` what the reader skipped or assumed."""

    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)
    skip: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)


@dataclass
class ImportedAnswers:
    """`answers` has each item's classes, and `project` an id. The rest is as for labels."""

    answers: dict[str, list[str]]
    unknown: list[str]
    notes: list[str]
    project: str = ""


def look_up(connection: Connection, collection: str, ids: Sequence[str]) -> FoundIds:
    """`collection` is its path in the API. What could not be an id is simply not found."""
    possible = (e for e in ids if 0 < len(e.encode()) <= limits.ID_BYTES and "\0" not in e)
    found = FoundIds(ids={}, files=[], unknown=[])
    for group in groups(possible, limits.ITEMS_PER_WRITE):
        more = connection.call(FoundIds, "POST", f"{collection}/items/lookup", {"ids": group})
        found.ids |= more.ids
        found.files += more.files
    found.unknown = [each for each in ids if each not in found.ids]
    return found


def _by_content(connection: Connection, collection: str) -> Callable[[Path], str | None]:
    """Only a key that may write can list the files. The others go by names alone."""
    ids: dict[str, str] = {}
    with suppress(Forbidden):
        for page in connection.pages(Sources, f"{collection}/sources", {"limit": limits.PAGE}):
            ids |= {source.sha256: source.id for source in page.sources}

    def find(path: Path) -> str | None:
        with path.open("rb") as file:
            return ids.get(hashlib.file_digest(file, "sha256").hexdigest()) if ids else None

    return find


def _by_stored_id(
    connection: Connection, collection: str, path: Path, entries: Sequence["Entry"]
) -> tuple[dict[str, dict[str, float]], list[str]]:
    """Each item's answers with their weights, and the unknown ids.

    A file's bare name may be another file's too, so its content is asked first.
    """
    names = dict.fromkeys(name for each in entries for name in (*each.ids, each.bare_name or ""))
    found, by_content = look_up(connection, collection, list(names)).ids, None
    answers: dict[str, dict[str, float]] = {}
    unknown = []
    for entry in entries:
        stored = next((found[name] for name in entry.ids if name in found), None)
        if stored is None and entry.file:
            by_content = by_content or _by_content(connection, collection)
            stored = by_content(entry.file) or found.get(entry.bare_name or "")
        if stored is None:
            unknown.append(entry.ids[0])
        else:
            answers.setdefault(stored, {})[entry.answer] = entry.weight
    unknown = list(dict.fromkeys(unknown))
    if not answers:
        example = f", such as {unknown[0]!r}" if unknown else ""
        raise Invalid(f"none of the {len(unknown):,} ids in {path.name} names an item{example}")
    if len(answers) > limits.LABELS:
        raise Invalid(f"{path.name} labels {len(answers):,} items; the limit is {limits.LABELS:,}")
    return answers, unknown


@contextmanager
def _reading() -> Iterator[None]:
    """The readers load media libraries, which no other call of the client needs."""
    from warmer.media.errors import MediaError

    try:
        yield
    except MediaError as error:
        raise Invalid(str(error)) from None


def _usable(entries: Sequence["Entry"], meant: Container[str], notes: list[str]) -> list["Entry"]:
    if unused := Counter(each.answer for each in entries if each.answer not in meant):
        listed = ", ".join(f"{answer!r} ({count:,})" for answer, count in unused.most_common())
        notes.append(f"Skipped, since they give no answer here: {listed}.")
    return [each for each in entries if each.answer in meant]


def read_for_session(
    connection: Connection,
    collection: str,
    path: Path,
    names: tuple[str | None, str | None],
    options: ReadOptions,
) -> ImportedLabels:
    """`names` are those of the class that was asked for, and of the session."""
    with _reading():
        from warmer.readers.answers import kinds_of
        from warmer.readers.label_files import read_labels

        entries, notes = read_labels(path, **options)
        kinds, other_classes = kinds_of((each.answer for each in entries), *names)
    answers, unknown = _by_stored_id(connection, collection, path, _usable(entries, kinds, notes))
    result = ImportedLabels(unknown=unknown, notes=notes)
    for item_id, given in answers.items():
        kind = _one_kind(item_id, set(given), kinds, other_classes)
        getattr(result, kind).append(item_id)
        if kind != "skip" and (weight := max(given.values())) != 1:
            result.weights[item_id] = weight
    return result


def read_for_project(
    connection: Connection, collection: str, path: Path, known: Iterable[str], options: ReadOptions
) -> ImportedAnswers:
    """`known` are the classes that the project has."""
    with _reading():
        from warmer.readers.answers import classes_of
        from warmer.readers.label_files import read_labels

        entries, notes = read_labels(path, **options)
    classes = classes_of((each.answer for each in entries), known)
    answers, unknown = _by_stored_id(connection, collection, path, _usable(entries, classes, notes))
    if files := look_up(connection, collection, list(answers)).files:
        notes.append(
            f"Skipped {len(files):,} files such as {files[0]!r}: a project takes answers for the "
            "parts of a long recording or a video, and not for the whole."
        )
    for name in files:
        del answers[name]
    named = {key: sorted({c for a in given if (c := classes[a])}) for key, given in answers.items()}
    return ImportedAnswers(named, unknown, notes)


def _one_kind(
    item_id: str, given: set[str], kinds: Mapping[str, str], other_classes: set[str]
) -> str:
    """An item may be of several classes, but not both a match and none."""
    said = {kinds[answer] for answer in given - other_classes} - {"skip"}
    if len(said) > 1:
        both = " and ".join(map(repr, sorted(given - other_classes)))
        raise Invalid(f"{item_id!r} is labelled both {both}; keep one")
    return said.pop() if said else "negative" if given & other_classes else "skip"
