"""Sessions in the catalog: creating, finding, changing and deleting them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import orjson
import sqlalchemy as sa

from warmer.engine import documents, history, queries
from warmer.engine.access import find_collection, new_id, owns, read_collection, timestamp
from warmer.engine.cursors import Moment, read_place, write_place
from warmer.engine.history import Event, State
from warmer.engine.receipts import earlier, once
from warmer.engine.replica import snapshot_of
from warmer.engine.resources import Resources
from warmer.engine.views import View, check_known
from warmer.schemas import sessions as schemas
from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.storage import tables
from warmer.storage.records import Collection

_SESSIONS, _EVENTS = tables.sessions, tables.events
_IS_NAMED = _SESSIONS.c.id == sa.bindparam("session")
_FIND = (
    sa.select(tables.collections, *_SESSIONS.c["owner", "created_at", "used_at"])
    .join_from(_SESSIONS, tables.collections, tables.collections.c.id == _SESSIONS.c.collection_id)
    .where(_IS_NAMED)
)
_LOG = (
    sa.select(_EVENTS.c.change)
    .where(_EVENTS.c.session_id == sa.bindparam("session"))
    .where(_EVENTS.c.version.between(sa.bindparam("first"), sa.bindparam("last")))
    .order_by(_EVENTS.c.version)
)
_LOCK = sa.select(_SESSIONS.c.version).where(_IS_NAMED).with_for_update()
_UPDATE, _APPEND = _SESSIONS.update().where(_IS_NAMED), _EVENTS.insert()
_NEWEST = 2**62


@dataclass(frozen=True, eq=False)
class Opened:
    id: str
    created_at: float
    view: View


def _missing(session_id: str) -> NotFound:
    return NotFound(f"there is no session {session_id!r}")


def _catch_up(connection: sa.Connection, session_id: str, state: State, last: int) -> State:
    wanted = {"session": session_id, "first": state.version + 1, "last": last}
    return state.after(connection.scalars(_LOG, wanted))


def find(connection: sa.Connection, caller: Caller, session_id: str) -> sa.Row[Any]:
    """The session's collection, followed by the session's own columns."""
    row = connection.execute(_FIND, {"session": session_id}).first()
    if row is None or row.name is None or not owns(caller, row.tenant, row.owner):
        raise _missing(session_id)
    return row


def open_session(
    resources: Resources, caller: Caller, session_id: str, since: Moment | None = None
) -> Opened:
    with resources.catalog.read() as connection:
        # The log first: every item that it names is then within the collection's revision.
        last = since.version if since else _NEWEST
        known: State = resources.memo.peek(("state", session_id), history.EMPTY)
        state = _catch_up(
            connection, session_id, known if known.version <= last else history.EMPTY, last
        )
        row = find(connection, caller, session_id)
    if state.version > known.version:  # the log only grows, so it need not be read again
        resources.memo.put(("state", session_id), state.size_bytes, state)
    if time.time() - row.used_at > resources.options.session_idle_seconds / 100:
        with resources.catalog.write() as tx:
            tx.execute(_UPDATE, {"session": session_id, "used_at": time.time()})
    snapshot = snapshot_of(resources, Collection.from_row(row))
    return Opened(session_id, row.created_at, View(resources, caller, snapshot, state, since))


def record(opened: Opened, decide: Callable[[State], Event | None]) -> Opened:
    """Append the event that `decide` makes of the latest state, under the session's lock."""
    view = opened.view
    state = view.state

    def append() -> None:
        nonlocal state
        if event := decide(state):
            state = state.after([event])
            history.check_size(state)
            tx.execute(
                _APPEND, {"session_id": opened.id, "version": state.version, "change": event}
            )
            tx.execute(
                _UPDATE, {"session": opened.id, "version": state.version, "used_at": time.time()}
            )

    with view.resources.catalog.write() as tx:
        version = tx.scalar(_LOCK, {"session": opened.id})
        if version is None:
            raise _missing(opened.id)
        if version > state.version:
            state = _catch_up(tx, opened.id, state, version)
        once(tx, view.caller, append)
    if version > view.state.version:  # another request's labels may name newer items
        view = open_session(view.resources, view.caller, opened.id).view
    return replace(opened, view=replace(view, state=state))


def _settings(
    resources: Resources, collection: Collection, request: schemas.SessionSettings, names: set[str]
) -> dict[str, Any]:
    settings = request.model_dump(include=names - {"query"})
    if "query" in names:
        settings["query"] = request.query and queries.prepare(resources, collection, request.query)
    return settings


def first_view(
    resources: Resources,
    caller: Caller,
    collection: Collection,
    request: schemas.NewSession,
    since: Moment | None = None,
) -> View:
    """What a session would be if it were created now. Its version is 0 until it is stored."""
    snapshot, labels = snapshot_of(resources, collection), history.requested(request)
    if since is None:
        check_known(snapshot, caller, list(labels))
    names = set(schemas.SessionSettings.model_fields)
    state = State(0, _settings(resources, snapshot.collection, request, names), [labels])
    history.check_size(state)
    return View(resources, caller, snapshot, state, since)


def create(
    resources: Resources, caller: Caller, name: str, request: schemas.NewSession
) -> schemas.Session:
    if known := earlier(resources.catalog, caller):
        return get(resources, caller, known)
    collection = read_collection(resources, caller, name)
    state = first_view(resources, caller, collection, request).state

    def insert() -> str:
        session_id, now = new_id(), time.time()
        session = {"id": session_id, "collection_id": collection.id, "owner": caller.key_id}
        tx.execute(_SESSIONS.insert(), session | {"version": 1, "created_at": now, "used_at": now})
        event = {"settings": state.settings, "labels": state.rounds[0]}
        tx.execute(_APPEND, {"session_id": session_id, "version": 1, "change": event})
        return session_id

    with resources.catalog.write() as tx:
        created = once(tx, caller, insert)
    return get(resources, caller, created)


def _describe(opened: Opened) -> schemas.Session:
    state, collection = opened.view.state, opened.view.snapshot.collection
    places = zip(state.labels, opened.view.labelled.tolist(), strict=True)
    return schemas.Session(
        id=opened.id,
        collection=collection.name or "",
        version=state.version,
        created_at=timestamp(opened.created_at),
        positive=state.ids("positive"),
        negative=state.ids("negative"),
        skip=state.ids("skip"),
        ignored=[item_id for item_id, position in places if position < 0],
        can_undo=len(state.rounds) > 1,
        **state.settings | {"query": queries.summarise(collection, state.settings["query"])},
    )


def get(resources: Resources, caller: Caller, session_id: str) -> schemas.Session:
    return _describe(open_session(resources, caller, session_id))


def change(
    resources: Resources, caller: Caller, session_id: str, request: schemas.SessionSettings
) -> schemas.Session:
    opened = open_session(resources, caller, session_id)
    collection = opened.view.snapshot.collection
    settings = _settings(resources, collection, request, request.model_fields_set)

    def decide(state: State) -> Event | None:
        # As JSON, because 1 == True in Python, and they are different filters.
        same = orjson.dumps(state.settings | settings) == orjson.dumps(state.settings)
        return None if same else {"settings": settings}

    return _describe(record(opened, decide))


def delete(resources: Resources, caller: Caller, session_id: str) -> None:
    with resources.catalog.write() as tx:
        find(tx, caller, session_id)
        tx.execute(_SESSIONS.delete().where(_SESSIONS.c.id == session_id))


def labelled_items(
    resources: Resources, caller: Caller, session_id: str, limit: int
) -> schemas.LabelledItems:
    view = open_session(resources, caller, session_id).view
    found = (view.snapshot.documents(view.present(k)[::-1][:limit]) for k in history.KINDS[:2])
    positive, negative = (
        documents.items(resources.signer, view.snapshot.collection.id, each) for each in found
    )
    return schemas.LabelledItems(version=view.state.version, positive=positive, negative=negative)


def list_all(
    resources: Resources, caller: Caller, name: str, limit: int, cursor: str | None
) -> schemas.Sessions:
    """Newest first."""
    table = _SESSIONS.c
    with resources.catalog.read() as connection:
        collection = find_collection(connection, caller, name)
        purpose = f"sessions {collection.id}"
        before = tuple(read_place(resources.signer, purpose, cursor, [1e300, ""]))
        statement = sa.select(_SESSIONS).where(
            table.collection_id == collection.id,
            sa.true() if caller.owner is None else table.owner == caller.owner,
            sa.tuple_(table.created_at, table.id) < before,
        )
        newest = statement.order_by(table.created_at.desc(), table.id.desc())
        rows = connection.execute(newest.limit(limit + 1)).all()
    summaries = [
        schemas.SessionSummary(
            id=row.id,
            version=row.version,
            created_at=timestamp(row.created_at),
            used_at=timestamp(row.used_at),
        )
        for row in rows[:limit]
    ]
    onward = None
    if len(rows) > limit:
        last = rows[limit - 1]
        onward = write_place(resources.signer, purpose, [last.created_at, last.id])
    return schemas.Sessions(sessions=summaries, next_cursor=onward)
