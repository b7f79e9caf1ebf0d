"""schemathesis: no request gets a 500, and no reply departs from the OpenAPI document."""

from collections import Counter

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.api import Api, clusters
from warmer.engine.jobs import results
from warmer.gateway import keys
from warmer.ingest import app as ingest
from warmer.query import app as query

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def cases_for(operation):
    """Valid requests and invalid ones."""
    cases = []

    @seed(1)
    @settings(
        max_examples=12,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode))
    def collect(case):
        cases.append(case)

    collect()
    return cases


@pytest.fixture(scope="module")
def cases(embedded):
    """Making them costs more than answering them, so both forms get the same ones."""
    schema = schemathesis.openapi.from_dict(embedded.http().get("/openapi.json").json())
    operations = schema.exclude(operation_id="delete_session").get_all_operations()
    return [case for operation in operations for case in cases_for(operation.ok())]


@pytest.mark.xdist_group("servers")
def test_generated_requests_find_no_fault(deployment, cases):
    api = Api(deployment)
    collection = api.collection(clusters(60, dim=2), lambda i: {"n": i})
    session = api.session(collection, positive=["0"], negative=["1"])
    api.post(f"{collection}/concepts", name="concept", session=session.split("/")[-1])
    api.post(f"{collection}/features", name="pending", dim=2)
    # Real names, or nearly every request would end as a 404.
    known = {
        "collection": "c",
        "session": session.split("/")[-1],
        "concept": "concept",
        "feature": "pending",
        "job": api.post(f"{session}/batches")["id"],
        "audit": api.post(f"{session}/audits")["id"],
    }
    # An admin key could delete the collection, or make the server download any model it names.
    headers = {"Authorization": f"Bearer {deployment.key(api.tenant, 'write')}"}
    statuses = Counter()
    with requests.Session() as http:
        http.trust_env = False
        for case in cases:
            case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
            reply = case.call(deployment.url, http, headers, timeout=90)
            case.validate_response(reply, CHECKS)
            statuses[reply.status_code] += 1
    assert min(statuses[200], statuses[422]) > 50, statuses


def test_the_document_lists_every_route(deployment):
    paths = deployment.http().get("/openapi.json").json()["paths"]
    listed = {operation["operationId"] for path in paths.values() for operation in path.values()}
    routes = [*ingest.ROUTES, *query.ROUTES, *keys.ROUTES]
    assert len({route.name for route in routes} & listed) == len(routes)


def test_the_document_says_which_result_each_job_has(embedded):
    document = embedded.http().get("/openapi.json").json()
    by_kind = document["components"]["schemas"]["AnyJob"]["discriminator"]["mapping"]
    assert by_kind.keys() == results.RESULTS.keys()
    started = {
        operation["responses"]["202"]["content"]["application/json"]["schema"]["$ref"]
        for path in document["paths"].values()
        for operation in path.values()
        if "202" in operation["responses"]
    }
    assert started == set(by_kind.values())
