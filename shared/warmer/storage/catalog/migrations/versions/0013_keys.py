"""Items and files have keys, and all that named them by id now does so by key.

What exists gets the hash of its present id as its key, which `items.key` held already.
"""

from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = dict[str, Any]
ROWS_AT_ONCE = 500


def _table(name: str, plain: str, json: str = "") -> sa.TableClause:
    typed = (sa.column(each, sa.JSON()) for each in json.split())
    return sa.table(name, *map(sa.column, plain.split()), *typed)


ITEMS = _table("items", "row address parent_address parent_key")
SESSIONS = _table("sessions", "id collection_id owner")
EVENTS = _table("events", "session_id version", "change")
AUDITS = _table("audits", "id session_id", "plan answers")
CONCEPTS = _table("concepts", "collection_id owner name", "labels")
SETS = _table("example_sets", "id", "settings")
EXAMPLES = _table("examples", "set_id number item_id key")
JOBS = _table("jobs", "id collection_id kind", "input result")
MENTIONS = _table("mentions", "session_id key collection_id")


def _key(item_id: str) -> int:
    return int.from_bytes(blake2b(item_id.encode(), digest_size=8).digest()) >> 1


def _keys(ids: Iterable[str]) -> list[int]:
    return list(map(_key, ids))


def _by_key(by_id: Json) -> Json:
    return {str(_key(item_id)): value for item_id, value in by_id.items()}


def _pages(table: sa.TableClause, primary: str, *among: Any) -> Iterator[list[sa.Row[Any]]]:
    columns = [table.c[name] for name in primary.split()]
    first = statement = sa.select(table).where(*among).order_by(*columns).limit(ROWS_AT_ONCE)
    while rows := list(op.get_bind().execute(statement)):
        yield rows
        statement = first.where(sa.tuple_(*columns) > tuple(rows[-1]._mapping[c] for c in columns))


def _rewrite(
    table: sa.TableClause, primary: str, change: Callable[[Any], Json], *among: Any
) -> None:
    """`change` gives a row's new values."""
    names = primary.split()
    update = table.update().where(*(table.c[n] == sa.bindparam(f"of_{n}") for n in names))
    for rows in _pages(table, primary, *among):
        named = [change(row) | {f"of_{n}": row._mapping[n] for n in names} for row in rows]
        op.get_bind().execute(update, named)


def _settings(settings: Json, key_of: Callable[[str], int] = _key) -> Json:
    if "candidates" in settings:
        given = settings["candidates"]
        settings["candidate_keys"] = None if given is None else list(map(key_of, given))
    return settings


def _origin(origin: Json, owner: str, key_of: Callable[[str], int]) -> None:
    origin["opened_by"] = owner
    if (linked := origin.get("linked")) is not None:
        own = sa.select(EXAMPLES.c.number, EXAMPLES.c.item_id)
        ids = dict(
            op.get_bind().execute(own.where(EXAMPLES.c.set_id == origin["example_set"])).all()
        )
        origin["linked"] = {str(number): key_of(ids[number]) for number in linked}


def _session(session: Any) -> None:
    """An event that renamed items applied to all earlier ones, so they are read from the last."""
    tx, mentioned = op.get_bind(), set[int]()
    now_called: dict[str, str] = {}

    def key_of(item_id: str) -> int:
        return _key(now_called.get(item_id, item_id))

    own = EVENTS.c.session_id == session.id
    for _, version, event in tx.execute(
        sa.select(EVENTS).where(own).order_by(EVENTS.c.version.desc())
    ).all():
        renamed = event.pop("renamed", {})
        now_called |= {old: now_called.get(new, new) for old, new in renamed.items()}
        if labels := event.get("labels"):
            ids = {key_of(item_id): item_id for item_id in labels}
            event["labels"] = {str(key): labels[item_id] for key, item_id in ids.items()}
            event["ids"] = list(ids.values())
            mentioned.update(ids)
        if origin := _settings(event.get("settings") or {}, key_of).get("origin"):
            _origin(origin, session.owner, key_of)
        tx.execute(EVENTS.update().where(own, EVENTS.c.version == version).values(change=event))
    for answers in tx.scalars(sa.select(AUDITS.c.answers).where(AUDITS.c.session_id == session.id)):
        mentioned.update(_keys(answers))
    if mentioned:
        row = {"session_id": session.id, "collection_id": session.collection_id}
        tx.execute(MENTIONS.insert(), [row | {"key": key} for key in mentioned])


def _audit(audit: Any) -> Json:
    plan, shown = audit.plan, audit.plan.get("shown", {})
    plan["ids"] = [shown.get(each, each) for each in plan["order"]]
    plan["order"] = _keys(plan["order"])
    plan["shown"] = _by_key({file: _key(part) for file, part in shown.items()})
    for stratum in plan["strata"]:
        stratum["keys"] = _keys(stratum.pop("ids"))
    return {"plan": plan, "answers": _by_key(audit.answers)}


def _concept(concept: Any) -> Json:
    labels = concept.labels
    return {"labels": labels and {kind: _keys(ids) for kind, ids in labels.items()}}


def _batch(collection_id: int, batch: Json) -> Json:
    """It held its items' documents, and now names their rows. 0 is that of no item."""
    ids = [orjson.loads(each)["id"] for each in batch.pop("documents", [])]
    addresses = [f"{collection_id}:{each}" for each in ids]
    found = sa.select(ITEMS.c.address, ITEMS.c.row).where(ITEMS.c.address.in_(addresses))
    rows = dict(op.get_bind().execute(found).all())
    batch["rows"] = [rows.get(each, 0) for each in addresses]
    if (classes := batch.get("classes")) is not None:
        batch["classes"] = [classes[each] for each in ids]
    return batch


def _job(job: Any) -> Json:
    work, result = job.input, job.result
    for recipe in filter(None, [work.get("recipe"), *work.get("recipes", [])]):
        if origin := recipe.get("origin"):
            origin["linked"] = None  # a fit does not read it
    if job.kind == "export":
        for name in work.keys() & {"candidates", "files", "itemless"}:
            work[name] = work[name] and _keys(work[name])
    if job.kind == "project_export" and work:
        work["keys"] = _keys(work.pop("ids"))
    for name in work.keys() & {"labels", "authors"}:
        work[name] = _by_key(work[name])
    if job.kind in ("batch", "project_batch") and result:
        result = _batch(job.collection_id, result)
    return {"input": work, "result": result}


def upgrade() -> None:
    # Ids may have been deleted under labels, so no new item may get the plain hash of its id.
    op.add_column("collections", sa.Column("key_salt", Whole, nullable=False, server_default="0"))
    op.execute(_table("collections", "key_salt").update().values(key_salt=1))
    op.add_column("items", sa.Column("parent_key", Whole))
    op.add_column("examples", sa.Column("key", Whole))
    op.add_column("tombstones", sa.Column("id_hash", Whole))
    tombstones = _table("tombstones", "key id_hash")
    op.execute(tombstones.update().values(id_hash=tombstones.c.key))
    op.alter_column("reservations", "id_hash", new_column_name="key")
    op.create_index("sources_by_digest", "sources", ["collection_id", "sha256"])
    op.create_table(
        "mentions",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("key", Whole, nullable=False),
        sa.Column("collection_id", Whole, nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_id", "key"),
    )
    op.create_index("mentions_by_key", "mentions", ["collection_id", "key"])

    is_part, is_named = ITEMS.c.parent_address.is_not(None), EXAMPLES.c.item_id.is_not(None)
    _rewrite(
        ITEMS, "row", lambda i: {"parent_key": _key(i.parent_address.partition(":")[2])}, is_part
    )
    for sessions in _pages(SESSIONS, "id"):
        for session in sessions:
            _session(session)
    _rewrite(AUDITS, "id", _audit)
    _rewrite(CONCEPTS, "collection_id owner name", _concept)
    _rewrite(SETS, "id", lambda each: {"settings": _settings(each.settings)})
    _rewrite(EXAMPLES, "set_id number", lambda each: {"key": _key(each.item_id)}, is_named)
    _rewrite(
        JOBS, "id", _job, JOBS.c.kind.in_(["batch", "project_batch", "export", "project_export"])
    )
