import json
import re
import subprocess
import sys
import uuid

from deploy.local import compose
from tests.cluster.commands import warmer
from tests.support.api import clusters
from tests.support.embedded import WARMER
from tests.support.watching import eventually, metric, sql


def test_logs_are_json_and_a_request_keeps_its_id(cluster, api, backing_folder):
    collection, request_id = api.collection(clusters(50)), uuid.uuid4().hex
    reply = api.request("POST", f"{collection}/search", {}, headers={"X-Request-Id": request_id})
    assert reply.headers["x-request-id"] == request_id

    def lines(replicas):
        # What follows the last line break may be only half written.
        return [line for each in replicas for line in each.log.read_text().split("\n")[:-1]]

    for service in ("gateway", "query"):
        replicas = cluster.replicas[service]
        (line,) = eventually(lambda r=replicas: [each for each in lines(r) if request_id in each])
        assert json.loads(line)["message"] == "POST /v1/collections/{collection}/search"
    secrets = [*compose.secrets_in(backing_folder).values(), api.http.headers["authorization"][7:]]
    for line in lines(cluster.all):
        assert line.startswith("{"), line
        assert {"timestamp", "level", "logger", "message"} <= json.loads(line).keys()
        assert not any(secret in line for secret in secrets)


def test_a_trace_passes_through_the_gateway_and_a_service_to_a_worker(cluster, api):
    session, trace_id = api.session(api.collection(clusters(50)), positive=["0"]), uuid.uuid4().hex
    headers = {"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01"}
    api.ended(api.call("POST", f"{session}/exports", {"format": "csv"}, headers=headers))
    for service in ("gateway", "query", "worker"):
        logs = [each.log for each in cluster.replicas[service]]
        eventually(lambda logs=logs: any(f'"trace_id":"{trace_id}"' in x.read_text() for x in logs))


def test_metrics_count_requests_by_route(cluster, api):
    gateway, route = cluster.replicas["gateway"][0], "GET /v1/collections/{collection}"
    before = metric(gateway, "warmer_requests_total", route=route, status="404")
    for name in "abc":
        api.refused(404, "GET", f"/collections/{name}")
    assert metric(gateway, "warmer_requests_total", route=route, status="404") == before + 3
    assert metric(gateway, "warmer_request_seconds_count", route=route) >= 3
    for replica in cluster.all:
        assert metric(replica, "warmer_requests_total", route="GET /readyz") >= 1


def test_keys_are_created_listed_and_revoked(cluster):
    tenant = uuid.uuid4().hex[:8]
    variables = cluster.replicas["gateway"][0].environment
    key = warmer("keys", "create", "--tenant", tenant, "--scope", "write", env=variables)
    http = cluster.http(key)
    assert {"tenant": tenant, "scope": "write"}.items() <= http.get("/v1/whoami").json().items()
    stored = sql(cluster, "SELECT * FROM keys WHERE tenant = %s", tenant)
    assert len(stored) == 1 and key[-20:] not in str(stored)

    listing = warmer("keys", "list", "--tenant", tenant, env=variables)
    ((key_id, *facts),) = (line.split() for line in listing.splitlines()[1:])
    assert facts[:3] == [tenant, "write", "active"]
    warmer("keys", "revoke", key_id, env=variables)
    assert http.get("/v1/whoami").status_code == 401
    assert "missing" in warmer("keys", "revoke", "missing", env=variables, status=1)


def test_a_service_does_not_start_without_the_secret(cluster):
    variables = cluster.replicas["query"][0].variables | {"WARMER_CLUSTER_SECRET": ""}
    done = subprocess.run([WARMER, "query-service"], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: WARMER_CLUSTER_SECRET must be set\n")


def test_the_script_of_docker_smoke_finds_its_picture(cluster):
    done = subprocess.run(
        [sys.executable, "-"],
        input=(compose.FILE.parent / "deploy" / "smoke.py").read_text(),
        env=cluster.replicas["gateway"][0].variables,
        capture_output=True,
        text=True,
    )
    assert re.match("The search found redder.png", done.stdout), done.stderr
