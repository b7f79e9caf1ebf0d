"""Giving items and files other ids. They keep their keys, so nothing that names them changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import orjson

from warmer.engine import documents
from warmer.engine.access.lookup import find_collection
from warmer.engine.collections.file_metadata import document_of
from warmer.engine.collections.items import Items, as_stored, check_distinct
from warmer.engine.collections.writes import Write, check_room
from warmer.engine.documents import Document
from warmer.engine.files.found_metadata import folder_of
from warmer.engine.files.uploads import check_file_ids
from warmer.schemas.base import check_id
from warmer.schemas.items import Rename, Renames, Written
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid, NotFound
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.catalog.source_table import SourceRecord


def _with_parts(
    wanted: Mapping[str, str], found: Sequence[Document], files: Iterable[str]
) -> dict[str, str]:
    """The new ids by the old, also of the parts that were made from the renamed files."""
    known = {name for each in found for name in (each["id"], each.get("parent"))} | {*files}
    if unknown := [name for name in wanted if name not in known]:
        raise NotFound(f"there is no item {unknown[0]!r}")
    names = dict(wanted)
    for part, file in ((d["id"], d["parent"]) for d in found if "file" in d and "parent" in d):
        if part in wanted and part != file:
            raise Invalid(f"{part!r} is a part of a file; rename {file!r} instead")
        try:
            names[part] = check_id(wanted[file] + part.removeprefix(file))
        except ValueError as error:
            raise Invalid(f"the part {part!r}: {error}") from None
    check_distinct(names.values())
    return {old: new for old, new in names.items() if old != new}


def _check_free(write: Write, names: Mapping[str, str]) -> None:
    taken = {new for new in names.values() if new not in names}
    for item in write.find_with_children(list(taken)):
        holder = orjson.loads(item.document)
        name = holder["id"] if holder["id"] in taken else holder.get("parent", holder["id"])
        raise Conflict(f"there is already an item {name!r}; delete or rename it first")
    ids = [*names, *taken]
    if claims := write.release_claims(ids):  # the error takes the release back
        name = next(each for each in ids if write.collection.address(each) == claims[0].address)
        raise Conflict(f"a job has yet to read the file {name!r}; wait for it, or cancel it")


def _moved(source: SourceRecord, change: Rename) -> SourceRecord:
    return source._replace(
        id=change.to,
        found_metadata=source.found_metadata | {"folder": folder_of(change.to)},
        stamp=change.stamp or source.stamp,
        origin=change.origin or source.origin,
        former_id=source.former_id if change.to == source.id else None,
    )


def _rename(write: Write, request: Renames) -> int:
    ids = as_stored(write, [each.id for each in request.items])
    check_distinct(ids)
    changes = dict(zip(ids, request.items, strict=True))
    write.set_aside(list({each.to for each in request.items} - changes.keys()))
    items = write.find_with_children(list(changes))
    found = [orjson.loads(item.document) for item in items]
    sources = {each.id: _moved(each, changes[each.id]) for each in write.sources(list(changes))}
    names = _with_parts({old: each.to for old, each in changes.items()}, found, sources)
    check_file_ids([source.id for source in sources.values()])
    _check_free(write, names)

    def renamed(item: ItemRecord, fields: Document) -> bytes:
        if "file" in fields and (source := sources.get(documents.file_id(fields))):
            if source.id == documents.file_id(fields):  # only its notes change
                return item.document
            return document_of(source, documents.part_of(fields), item.document)
        ids = {
            key: names.get(fields[key], fields[key]) for key in ("id", "parent") if key in fields
        }
        return documents.dump(**fields | ids)

    revised = [(item, renamed(item, fields)) for item, fields in zip(items, found, strict=True)]
    write.revise(revised)
    write.move_sources(sources)
    write.forget_withdrawn([*names, *names.values()])
    missing = sum(source.missing and source.id != old for old, source in sources.items())
    return missing + sum(item.document != document for item, document in revised)


@dataclass(frozen=True)
class Renaming:
    catalog: Catalog
    items: Items

    def rename(self, caller: Caller, name: str, request: Renames) -> Written:
        def change(write: Write) -> int:
            check_room(self.catalog, self.items.sizes, write.collection)
            return _rename(write, request)

        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
        return self.items.commit(caller, collection, change)
