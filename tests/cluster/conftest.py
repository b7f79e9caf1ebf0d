import pytest

from tests.support.api import Api


@pytest.fixture
def api(cluster):
    return Api(cluster)


@pytest.fixture
def mended(cluster):
    """For tests that kill parts of the shared cluster: afterwards it is whole again."""
    yield
    for server in cluster.backing.values():
        server.start()
    cluster.start()
