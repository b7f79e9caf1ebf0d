"""API keys. A key is random enough that one fast hash protects it."""

import secrets
import time
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from warmer.engine.access import timestamp
from warmer.schemas.keys import Caller, CreatedKey, Key, Keys, NewKey
from warmer.schemas.problems import NotFound, Unauthorized
from warmer.storage import tables
from warmer.storage.catalog import Catalog

_KEYS = tables.keys
_ANY = sa.select(_KEYS.c.id).limit(1)
_BY_DIGEST = sa.select(_KEYS).where(_KEYS.c.digest == sa.bindparam("digest"))


def _digest(key: str) -> str:
    return sha256(key.encode()).hexdigest()


def _describe(row: sa.Row[Any]) -> Key:
    shown = {"created_at": timestamp(row.created_at), "revoked": row.revoked_at is not None}
    return Key.model_validate(row._asdict() | shown)


def create(catalog: Catalog, tenant: str, request: NewKey) -> CreatedKey:
    key = f"wk_{secrets.token_urlsafe(32)}"
    values = request.model_dump() | {"id": secrets.token_hex(8), "created_at": time.time()}
    with catalog.write() as tx:
        statement = _KEYS.insert().values(digest=_digest(key), tenant=tenant, **values)
        row = tx.execute(statement.returning(_KEYS)).one()
    return CreatedKey(key=key, **_describe(row).model_dump())


def _of(tenant: str | None) -> sa.ColumnElement[bool]:
    return sa.true() if tenant is None else _KEYS.c.tenant == tenant


def list_keys(catalog: Catalog, tenant: str | None) -> Keys:
    with catalog.read() as connection:
        rows = connection.execute(sa.select(_KEYS).where(_of(tenant)).order_by(_KEYS.c.created_at))
        return Keys(keys=[_describe(row) for row in rows])


def revoke(catalog: Catalog, tenant: str | None, key_id: str) -> None:
    with catalog.write() as tx:
        statement = _KEYS.update().where(_KEYS.c.id == key_id, _of(tenant))
        if not tx.execute(statement.values(revoked_at=time.time())).rowcount:
            raise NotFound(f"there is no key with the id {key_id!r}")


def configured(catalog: Catalog) -> bool:
    """Revoked keys count, so that revoking the last one does not open the door."""
    with catalog.read() as connection:
        return connection.execute(_ANY).first() is not None


def identify(catalog: Catalog, key: str) -> Caller:
    with catalog.read() as connection:
        row = connection.execute(_BY_DIGEST, {"digest": _digest(key)}).first()
    if row is None or row.revoked_at is not None:
        raise Unauthorized("this API key is not known, or has been revoked")
    return Caller(tenant=row.tenant, scope=row.scope, key_id=row.id, filter=row.filter)
