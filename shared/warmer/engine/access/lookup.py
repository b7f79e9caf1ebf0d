"""Finding what a caller may see. What belongs to someone else is simply not found."""

from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.storage.catalog import collection_table, concept_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.concept_table import ConceptRecord
from warmer.storage.catalog.database import Catalog, Connection


def find_collection(
    connection: Connection, caller: Caller, name: str, lock: bool = False
) -> Collection:
    collection = collection_table.by_name(connection, caller.tenant, name, lock)
    if collection is None or not caller.may_use(name):
        raise NotFound(f"there is no collection {name!r}")
    return collection


def read_collection(catalog: Catalog, caller: Caller, name: str) -> Collection:
    with catalog.read() as connection:
        return find_collection(connection, caller, name)


def living_collection(connection: Connection, collection_id: int, lock: bool = False) -> Collection:
    collection = collection_table.by_id(connection, collection_id, lock)
    if collection is None or collection.name is None:
        raise NotFound("the collection has been deleted")
    return collection


def lock_collection(tx: Connection, collection_id: int) -> Collection:
    """Every change to a collection holds this lock, so revisions commit in order."""
    return living_collection(tx, collection_id, lock=True)


def concept_owner(caller: Caller) -> str:
    """A search key has concepts of its own; the tenant's other keys share theirs."""
    return caller.owner or concept_table.SHARED


def find_concept(
    connection: Connection, caller: Caller, name: str, concept: str, version: int | None = None
) -> tuple[Collection, ConceptRecord]:
    collection = find_collection(connection, caller, name)
    record = concept_table.find(connection, collection.id, concept_owner(caller), concept, version)
    if record is None:
        which = f"version {version} of a " if version else ""
        raise NotFound(f"there is no {which}concept {concept!r}")
    return collection, record


def owns(caller: Caller, tenant: str, owner: str) -> bool:
    return tenant == caller.tenant and caller.owner in (None, owner)
