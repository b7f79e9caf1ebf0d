"""Creating, describing, changing and deleting projects, and adding classes to them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from warmer.engine.access.fields import check_fields, may_see
from warmer.engine.access.lookup import find_collection, lock_collection, read_collection
from warmer.engine.access.receipts import earlier, once
from warmer.engine.labels.state import Keyed, State
from warmer.engine.projects.answers import NEGATIVE, lock_classes, write_labels
from warmer.engine.projects.opening import find_project
from warmer.engine.ranking.views import Views
from warmer.engine.sessions.lifecycle import insert_session
from warmer.engine.sessions.log import SessionLog, check_manages, may_open, signed
from warmer.engine.stamps import new_id, timestamp
from warmer.schemas import limits
from warmer.schemas import projects as schemas
from warmer.schemas.filters import named_fields
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid
from warmer.schemas.sessions import NewSession
from warmer.storage.catalog import project_table, session_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.event_table import Event, Label, LabelChanges, Settings
from warmer.storage.catalog.project_table import ProjectRecord

_IMPLIED = Label(kind="negative", author=None)
"""What an earlier answer means for a later class. It has no author, so any answer replaces it."""


def _describe(
    connection: Connection, record: ProjectRecord, collection: Collection
) -> schemas.Project:
    return schemas.Project(
        id=record.id,
        collection=collection.name or "",
        created_at=timestamp(record.created_at),
        sessions=project_table.sessions(connection, record.id),
        **record.settings.model_dump(),
    )


def _passed_on(project: schemas.ProjectValues, name: str) -> Settings:
    """The settings that a class's session has from its project. With a name, it never expires."""
    same = project.model_dump(include={"shared", "second_opinions", "filter"})
    return Settings(name=f"{project.name}: {name}", **same)


def _examples(starts: Mapping[str, State], exclusive: bool) -> LabelChanges:
    """What the new classes' first positives mean for every other class."""
    owners: dict[int, str] = {}
    for name, state in starts.items() if exclusive else ():
        for key in state.keys("positive"):
            if owners.setdefault(key, name) != name:
                raise Invalid(
                    f"item {state.known_ids()[key]!r} is in both {owners[key]!r} and {name!r}, "
                    "but this project's classes exclude each other"
                )
    return dict.fromkeys(owners, NEGATIVE)


@dataclass(frozen=True)
class Projects:
    catalog: Catalog
    views: Views
    log: SessionLog

    def _starts(
        self, caller: Caller, collection: Collection, request: schemas.NewClasses
    ) -> dict[str, State]:
        starts = {}
        for name, start in request.classes.items():
            try:
                starts[name] = self.views.of_request(
                    caller, collection, NewSession(**dict(start))
                ).state
            except Invalid as error:
                raise Invalid(f"class {name!r}: {error}") from None
        return starts

    def _add(
        self, tx: Connection, caller: Caller, record: ProjectRecord, starts: Mapping[str, State]
    ) -> None:
        """An earlier answer of "none" says nothing of a new class, so it becomes no label of it."""
        classes, exclusive = lock_classes(tx, self.log, record.id, {}), record.settings.exclusive
        if taken := classes.keys() & starts.keys():
            raise Conflict(f"the project has a class {min(taken)!r} already")
        if len(classes) + len(starts) > limits.CLASSES:
            raise Invalid(f"a project may have at most {limits.CLASSES} classes")
        examples = _examples(starts, exclusive)
        others = (state.keys("positive") for _, state in classes.values() if exclusive)
        negatives: LabelChanges = {key: _IMPLIED for keys in others for key in keys} | examples
        states = [*(state for _, state in classes.values()), *starts.values()]
        ids = {key: name for state in states for key, name in state.known_ids().items()}
        for_all = dict.fromkeys(classes, Keyed(examples, ids))
        write_labels(tx, self.log, caller, classes, for_all, settle=True)
        sessions = {}
        for name, start in starts.items():
            settings = start.settings.model_copy(
                update=_passed_on(record.settings, name).model_dump(exclude_unset=True)
            )
            first = signed(caller, negatives | start.rounds[0], ids, settings=settings)
            sessions[name] = insert_session(tx, caller, record.owner, record.collection_id, first)
        project_table.add_classes(tx, record.id, sessions)

    def create(self, caller: Caller, name: str, request: schemas.NewProject) -> schemas.Project:
        if known := earlier(self.catalog, caller):
            return self.get(caller, known)
        collection = read_collection(self.catalog, caller, name)
        starts = self._starts(caller, collection, request)
        settings = schemas.ProjectValues(**request.model_dump(exclude={"classes"}))

        def insert() -> str:
            lock_collection(tx, collection.id)
            record = ProjectRecord(new_id(), collection.id, caller.principal, time.time(), settings)
            project_table.insert(tx, record)
            self._add(tx, caller, record, starts)
            return record.id

        with self.catalog.write() as tx:
            created = once(tx, caller, insert)
        return self.get(caller, created)

    def add_classes(
        self, caller: Caller, project_id: str, request: schemas.NewClasses
    ) -> schemas.Project:
        with self.catalog.read() as connection:
            record, collection = find_project(connection, caller, project_id)
        check_manages(caller, record.owner, "add a class")
        starts = self._starts(caller, collection, request)
        with self.catalog.write() as tx:
            record, _ = find_project(tx, caller, project_id, lock=True)
            once(tx, caller, lambda: self._add(tx, caller, record, starts))
        return self.get(caller, project_id)

    def get(self, caller: Caller, project_id: str) -> schemas.Project:
        with self.catalog.read() as connection:
            record, collection = find_project(connection, caller, project_id)
            check_fields(caller, record.settings.filter)
            return _describe(connection, record, collection)

    def list_all(self, caller: Caller, name: str) -> schemas.Projects:
        """Newest first."""
        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
            found = [
                _describe(connection, record, collection)
                for record in project_table.of_collection(connection, collection.id)
                if may_open(caller, collection, record.owner, record.settings.shared)
                and all(
                    may_see(caller, each) for each in named_fields(record.settings.filter or {})
                )
            ]
        return schemas.Projects(projects=found)

    def change(
        self, caller: Caller, project_id: str, request: schemas.ProjectSettings
    ) -> schemas.Project:
        changes = request.model_dump(exclude_unset=True)
        with self.catalog.write() as tx:
            record, _ = find_project(tx, caller, project_id, lock=True)
            check_manages(caller, record.owner, "change a project's settings")
            settings = record.settings.model_copy(update=changes)
            project_table.set_settings(tx, project_id, settings)
            events = {}
            for name, (session, state) in lock_classes(tx, self.log, project_id, {}).items():
                own = _passed_on(settings, name).model_dump(include=set(changes))
                events[session] = state, Event(settings=Settings(**own))
            self.log.write(tx, caller, events if changes else {})
        return self.get(caller, project_id)

    def delete(self, caller: Caller, project_id: str) -> None:
        """With the sessions of its classes."""
        with self.catalog.write() as tx:
            record, _ = find_project(tx, caller, project_id, lock=True)
            check_manages(caller, record.owner, "delete a project")
            for session_id in sorted(project_table.sessions(tx, project_id).values()):
                session_table.delete(tx, session_id)
            project_table.delete(tx, project_id)
