"""Looking inside a cluster, and catching one of its workers in the middle of a job."""

import time
from contextlib import contextmanager

import httpx
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from deploy.local.processes import HOST
from warmer.http.trust import credentials
from warmer.schemas.keys import Caller
from warmer.storage.catalog import database, postgres_schema

PATIENCE_SECONDS = 180
_LOCK = 4242


def direct(replica, tenant):
    """A client that calls one replica as the gateway would."""
    headers = credentials(replica.environment["WARMER_CLUSTER_SECRET"], Caller(tenant=tenant))
    return httpx.Client(base_url=f"{replica.url}/v1", headers=headers, timeout=90, trust_env=False)


def eventually(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never true: {condition}"
        time.sleep(0.1)
    return value


def metric(replica, name, **labels):
    port = replica.environment.get("WARMER_METRICS_PORT", replica.environment["WARMER_PORT"])
    text = httpx.get(f"http://{HOST}:{port}/metrics", trust_env=False, timeout=60).text
    return sum(
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def connect(cluster):
    schema = postgres_schema.name_of("public", database.revisions()[-1])
    return psycopg.connect(cluster.catalog_url, autocommit=True, options=f"-csearch_path={schema}")


def sql(cluster, statement, *values):
    with connect(cluster) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


class Trap:
    """A trigger that holds a worker at its commit, so that a test never races with a job."""

    def __init__(self, cluster, connection):
        self._cluster, self._connection = cluster, connection

    def caught(self):
        """The worker that is being held, once there is one."""
        held = (
            "SELECT application_name FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event = 'advisory'"
        )
        (name,) = eventually(lambda: self._connection.execute(held).fetchone())
        return next(each for each in self._cluster.all if each.environment["PGAPPNAME"] == name)

    def release(self):
        self._connection.execute("SELECT pg_advisory_unlock_all()")

    def arm(self):
        self._connection.execute("SELECT pg_advisory_lock(%s)", [_LOCK])


_CHANGE = "BEFORE UPDATE ON jobs FOR EACH ROW WHEN (NEW.tenant = '{tenant}' AND %s)"
BEFORE_THE_END = _CHANGE % "NEW.status = 'succeeded'"
AFTER_A_CHECKPOINT = _CHANGE % (
    "OLD.progress > 0 AND (NEW.progress > OLD.progress OR NEW.status = 'succeeded')"
)
WHILE_WRITING_ITEMS = "AFTER DELETE ON claims FOR EACH ROW"


@contextmanager
def trap(cluster, tenant, moment):
    with connect(cluster) as connection:
        connection.execute(
            "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS "
            f"'BEGIN PERFORM pg_advisory_xact_lock({_LOCK}); RETURN NEW; END'"
        )
        when = moment.format(tenant=tenant)
        connection.execute(f"CREATE TRIGGER hold {when} EXECUTE FUNCTION hold()")
        made = Trap(cluster, connection)
        made.arm()
        try:
            yield made
        finally:
            made.release()
            connection.execute("DROP FUNCTION hold CASCADE")
