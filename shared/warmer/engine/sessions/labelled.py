"""Which items people have labelled, for whoever is about to delete some."""

from dataclasses import dataclass

from warmer.engine.access.lookup import find_collection
from warmer.engine.collections.naming import in_catalog
from warmer.engine.labels.state import EMPTY
from warmer.engine.sessions.log import unread_project
from warmer.schemas.items import ItemIds, LabelledIds
from warmer.schemas.keys import Caller
from warmer.storage.catalog import (
    audit_table,
    event_table,
    item_table,
    mention_table,
    missing_item_table,
)
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.statements import chunks

SESSIONS_AT_ONCE = 200


def _answered_in(connection: Connection, session_id: str) -> set[int]:
    """It may be a project's log. A class's own log holds no labels, but it may have audits."""
    if project := unread_project(connection, session_id):
        state, numbers = project.after(connection).state, [x.number for x in project.classes]
        return {key for key in state.history if state.answers(key).judges(numbers)}
    own = EMPTY.after(event_table.read_since(connection, {session_id: 0}).get(session_id, []))
    audited = (key for _, key, _ in audit_table.answers_of(connection, [session_id]))
    return {*own.keys("positive"), *own.keys("negative"), *audited}


def labelled_among(connection: Connection, collection_id: int, keys: set[int]) -> set[int]:
    """Only sessions that mention a key are read, and only until one of them has it labelled."""
    found: set[int] = set()
    read: list[str] = []
    for chunk in chunks(sorted(keys)):
        while sessions := mention_table.some_sessions(
            connection,
            collection_id,
            [*{*chunk} - found],
            read,
            min(1 + len(read), SESSIONS_AT_ONCE),
        ):
            read += sessions
            found.update(*(_answered_in(connection, each) for each in sessions))
    return found & keys


@dataclass(frozen=True)
class LabelledItems:
    catalog: Catalog

    def among(self, caller: Caller, name: str, request: ItemIds) -> LabelledIds:
        """The ids that are positive or negative somewhere, or have a part that is."""
        with self.catalog.frozen() as connection:
            collection = find_collection(connection, caller, name)
            stored = in_catalog(connection, collection, request.ids)
            ids = [stored.get(each, each) for each in request.ids]
            pairs = {
                pair
                for i in item_table.with_children(connection, collection, ids)
                for pair in (
                    (i.address, i.key),
                    (i.parent_address, i.key),
                    (i.parent_address, i.parent_key),
                )
            }
            for name, key in missing_item_table.keys(connection, collection.id, ids).items():
                pairs |= {(collection.address(n), key) for n in (name, name.rpartition("#")[0])}
            found = labelled_among(
                connection, collection.id, {k for _, k in pairs if k is not None}
            )
        labelled = {address for address, key in pairs if key in found}
        asked = zip(request.ids, collection.addresses(ids), strict=True)
        return LabelledIds(ids=[each for each, address in asked if address in labelled])
