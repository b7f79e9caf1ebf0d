"""Creating, describing, changing and deleting projects, and adding classes to them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from warmer.engine.access.fields import check_fields, may_see
from warmer.engine.access.lookup import find_collection, lock_collection, owns, read_collection
from warmer.engine.access.receipts import earlier, once
from warmer.engine.labels.state import State
from warmer.engine.projects.opening import find_project, lock_project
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
from warmer.storage.catalog.event_table import Event, Label, Settings, Statement
from warmer.storage.catalog.project_table import ClassRecord, ProjectRecord
from warmer.storage.catalog.session_table import SessionRecord


def _describe(
    connection: Connection, caller: Caller, record: ProjectRecord, collection: Collection
) -> schemas.Project:
    return schemas.Project(
        id=record.id,
        collection=collection.name or "",
        created_at=timestamp(record.created_at),
        sessions={x.name: x.session_id for x in project_table.classes(connection, record.id)},
        version=session_table.version_of(connection, record.id),
        can_manage=owns(caller, collection.tenant, record.owner),
        **record.settings.model_dump(),
    )


def _passed_on(project: schemas.ProjectValues, name: str) -> Settings:
    """The settings that a class's session has from its project."""
    same = project.model_dump(include={"shared", "second_opinions", "filter"})
    return Settings(name=f"{project.name}: {name}", **same)


def _first_answers(
    caller: Caller, starts: Mapping[str, State], after: int, exclusive: bool
) -> Event:
    """The event that adds classes, whose numbers come after this one, with their examples."""
    said: dict[int, list[tuple[int, Label]]] = {}
    ids = {key: name for start in starts.values() for key, name in start.known_ids().items()}
    owners: dict[int, str] = {}
    for number, (name, start) in enumerate(starts.items(), after + 1):
        for key, label in start.labels.items():
            said.setdefault(key, []).append((number, label))
            if exclusive and label.kind == "positive" and owners.setdefault(key, name) != name:
                raise Invalid(
                    f"item {ids[key]!r} is in both {owners[key]!r} and {name!r}, "
                    "but this project's classes exclude each other"
                )
    answers = {key: Statement(classes=labels) for key, labels in said.items()}
    return signed(caller, map(ids.__getitem__, said), answers=answers, added=after + len(starts))


@dataclass(frozen=True)
class Projects:
    catalog: Catalog
    views: Views
    log: SessionLog

    def _check_filter(
        self, caller: Caller, collection: Collection, request: schemas.ProjectSettings
    ) -> None:
        if request.filter:  # it is refused if a session's would be
            self.views.of_request(caller, collection, NewSession(filter=request.filter))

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
        self, tx: Connection, caller: Caller, project_id: str, starts: Mapping[str, State]
    ) -> None:
        log, project = lock_project(tx, self.log, caller, project_id)
        record, before = project.record, project.state
        if taken := {each.name for each in project.classes} & starts.keys():
            raise Conflict(f"the project has a class {min(taken)!r} already")
        if len(project.classes) + len(starts) > limits.CLASSES:
            raise Invalid(f"a project may have at most {limits.CLASSES} classes")
        event = _first_answers(caller, starts, before.newest, before.exclusive)
        self.log.write_project(tx, caller, log, project, event)
        added = []
        for number, (name, start) in enumerate(starts.items(), before.newest + 1):
            passed_on = _passed_on(record.settings, name).model_dump(exclude_unset=True)
            first = Event(settings=start.settings.model_copy(update=passed_on))
            session = insert_session(
                tx, caller, record.owner, record.collection_id, first, record.id
            )
            added.append(ClassRecord(session, name, number, offset=before.version))
        project_table.add_classes(tx, record.id, added)

    def create(self, caller: Caller, name: str, request: schemas.NewProject) -> schemas.Project:
        if known := earlier(self.catalog, caller):
            return self.get(caller, known)
        collection = read_collection(self.catalog, caller, name)
        self._check_filter(caller, collection, request)
        starts = self._starts(caller, collection, request)
        settings = schemas.ProjectValues(**request.model_dump(exclude={"classes"}))

        def insert() -> str:
            lock_collection(tx, collection.id)
            made, owner, now = new_id(), caller.principal, time.time()
            project_table.insert(tx, ProjectRecord(made, collection.id, owner, now, settings))
            log = SessionRecord(made, collection.id, owner, 0, now, now, project_id=made)
            session_table.insert(tx, log)
            self._add(tx, caller, made, starts)
            return made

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
            once(tx, caller, lambda: self._add(tx, caller, project_id, starts))
        return self.get(caller, project_id)

    def get(self, caller: Caller, project_id: str) -> schemas.Project:
        with self.catalog.read() as connection:
            record, collection = find_project(connection, caller, project_id)
            check_fields(caller, record.settings.filter)
            return _describe(connection, caller, record, collection)

    def list_all(self, caller: Caller, name: str) -> schemas.Projects:
        """Newest first."""
        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
            found = [
                _describe(connection, caller, record, collection)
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
        with self.catalog.read() as connection:
            _, collection = find_project(connection, caller, project_id)
        self._check_filter(caller, collection, request)

        def write() -> None:
            log, project = lock_project(tx, self.log, caller, project_id)
            check_manages(caller, project.record.owner, "change a project's settings")
            settings = project.record.settings.model_copy(update=changes)

            def of_class(name: str) -> Settings:
                return Settings(**_passed_on(settings, name).model_dump(include=set(changes)))

            if changes:
                project_table.set_settings(tx, project_id, settings)
                self.log.set_in_classes(tx, caller, log, project, of_class)

        with self.catalog.write() as tx:
            once(tx, caller, write)
        return self.get(caller, project_id)

    def delete(self, caller: Caller, project_id: str) -> None:
        """With the sessions of its classes."""
        with self.catalog.write() as tx:
            session_table.lock_all(tx, [project_id])
            check_manages(caller, find_project(tx, caller, project_id)[0].owner, "delete a project")
            classes = project_table.classes(tx, project_id)
            session_table.delete(tx, [project_id, *(each.session_id for each in classes)])
            project_table.delete(tx, project_id)
