"""PostgreSQL when its primary changes, and the kinds of Redis that Warmer cannot use."""

import queue
import shutil
import threading
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest
import redis

from deploy.local.backing import Postgres, Redis, program
from deploy.local.processes import HOST, Process, free_port, temporary_folder
from tests.support.cluster import running, skipping_if_missing
from warmer.schemas.problems import Invalid, Unavailable
from warmer.storage.catalog.database import Catalog
from warmer.storage.job_signals import CeleryTransport, check_redis
from warmer.worker import tasks


def administer(server, *statements):
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def port_of_a_write(catalog):
    with catalog.write() as tx:
        tx.exec_driver_sql("UPDATE installation SET id = id")
        return tx.exec_driver_sql("SELECT inet_server_port()").scalar()


@pytest.fixture
def pair(services):
    """A primary with a catalog, a standby that is a copy of it, and a URL that names both."""
    with (
        temporary_folder() as one,
        temporary_folder() as two,
        running(Postgres, services, one) as primary,
    ):
        with closing(Catalog(primary.url("postgres"))) as catalog:
            catalog.migrate()
        primary.stop()
        shutil.copytree(one / "postgres", two / "postgres")
        (two / "postgres/data/standby.signal").touch()
        for path in (two / "postgres").rglob("*"):
            shutil.chown(path, (one / "postgres").owner())
        primary.start()
        with running(Postgres, services, two) as standby:
            url = primary.url("postgres").replace("/postgres", f",{HOST}:{standby.port}/postgres")
            with closing(Catalog.on_postgresql(url, 5)) as catalog:
                assert port_of_a_write(catalog) == primary.port
                yield primary, standby, catalog, one / "postgres/data"


def test_writes_follow_a_switchover_and_no_standby_counts_as_ready(pair):
    primary, standby, catalog, data = pair
    primary.stop()
    (data / "standby.signal").touch()
    primary.start()
    with pytest.raises(Unavailable, match="read-only"):
        catalog.ping()
    administer(standby, "SELECT pg_promote()")
    assert port_of_a_write(catalog) == standby.port


def test_connections_to_a_server_that_turns_read_only_are_given_up(pair):
    primary, standby, catalog, _ = pair
    administer(standby, "SELECT pg_promote()")
    with catalog.read() as connection:
        read_only = "ALTER SYSTEM SET default_transaction_read_only = on"
        administer(primary, read_only, "SELECT pg_reload_conf()")
        while connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "off":
            pass
    with pytest.raises(Unavailable, match="read-only"):
        catalog.ping()
    assert port_of_a_write(catalog) == standby.port


def test_a_frozen_primary_is_left_though_the_new_one_answers(pair):
    primary, standby, catalog, _ = pair
    administer(standby, "SELECT pg_promote()")
    with primary.process.frozen():
        assert port_of_a_write(catalog) == standby.port


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("u:p@a:1,b:2/d", {"host": "a,b", "port": "1,2", "password": "p", "dbname": "d"}),
        ("a,b/d?sslmode=require", {"host": "a,b", "sslmode": "require"}),
        ("u:p,q/r@a/d", {"host": "a", "password": "p,q/r"}),
        ("a/d?target_session_attrs=any", {"target_session_attrs": "any"}),
    ],
)
def test_a_url_is_read_as_postgresql_reads_it(address, expected):
    """Nothing connects."""
    with closing(Catalog.on_postgresql(f"postgresql://{address}", 5)) as catalog:
        _, arguments = catalog.engine.dialect.create_connect_args(catalog.engine.url)
    assert arguments.items() >= expected.items()


@pytest.mark.parametrize(
    ("options", "kind"), [("--cluster-enabled yes", "Cluster"), ("--sentinel", "Sentinel")]
)
def test_other_kinds_of_redis_are_refused(tmp_path, options, kind):
    (tmp_path / "redis.conf").write_text(f"bind {HOST}\nport {(port := free_port())}\n")
    options += f" --cluster-port {free_port()}" if kind == "Cluster" else ""
    with skipping_if_missing():
        command = [program("redis-server"), "redis.conf", *options.split()]
    process = Process(command, {}, tmp_path / "log", cwd=tmp_path)
    process.start()
    try:
        process.wait_for(lambda: any(w in process.log.read_text() for w in ("Ready", "ID is")))
        with pytest.raises(Invalid, match=f"URL names a Redis {kind}"):
            check_redis("URL", f"redis://{HOST}:{port}/1")
    finally:
        process.kill()
    with pytest.raises(Invalid, match="must start with redis://"):
        check_redis("URL", f"sentinel://{HOST}:{port}")
    check_redis("URL", f"redis://{HOST}:{port}/1")  # one that is down stops nothing


def test_celery_starts_again_after_redis_has_refused_it(services, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(tasks, "RESTART_SECONDS", 0.1)
    woken, stopping = queue.Queue(), threading.Event()
    runner = SimpleNamespace(wake=lambda *job: woken.put(job))
    with running(Redis, services, tmp_path) as server, redis.Redis.from_url(server.url()) as admin:
        admin.execute_command("ACL SETUSER default -brpop")
        tasks.consume(server.url(), runner, ["batches"], stopping)
        server.process.wait_for(lambda: "Unrecoverable error" in caplog.text)
        admin.execute_command("ACL SETUSER default +brpop")
        CeleryTransport(server.url())("batches", "job")
        assert woken.get(timeout=60) == ("batches", "job")
        stopping.set()
        caplog.clear()
        admin.execute_command("ACL SETUSER default -brpop")  # which ends its thread
        server.process.wait_for(lambda: "Unrecoverable error" in caplog.text)
