"""Servers that tests share. Each test keeps apart from the others by using a tenant of its own."""

import pytest

from tests.support.embedded import Embedded

SETTINGS = {
    # Small, so that modest collections have an index too.
    "exact_items": 2000,
    "max_body_bytes": 16 * 2**20,
    "max_upload_bytes": 24 * 2**20,
    "cors_origins": "https://shop.example",
}


@pytest.fixture(scope="session")
def media_root(tmp_path_factory):
    """The folder that both shared deployments may index in place."""
    return tmp_path_factory.mktemp("media-root")


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, media_root):
    with Embedded(
        tmp_path_factory.mktemp("embedded"), media_roots=media_root, **SETTINGS
    ) as server:
        server.key()
        yield server


@pytest.fixture(scope="session", params=["embedded", "cluster"])
def deployment(request):
    return request.getfixturevalue(request.param)
