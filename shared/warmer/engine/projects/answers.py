"""Giving a project answers, taking them back, and listing those on which people differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

from warmer.engine.access.links import Links
from warmer.engine.access.receipts import earlier, once
from warmer.engine.access.signing import Signer
from warmer.engine.collections.naming import as_array
from warmer.engine.labels.answers import ItemAnswers
from warmer.engine.labels.opinions import is_disputed
from warmer.engine.labels.state import by_key
from warmer.engine.projects.opening import OpenProject, lock_project
from warmer.engine.sessions.log import SessionLog, StoredProject, check_manages, signed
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
from warmer.storage.catalog import reservation_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Event, Statement


def _round_of(event: Event) -> int:
    """The number by which callers name a call's answers: its time, in microseconds."""
    return round(1e6 * (event.at or 0))


def _statements(request: Answers, project: StoredProject) -> dict[str, Statement]:
    """By id, as it was typed."""
    for field, others in (("skip", {*request.answers, *request.clear}), ("clear", request.answers)):
        if twice := [key for key in getattr(request, field) if key in others]:
            raise Invalid(f"the id {twice[0]!r} is in {field}, and in another field too")
    numbers, exclusive = {x.name: x.number for x in project.classes}, project.state.exclusive
    said = {}
    for item_id, answer in request.answers.items():
        names = {answer} if isinstance(answer, str) else set(answer or ())
        if exclusive and len(names) > 1:
            raise Invalid(
                f"item {item_id!r} has several classes, but this project's exclude each other"
            )
        if unknown := names - numbers.keys():
            raise Invalid(f"item {item_id!r}: the project has no class {min(unknown)!r}")
        classes = sorted((numbers[name], "positive") for name in names)
        # Where classes exclude each other, the negatives follow from the class, and go with it.
        rest = {} if exclusive and names else {"others": "negative"}
        said[item_id] = Statement(classes=classes, whole=True, **rest)
    said |= dict.fromkeys(request.skip, Statement(others="skip", whole=True))
    return said | dict.fromkeys(request.clear, Statement(whole=True))


def _is_news(before: ItemAnswers, after: ItemAnswers, caller: Caller, effect: str) -> bool:
    def said(answers: ItemAnswers) -> list[object]:
        each = [x for x in answers.each if effect != "opinion" or x.principal == caller.principal]
        return [(x.content, effect == "settle" and x.word.settled) for x in each]

    return len(before.each) != len(after.each) or said(before) != said(after)


def _disagreement(answers: ItemAnswers, names: Mapping[int, str]) -> dict[str, Any] | None:
    """The classes that count and everyone's opinions, if people differ on a class."""
    chosen = sorted({n for each in answers.each for n in each.chosen if n in names})
    labels = {number: answers.of_class(number) for number in chosen}
    if not any(is_disputed(each.opinions) for each in labels.values()):
        return None
    opinions = [
        ClassOpinion(classes=classes, **authorship(each.word))
        for each in answers.each
        if (classes := [names[n] for n in chosen if n in each.chosen])
        or each.word.kind == "negative"
    ]
    counting = [names[n] for n, x in labels.items() if x.label and x.label.kind == "positive"]
    return {"classes": counting, "opinions": opinions}


@dataclass(frozen=True)
class ProjectAnswers:
    catalog: Catalog
    signer: Signer
    log: SessionLog

    def give(self, caller: Caller, project_id: str, request: Answers) -> Answered:
        if known := earlier(self.catalog, caller):
            return Answered(**known)
        opened = OpenProject.of(self.log, caller, project_id)
        if request.settle:
            check_manages(caller, opened.record.owner, "settle a project's answers")
        keys = opened.keys_of([*request.answers, *request.skip, *request.clear])

        def write() -> dict[str, Any]:
            log, project = lock_project(tx, self.log, caller, project_id)
            said, ids = by_key(_statements(request, project), keys)
            unsettled = "opinion" if project.record.settings.shared else "replace"
            effect, state = "settle" if request.settle else unsettled, project.state
            event = signed(caller, ids.values(), answers=said, effect=effect, gone=project.gone)
            tried = state.answers_after(event)
            news = [k for k in said if _is_news(state.answers(k), tried[k], caller, effect)]
            if news:
                event.answers, event.ids = {k: said[k] for k in news}, [ids[k] for k in news]
                self.log.write_project(tx, caller, log, project, event)
            reservation_table.release(tx, project_id, caller.principal, list(said))
            return {"changed": len(news), "round": _round_of(event) if news else None}

        with self.catalog.write() as tx:
            return Answered(**once(tx, caller, write))

    def undo(self, caller: Caller, project_id: str, request: UndoAnswers) -> Answered:
        """One call, also one to a class's session. If shared, only the caller's own."""

        def write() -> dict[str, Any]:
            log, project = lock_project(tx, self.log, caller, project_id)
            shared, gone = project.record.settings.shared, set(project.gone)
            for each in reversed(project.state.rounds.values()):
                event = each.event
                is_final = event.added or (event.rounds and gone >= event.rounds.keys())
                is_own = not shared or each.given.principal == caller.principal
                if is_own and not is_final and request.round in (None, _round_of(event)):
                    self.log.write_project(
                        tx, caller, log, project, Event(withdrawn=[each.version])
                    )
                    return {"changed": len(each.statements)}
            which = f" in round {request.round}" if request.round else ""
            raise Conflict(f"there are no answers of yours{which} to undo")

        OpenProject.of(self.log, caller, project_id)  # so that the log is not read under the lock
        with self.catalog.write() as tx:
            return Answered(**once(tx, caller, write))

    def disagreements(self, caller: Caller, project_id: str, limit: int) -> ProjectDisagreements:
        project = OpenProject.of(self.log, caller, project_id)
        state, names = project.state, {each.number: each.name for each in project.classes}
        compared = (key for key in state.history if len(state.answers(key).each) > 1)
        found = {key: x for key in compared if (x := _disagreement(state.answers(key), names))}
        seen = list(compress(found, project.visible.items(as_array(found)) >= 0))
        links = Links(self.signer, caller, project.snapshot.collection.id)
        results = [
            ProjectDisagreement(**links.fields(document), **found[key])
            for key, document in zip(seen, project.visible.documents(seen[:limit]), strict=False)
        ]
        return ProjectDisagreements(total=len(seen), results=results)
