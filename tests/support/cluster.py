"""The compose file's cluster as a deployment for tests."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from deploy.local.backing import S3, MissingProgram
from deploy.local.cluster import Cluster
from tests.support.containers import Container, docker_answers
from tests.support.embedded import Deployment

API_TESTS = Path(__file__).parents[1] / "api"
# These check what is computed from items and labels, by the same code in both forms. Other modules
# take their routes through the cluster, as tests/api/test_cluster_coverage.py makes sure.
EMBEDDED_ONLY = {
    API_TESTS / f"test_{name}.py"
    for name in ("exports", "hidden_items", "probabilities", "regions", "sessions", "steering")
}


class ClusterDeployment(Cluster, Deployment):
    pass


def media_buckets(s3):
    """The setting that gives each tenant s3://media/users/TENANT."""
    given = s3.settings("").items()
    own = {name.removeprefix("s3_"): value for name, value in given if name.startswith("s3_")}
    return json.dumps({"s3://media/users/{tenant}": own})


@contextmanager
def skipping_if_missing():
    try:
        yield
    except MissingProgram as error:
        pytest.skip(str(error))


@contextmanager
def running(kind, services, folder):
    """A server from its installed program, or else in a container."""
    with skipping_if_missing():
        try:
            server = kind(services, folder)
        except MissingProgram:
            if not docker_answers():
                raise
            server = kind(services, folder, Container)
    try:
        server.start()
        yield server
    finally:
        if kind is S3:
            server.kill()  # it takes its time to stop, over data that is thrown away
        server.stop()
