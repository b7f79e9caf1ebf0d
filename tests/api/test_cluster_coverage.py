"""Not every test runs in the cluster, but those that do must use every route and every table.

These two run after the others. If one fails, test the route or the table that it names in a
module that is not `EMBEDDED_ONLY`.
"""

import json
import re
from contextlib import suppress

import pytest

from tests.support.cluster import API_TESTS, EMBEDDED_ONLY
from tests.support.watching import eventually, sql

pytestmark = pytest.mark.xdist_group("servers")
TABLES = "SELECT relname, n_tup_ins FROM pg_stat_user_tables WHERE schemaname = current_schema()"


@pytest.fixture
def used_cluster(request):
    wanted = set(API_TESTS.glob("test_*.py")) - EMBEDDED_ONLY
    if not wanted <= {item.path for item in request.session.items}:
        pytest.skip("the cluster's coverage is known only after all of tests/api")
    return request.getfixturevalue("cluster")


def test_every_route_has_succeeded(used_cluster):
    paths = used_cluster.http().get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    # What follows the last line break may be only half written.
    lines = used_cluster.replicas["gateway"][0].log.read_text().split("\n")[:-1]
    succeeded = {
        re.sub(r":\w+}", "}", entry["message"])  # a route's pattern names its converters
        for entry in map(json.loads, lines)
        if entry.get("status", 500) < 300
    }
    assert len(routes) > 50
    assert sorted(each for each in routes - succeeded if " /v1/" in each) == []


def test_every_table_has_had_a_row(used_cluster):
    def unused():
        return sorted(name for name, rows in sql(used_cluster, TABLES) if not rows)

    assert len(sql(used_cluster, TABLES)) > 20
    with suppress(AssertionError):  # a connection reports its counts some seconds later
        eventually(lambda: not unused())
    assert unused() == []
