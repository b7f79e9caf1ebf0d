"""These tests run in both forms, apart from the `EMBEDDED_ONLY` of tests/support/cluster.py."""

import pytest

from tests.support.api import Api, clusters


@pytest.fixture
def api(deployment):
    return Api(deployment)


@pytest.fixture
def small(api):
    """100 items in 5 clusters; item i is of `kind` i % 5."""
    return api.collection(clusters(100), lambda i: {"kind": i % 5, "n": i})
