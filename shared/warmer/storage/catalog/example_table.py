"""What a concept was learned from: a session's settings, and its labels with their vectors.

A set never changes. It stays while a concept, an earlier version or a session names it.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.storage.catalog import concept_table, session_table
from warmer.storage.catalog.event_table import Label, LabelChanges, Settings
from warmer.storage.catalog.statements import Whole, chunks, metadata, required

SETS = sa.Table(
    "example_sets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("settings", sa.JSON()),
)
TABLE = sa.Table(
    "examples",
    metadata,
    sa.Column("set_id", sa.ForeignKey("example_sets.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", Whole, primary_key=True),
    sa.Column("key", Whole),
    sa.Column("item_id", sa.Text),
    required("label", sa.Text()),
    sa.Column("vectors", sa.LargeBinary),
)
ROWS_PER_WRITE = 2000


class KeptSettings(Settings):
    """With what else decided the session's matches, which the second release did not keep.

    `corrections` add the answers of its audits to its labels, and clear those that decided nothing.
    `curves` are those of its belief, from which the ranges of counts come.
    """

    corrections: LabelChanges = {}
    ignores_regions: bool | None = None
    wording: dict[str, Any] | None = None  # the engine's `KeptWording`
    curves: list[list[float]] = []


class Example(NamedTuple):
    """Numbers start at 1. One that came from another collection has no `key` and no `item_id`."""

    number: int
    key: int | None
    item_id: str | None  # as it was when the concept was saved
    label: Label
    has_vectors: bool


def insert(
    tx: sa.Connection,
    set_id: str,
    settings: KeptSettings,
    examples: Iterable[tuple[int | None, str | None, Label, bytes | None]],
) -> None:
    """An example's vectors are one run of float32, in the order of the concept's features."""
    tx.execute(SETS.insert(), {"id": set_id, "settings": settings.model_dump()})
    rows = (
        {
            "set_id": set_id,
            "number": number,
            "key": key,
            "item_id": item_id,
            "label": label.model_dump_json(exclude_unset=True),
            "vectors": vectors,
        }
        for number, (key, item_id, label, vectors) in enumerate(examples, 1)
    )
    while some := list(islice(rows, ROWS_PER_WRITE)):
        tx.execute(TABLE.insert(), some)


def settings(connection: sa.Connection, set_id: str) -> KeptSettings | None:
    stored = connection.scalar(sa.select(SETS.c.settings).where(SETS.c.id == set_id))
    return None if stored is None else KeptSettings.model_validate(stored)


def hold(tx: sa.Connection, set_id: str) -> bool:
    """Says whether the set is there. It then stays until the transaction ends."""
    statement = sa.select(SETS.c.id).where(SETS.c.id == set_id).with_for_update(read=True)
    return tx.scalar(statement) is not None


def examples(connection: sa.Connection, set_id: str) -> list[Example]:
    columns = *TABLE.c["number", "key", "item_id", "label"], TABLE.c.vectors.is_not(None)
    statement = sa.select(*columns).where(TABLE.c.set_id == set_id).order_by(TABLE.c.number)
    rows = connection.execute(statement).all()
    labels = {text: Label.model_validate_json(text) for text in {row.label for row in rows}}
    return [
        Example(n, key, item_id, labels[text], bool(has)) for n, key, item_id, text, has in rows
    ]


def vectors(connection: sa.Connection, set_id: str, numbers: Sequence[int]) -> dict[int, bytes]:
    statement = sa.select(TABLE.c.number, TABLE.c.vectors).where(TABLE.c.set_id == set_id)
    return {
        number: data
        for chunk in chunks(numbers)
        for number, data in connection.execute(statement.where(TABLE.c.number.in_(chunk))).all()
    }


def delete_unused(tx: sa.Connection) -> None:
    users = concept_table.TABLE, concept_table.EARLIER, session_table.TABLE
    named = (sa.select(t.c.example_set).where(t.c.example_set.is_not(None)) for t in users)
    unused = SETS.c.id.not_in(sa.union(*named))
    # The second statement sees a session that was being inserted while the first one waited.
    if found := tx.scalars(sa.select(SETS.c.id).where(unused).with_for_update()).all():
        for chunk in chunks(found):
            tx.execute(SETS.delete().where(SETS.c.id.in_(chunk), unused))
