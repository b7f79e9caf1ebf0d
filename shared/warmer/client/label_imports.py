"""Labels from a file or a folder, matched with a collection's ids."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal, TypedDict

from warmer.client.bulk import groups
from warmer.client.connection import Connection
from warmer.client.packing import dumps
from warmer.schemas import limits
from warmer.schemas.collections import Collection
from warmer.schemas.items import FoundIds, Item, Items, Source, Sources
from warmer.schemas.problems import Forbidden, Invalid
from warmer.schemas.sessions import Session

if TYPE_CHECKING:
    from warmer.readers.labels.answers import Kind
    from warmer.readers.labels.entries import Entry, Name
    from warmer.readers.labels.placing import Said


class ReadOptions(TypedDict, total=False):
    id_column: str | None
    label_column: str | None
    encoding: str | None
    delimiter: str | None
    reviewed: bool


@dataclass
class ImportedLabels:
    """`unknown` has the ids that name no item, and `notes` what the reader skipped or assumed.

    `taken_as_negative` counts the negatives by the labels that they had in the file.
    """

    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)
    skip: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    taken_as_negative: dict[str, int] = field(default_factory=dict)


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


def _sources(connection: Connection, collection: str) -> Iterator[Source]:
    """Only a key that may write can list the files. The others go by ids alone."""
    with suppress(Forbidden):
        for page in connection.pages(Sources, f"{collection}/sources", {"limit": limits.PAGE}):
            yield from page.sources


def _stored_ids(
    connection: Connection, collection: str, names: Sequence["Name"], notes: list[str]
) -> dict["Name", str]:
    """A guess counts only if it fits one file, and no other name leads there."""
    texts = dict.fromkeys(text for name in names for text in (*name.ids, *name.guesses))
    found = look_up(connection, collection, list(texts)).ids
    stored = {name: found[text] for name in names for text in name.ids[::-1] if text in found}
    lacking = [name for name in names if name not in stored and name.guesses]
    by_digest, by_name = {}, defaultdict[str, set[str]](set)
    for source in _sources(connection, collection) if lacking else ():
        by_digest[source.sha256], path = source.id, PurePosixPath(source.id)
        for bare in (path.name, path.stem):
            by_name[bare].add(source.id)
    guessed = defaultdict[str, list["Name"]](list)
    for name in lacking:
        if name.file and by_digest:
            with name.file.open("rb") as file:
                if same := by_digest.get(hashlib.file_digest(file, "sha256").hexdigest()):
                    stored[name] = same
                    continue
        fitting = [found[text] for text in name.guesses if text in found][:1]
        if len(fitting := fitting or [*by_name.get(name.ids[0], ())]) == 1:
            guessed[fitting[0]].append(name)
    taken = set(stored.values())
    sure = {names[0]: key for key, names in guessed.items() if len(names) == 1 and key not in taken}
    if sure:
        name, item_id = next(iter(sure.items()))
        notes.append(f"Matched {len(sure):,} by name, such as {name.ids[0]!r} with {item_id!r}.")
    return stored | sure


def _items_of(
    connection: Connection, collection: str, files: Sequence[str]
) -> dict[str, list[Item]]:
    items = defaultdict[str, list[Item]](list)
    either = {"$or": [{name: {"$in": files}} for name in ("$id", "$parent")]}
    query = {"filter": dumps(either).decode(), "limit": limits.PAGE}
    for page in connection.pages(Items, f"{collection}/items", query) if files else ():
        for item in page.items:
            items[item.parent or item.id].append(item)
    return items


def _placed(
    connection: Connection,
    collection: str,
    path: Path,
    entries: Sequence["Entry"],
    denials: Container[str],
    target: Literal["session", "project"],
    notes: list[str],
) -> tuple[dict[str, "Said"], list[str]]:
    """What the entries say of each item, and the unknown ids."""
    from warmer.readers.labels.placing import Placing

    names = list(dict.fromkeys(each.name for each in entries))
    stored = _stored_ids(connection, collection, names, notes)
    unknown = list(dict.fromkeys(name.ids[0] for name in names if name not in stored))
    if not stored:
        example = f", such as {unknown[0]!r}" if unknown else ""
        raise Invalid(f"none of the {len(unknown):,} ids in {path.name} names an item{example}")
    by_file = defaultdict[str, list["Entry"]](list)
    for entry in (each for each in entries if each.name in stored):
        by_file[stored[entry.name]].append(entry)
    features = connection.get(Collection, collection).features.values()
    placing = Placing(denials, any(each.sense == "image" for each in features), target)
    # The ids go twice into a URL, where a byte may take three characters.
    most = limits.URL_BYTES // (8 * max(len(dumps(each)) + 1 for each in by_file))
    for files in groups(by_file, min(most, 100)):
        asked = [f for f in files if any(e.span or e.box or e.fault for e in by_file[f])]
        items = _items_of(connection, collection, asked)
        for file_id in files:
            placing.add(file_id, by_file[file_id], items.get(file_id, []))
    if unplaced := placing.unplaced:
        first = unplaced[0]
        place = f"from {first.span[0][0]:g} s of" if first.span else "in a box of"
        notes.append(
            f"Skipped {len(unplaced):,} whose times or boxes fit no part of their file, such as "
            f"{first.answer!r} {place} {first.name.ids[0]!r}."
        )
    if len(placing.said) > limits.LABELS:
        count = len(placing.said)
        raise Invalid(f"{path.name} labels {count:,} items; the limit is {limits.LABELS:,}")
    return placing.said, unknown


@contextmanager
def _reading() -> Iterator[None]:
    """The readers load media libraries, which no other call of the client needs."""
    from warmer.media.errors import MediaError

    try:
        yield
    except MediaError as error:
        raise Invalid(str(error)) from None


def _note(notes: list[str], what: str, answers: Iterable[str]) -> None:
    from warmer.readers.labels.answers import tally

    if counts := Counter(answers):
        notes.append(f"{what}: {tally(counts)}.")


def _usable(entries: Sequence["Entry"], meant: Container[str], notes: list[str]) -> list["Entry"]:
    unused = (each.answer for each in entries if each.answer not in meant)
    _note(notes, "Skipped, since they give no answer here", unused)
    return [each for each in entries if each.answer in meant]


def read_for_session(
    connection: Connection,
    collection: str,
    path: Path,
    session: Session,
    class_name: str | None,
    positive: Sequence[str],
    negative: Sequence[str],
    options: ReadOptions,
) -> ImportedLabels:
    """`positive` and `negative` are labels of the file whose meaning the user has stated."""
    if both := {*positive} & {*negative}:
        raise Invalid(f"the label {min(both)!r} cannot be both positive and negative")
    stated: dict[str, Kind] = dict.fromkeys(positive, "positive")
    stated |= dict.fromkeys(negative, "other")
    with _reading():
        from warmer.readers.labels.answers import kinds_of
        from warmer.readers.labels.entries import NONE
        from warmer.readers.labels.opening import read_labels

        known = [*filter(None, [class_name or session.name]), *stated]
        entries, notes = read_labels(path, known, **options)
        is_in_use = bool(session.positive or session.negative or session.query)
        kinds = kinds_of((e.answer for e in entries), class_name, session.name, is_in_use, stated)
        denials = {a for a, kind in kinds.items() if kind == "negative" or a.lower() == NONE}
        entries = _usable(entries, kinds, notes)
        said, unknown = _placed(connection, collection, path, entries, denials, "session", notes)
        result, negatives = ImportedLabels(unknown=unknown, notes=notes), Counter[str]()
        for item_id, each in said.items():
            if kind := each.kind(item_id, kinds):
                getattr(result, kind).append(item_id)
                given = each.fitted | each.exact
                weights = [weight for answer, weight in given.items() if kinds[answer] == kind]
                if kind != "skip" and (weight := max(weights or given.values())) != 1:
                    result.weights[item_id] = weight
                negatives.update([*given] if kind == "negative" else [])
    result.taken_as_negative = dict(negatives)
    return result


def read_for_project(
    connection: Connection, collection: str, path: Path, known: Iterable[str], options: ReadOptions
) -> ImportedAnswers:
    """`known` are the classes that the project has."""
    with _reading():
        from warmer.readers.labels.answers import classes_of
        from warmer.readers.labels.opening import read_labels

        entries, notes = read_labels(path, [*known], **options)
        weak = (each.answer for each in entries if each.weight < 1)
        _note(notes, "Skipped, since they weigh less than an answer", weak)
        classes = classes_of((each.answer for each in entries), [*known])
        denials = {answer for answer, name in classes.items() if name is None}
        entries = _usable([each for each in entries if each.weight >= 1], classes, notes)
        said, unknown = _placed(connection, collection, path, entries, denials, "project", notes)
    answers = {key: names for key, x in said.items() if (names := x.classes(classes)) is not None}
    if files := look_up(connection, collection, list(answers)).files:
        notes.append(
            f"Skipped {len(files):,} files such as {files[0]!r}: a project takes answers for the "
            "parts of a long recording or a video, and not for the whole."
        )
    for name in files:
        del answers[name]
    return ImportedAnswers(answers, unknown, notes)
