"""Two versions of Warmer never use one catalog.

A release's running process is played by plain connections, which check nothing, as its own did.
"""

import shutil
import sqlite3
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import psycopg
import pytest
from psycopg.errors import UndefinedTable

from tests.cluster.commands import warmer
from tests.releases.records import unpack
from tests.support.api import Api, clusters
from tests.support.watching import direct, eventually, sql
from warmer.schemas.problems import Conflict, Unavailable
from warmer.storage.catalog import database, installation_table, postgres_schema
from warmer.storage.catalog.database import Catalog

TABLES_IN = "SELECT tablename FROM pg_tables WHERE schemaname = %s ORDER BY 1"


@pytest.fixture(scope="module", params=["1dd5380", "3f52e42"])
def release(request, tmp_path_factory):
    """These kept their tables in the user's own schema."""
    return unpack(request.param, tmp_path_factory.mktemp("record"))


@pytest.fixture
def url(release, postgres):
    """Of the release's PostgreSQL catalog."""
    with psycopg.connect(made := postgres.new_database()) as connection:
        connection.execute((release / "cluster/catalog.sql").read_bytes())
    return made


def upgrade(url):
    with closing(Catalog(url)) as catalog:
        catalog.migrate()
        with catalog.read() as connection:
            return installation_table.read(connection)


@pytest.fixture
def next_version(tmp_path, monkeypatch):
    """Calling it makes this process a Warmer with one more migration, which does nothing."""
    head, migrations = database.revisions()[-1], database._migrations
    script = f"revision, down_revision = '9000', {head!r}\ndef upgrade(): pass\n"
    (tmp_path / "9000.py").write_text(script)

    def with_one_more():
        config = migrations()
        config.set_main_option("path_separator", "newline")
        own = "warmer.storage.catalog:migrations/versions"
        config.set_main_option("version_locations", f"{own}\n{tmp_path}")
        return config

    def become():
        monkeypatch.setattr(database, "_migrations", with_one_more)
        database.revisions.cache_clear()

    yield become
    database.revisions.cache_clear()


def test_a_running_release_can_use_no_table_after_the_upgrade(url):
    with psycopg.connect(url, autocommit=True) as old:
        tables = {name for (name,) in old.execute(TABLES_IN, ["public"])} - {"alembic_version"}
        assert len(tables) > 10
        old.execute("CREATE TABLE of_the_user ()")
        for table in tables:
            old.execute(f"SELECT 1 FROM {table}", prepare=True)
        upgrade(url)
        for table in tables:
            for statement in (f"SELECT 1 FROM {table}", f"DELETE FROM {table}"):
                with pytest.raises(UndefinedTable):
                    old.execute(statement, prepare=True)
        # One that starts must not take the database for a new one.
        assert old.execute("TABLE alembic_version").fetchall() == [(database.revisions()[-1],)]
        assert old.execute("TABLE of_the_user").fetchall() == []


def test_an_upgrade_under_traffic_keeps_every_acknowledged_write_and_waits_for_no_export(url):
    acknowledged, numbers, ended = [], count(), threading.Event()

    def write(first, second):
        while not ended.is_set():
            with suppress(psycopg.Error), psycopg.connect(url, autocommit=True) as old:
                with old.transaction():
                    old.execute(f"SELECT 1 FROM {first}")
                    old.execute("INSERT INTO vectors VALUES (%s, -1, '')", [n := next(numbers)])
                    old.execute(f"SELECT 1 FROM {second}")
                acknowledged.append(n)

    with ThreadPoolExecutor() as threads, closing(psycopg.connect(url)) as export:
        export.execute("SELECT 1 FROM items")
        try:
            # In both orders, so that one of them would deadlock with the upgrade.
            threads.submit(write, "collections", "sessions")
            threads.submit(write, "sessions", "collections")
            eventually(lambda: len(acknowledged) > 5)
            upgrade(url)
        finally:
            ended.set()
        with pytest.raises(psycopg.OperationalError):
            export.execute("SELECT 1 FROM items")
    with closing(Catalog(url)) as catalog, catalog.read() as connection:
        stored = connection.exec_driver_sql("SELECT row FROM vectors WHERE feature = -1")
        assert set(stored.scalars()) >= set(acknowledged)


def test_any_later_migration_shuts_this_version_out(postgres, next_version):
    with closing(Catalog(url := postgres.new_database())) as running:
        running.migrate()
        with pytest.raises(Unavailable, match="newer version"), running.write() as tx:
            next_version()
            before = upgrade(url)
            installation_table.next_collection_id(tx)
        with pytest.raises(Unavailable, match="newer version"):
            running.ping()
        assert upgrade(url) == before


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_newer_catalog_is_refused(kind, request, tmp_path, monkeypatch, next_version):
    url = f"sqlite:///{tmp_path}/catalog.sqlite"
    if kind == "postgres":
        url = request.getfixturevalue("postgres").new_database()
    next_version()
    upgrade(url)
    monkeypatch.undo()
    database.revisions.cache_clear()
    with pytest.raises(Conflict, match="a newer Warmer has upgraded this catalog"):
        upgrade(url)


def test_a_cluster_that_has_been_shut_out_says_so_and_is_not_ready(cluster):
    api = Api(cluster)
    collection = api.collection(clusters(30))
    session = f"/sessions/{api.post(f'{collection}/sessions', positive=['0'])['id']}"
    callers = [direct(each, api.tenant) for each in cluster.replicas["query"]]
    assert all(caller.get(f"{session}/ranking").is_success for caller in callers)
    own = postgres_schema.name_of("public", database.revisions()[-1])
    sql(cluster, f"ALTER SCHEMA {own} RENAME TO of_the_next_version")
    try:
        assert not any(replica.is_ready() for replica in cluster.all)
        replies = [api.request("GET", "/collections")]
        for caller in callers:
            replies.append(caller.get(f"{session}/ranking"))
            replies.append(caller.post(f"{session}/labels", json={"negative": ["1"]}))
        for replica in cluster.replicas["ingest"]:
            replies.append(direct(replica, api.tenant).delete(f"{collection}/items/0"))
    finally:
        sql(cluster, f"ALTER SCHEMA of_the_next_version RENAME TO {own}")
    for reply in replies:
        assert reply.status_code == 503 and "newer version" in reply.json()["detail"]


def test_installations_in_two_schemas_stay_apart_and_need_no_superuser(postgres):
    url, user = postgres.new_database(), f"user_{uuid.uuid4().hex}"
    login = f"postgresql://{user}:secret@{url.split('@')[1]}?options=-csearch_path%3D"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'secret'")
        for schema in ("one", '"Other-one"'):
            admin.execute(f"CREATE SCHEMA {schema} AUTHORIZATION {user}")
        with pytest.raises(Conflict, match="must have the CREATE privilege"):
            upgrade(f"{login}one")
        assert admin.execute(TABLES_IN, ["one"]).fetchall() == []
        admin.execute(f"GRANT CREATE ON DATABASE {admin.info.dbname} TO {user}")
        one, other = upgrade(f"{login}one"), upgrade(f"{login}%22Other-one%22")
        assert one != other
        admin.execute(f"CREATE SCHEMA added AUTHORIZATION {user}")
        assert upgrade(f"{login}added,one") == one


def test_a_command_does_not_upgrade_a_cluster(url):
    refusal = warmer("keys", "list", env={"WARMER_DATABASE_URL": url}, status=1)
    assert "upgrade its services first" in refusal
    with psycopg.connect(url) as old:
        assert old.execute("SELECT 1 FROM keys").fetchall()


def test_a_data_folder_is_upgraded_only_when_no_other_version_has_it_open(
    release, tmp_path, monkeypatch
):
    monkeypatch.setattr(database, "LEAVING_MILLISECONDS", 0)
    data = shutil.copytree(release / "data", tmp_path / "data")
    with closing(sqlite3.connect(data / "catalog.sqlite")) as old:
        before = old.execute("SELECT * FROM alembic_version").fetchall()
        assert "stop the older Warmer" in warmer("keys", "list", "--data", data, status=1)
        assert old.execute("SELECT * FROM alembic_version").fetchall() == before
    with closing(Catalog.in_folder(data)) as server:
        server.migrate()
        assert "shop" in warmer("keys", "list", "--data", data)
