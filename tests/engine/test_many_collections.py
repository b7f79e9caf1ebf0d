"""Requests that go through all of a tenant's collections leave other tenants' open."""

import pytest

from tests.support.api import item
from tests.support.engine import ADMIN, Engine
from warmer.engine.collections import lifecycle
from warmer.engine.index import replica
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import Upsert
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.schemas.tokens import NewToken
from warmer.storage.catalog import collection_table

COLLECTIONS = 8
READER, OTHER = Caller(filter={"n": {"$gte": 2}}), Caller(tenant="other")


def add(engine, caller, name, size, **metadata):
    engine.collections.create(caller, NewCollection(name=name, features={"v": {"dim": 2}}))
    items = [item(n, [1.0, n], metadata={"n": n, **metadata}) for n in range(size)]
    engine.items.upsert(caller, name, Upsert(items=items))


def held(engine):
    with engine.catalog.read() as connection:
        every = collection_table.every(connection)
    return {each.name for each in every if engine.collections.replica.holds(each)}


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Its replica has room for half of the collections, and holds another tenant's."""
    monkeypatch.setattr(replica, "MOST_COLLECTIONS", COLLECTIONS // 2)
    with Engine(tmp_path) as engine:
        for number in range(COLLECTIONS):
            add(engine, ADMIN, f"c{number}", number + 2)
        add(engine, OTHER, "theirs", 3)
        engine.collections.get(OTHER.model_copy(update={"filter": {"n": 0}}), "theirs")
        yield engine


def counts(engine, caller):
    return [each.items for each in engine.collections.list_all(caller).collections]


def test_a_short_list_counts_what_passes_the_filter_and_evicts_nothing(engine):
    assert counts(engine, READER) == list(range(COLLECTIONS))
    assert "theirs" in held(engine)


def test_a_long_list_opens_nothing_and_gives_no_false_count(engine, monkeypatch):
    monkeypatch.setattr(lifecycle, "MOST_COUNTED", COLLECTIONS - 1)
    assert counts(engine, READER) == [None] * COLLECTIONS
    assert held(engine) == {"theirs"}
    assert engine.collections.get(READER, "c5").items == 5
    assert counts(engine, ADMIN) == list(range(2, COLLECTIONS + 2))
    assert counts(engine, READER.model_copy(update={"collections": ["c3"]})) == [3]


def test_a_token_for_all_collections_evicts_nothing_and_the_next_opens_nothing(engine, monkeypatch):
    request = NewToken(user="ann", collections="*", fields="*", filter={"private": {"$ne": True}})
    with pytest.raises(Invalid, match="no item has the field 'private'"):
        engine.grants.create_token(ADMIN, request)
    add(engine, ADMIN, "last", 1, private=True)
    engine.grants.create_token(ADMIN, request)
    assert held(engine) >= {"theirs", "last"}

    monkeypatch.delattr(replica, "_catch_up")
    assert engine.grants.create_token(ADMIN, request).token
