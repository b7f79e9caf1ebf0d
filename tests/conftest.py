"""Servers that tests share. Each test keeps apart from the others by using a tenant of its own."""

import gc
import os
import uuid
from contextlib import closing

import pytest

from deploy.local import compose
from deploy.local.backing import S3, Postgres, Redis
from deploy.local.processes import temporary_folder
from tests.support import skips
from tests.support.cluster import EMBEDDED_ONLY, ClusterDeployment, media_buckets, running
from tests.support.embedded import Embedded
from tests.support.mock_encoders import MockEncoders
from tests.support.pgvector import with_pgvector, with_products
from tests.support.receiver import receiving
from warmer.server import open_files, stores
from warmer.server.settings import Settings

IN_CI = os.environ.get("CI") == "true"
SETTINGS = {
    # Small, so that modest collections have an index too.
    "exact_items": 2000,
    "max_body_bytes": 16 * 2**20,
    "max_upload_bytes": 24 * 2**20,
    "max_waits": 20,
    "max_downloads": 20,
    "cors_origins": "https://shop.example",
}


def pytest_configure():
    """For the tests' own process, and for PostgreSQL, Redis and the others that it starts."""
    open_files.raise_limit()


def pytest_collection_finish():
    """Sweeps for cycles would otherwise keep visiting every module that the tests import."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Servers note there where their keys are."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def media_root(tmp_path_factory):
    """In both shared deployments, a tenant's media and models lie in the subfolder of its name."""
    return tmp_path_factory.mktemp("media-root")


@pytest.fixture(scope="session")
def receiver():
    """The only address that the shared deployments' webhooks may call."""
    with receiving() as server:
        yield server


@pytest.fixture(scope="session")
def encoder_services():
    with closing(MockEncoders()) as services:
        yield services


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, media_root, receiver, encoder_services):
    with Embedded(
        tmp_path_factory.mktemp("embedded"),
        media_roots=media_root / "{tenant}",
        model_roots=media_root / "{tenant}",
        webhook_hosts=receiver.host,
        encoders=encoder_services.setting,
        **SETTINGS,
    ) as server:
        yield server


@pytest.fixture(scope="session")
def backing_folder():
    with temporary_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def services(backing_folder):
    """The compose file's services, with new secrets."""
    return compose.services(compose.secrets_in(backing_folder))


@pytest.fixture(scope="session")
def postgres(services, backing_folder):
    """`postgres.new_database()` gives the URL of an empty database."""
    with running(Postgres, services, backing_folder) as server:
        yield server


@pytest.fixture(scope="session")
def pgvector(services):
    with temporary_folder() as folder, with_pgvector(services, folder) as server:
        yield server


@pytest.fixture
def products(pgvector):
    """The URL of a new database with the table of `tests.support.pgvector`."""
    return with_products(pgvector.new_database())


@pytest.fixture(scope="session")
def redis_server(services, backing_folder):
    with running(Redis, services, backing_folder) as server:
        yield server


@pytest.fixture(scope="session")
def redis_url(redis_server):
    """Apart from the shared cluster's."""
    return redis_server.url(database=1)


@pytest.fixture(scope="session")
def s3(services, backing_folder):
    with running(S3, services, backing_folder) as server:
        yield server


@pytest.fixture(scope="session")
def s3_blobs(s3):
    return stores.shared_blobs(Settings(**s3.settings(uuid.uuid4().hex)))


@pytest.fixture(scope="session")
def blob_servers(request):
    """SeaweedFS, or none if it is missing. Clusters then keep their blobs in a folder."""
    try:
        return [request.getfixturevalue("s3")]
    except pytest.skip.Exception:
        return []


@pytest.fixture(scope="session")
def cluster(
    services,
    postgres,
    redis_server,
    blob_servers,
    tmp_path_factory,
    media_root,
    receiver,
    encoder_services,
):
    """A gateway and two of each other service. Their logs are under pytest's temporary folder."""
    postgres.new_database("warmer")
    backing, folder = [postgres, redis_server, *blob_servers], tmp_path_factory.mktemp("cluster")
    settings = SETTINGS | {
        "media_roots": media_root / "{tenant}",
        "model_roots": media_root / "{tenant}",
        "upkeep_seconds": 5,
        "webhook_hosts": receiver.host,
        "encoders": encoder_services.setting,
    }
    if not blob_servers:
        settings["blob_url"] = folder / "blobs"
    else:
        settings["media_buckets"] = media_buckets(blob_servers[0])
    with ClusterDeployment(services, backing, folder, **settings) as made:
        yield made


@pytest.fixture(scope="session", params=["embedded", "cluster"])
def deployment(request):
    return request.getfixturevalue(request.param)


def _in_cluster(item):
    return hasattr(item, "callspec") and item.callspec.params.get("deployment") == "cluster"


def _group(item):
    """A process takes a group at a time, so the servers that its tests share start only once.

    PostgreSQL and Redis start quickly, so any process may run its own. The tests of stored data
    need only those, since they start clusters of their own.
    """
    shares_cluster = _in_cluster(item) and item.path.parent.name != "releases"
    if shares_cluster or {"blob_servers", "s3"} & set(item.fixturenames):
        return "servers"
    return "page" if "site" in item.fixturenames else item.path.stem


def _turn(item):
    """The coverage is read from PostgreSQL's statistics, which it forgets when it is killed."""
    return 2 if "mended" in item.fixturenames else int(item.path.stem == "test_cluster_coverage")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not (_in_cluster(item) and item.path in EMBEDDED_ONLY)]
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(_group(item)))
    yield
    items.sort(key=_turn)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    yield
    if not (config.option.collectonly or IN_CI):
        reasons = [report.longrepr[-1] for report in terminalreporter.stats.get("skipped", ())]
        terminalreporter.write_line(skips.account(reasons))


def _fail_if_skipped_in_ci(report):
    """CI installs everything, so a skip there means that something went untested."""
    if report.skipped and IN_CI:
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))
