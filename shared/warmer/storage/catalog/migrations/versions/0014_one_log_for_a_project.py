"""A project's answers move from its classes' sessions into one log of the project's.

The events that one call added to several sessions have the same time and author, and become one.
Labels that were undone are left out, and so are those that a later class had only inherited.
"""

import heapq
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = dict[str, Any]


def _table(name: str, plain: str, json: str = "") -> sa.TableClause:
    typed = (sa.column(each, sa.JSON()) for each in json.split())
    return sa.table(name, *map(sa.column, plain.split()), *typed)


PROJECTS = _table("projects", "id collection_id owner created_at")
CLASSES = _table("project_classes", "session_id project_id number offset")
SESSIONS = _table("sessions", "id collection_id owner version created_at used_at project_id")
EVENTS = _table("events", "session_id version guest account bytes", "change")
MENTIONS = _table("mentions", "session_id key collection_id")
AUDITS = _table("audits", "id session_id", "answers")
JOBS = _table("jobs", "id collection_id kind", "input")


class Labelling(NamedTuple):
    """An event of the class with this number."""

    number: int
    row: Any

    @property
    def call(self) -> tuple[Any, ...]:
        change, first = self.row.change, self.number if self.row.version == 1 else 0
        return change["at"], change["author"], change.get("effect", "replace"), first


def _standing(number: int, session_id: str) -> list[Labelling]:
    own = sa.select(EVENTS).where(EVENTS.c.session_id == session_id).order_by(EVENTS.c.version)
    rows = op.get_bind().execute(own).all()
    undone = {version for row in rows for version in row.change.get("withdrawn", ())}
    return [Labelling(number, x) for x in rows if "labels" in x.change and x.version not in undone]


def _statement(labels: dict[int, Any], classes: set[int]) -> Json:
    """An answer about every class need not name its negatives."""
    plain = {x for x in labels.values() if not isinstance(x, dict)}
    if labels.keys() == classes and not any(isinstance(x, dict) for x in labels.values()):
        if plain <= {"positive", "negative"}:
            chosen = [pair for pair in labels.items() if pair[1] == "positive"]
            return {"classes": chosen, "others": "negative", "whole": True}
        if len(plain) == 1:
            return {"others": plain.pop(), "whole": True}
    return {"classes": list(labels.items())}


def _joined(project: Any, sessions: dict[int, str]) -> Iterator[Json]:
    """The rows of the project's log, without their versions."""
    logs = [_standing(*each) for each in sessions.items()]
    classes: set[int] = set()
    inherited: dict[str, set[int]] = {}
    merged = heapq.merge(*logs, key=lambda each: each.call[0])
    for (at, author, effect, added), group in groupby(merged, lambda each: each.call):
        events, said, ids = list(group), dict[str, dict[int, Any]](), {}
        for number, row in events:
            labels = row.change["labels"]
            for (key, label), name in zip(labels.items(), row.change.get("ids", ()), strict=True):
                if isinstance(label, dict) and "author" in label:
                    inherited.setdefault(key, set()).add(number)
                else:
                    said.setdefault(key, {})[number], ids[key] = label, name
                    inherited.get(key, set()).discard(number)
        for key, labels in said.items():
            # A correction to "none" was not written to a class that had inherited that label.
            if all(each == "negative" for each in labels.values()):
                labels.update(dict.fromkeys(inherited.get(key, ()), "negative"))
        change = {"ids": list(ids.values()), "author": author, "at": at, "effect": effect}
        if added:
            classes.add(added)
            change["added"] = max(classes)
        else:
            change["rounds"] = {str(number): row.version for number, row in events}
        # A class's examples, or a label in a project of one class, say nothing of later classes.
        whole = classes if len(events) > 1 else set()
        change["answers"] = {key: _statement(each, whole) for key, each in said.items()}
        number, row = events[0]
        account = row.account and row.account.removesuffix(sessions[number]) + project.id
        yield {"change": change, "guest": row.guest, "account": account, "bytes": row.bytes}


def _keep_settings(session_id: str) -> None:
    tx, own = op.get_bind(), EVENTS.c.session_id == session_id
    for row in tx.execute(sa.select(EVENTS).where(own)).all():
        this = own, EVENTS.c.version == row.version
        if "settings" in row.change:
            change = {"settings": row.change["settings"]}
            tx.execute(EVENTS.update().where(*this).values(change=change, guest=None))
    is_other = EVENTS.c.change["settings"].as_string().is_(None)
    tx.execute(EVENTS.delete().where(own, is_other))


def _move_audits(session_id: str, log: list[Json]) -> set[int]:
    """An audit's answer gets the version that the log had then. Gives the answered keys."""
    tx, keys = op.get_bind(), set[int]()
    for audit in tx.execute(sa.select(AUDITS).where(AUDITS.c.session_id == session_id)).all():
        for answer in audit.answers.values():
            answer[1] = sum(row["change"]["at"] <= answer[2] for row in log)
        tx.execute(AUDITS.update().where(AUDITS.c.id == audit.id).values(answers=audit.answers))
        keys.update(map(int, audit.answers))
    return keys


def _move_claims(project: Any, sessions: dict[int, str], log: list[Json]) -> None:
    """A queued batch looks for the answers that came after it was asked for."""
    tx, is_batch = op.get_bind(), JOBS.c.kind.in_(["batch", "project_batch"])
    own = sa.select(JOBS).where(JOBS.c.collection_id == project.collection_id, is_batch)
    for job in tx.execute(own).all():
        claim = job.input.get("claim") or {"versions": {}}
        if drawn := {
            str(n): claim["versions"][s] for n, s in sessions.items() if s in claim["versions"]
        }:
            rounds = (row["change"].get("rounds", {}) for row in log)
            later = (
                at for at, x in enumerate(rounds) if any(x.get(n, 0) > drawn[n] for n in drawn)
            )
            claim["versions"] = {project.id: next(later, len(log))}
            tx.execute(JOBS.update().where(JOBS.c.id == job.id).values(input=job.input))


def _mention(project: Any, session_id: str, keys: set[int]) -> None:
    tx, row = op.get_bind(), {"session_id": session_id, "collection_id": project.collection_id}
    tx.execute(MENTIONS.delete().where(MENTIONS.c.session_id == session_id))
    if keys:
        tx.execute(MENTIONS.insert(), [row | {"key": key} for key in keys])


def _project(project: Any) -> None:
    tx = op.get_bind()
    members = (
        sa.select(CLASSES.c.number, SESSIONS.c.id, SESSIONS.c.version)
        .where(CLASSES.c.project_id == project.id, CLASSES.c.session_id == SESSIONS.c.id)
        .order_by(CLASSES.c.number)
    )
    classes = tx.execute(members).all()
    sessions = {each.number: each.id for each in classes}
    log = list(_joined(project, sessions))
    # An empty event ends the log, so that each session can go on from the version that it has.
    version = max([len(log) + 1, *(each.version for each in classes)])
    shared = {"version": version, "used_at": project.created_at, "project_id": project.id}
    tx.execute(SESSIONS.insert(), project._asdict() | shared)
    last: Json = {"change": {}, "guest": None, "account": None, "bytes": None, "version": version}
    rows = [*(row | {"version": at} for at, row in enumerate(log, 1)), last]
    tx.execute(EVENTS.insert(), [row | {"session_id": project.id} for row in rows])
    _mention(project, project.id, {int(key) for row in log for key in row["change"]["answers"]})
    _move_claims(project, sessions, log)
    for each in classes:
        _keep_settings(each.id)
        _mention(project, each.id, _move_audits(each.id, log))
        tx.execute(SESSIONS.update().where(SESSIONS.c.id == each.id).values(project_id=project.id))
        own = CLASSES.update().where(CLASSES.c.session_id == each.id)
        tx.execute(own.values(offset=version - each.version))


def upgrade() -> None:
    op.add_column("sessions", sa.Column("project_id", sa.Text()))
    op.alter_column("project_classes", "place", new_column_name="number")
    op.add_column("project_classes", sa.Column("offset", Whole, nullable=False, server_default="0"))
    for project in op.get_bind().execute(sa.select(PROJECTS)).all():
        _project(project)
