"""API keys. A key is random enough that one fast hash protects it."""

import secrets
import time
from hashlib import sha256

from warmer.engine.access.open_conditions import Premise, check_all_met, premises, unmet_in
from warmer.engine.stamps import timestamp
from warmer.schemas import limits
from warmer.schemas.keys import Caller, CreatedKey, Key, Keys, NewKey
from warmer.schemas.problems import Forbidden, NotFound, Unauthorized
from warmer.storage.catalog import collection_table, concept_table, key_table
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.key_table import KeyRecord
from warmer.storage.segments.blocks import read_blocks


def _digest(key: str) -> str:
    return sha256(key.encode()).hexdigest()


def _describe(record: KeyRecord) -> Key:
    shown = {"created_at": timestamp(record.created_at), "revoked": record.revoked_at is not None}
    return Key.model_validate(record._asdict() | shown)


def _unmet(catalog: Catalog, tenant: str, unmet: list[Premise]) -> list[Premise]:
    """By all of the tenant's items. It needs no index, so it works without a server."""
    with catalog.frozen() as connection:
        for each in collection_table.of_tenant(connection, tenant):
            for block in read_blocks(connection, each.id, [], 0, each.revision):
                if not (unmet := unmet_in(block, unmet)):
                    return []
    return unmet


def create(catalog: Catalog, tenant: str, request: NewKey) -> CreatedKey:
    if needed := list(premises(request.filter)):
        check_all_met(_unmet(catalog, tenant, needed), "shown")
    key = f"wk_{secrets.token_urlsafe(32)}"
    record = KeyRecord(
        secrets.token_hex(8), _digest(key), tenant, created_at=time.time(), **request.model_dump()
    )
    with catalog.write() as tx:
        key_table.insert(tx, record)
    return CreatedKey(key=key, **_describe(record).model_dump())


def list_keys(catalog: Catalog, tenant: str | None) -> Keys:
    with catalog.read() as connection:
        return Keys(keys=[_describe(each) for each in key_table.of_tenant(connection, tenant)])


def _share_concepts(tx: Connection, collection_id: int, key_id: str) -> None:
    """Nobody else could list or delete a search key's own. A name that is taken gets a number."""
    collection_table.by_id(tx, collection_id, lock=True)
    shared, own = (
        {concept.name for concept in concept_table.summaries(tx, collection_id, owner)}
        for owner in (concept_table.SHARED, key_id)
    )
    for name in sorted(own):
        free, number = name, 1
        while free in shared or (free != name and free in own):
            number += 1
            suffix = f"-{number}"
            free = name[: limits.NAME_CHARACTERS - len(suffix)] + suffix
        concept_table.share(tx, collection_id, key_id, name, free)
        shared.add(free)


def revoke(catalog: Catalog, tenant: str | None, key_id: str) -> None:
    with catalog.write() as tx:
        if not key_table.revoke(tx, tenant, key_id):
            raise NotFound(f"there is no key with the id {key_id!r}")
        for collection_id in concept_table.collections_of(tx, key_id):
            _share_concepts(tx, collection_id, key_id)


def configured(catalog: Catalog) -> bool:
    """Revoked keys count, so that revoking the last one does not open the server to anyone."""
    with catalog.read() as connection:
        return key_table.has_any(connection)


def identify(catalog: Catalog, key: str) -> Caller:
    with catalog.read() as connection:
        record = key_table.find(connection, _digest(key))
    if record is None or record.revoked_at is not None:
        raise Unauthorized("this API key is not known, or has been revoked")
    return record.as_caller()


def check_link(catalog: Catalog, key_id: str) -> None:
    with catalog.read() as connection:
        record = key_table.by_id(connection, key_id)
    if record is None or record.revoked_at is not None:
        raise Forbidden("the key that got this link has been revoked")
