"""Reading a session's log of events into a view, and appending to the log.

A project's classes have their labels from the project's one log, and add theirs to it.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

from warmer.engine.access.lookup import owns
from warmer.engine.access.receipts import once
from warmer.engine.labels.project_state import ProjectState
from warmer.engine.labels.state import EMPTY, State
from warmer.engine.ranking.cursors import HISTORY_SECONDS, Moment
from warmer.engine.ranking.views import View, Views
from warmer.engine.result_cache import ResultCache
from warmer.scheduling import second_thread
from warmer.schemas import limits
from warmer.schemas.keys import Caller, is_user
from warmer.schemas.problems import Forbidden, Invalid, NotFound
from warmer.storage.catalog import (
    event_table,
    mention_table,
    project_table,
    reservation_table,
    session_table,
)
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection, after_commit
from warmer.storage.catalog.event_table import Author, Event, Label, Settings, Statement
from warmer.storage.catalog.project_table import ClassRecord, ProjectRecord
from warmer.storage.catalog.session_table import Found, SessionRecord

_NEWEST = 2**62
BYTES_PER_ID = 100
"""About what an event, or an id in one, takes in an index or in memory, beside its own text."""


@dataclass(frozen=True, eq=False)
class StoredProject:
    record: ProjectRecord
    classes: list[ClassRecord]
    state: ProjectState

    def member(self, session_id: str) -> ClassRecord:
        for each in self.classes:
            if each.session_id == session_id:
                return each
        raise _missing(session_id)

    @property
    def gone(self) -> list[int]:
        """The numbers of the classes that have been deleted."""
        return sorted({*range(1, self.state.newest + 1)} - {each.number for each in self.classes})

    def after(self, connection: Connection, last: int = _NEWEST) -> "StoredProject":
        """As its log stood at a version."""
        state = self.state if self.state.version <= last else ProjectState(self.state.exclusive)
        events = event_table.read(connection, self.record.id, state.version + 1, last)
        return replace(self, state=state.after(events))


class Shown(NamedTuple):
    """The id that something has now, the label that counts, and each person's."""

    id: str
    label: Label
    opinions: Sequence[Label]


@dataclass(frozen=True, eq=False)
class OpenSession:
    """`project` is set for a project's class."""

    record: SessionRecord
    view: View
    project: StoredProject | None = None

    @property
    def _own(self) -> list[str | None]:
        """The principals of the caller's labels. Unsigned labels are the owner's."""
        principal = self.view.caller.principal
        return [principal, None] if self.record.owner == principal else [principal]

    def known_ids(self) -> dict[int, str]:
        """Others may have labelled hidden items, so a caller with a filter knows only their own."""
        return self.view.state.known_ids(self._own if self.view.caller.filter else None)

    def shown(self) -> dict[int, Shown]:
        """What the caller may be told of the labels, oldest first. Of hidden items, their own."""
        view, known, own = self.view, self.known_ids(), self._own
        state, told = view.state, dict[int, tuple[Label, Sequence[Label]]]()
        # A concept's labels keep their authors, but were brought by whoever made the session.
        first = next((x.labels for x in state.given if x.version == 1 and x.principal in own), {})
        positions = view.labelled.positions.tolist()
        for (key, label), at in zip(state.labels.items(), positions, strict=True):
            opinions = state.opinions_on(key)
            if at >= 0 or (key in known and not view.caller.filter):
                told[key] = label, opinions
            elif key in known:
                mine = [x for x in opinions if x.principal in own or x is first.get(key)]
                told |= {key: (mine[-1], mine[-1:])} if mine else {}
        ids = view.visible.ids_of({key: known.get(key, "") for key in told})
        return {key: Shown(ids[key], *each) for key, each in told.items()}


def _missing(session_id: str) -> NotFound:
    return NotFound(f"there is no session {session_id!r}")


def lock_logs(tx: Connection, session: SessionRecord) -> tuple[SessionRecord, SessionRecord]:
    """The latest records of the log that holds a session's labels, and of the session itself."""
    found = session_table.lock_all(tx, [session.project_id or session.id, session.id])
    if not found or found[-1].id != session.id:
        raise _missing(session.id)
    return found[0], found[-1]


def find_session(connection: Connection, caller: Caller, session_id: str) -> Found:
    found = session_table.find(connection, session_id)
    if found and may_open(caller, found.collection, found.record.owner, found.record.shared):
        return found
    raise _missing(session_id)


def may_open(caller: Caller, collection: Collection, owner: str, shared: bool) -> bool:
    living = collection.name is not None and caller.may_use(collection.name)
    # A search key can make up users, who would outvote a team. So they join only its own work.
    may_join = not caller.user_of or caller.user_of == owner.partition("/")[0]
    is_guest = shared and may_join and collection.tenant == caller.tenant
    return living and (is_guest or owns(caller, collection.tenant, owner))


def check_manages(caller: Caller, owner: str, what: str) -> None:
    """Of something that the caller may open."""
    if not owns(caller, caller.tenant, owner):
        raise Forbidden(f"only its maker, or a key of scope write, may {what}")


def signed(caller: Caller, ids: Iterable[str], **fields: Any) -> Event:
    """An event with labels or answers that the caller gives now."""
    author = Author(principal=caller.principal, name=caller.author)
    return Event(ids=list(ids), author=author, at=time.time(), **fields)


def store(
    tx: Connection, caller: Caller, session: SessionRecord, version: int, event: Event
) -> None:
    """Every event of a caller's is stored through here."""
    account, size_bytes = caller.account, None
    if account:
        # Users' own sessions share one allowance. Each of a key's sessions gives a user another.
        account += "" if is_user(session.owner) else session.id
        named = len(event.keys) + len((event.settings and event.settings.candidates) or ())
        size_bytes = len(event.model_dump_json(exclude_unset=True).encode())
        size_bytes += BYTES_PER_ID * (named + 1)
    event_table.append(tx, session, version, event, account, size_bytes)
    mention_table.add(tx, session.collection_id, session.id, event.keys)
    if account and not event.withdrawn and event_table.bytes_of(tx, account) > limits.USER_BYTES:
        raise Invalid(
            f"a token's user may store at most {limits.USER_BYTES} bytes of labels and settings, "
            "with those that have been changed or cleared since; delete some sessions first"
        )


def unread_project(connection: Connection, project_id: str) -> StoredProject | None:
    """Before the first event of its log."""
    if (record := project_table.find(connection, project_id)) is None:
        return None
    classes = project_table.classes(connection, project_id)
    return StoredProject(record, classes, ProjectState(record.settings.exclusive))


def read_states(connection: Connection, sessions: Iterable[SessionRecord]) -> Iterator[State]:
    """For a job, which has nothing cached. All statements of the connection must see one moment."""

    @cache
    def read(project_id: str) -> StoredProject | None:
        project = unread_project(connection, project_id)
        return project and project.after(connection)

    for session in sessions:
        state = EMPTY.after(event_table.read(connection, session.id, 1, session.version))
        if project := read(session.project_id) if session.project_id else None:
            state = project.state.of_class(project.member(session.id), state)
        yield state


def _for_the_project(event: Event, project: StoredProject, member: ClassRecord) -> Event:
    """What a class's session adds to its project's log. For new settings, an empty event."""
    state = project.state
    if event.withdrawn:
        named = (x.version for x in state.rounds.values() if x.number_in(member) in event.withdrawn)
        return Event(withdrawn=list(named))
    if not event.labels:
        return Event()
    return Event(
        answers={key: Statement(classes=[(member.number, x)]) for key, x in event.labels.items()},
        rounds={member.number: state.version + 1 - member.offset},
        gone=project.gone,
        **event.model_dump(include={"ids", "ranks", "effect", "author", "at"}),
    )


def _outdated(before: State, after: State) -> list[int]:
    """The events whose every setting has now been replaced. The first holds labels too."""
    return sorted({*before.set_at.values()} - {*after.set_at.values(), 1})


@dataclass(frozen=True)
class SessionLog:
    catalog: Catalog
    views: Views
    results: ResultCache
    session_idle_seconds: float
    # Apart, so that the models of a project's many classes cannot push out its answers.
    projects: ResultCache = field(default_factory=ResultCache)

    def read(self, caller: Caller, session_id: str, since: Moment | None = None) -> OpenSession:
        """The session as it is now, or as it was at a cursor's moment."""
        last, project = since.version if since else _NEWEST, None
        with self.catalog.read() as connection:
            # Every item that the log names must be within the collection's revision. So a log is
            # read no further than the version that came with that revision, or else before it.
            record, collection, asked = find_session(connection, caller, session_id)
            if record.project_id:
                project, state = self._class_state(connection, record, last)
                record, collection, asked = find_session(connection, caller, session_id)
            else:
                state = self._own_state(connection, session_id, min(last, record.version))
        snapshot = self.views.replica.snapshot(collection)
        view = View(self.views, caller, snapshot, state, session_id, since, latest_asking=asked)
        return OpenSession(record, view, project)

    def open(self, caller: Caller, session_id: str, since: Moment | None = None) -> OpenSession:
        """As `read`, and it puts off the session's expiry."""
        session = self.read(caller, session_id, since)
        if time.time() - session.record.used_at > self.session_idle_seconds / 100:
            with self.catalog.write() as tx:
                session_table.mark_used(tx, session_id)
        return session

    def _own_state(self, connection: Connection, session_id: str, last: int = _NEWEST) -> State:
        known: State = self.results.peek(("state", session_id), EMPTY)
        if known.version == last:
            return known
        start = known if known.version < last else EMPTY
        state = start.after(event_table.read(connection, session_id, start.version + 1, last))
        if state.version > known.version:  # events never change, so they need not be read again
            self._remember(session_id, state)
        return state

    def _remember(self, session_id: str, state: State) -> None:
        self.results.put(("state", session_id), state.size_bytes, state)

    def own_states(
        self, connection: Connection, project: StoredProject
    ) -> dict[ClassRecord, State]:
        """What each class's own log holds."""
        known = {
            x.session_id: self.results.peek(("state", x.session_id), EMPTY) for x in project.classes
        }
        versions = {key: state.version for key, state in known.items()}
        for key, events in event_table.read_since(connection, versions).items():
            known[key] = known[key].after(events)
            self._remember(key, known[key])
        return {each: known[each.session_id] for each in project.classes}

    def project(self, connection: Connection, project_id: str) -> StoredProject | None:
        if (project := unread_project(connection, project_id)) is None:
            return None
        known: ProjectState = self.projects.peek(project_id, project.state)
        project = replace(project, state=known).after(connection)
        if project.state is not known:
            self._remember_project(project)
        return project

    def _remember_project(self, project: StoredProject) -> None:
        self.projects.put(project.record.id, project.state.size_bytes, project.state)

    def _class_state(
        self, connection: Connection, session: SessionRecord, last: int = _NEWEST
    ) -> tuple[StoredProject, State]:
        if (project := self.project(connection, session.project_id or "")) is None:
            raise _missing(session.id)
        member = project.member(session.id)
        if project.state.version > last + member.offset:
            project = project.after(connection, last + member.offset)
        version = project.state.version - member.offset
        state: State = self.results.peek(("class", session.id), EMPTY)
        if state.version != version:
            state = project.state.of_class(member, self._own_state(connection, session.id, version))
            self._remember_class(session.id, state)
        return project, state

    def _remember_class(self, session_id: str, state: State) -> None:
        self.results.put(("class", session_id), state.size_bytes, state)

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
        view, caller, project = session.view, session.view.caller, session.project
        state = view.state

        def write() -> dict[str, int] | None:
            nonlocal state, project
            if not (event := decide(state)):
                return None
            if project:
                project, state = self._write_in_class(tx, caller, log, record, project, event)
            else:
                state = self._write(tx, caller, record, state, state.version + 1, event)
            if event.labels and state.settings.shared:
                for scope in dict.fromkeys([log.id, record.id]):
                    reservation_table.release(tx, scope, caller.principal, event.keys)
            return {"version": state.version}

        with self.catalog.write() as tx:
            log, record = lock_logs(tx, session.record)
            if project:
                project, state = self._class_state(tx, record)
            elif record.version > state.version:
                state = self._own_state(tx, record.id)
            was_behind = state.version > view.state.version
            written = once(tx, caller, write)
            view = replace(view, state=state)
            begun = meanwhile and not was_behind and second_thread.begin(partial(meanwhile, view))
        if begun:
            begun()
        if was_behind:  # another request's labels may name newer items
            view = replace(self.open(caller, record.id).view, state=state)
        return replace(session, view=view, project=project), written["version"] if written else None

    def _write(
        self,
        tx: Connection,
        caller: Caller,
        record: SessionRecord,
        before: State,
        version: int,
        event: Event,
    ) -> State:
        """To a locked session's own log."""
        state = before.after([(version, event)])
        state.check_size()
        if event.settings:
            expiry = time.time() + HISTORY_SECONDS
            event_table.expire(tx, record.id, _outdated(before, state), expiry)
            session_table.copy_settings(tx, record.id, state.settings.name, state.settings.shared)
        store(tx, caller, record, version, event)
        session_table.advance(tx, record.id, version)
        after_commit(tx, partial(self._remember, record.id, state))
        return state

    def _write_in_class(
        self,
        tx: Connection,
        caller: Caller,
        log: SessionRecord,
        record: SessionRecord,
        project: StoredProject,
        event: Event,
    ) -> tuple[StoredProject, State]:
        member, own = project.member(record.id), self._own_state(tx, record.id)
        project = self.write_project(
            tx, caller, log, project, _for_the_project(event, project, member)
        )
        if event.settings:
            own = self._write(tx, caller, record, own, project.state.version - member.offset, event)
        else:
            session_table.mark_used(tx, record.id)
        state = project.state.of_class(member, own)
        state.check_size()
        after_commit(tx, partial(self._remember_class, record.id, state))
        return project, state

    def write_project(
        self,
        tx: Connection,
        caller: Caller,
        log: SessionRecord,
        project: StoredProject,
        event: Event,
    ) -> StoredProject:
        """To its locked log. `project` must have been read under that lock."""
        project = replace(project, state=project.state.then(event))
        if event.answers or event.withdrawn:
            self._check_size(tx, project)
        store(tx, caller, log, project.state.version, event)
        session_table.advance(tx, log.id, project.state.version)
        after_commit(tx, partial(self._remember_project, project))
        return project

    def _check_size(self, connection: Connection, project: StoredProject) -> None:
        """No class has more labels than the project has items, so few ever need counting."""
        state, items = project.state, len(project.state.history)
        if items > limits.LABELS:
            items = sum(bool(state.answers(key).each) for key in state.history)
        if items > limits.PUBLISHED_LABELS:
            for member, own in self.own_states(connection, project).items():
                if items > own.most_labels:
                    state.of_class(member, own).check_size()

    def set_in_classes(
        self,
        tx: Connection,
        caller: Caller,
        log: SessionRecord,
        project: StoredProject,
        settings: Callable[[str], Settings],
    ) -> None:
        """`settings` gives the changes for a class, by its name."""
        version = self.write_project(tx, caller, log, project, Event()).state.version
        locked = session_table.lock_all(tx, [each.session_id for each in project.classes])
        states = self.own_states(tx, project)
        for record in locked:
            member = project.member(record.id)
            event = Event(settings=settings(member.name))
            self._write(tx, caller, record, states[member], version - member.offset, event)
