"""Projects, and the session that is each of their classes. Deleting it removes the class.

A project's answers are in its log, whose row in `session_table` is also the project's lock.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.schemas.projects import ProjectValues
from warmer.storage.catalog.statements import Whole, metadata, required

TABLE = sa.Table(
    "projects",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("collection_id", Whole),
    required("owner", sa.Text()),
    required("created_at", sa.Double()),
    required("settings", sa.JSON()),
    sa.Index("projects_by_collection", "collection_id"),
)
CLASSES = sa.Table(
    "project_classes",
    metadata,
    sa.Column("session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("project_id", sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
    required("name", sa.Text()),
    required("number", Whole),
    sa.Column("offset", Whole, nullable=False, server_default="0"),
    sa.Index("classes_by_project", "project_id"),
)
_FIND = sa.select(TABLE).where(TABLE.c.id == sa.bindparam("project"))
_CLASSES = (
    sa.select(CLASSES.c.session_id, CLASSES.c.name, CLASSES.c.number, CLASSES.c.offset)
    .where(CLASSES.c.project_id == sa.bindparam("project"))
    .order_by(CLASSES.c.number)
)


class ClassRecord(NamedTuple):
    session_id: str
    name: str
    number: int  # by which answers name it
    offset: int  # by which its session's version is behind the project's


class ProjectRecord(NamedTuple):
    id: str
    collection_id: int
    owner: str  # the `Caller.principal` that created it
    created_at: float
    settings: ProjectValues


def _record(row: sa.Row[Any]) -> ProjectRecord:
    return ProjectRecord(
        row.id, row.collection_id, row.owner, row.created_at, ProjectValues(**row.settings)
    )


def insert(tx: sa.Connection, project: ProjectRecord) -> None:
    tx.execute(TABLE.insert(), project._asdict() | {"settings": project.settings.model_dump()})


def find(connection: sa.Connection, project_id: str) -> ProjectRecord | None:
    row = connection.execute(_FIND, {"project": project_id}).first()
    return None if row is None else _record(row)


def of_collection(connection: sa.Connection, collection_id: int) -> list[ProjectRecord]:
    """Newest first."""
    statement = sa.select(TABLE).where(TABLE.c.collection_id == collection_id)
    return list(map(_record, connection.execute(statement.order_by(TABLE.c.created_at.desc()))))


def set_settings(tx: sa.Connection, project_id: str, settings: ProjectValues) -> None:
    tx.execute(
        TABLE.update().where(TABLE.c.id == project_id).values(settings=settings.model_dump())
    )


def classes(connection: sa.Connection, project_id: str) -> list[ClassRecord]:
    """In the order in which they were added."""
    return [ClassRecord(*row) for row in connection.execute(_CLASSES, {"project": project_id})]


def add_classes(tx: sa.Connection, project_id: str, added: Sequence[ClassRecord]) -> None:
    tx.execute(CLASSES.insert(), [each._asdict() | {"project_id": project_id} for each in added])


def delete(tx: sa.Connection, project_id: str) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.id == project_id))


def delete_all(tx: sa.Connection, collection_id: int) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.collection_id == collection_id))
