"""Reading a session's log of events into a view, and appending to the log."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from warmer.engine.access.lookup import living_collection, owns
from warmer.engine.access.receipts import once
from warmer.engine.labels.state import EMPTY, State
from warmer.engine.ranking.cursors import HISTORY_SECONDS, Moment
from warmer.engine.ranking.views import View, Views
from warmer.engine.result_cache import ResultCache
from warmer.scheduling import second_thread
from warmer.schemas import limits
from warmer.schemas.keys import Caller, is_user
from warmer.schemas.problems import Forbidden, Invalid, NotFound
from warmer.storage.catalog import event_table, mention_table, reservation_table, session_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection, after_commit
from warmer.storage.catalog.event_table import Author, Entry, Event, LabelChanges
from warmer.storage.catalog.session_table import SessionRecord

_NEWEST = 2**62
BYTES_PER_ID = 100
"""About what an event, or an id in one, takes in an index or in memory, beside its own text."""


@dataclass(frozen=True, eq=False)
class OpenSession:
    record: SessionRecord
    view: View

    def known_ids(self) -> dict[int, str]:
        """Others may have labelled hidden items, so a caller with a filter knows only their own."""
        caller = self.view.caller
        unsigned = [None] if self.record.owner == caller.principal else []
        return self.view.state.known_ids([caller.principal, *unsigned] if caller.filter else None)

    def shown_ids(self) -> dict[int, str]:
        """Of the labels that the caller may be told of, oldest first, as they are called now."""
        view, known = self.view, self.known_ids()
        pairs = zip(view.state.labels, view.labelled.positions.tolist(), strict=True)
        shown = {key: known.get(key, "") for key, at in pairs if at >= 0 or key in known}
        return view.visible.ids_of(shown)


def _missing(session_id: str) -> NotFound:
    return NotFound(f"there is no session {session_id!r}")


def find_session(
    connection: Connection, caller: Caller, session_id: str, lock: bool = False
) -> tuple[SessionRecord, Collection]:
    if lock:
        session_table.lock_all(connection, [session_id])
    if found := session_table.find(connection, session_id):
        record, collection = found
        if may_open(caller, collection, record.owner, record.shared):
            return found
    raise _missing(session_id)


def may_open(caller: Caller, collection: Collection, owner: str, shared: bool) -> bool:
    living = collection.name is not None and caller.may_use(collection.name)
    is_guest = shared and collection.tenant == caller.tenant
    return living and (is_guest or owns(caller, collection.tenant, owner))


def check_manages(caller: Caller, owner: str, what: str) -> None:
    """Of something that the caller may open."""
    if not owns(caller, caller.tenant, owner):
        raise Forbidden(f"only its maker, or a key of scope write, may {what}")


def signed(caller: Caller, labels: LabelChanges, ids: Mapping[int, str], **fields: Any) -> Event:
    """An event with labels that the caller gives now."""
    author = Author(principal=caller.principal, name=caller.author)
    named = [ids[key] for key in labels]
    return Event(labels=labels, ids=named, author=author, at=time.time(), **fields)


def _charged(entry: Entry, account: str) -> Entry:
    """Users' own sessions share one allowance. Each of a key's sessions gives a user another."""
    session, event = entry.session, entry.event
    named = len(event.labels or ()) + len((event.settings and event.settings.candidates) or ())
    size = len(event.model_dump_json(exclude_unset=True).encode()) + BYTES_PER_ID * (named + 1)
    return entry._replace(
        account=account if is_user(session.owner) else account + session.id, bytes=size
    )


def store(tx: Connection, caller: Caller, entries: Sequence[Entry]) -> None:
    """Every event of a caller's is stored through here. The sessions are of one collection."""
    if caller.account:
        entries = [_charged(each, caller.account) for each in entries]
    event_table.append(tx, entries)
    mentioned = ((e.session.id, key) for e in entries for key in e.event.labels or ())
    mention_table.add(tx, entries[0].session.collection_id, mentioned)
    accounts = [each.account for each in entries if each.account and not each.event.withdrawn]
    if accounts and event_table.fullest(tx, accounts) > limits.USER_BYTES:
        raise Invalid(
            f"a token's user may store at most {limits.USER_BYTES} bytes of labels and settings, "
            "with those that have been changed or cleared since; delete some sessions first"
        )


def _catch_up(connection: Connection, session_id: str, state: State, last: int) -> State:
    return state.after(event_table.read(connection, session_id, state.version + 1, last))


def _outdated(before: State, after: State) -> list[int]:
    """The events whose every setting has now been replaced. The first holds labels too."""
    return sorted({*before.set_at.values()} - {*after.set_at.values(), 1})


@dataclass(frozen=True)
class SessionLog:
    catalog: Catalog
    views: Views
    results: ResultCache
    session_idle_seconds: float

    def open(self, caller: Caller, session_id: str, since: Moment | None = None) -> OpenSession:
        """The session as it is now, or as it was at a cursor's moment."""
        last = since.version if since else _NEWEST
        known: State = self.results.peek(("state", session_id), EMPTY)
        with self.catalog.read() as connection:
            # The log first: every item that it names is then within the collection's revision.
            start = known if known.version <= last else EMPTY
            state = _catch_up(connection, session_id, start, last)
            record, collection = find_session(connection, caller, session_id)
        if state.version > known.version:  # events never change, so they need not be read again
            self._remember(session_id, state)
        if time.time() - record.used_at > self.session_idle_seconds / 100:
            with self.catalog.write() as tx:
                session_table.mark_used(tx, session_id)
        return OpenSession(record, self.views.of(caller, collection, state, since))

    def views_of(
        self, caller: Caller, collection_id: int, session_ids: Sequence[str]
    ) -> dict[str, View]:
        """Of sessions that the caller may open, over one snapshot. Deleted ones are left out."""
        known = {key: self.results.peek(("state", key), EMPTY) for key in session_ids}
        with self.catalog.read() as connection:
            states = self._caught_up(connection, known)
            collection = living_collection(connection, collection_id)
        snapshot = self.views.replica.snapshot(collection)
        return {
            key: View(self.views, caller, snapshot, state)
            for key, state in states.items()
            if state.version
        }

    def _caught_up(self, connection: Connection, known: Mapping[str, State]) -> dict[str, State]:
        states = dict(known)
        versions = {key: state.version for key, state in known.items()}
        for key, events in event_table.read_since(connection, versions).items():
            states[key] = known[key].after(events)
            self._remember(key, states[key])
        return states

    def _remember(self, session_id: str, state: State) -> None:
        self.results.put(("state", session_id), state.size_bytes, state)

    def append(
        self,
        session: OpenSession,
        decide: Callable[[State], Event | None],
        meanwhile: Callable[[View], object] | None = None,
    ) -> tuple[OpenSession, int | None]:
        """Append the event that `decide` makes of the latest state, under the session's lock.

        Gives the session as that leaves it, and the event's version if there was one.

        `meanwhile` may be given the resulting view, in another thread, while the commit waits for
        the disk.
        """
        session_id, view = session.record.id, session.view
        state = view.state

        def write() -> dict[str, int] | None:
            nonlocal state
            if not (event := decide(state)):
                return None
            state = self.write(tx, view.caller, {record: (state, event)})[session_id]
            if event.labels and state.settings.shared:
                reservation_table.release(tx, session_id, view.caller.principal, [*event.labels])
            return {"version": state.version}

        with self.catalog.write() as tx:
            if not (locked := self.lock(tx, {session_id: state})):
                raise _missing(session_id)
            ((record, state),) = locked.items()
            was_behind = state.version > view.state.version
            written = once(tx, view.caller, write)
            view = replace(view, state=state)
            begun = meanwhile and not was_behind and second_thread.begin(partial(meanwhile, view))
        if begun:
            begun()
        if was_behind:  # another request's labels may name newer items
            view = replace(self.open(view.caller, session_id).view, state=state)
        return replace(session, view=view), written["version"] if written else None

    def lock(self, tx: Connection, known: Mapping[str, State]) -> dict[SessionRecord, State]:
        """The latest states of those sessions that still exist, until the transaction ends."""
        records = session_table.lock_all(tx, list(known))
        behind = {
            each.id: known[each.id] for each in records if each.version > known[each.id].version
        }
        states = {**known, **self._caught_up(tx, behind)}
        return {record: states[record.id] for record in records}

    def write(
        self, tx: Connection, caller: Caller, events: Mapping[SessionRecord, tuple[State, Event]]
    ) -> dict[str, State]:
        """Append one event to each of some locked sessions. Gives their new states by id."""
        entries, states = [], {}
        for record, (before, event) in events.items():
            states[record.id] = state = before.then(event)
            state.check_size()
            entries.append(Entry(record, state.version, event))
            if event.settings:
                expiry = time.time() + HISTORY_SECONDS
                event_table.expire(tx, record.id, _outdated(before, state), expiry)
                session_table.copy_settings(
                    tx, record.id, state.settings.name, state.settings.shared
                )
            after_commit(tx, partial(self._remember, record.id, state))
        if entries:
            store(tx, caller, entries)
            session_table.advance(tx, list(states))
        return states
