"""A tenant of its own for each test of the client and of the commands that use it."""

import uuid
from contextlib import closing

import pytest
from typer.testing import CliRunner

from tests.client.relay import Relay
from warmer.cli.main import app
from warmer.client import Warmer


@pytest.fixture
def tenant():
    return uuid.uuid4().hex


@pytest.fixture
def key(embedded, tenant):
    return embedded.key(tenant)


@pytest.fixture
def warmer(embedded, key):
    with Warmer(embedded.url, key) as client:
        yield client


@pytest.fixture(scope="module")
def engine_folder(tmp_path_factory):
    """Its engine runs in this process, for as long as the module's tests do."""
    with Warmer(path=(folder := tmp_path_factory.mktemp("engine"))):
        yield folder


@pytest.fixture
def in_process(engine_folder):
    with Warmer(path=engine_folder) as client:
        yield client
        for each in client.collections():
            client.collection(each.name).delete()


@pytest.fixture(params=["server", "in_process"])
def either(request):
    if request.param == "in_process":
        yield request.getfixturevalue("in_process")
    else:
        url, key = request.getfixturevalue("embedded").url, request.getfixturevalue("key")
        with Warmer(url, key) as client:
            yield client


@pytest.fixture
def relay(embedded):
    with closing(Relay(embedded.url)) as relay:
        yield relay


@pytest.fixture
def run(embedded, key, tmp_path_factory):
    """Runs a command, checks its exit code, and gives what it printed."""
    home = str(tmp_path_factory.mktemp("home"))
    env = {"WARMER_URL": embedded.url, "WARMER_API_KEY": key, "XDG_CONFIG_HOME": home, "HOME": home}

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


@pytest.fixture
def folder(media_root, tenant):
    """An empty folder that the server may index in place."""
    (path := media_root / tenant).mkdir()
    return path
