"""A session's log: each event changes its settings, changes labels, or takes labels back.

A project's log holds answers in place of labels. The logs of its classes hold only their settings.

Events are stored as JSON. One that was stored before a field existed lacks it, so every field that
is added to these models needs a default.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, get_args

import sqlalchemy as sa
from prometheus_client import Counter
from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from warmer.schemas.sessions import SettingValues
from warmer.storage.catalog.database import after_commit
from warmer.storage.catalog.session_table import SessionRecord
from warmer.storage.catalog.statements import Whole, index_where_set, metadata, required

TABLE = sa.Table(
    "events",
    metadata,
    sa.Column("session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("version", Whole, primary_key=True),
    required("change", sa.JSON()),
    sa.Column("expires_at", sa.Double),  # set once later events have replaced all that it changed
    sa.Column("guest", sa.Text),  # the author of its labels, unless that is the session's owner
    sa.Column("account", sa.Text),  # set, with `bytes`, if a token's user wrote it
    sa.Column("bytes", Whole),
    index_where_set("events_by_account", "account", "bytes"),
    index_where_set("events_by_guest", "guest"),
    index_where_set("events_by_expiry", "expires_at"),
)
_READ = (
    sa.select(TABLE.c.version, TABLE.c.change)
    .where(TABLE.c.session_id == sa.bindparam("session"))
    .where(TABLE.c.version.between(sa.bindparam("first"), sa.bindparam("last")))
    .order_by(TABLE.c.version)
)
_READ_SINCE = (
    sa.select(TABLE.c.session_id, TABLE.c.version, TABLE.c.change)
    .where(TABLE.c.session_id.in_(sa.bindparam("sessions", expanding=True)))
    .where(TABLE.c.version > sa.bindparam("known"))
    .order_by(TABLE.c.session_id, TABLE.c.version)
)
_BYTES = sa.select(sa.func.sum(TABLE.c.bytes)).where(TABLE.c.account == sa.bindparam("account"))
_APPEND = TABLE.insert()

LabelKind = Literal["positive", "negative", "skip"]


class Label(BaseModel):
    """A user's answer about one item. If it has only its kind, it is stored as that word.

    An event holds its labels' author and time once, and a session's state puts them on each label.
    `author` is a name to show, and `principal` tells authors apart. The first release kept neither.
    """

    model_config = ConfigDict(frozen=True)

    kind: LabelKind
    weight: float = 1.0
    faded: float = 1.0  # the share of its weight that was left when a concept was saved
    author: str | None = None
    principal: str | None = None
    at: float | None = None
    settled: bool = False
    implied: bool = False  # it only follows from the item's class in a project

    @property
    def counts(self) -> float:
        return self.weight * self.faded

    @model_validator(mode="wrap")
    @classmethod
    def _from_word(cls, stored: Any, validate: ModelWrapValidatorHandler["Label"]) -> "Label":
        return _PLAIN[stored] if isinstance(stored, str) else validate(stored)

    @model_serializer(mode="wrap")
    def _to_word(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return self.kind if self.model_fields_set == {"kind"} else serialize(self)


_PLAIN: dict[str, Label] = {kind: Label(kind=kind) for kind in get_args(LabelKind)}

LabelChanges = dict[int, Label | None]
"""By key. None clears the item's label."""


class StoredQuery(BaseModel):
    """Where a search starts, as base64 vectors by feature id.

    `item` embeds something like an item, and `words` a sentence. `file` and `vectors` say whether
    a file or the user's own vectors gave them. `words` has the sentences of `without` taken off.
    """

    text: str | None = None
    file: bool = False
    vectors: bool = False
    item: dict[str, str] = {}
    words: dict[str, str] = {}
    from_item: bool = False
    region: list[float] | None = None
    without: list[str] = []


class Origin(BaseModel):
    """The concept from which a session started.

    `columns` says, by the id of each of the session's features, where it starts in an example's
    vectors. In another collection than the concept's, `linked` has the keys of the examples that
    are items of this one, by their numbers. `opened_by` is the `Caller.principal` that started it.
    """

    concept: str
    version: int
    collection: str
    collection_id: int
    example_set: str
    columns: dict[str, int]
    linked: dict[int, int] | None = None
    opened_by: str = ""


class Settings(SettingValues):
    """`by_file` is set with `group_by: "parent"`, and `candidate_keys` with `candidates`.

    A session of the first release lacks it, and goes on counting items, as its audits did.
    """

    by_file: bool = False
    candidates: list[str] | None = None
    candidate_scores: list[float] | None = None
    candidate_keys: list[int] | None = None  # -1 for an id that named no item
    origin: Origin | None = None
    query: StoredQuery | None = None


class Author(BaseModel):
    principal: str
    name: str | None = None


class Statement(BaseModel):
    """What one call said of one item of a project. Classes go by their numbers.

    A `whole` one replaces its author's answer, and `others` is its label for the classes that it
    does not name. Any other changes only the labels of its `classes`.
    """

    model_config = ConfigDict(frozen=True)

    classes: tuple[tuple[int, Label | None], ...] = ()
    others: LabelKind | None = None
    whole: bool = False


Effect = Literal["replace", "opinion", "settle"]


class Event(BaseModel):
    """Of `settings`, only the fields that were set are changes.

    A session's first event has all settings and its first labels, and cannot be undone.

    By their `effect`, labels replace everyone's, or are an `opinion` that replaces only the
    author's own, or `settle` the items: replace everyone's, and ask for no second opinion.
    `withdrawn` has the versions of the events whose labels are taken back. The first release wrote
    `undo` instead, for the latest that still stood.

    Only a project's events have the fields from `answers` on. `added` is the number of the last
    class that one adds, and such an event cannot be undone. `gone` has the classes that had been
    deleted. `rounds` is set if the answers belong to only some classes' sessions, and has the
    round's number in each of those.
    """

    settings: Settings | None = None
    labels: LabelChanges | None = None
    ids: list[str] = []  # by which the author named the keys of `labels` or `answers`
    ranks: dict[int, int] = {}  # by key, the places in which the author said they were shown
    effect: Effect = "replace"
    author: Author | None = None
    at: float | None = None
    withdrawn: list[int] = []
    undo: bool = False
    answers: dict[int, Statement] = {}
    added: int = 0
    gone: list[int] = []
    rounds: dict[int, int] | None = None

    @property
    def keys(self) -> list[int]:
        return [*(self.labels or self.answers)]


_LABELS = Counter("warmer_labels", "Labels and answers that this process has stored")


def append(
    tx: sa.Connection,
    session: SessionRecord,
    version: int,
    event: Event,
    account: str | None = None,
    size_bytes: int | None = None,
) -> None:
    row = {
        "session_id": session.id,
        "version": version,
        "change": event.model_dump(exclude_unset=True),
        "guest": _guest(session, event.author),
        "account": account,
        "bytes": size_bytes,
    }
    tx.execute(_APPEND, row)
    after_commit(tx, lambda: _LABELS.inc(len(event.keys)))


def _guest(session: SessionRecord, author: Author | None) -> str | None:
    return author.principal if author and author.principal != session.owner else None


def bytes_of(connection: sa.Connection, account: str) -> int:
    return int(connection.scalar(_BYTES, {"account": account}) or 0)


def read(
    connection: sa.Connection, session_id: str, first: int, last: int
) -> Iterator[tuple[int, Event]]:
    """The events from version `first` to `last`, with their versions. Expired ones leave gaps."""
    wanted = {"session": session_id, "first": first, "last": last}
    rows = connection.execute(_READ, wanted)
    return ((version, Event.model_validate(change)) for version, change in rows)


def read_since(
    connection: sa.Connection, versions: Mapping[str, int]
) -> dict[str, list[tuple[int, Event]]]:
    """The events that follow a version of each session. One without any is left out."""
    found: dict[str, list[tuple[int, Event]]] = {}
    for version in set(versions.values()):
        wanted = {
            "sessions": [key for key in versions if versions[key] == version],
            "known": version,
        }
        for session_id, number, change in connection.execute(_READ_SINCE, wanted).all():
            found.setdefault(session_id, []).append((number, Event.model_validate(change)))
    return found


def sessions_of_guests(tx: sa.Connection, guests: Sequence[str]) -> list[str]:
    """The ids of the sessions of others in which these principals have labelled."""
    return list(
        tx.scalars(sa.select(TABLE.c.session_id).where(TABLE.c.guest.in_(guests)).distinct())
    )


def delete_of_guests(tx: sa.Connection, session_id: str, guests: Sequence[str]) -> list[int]:
    """Gives their versions. Replicas drop what they have read only once an event withdraws it."""
    theirs = TABLE.c.session_id == session_id, TABLE.c.guest.in_(guests)
    return sorted(tx.scalars(TABLE.delete().where(*theirs).returning(TABLE.c.version)))


def expire(tx: sa.Connection, session_id: str, versions: Sequence[int], moment: float) -> None:
    if versions:
        named = TABLE.c.session_id == session_id, TABLE.c.version.in_(versions)
        tx.execute(TABLE.update().where(*named).values(expires_at=moment))


def delete_expired(tx: sa.Connection, now: float) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.expires_at < now))
