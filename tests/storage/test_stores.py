"""One contract for each pair of implementations: catalogs, blob stores and caches."""

import io
import uuid
from contextlib import ExitStack, closing

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from warmer.schemas.problems import Conflict, Unavailable
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.blobs import FolderBlobs, delete_all
from warmer.storage.catalog import (
    database,
    source_table,
    vector_table,
)
from warmer.storage.catalog.database import Catalog, after_commit
from warmer.storage.catalog.statements import insert_many, metadata, one_of
from warmer.storage.catalog.tables import TABLES
from warmer.storage.feature_cache import MemoryCache, RedisCache, read_vectors
from warmer.storage.features import Feature, widened

COUNT = sa.select(sa.func.count()).select_from(vector_table.TABLE)


@pytest.fixture(params=["sqlite", "postgres"])
def empty_catalog(request, tmp_path):
    if request.param == "sqlite":
        opened = Catalog.in_folder(tmp_path / "a folder?#%")
    else:
        opened = Catalog(request.getfixturevalue("postgres").new_database())
    with closing(opened):
        yield opened


@pytest.fixture
def catalog(empty_catalog):
    empty_catalog.migrate()
    return empty_catalog


def test_files_that_an_earlier_version_thinned_out_count_as_unfinished(empty_catalog):
    small, large = {"width": 640, "height": 360}, {"width": 3840, "height": 2160}
    files = {
        "photo": ("image/jpeg", large, None),
        "hour": ("audio/wav", {"duration": 3600}, None),
        "night": ("audio/wav", {"duration": 14_400}, 0),
        "clip": ("video/mp4", {"duration": 20, **small}, None),
        "heavy": ("video/mp4", {"duration": 20, **large}, 0),
        "film": ("video/mp4", {"duration": 1800, **small}, 0),
    }
    config = database._migrations()
    with empty_catalog.write() as tx:
        config.attributes["connection"] = tx
        command.upgrade(config, "0004")
        old = sa.Table("sources", sa.MetaData(), autoload_with=tx)
        for name, (kind, found, _) in files.items():
            row = {"id": name, "sha256": "", "content_type": kind, "found_metadata": found}
            tx.execute(old.insert().values(collection_id=1, **row))
    empty_catalog.migrate()
    with empty_catalog.read() as connection:
        sources = source_table.by_ids(connection, 1, list(files))
    assert {s.id: s.resume_at for s in sources} == {name: due for name, (*_, due) in files.items()}


def test_the_migrations_give_the_tables_that_the_code_expects(catalog):
    catalog.migrate()
    with catalog.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert set(TABLES) == set(metadata.sorted_tables)  # or a backup would leave one out


def test_an_error_rolls_a_write_back(catalog):
    called = []
    with pytest.raises(KeyError), catalog.write() as tx:
        insert_many(tx, vector_table.TABLE, [(1, 0, b"a")])
        after_commit(tx, lambda: called.append("first"))
        raise KeyError
    with catalog.write() as tx:
        assert tx.scalar(COUNT) == 0
        after_commit(tx, lambda: called.append("second"))
    assert called == ["second"]


def test_a_frozen_read_sees_one_moment(catalog):
    with catalog.frozen() as connection:
        assert connection.scalar(COUNT) == 0
        with catalog.write() as tx:
            insert_many(tx, vector_table.TABLE, [(row, 0, b"a") for row in range(25_000)])
        assert connection.scalar(COUNT) == 0
    with catalog.read() as connection:
        assert connection.scalar(COUNT) == 25_000


@pytest.mark.parametrize("kind", ["memory", "redis"])
def test_the_cache_answers_in_place_of_the_catalog(request, tmp_path, kind):
    cache = (
        MemoryCache()
        if kind == "memory"
        else RedisCache(request.getfixturevalue("redis_url"), uuid.uuid4().hex)
    )
    features, one, two = [Feature(0, "v", 1, "euclidean")], b"\0\0\x80\x3f", b"\0\0\0\x40"
    with closing(Catalog.in_folder(tmp_path)) as catalog:
        catalog.migrate()
        with catalog.write() as tx:
            insert_many(tx, vector_table.TABLE, [(1, 0, one), (2, 0, two), (3, 0, two)])
        assert read_vectors(catalog, cache, features, [2, 1])["v"].tolist() == [[2], [1]]
        with catalog.write() as tx:
            tx.execute(vector_table.TABLE.delete())
        assert read_vectors(catalog, cache, features, [1, 2])["v"].tolist() == [[1], [2]]
        with pytest.raises(Conflict):
            read_vectors(catalog, cache, features, [3])


# Another process would start a SeaweedFS of its own, which holds writes back for its first 15 s.
@pytest.mark.xdist_group("servers")
@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_blobs_are_stored_read_listed_and_deleted(request, tmp_path, kind):
    blobs = (
        FolderBlobs(tmp_path / "blobs") if kind == "folder" else request.getfixturevalue("s3_blobs")
    )
    (tmp_path / "file").write_bytes(b"path")
    top = uuid.uuid4().hex
    blobs.put(f"{top}/1/a/x", b"0123456789")
    blobs.put_all({f"{top}/1/b/x": io.BytesIO(b""), f"{top}/10/x": tmp_path / "file"})
    blobs.put_all({})
    assert b"".join(blobs.read(f"{top}/1/a/x", 2, 5)) == b"234"
    assert blobs.size(f"{top}/1/b/x") == 0
    assert blobs.fetch(f"{top}/10/x", tmp_path).read_bytes() == b"path"
    delete_all(blobs, f"{top}/1")
    assert [key for key, _ in blobs.list(top)] == [f"{top}/10/x"]
    with pytest.raises(FileNotFoundError):
        blobs.fetch(f"{top}/1/a/x", tmp_path)


def test_one_statement_asks_for_more_numbers_than_a_database_takes_parameters(catalog):
    rows, column = [3, 4, 2**62, 2**62 + 1], vector_table.TABLE.c.row
    with catalog.write() as tx:
        vector_table.insert(tx, [(row, 1, b"") for row in rows])
        for wanted, found in ([*range(0, 140_000, 2), 2**62 + 1], [4, 2**62 + 1]), ([], []):
            assert sorted(tx.scalars(sa.select(column).where(one_of(tx, column, wanted)))) == found


def test_a_process_keeps_within_its_connections(postgres):
    """One of the five is left for a LISTEN or an index build, which are outside the pool."""
    settings = Settings(database_url=postgres.new_database(), database_connections=5)
    with closing(stores.database(settings)) as catalog, ExitStack() as stack:
        catalog.engine.pool._timeout = 0.1
        for _ in range(4):
            stack.enter_context(catalog.read())
        with pytest.raises(Unavailable):
            stack.enter_context(catalog.read())


def test_every_finite_float16_is_widened_as_numpy_would():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert widened(halves).tobytes() == halves.astype(np.float32).tobytes()
