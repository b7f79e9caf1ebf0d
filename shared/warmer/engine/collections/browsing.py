"""Reading items, and the list of ingested files."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.access.fields import check_fields
from warmer.engine.access.links import Links
from warmer.engine.access.lookup import find_collection, read_collection
from warmer.engine.access.signing import Signer, read_cursor, write_cursor
from warmer.engine.collections.absent_fields import absent_fields
from warmer.engine.collections.facets import Wanted, summarise
from warmer.engine.collections.naming import Visible, as_array, in_catalog
from warmer.engine.collections.time_fields import check_times
from warmer.engine.index.replica import Replica
from warmer.schemas import limits
from warmer.schemas.fields import Fields
from warmer.schemas.filters import named_fields
from warmer.schemas.items import FoundIds, Items, ItemWithVectors, Lookup, Source, Sources, Stamps
from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.storage.catalog import item_table, source_table, vector_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.source_table import SourceRecord


def describe_source(source: SourceRecord) -> Source:
    left_out = [{"id": source.id, **gap} for gap in source.gaps]
    shown = {"complete": source.resume_at is None, "left_out": left_out}
    shown["in_place"] = source.blob is None
    shown["speech"] = bool(source.speech)
    return Source.model_validate(source._asdict() | shown)


@dataclass(frozen=True)
class Browsing:
    catalog: Catalog
    signer: Signer
    replica: Replica

    def get_item(self, caller: Caller, name: str, item_id: str) -> ItemWithVectors:
        with self.catalog.frozen() as connection:
            collection = find_collection(connection, caller, name)
            stored_id = in_catalog(connection, collection, [item_id], caller.filter).get(item_id)
            found = item_table.by_ids(connection, collection, [stored_id or item_id])
            if not (found and documents.passes(found[0].document, caller.filter)):
                raise NotFound(f"there is no item {item_id!r}")
            stored = vector_table.of_item(connection, found[0].row)
        features = [feature for feature in collection.all_features if feature.id in stored]
        return ItemWithVectors(
            vectors={f.name: f.to_array(stored[f.id])[0].tolist() for f in features},
            **Links(self.signer, caller, collection.id).fields(found[0].document),
        )

    def look_up(self, caller: Caller, name: str, request: Lookup) -> FoundIds:
        snapshot = self.replica.snapshot(read_collection(self.catalog, caller, name))
        visible = Visible(snapshot, caller.filter)
        keys = visible.keys_of(request.ids)
        stored = visible.ids_of({key: typed for typed, key in keys.items()})
        return FoundIds(
            ids={each: stored[keys[each]] for each in request.ids if each in keys},
            files=list(compress(stored.values(), visible.items(as_array(stored)) < 0)),
            unknown=[each for each in request.ids if each not in keys],
        )

    def list_items(
        self,
        caller: Caller,
        name: str,
        limit: int,
        cursor: str | None,
        parent: str | None,
        clause: Mapping[str, Any] | None,
    ) -> Items:
        """In the order in which their vectors were written."""
        check_fields(caller, clause)
        snapshot = self.replica.snapshot(read_collection(self.catalog, caller, name))
        purpose = f"items {snapshot.collection.id}"
        visible = Visible(snapshot, caller.filter)
        check_times(visible, clause)
        if parent is None:
            positions = visible.passing(clause).positions()
        else:
            parts = visible.locate(visible.keys_of([parent]).values()).parts
            positions = parts[visible.passing(clause).has(parts)]
        rows = snapshot.column("row", positions)
        later = np.flatnonzero(rows > read_cursor(self.signer, purpose, cursor, -1))
        chosen = later[np.argsort(rows[later], kind="stable")[:limit]]
        found = snapshot.documents(positions[chosen])
        more = len(later) > limit
        return Items(
            items=Links(self.signer, caller, snapshot.collection.id).items(found),
            next_cursor=write_cursor(self.signer, purpose, int(rows[chosen[-1]])) if more else None,
            warnings=absent_fields(caller, snapshot, named_fields(clause or {})),
        )

    def list_fields(
        self, caller: Caller, name: str, clause: Mapping[str, Any], wanted: Wanted
    ) -> Fields:
        check_fields(caller, clause)
        snapshot = self.replica.snapshot(read_collection(self.catalog, caller, name))
        check_times(Visible(snapshot, caller.filter), clause)
        reply = summarise(caller, snapshot, snapshot.passing(caller.filter, clause).mask(), wanted)
        reply.warnings += absent_fields(caller, snapshot, named_fields(clause))
        return reply

    def list_stamps(self, caller: Caller, name: str, cursor: str | None) -> Stamps:
        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
            purpose, limit = f"stamps {collection.id}", limits.ITEMS_PER_WRITE
            first = read_cursor(self.signer, purpose, cursor, collection.first_row)
            found = item_table.documents_in(connection, range(first, collection.next_row), limit)
        loaded = (orjson.loads(document) for _, document in found)
        more = len(found) == limit
        return Stamps(
            stamps={each["id"]: each["stamp"] for each in loaded if "stamp" in each},
            next_cursor=write_cursor(self.signer, purpose, found[-1][0] + 1) if more else None,
        )

    def list_sources(
        self, caller: Caller, name: str, limit: int, cursor: str | None, missing: bool = False
    ) -> Sources:
        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
            purpose = f"sources {collection.id}"
            after = read_cursor(self.signer, purpose, cursor, "")
            found = source_table.page(connection, collection.id, after, limit + 1, missing=missing)
        more = len(found) > limit
        return Sources(
            sources=[describe_source(source) for source in found[:limit]],
            next_cursor=write_cursor(self.signer, purpose, found[limit - 1].id) if more else None,
        )
