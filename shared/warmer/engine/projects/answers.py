"""Answers: each becomes a label in every class's session, in one transaction."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from warmer.engine.access.links import Links
from warmer.engine.access.receipts import earlier, once
from warmer.engine.access.signing import Signer
from warmer.engine.collections.naming import as_array
from warmer.engine.labels.opinions import is_disputed
from warmer.engine.labels.state import EMPTY, Keyed, State
from warmer.engine.projects.opening import OpenProject, find_project
from warmer.engine.sessions.log import SessionLog, check_manages
from warmer.engine.sessions.rounds import labelling, undoable
from warmer.engine.sessions.second_opinions import authorship
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid
from warmer.schemas.projects import (
    Answered,
    Answers,
    ClassOpinion,
    ProjectDisagreement,
    ProjectDisagreements,
    UndoAnswers,
)
from warmer.storage.catalog import project_table, reservation_table
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.event_table import Event, Label
from warmer.storage.catalog.session_table import SessionRecord

POSITIVE, NEGATIVE, SKIP = Label(kind="positive"), Label(kind="negative"), Label(kind="skip")
Locked = dict[str, tuple[SessionRecord, State]]
"""By the name of the class."""


def lock_classes(
    tx: Connection, log: SessionLog, project_id: str, known: Mapping[str, State]
) -> Locked:
    """The caller holds the project's lock. `known` has states that need not be read again."""
    sessions = project_table.sessions(tx, project_id)
    locked = log.lock(tx, {key: known.get(key, EMPTY) for key in sessions.values()})
    by_id = {record.id: (record, state) for record, state in locked.items()}
    return {name: by_id[key] for name, key in sessions.items() if key in by_id}


def write_labels(
    tx: Connection,
    log: SessionLog,
    caller: Caller,
    classes: Locked,
    labels: Mapping[str, Keyed],
    settle: bool,
) -> Answered:
    """The events have one time, by which undo finds them."""
    events, now = {}, time.time()
    for name, (record, state) in classes.items():
        if event := labelling(state, caller, labels[name], settle):
            event.at = now
            events[record] = state, event
    log.write(tx, caller, events)
    changed = {key for _, event in events.values() for key in event.labels or ()}
    return Answered(changed=len(changed), round=_round_at(now) if changed else None)


def _round_at(moment: float | None) -> int:
    return round(1e6 * (moment or 0))


def _by_class(
    request: Answers, names: Iterable[str], exclusive: bool
) -> dict[str, dict[str, Label | None]]:
    for field, others in (("skip", {*request.answers, *request.clear}), ("clear", request.answers)):
        if twice := [key for key in getattr(request, field) if key in others]:
            raise Invalid(f"the id {twice[0]!r} is in {field}, and in another field too")
    common: dict[str, Label | None] = dict.fromkeys(request.answers, NEGATIVE)
    common |= dict.fromkeys(request.skip, SKIP) | dict.fromkeys(request.clear)
    labels = {name: dict(common) for name in names}
    for item_id, answer in request.answers.items():
        given = [answer] if isinstance(answer, str) else answer or []
        if exclusive and len(set(given)) > 1:
            raise Invalid(
                f"item {item_id!r} has several classes, but this project's exclude each other"
            )
        for name in given:
            if name not in labels:
                raise Invalid(f"item {item_id!r}: the project has no class {name!r}")
            labels[name][item_id] = POSITIVE
    return labels


def _states(project: OpenProject) -> dict[str, State]:
    return {project.sessions[name]: view.state for name, view in project.views.items()}


def _opinions(project: OpenProject, key: int) -> list[ClassOpinion]:
    said: dict[str | None, ClassOpinion] = {}
    for name, view in project.views.items():
        for label in view.state.opinions_on(key):
            if label.kind != "skip":
                opinion = said.setdefault(
                    label.principal, ClassOpinion(classes=[], **authorship(label))
                )
                opinion.classes += [name] if label.kind == "positive" else []
    return list(said.values())


@dataclass(frozen=True)
class ProjectAnswers:
    catalog: Catalog
    signer: Signer
    log: SessionLog

    def give(self, caller: Caller, project_id: str, request: Answers) -> Answered:
        if known := earlier(self.catalog, caller):
            return Answered(**known)
        project = OpenProject.of(self.log, caller, project_id)
        if request.settle:
            check_manages(caller, project.record.owner, "settle a project's answers")
        states = _states(project)
        keys = project.keys_of([*request.answers, *request.skip, *request.clear])

        def write() -> dict[str, Any]:
            record, _ = find_project(tx, caller, project_id, lock=True)
            classes = lock_classes(tx, self.log, project_id, states)
            by_class = _by_class(request, classes, record.settings.exclusive)
            labels = {name: Keyed.of(each, keys) for name, each in by_class.items()}
            answered = write_labels(tx, self.log, caller, classes, labels, request.settle)
            reservation_table.release(tx, project_id, caller.principal, list(keys.values()))
            return answered.model_dump()

        with self.catalog.write() as tx:
            return Answered(**once(tx, caller, write))

    def undo(self, caller: Caller, project_id: str, request: UndoAnswers) -> Answered:
        """One call, in every class that it changed. If shared, only the caller's own."""
        states = _states(OpenProject.of(self.log, caller, project_id))

        def write() -> dict[str, Any]:
            find_project(tx, caller, project_id, lock=True)
            classes = lock_classes(tx, self.log, project_id, states).values()
            given = [(*each, one) for each in classes for one in undoable(each[1], caller)]
            wanted = request.round or max((_round_at(one.at) for *_, one in given), default=0)
            if not (given := [each for each in given if _round_at(each[2].at) == wanted]):
                which = f" in round {request.round}" if request.round else ""
                raise Conflict(f"there are no answers of yours{which} to undo")
            events = {
                record: (state, Event(withdrawn=[one.version])) for record, state, one in given
            }
            self.log.write(tx, caller, events)
            return {"changed": len({key for *_, one in given for key in one.labels})}

        with self.catalog.write() as tx:
            return Answered(**once(tx, caller, write))

    def disagreements(self, caller: Caller, project_id: str, limit: int) -> ProjectDisagreements:
        project = OpenProject.of(self.log, caller, project_id)
        states = {name: view.state for name, view in project.views.items()}
        every = (each for state in states.values() for each in state.opinions.items())
        disputed = list(dict.fromkeys(key for key, opinions in every if is_disputed(opinions)))
        snapshot = project.snapshot
        positions = project.first.visible.items(as_array(disputed))
        seen = np.flatnonzero(positions >= 0)
        keys = [disputed[place] for place in seen[:limit].tolist()]
        results = [
            ProjectDisagreement(
                **Links(self.signer, caller, snapshot.collection.id).fields(document),
                classes=[
                    n for n, s in states.items() if s.labels.get(key, SKIP).kind == "positive"
                ],
                opinions=_opinions(project, key),
            )
            for key, document in zip(keys, snapshot.documents(positions[seen[:limit]]), strict=True)
        ]
        return ProjectDisagreements(total=len(seen), results=results)
