"""schemathesis: no request gets a 500, and no reply departs from the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from tests.support.api import Api, clusters
from warmer.gateway import keys
from warmer.ingest import app as ingest
from warmer.query import app as query

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_generated_requests_find_no_fault(deployment, tmp_path):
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
    parameters = "".join(f'"path.{name}" = "{value}"\n' for name, value in known.items())
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{parameters}")
    # An admin key could delete the collection, or make the server download any model it names.
    key = deployment.key(api.tenant, "write")
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{deployment.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {key}", "--checks", CHECKS),
        *("--phases", "fuzzing", "--max-examples", "12", "--seed", "1"),
        *("--exclude-operation-id", "delete_session", "--suppress-health-check", "all"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:]


def test_the_document_lists_every_route(deployment):
    paths = deployment.http().get("/openapi.json").json()["paths"]
    listed = {operation["operationId"] for path in paths.values() for operation in path.values()}
    routes = [*ingest.ROUTES, *query.ROUTES, *keys.ROUTES]
    assert len({route.name for route in routes} & listed) == len(routes)
