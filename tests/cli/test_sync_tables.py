"""`warmer sync` from PostgreSQL with pgvector, from LanceDB and from Qdrant."""

import uuid
from contextlib import closing

import psycopg
import pytest

from deploy.local.processes import free_port
from tests.support.mock_encoders import of_sentence
from tests.support.pgvector import TITLES
from warmer.cli import sync as command
from warmer.client import Collection, Unavailable

TABLE = ("--table", "products")
QUERY = ("--query", "SELECT * FROM products WHERE published AND title NOT LIKE '{%' -- shown\n;")


@pytest.fixture
def sql(products):
    with psycopg.connect(products, autocommit=True) as connection:
        yield connection.execute


@pytest.fixture
def sent(monkeypatch):
    """The ids of the items that have been sent."""
    sent, upsert = [], Collection.upsert_stream

    def noting(self, items):
        return upsert(self, (sent.append(each["id"]) or each for each in items))

    monkeypatch.setattr(Collection, "upsert_stream", noting)
    return sent


def titles(warmer):
    return {each.id: each.metadata.get("title") for each in warmer.collection("c").items()}


@pytest.mark.parametrize("source", [TABLE, QUERY], ids=["table", "query"])
def test_only_changes_are_sent_and_labels_survive(run, warmer, products, sql, sent, source):
    assert "180 added" in run("sync", "c", products, *source, "--id", "id", "--vector", "embedding")
    collection = warmer.collection("c")
    assert collection.item("3").metadata == {"title": TITLES[3], "price": 1.5, "published": True}
    assert collection.item("3").vectors["default"] == pytest.approx(of_sentence(TITLES[3]))
    collection.start(["1", "2", "3"])
    sent.clear()
    sql("VACUUM FULL products")
    assert "0 added, 0 changed, 0 removed" in run("sync", "c", products, *source)
    sql(
        """UPDATE products SET title = 'new' WHERE id = 1;
        UPDATE products SET embedding = embedding + embedding WHERE id = 2;
        UPDATE products SET embedding = NULL WHERE id = 4;
        UPDATE products SET id = 900 WHERE id = 3"""
    )
    said = run("sync", "c", products, *source)
    assert "1 added, 2 changed, 2 removed" in said and "1 row without a vector" in said
    assert sorted(sent) == ["1", "2", "900"]
    rows = sql("SELECT id::text, title FROM products WHERE embedding IS NOT NULL")
    assert titles(warmer) == dict(rows)
    sql("UPDATE products SET id = 3 WHERE id = 900; ALTER TABLE products ADD stock int DEFAULT 7")
    assert "1 added, 178 changed, 1 removed" in run("sync", "c", products, *source)
    assert collection.labelled(["1", "2", "3", "5"]) == ["1", "2", "3"]


def test_a_late_commit_is_not_missed(run, warmer, products, sql):
    with psycopg.connect(products) as slow:
        slow.execute("UPDATE products SET title = 'slow' WHERE id = 1")
        sql("UPDATE products SET title = 'quick' WHERE id = 2")
        run("sync", "c", products, *TABLE)
    assert "1 changed" in run("sync", "c", products, *TABLE)
    assert titles(warmer)["1"] == "slow"


def test_it_goes_on_after_a_crash_and_mends_the_collection(
    run, warmer, products, sent, monkeypatch
):
    with monkeypatch.context() as patch:
        upsert = Collection.upsert_stream

        def crashing(self, items):
            yield from upsert(self, list(items)[:50])
            raise Unavailable("cut off")

        patch.setattr(Collection, "upsert_stream", crashing)
        run("sync", "c", products, *TABLE, code=1)
    collection = warmer.collection("c")
    collection.delete_items(["0"])
    collection.upsert(["own"], [of_sentence("own")])
    sent.clear()
    assert "Left alone: 1 item" in run("sync", "c", products, *TABLE)
    assert sorted(map(int, sent)) == [0, *range(50, 180)] and len(titles(warmer)) == 181


def test_a_source_that_is_empty_or_at_fault_changes_nothing(run, warmer, products, sql):
    run("sync", "c", products, *TABLE)
    before = warmer.collection("c").info().revision
    closed = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/shop"
    for url, query, cause in [
        (products, "SELECT * FROM products WHERE false", "no rows with vectors"),
        (products, "SELECT 1 AS id, embedding FROM products", "several rows of the query have"),
        (products, "SELECT NULL AS id, embedding FROM products", "has no id"),
        (products, "SELECT id, embedding, 1 / (id - 90) FROM products", "division by zero"),
        (products, "SELECT id, embedding, embedding AS b FROM products", "choose with --vector"),
        (products, "SELECT * FROM products FOR UPDATE", "read-only transaction"),
        (closed, "SELECT 1", "refused"),
        (closed.replace("hunter2", "a@hunter2"), "SELECT 1", "percent-encoded"),
        (closed.replace("hunter2", "hunter2/a"), "SELECT 1", "percent-encoded"),
        (closed.replace("hunter2", "hunter2%zz"), "SELECT 1", "percent-encoded"),
        (closed.replace("postgresql", "mysql"), "SELECT 1", "none of postgresql://"),
    ]:
        said = run("sync", "c", url, "--query", query, code=1)
        assert cause in said and "hunter2" not in said
    assert "no table or view 'gone'" in run("sync", "c", products, "--table", "gone", code=1)
    said = run("sync", "c", products, *TABLE, "--text-encoder", "text", code=1)
    assert "made without the text encoder" in said
    assert warmer.collection("c").info().revision == before


def test_types_of_columns_and_bad_rows(run, warmer, products, sql):
    sql(
        """CREATE SCHEMA shop; CREATE TYPE size AS ENUM ('S');
        CREATE TABLE shop."My things" (
            sku text, a real[], b halfvec(2), c float8[], size size, sold timestamptz, tags text[],
            weight float8, photo bytea, thumbnail_url text, m jsonb,
            other real[] DEFAULT array_fill(0.5, '{17}')
        );
        INSERT INTO shop."My things" (sku, a, b, c) VALUES
            ('short', '{1}', '[1,2]', '{1,2}'), ('null', '{1,NULL}', '[1,2]', '{1,2}'),
            ('zero', '{1,2}', '[0,0]', '{1,2}'), ('huge', '{1,2}', '[1,2]', '{1,1e300}');
        INSERT INTO shop."My things" VALUES ('it''s 写真', '{1,2}', '[3,4]', '{5,6}', 'S',
            '2026-01-02 03:00+01', '{x}', 'NaN', 'abc', '/a.jpg', '{"n": 1}')"""
    )
    options = "--table", 'shop."My things"', "--id", "sku", *(f"--vector={name}" for name in "abc")
    said = run("sync", "c", products, *options, code=1)
    assert "1 added" in said and "cannot be metadata: 'photo'" in said
    assert "'short' was not taken: the vector of feature 'a' has length 1, not 2" in said
    assert all(f"'{name}' was not taken" in said for name in ("null", "zero", "huge"))
    assert "fractions in 'other' are left out" in said
    item = warmer.collection("c").item("it's 写真")
    assert (item.vectors, item.thumbnail_url) == ({"a": [1, 2], "b": [3, 4], "c": [5, 6]}, "/a.jpg")
    assert item.metadata == {
        "size": "S",
        "sold": "2026-01-02T02:00:00+00:00",
        "tags": ["x"],
        "thumbnail_url": "/a.jpg",
        "m": {"n": 1},
    }
    assert "0 added, 0 changed" in run("sync", "c", products, *options, code=1)


def test_following_outlasts_an_outage(run, warmer, products, sql, monkeypatch):
    steps = [
        "ALTER TABLE products RENAME TO away",
        "UPDATE away SET title = 'new' WHERE id = 1",
        "ALTER TABLE away RENAME TO products",
        "SELECT",
    ]

    def pause(_):
        if not steps:
            raise KeyboardInterrupt
        sql(steps.pop(0))

    monkeypatch.setattr(command, "sleep", pause)
    said = run("sync", "c", products, *TABLE, "--follow", code=130)
    assert (said.count("Trying again"), said.count(" removed."), "In step again" in said) == (
        1,
        2,
        True,
    )
    assert titles(warmer)["1"] == "new"
    assert "no table" in run("sync", "c", products, "--table", "gone", "--follow", code=1)


def test_lancedb(run, warmer, tmp_path, sent):
    import lancedb

    def row(n, title):
        return {"id": n, "vector": [1.0, n], "title": title, "image": b"abc"}

    source = "sync", "c", f"lancedb:{tmp_path / 'db'}", "--table", "t"
    assert "no folder" in run(*source, code=1) and not (tmp_path / "db").exists()
    table = lancedb.connect(tmp_path / "db").create_table("t", [row(n, "old") for n in range(1100)])
    assert "1,100 added" in run(*source)
    table.add([row(2000, "added"), row(2001, "waits") | {"vector": None}], on_bad_vectors="null")
    table.update("id = 1050", {"title": "new"})
    table.delete("id = 2")
    table.optimize()
    sent.clear()
    assert "1 added, 1 changed, 1 removed" in run(*source) and sorted(sent) == ["1050", "2000"]
    item = warmer.collection("c").item("1050")
    assert (item.vectors, item.metadata) == ({"default": [1, 1050]}, {"title": "new"})
    table.drop_columns(["title"])
    assert "1,100 changed" in run(*source)
    lancedb.connect(tmp_path / "db").drop_table("t")
    assert "LanceDB: " in run(*source, code=1) and len(titles(warmer)) == 1100


def test_qdrant(run, warmer, tmp_path, sent):
    from qdrant_client import QdrantClient, models

    def opened():
        return closing(QdrantClient(path=str(tmp_path)))

    def point(point_id, vector, **payload):
        return models.PointStruct(id=point_id, vector=vector, payload=payload)

    def space(distance):
        return models.VectorParams(size=2, distance=distance)

    source, name = (f"qdrant:{tmp_path}", "--table"), str(uuid.UUID(int=7))
    with opened() as client:
        client.create_collection("one", space("Euclid"))
        client.upsert("one", [point(n, [1, n], title="old") for n in [*range(300)]])
        client.create_collection("two", {"image": space("Dot"), "text": space("Cosine")})
        client.upsert("two", [point(1, {"image": [3, 4]}, sku="a"), point(2, {}, sku="b")])
    assert "300 added" in run("sync", "c", *source, "one")
    assert warmer.collection("c").info().features["default"].distance == "euclidean"
    with opened() as client:
        client.upsert("one", [point(name, [1, 1]), point(299, [5, 5], title="old")])
        client.set_payload("one", {"title": "new"}, [1])
        client.delete("one", [2])
    sent.clear()
    assert "1 added, 2 changed, 1 removed" in run("sync", "c", *source, "one")
    assert sorted(sent) == [name, "1", "299"] and titles(warmer)["1"] == "new"

    named = "sync", "d", *source, "two", "--id", "sku", "--vector", "image"
    assert "'Dot' is none of" in run(*named, code=1)
    assert "1 row without a vector" in run(*named, "--distance", "cosine")
    assert warmer.collection("d").item("a").vectors == {"default": [3, 4]}
    closed = f"qdrant:http://127.0.0.1:{free_port()}"
    assert "Qdrant: " in run("sync", "c", closed, "--table", "one", code=1)
