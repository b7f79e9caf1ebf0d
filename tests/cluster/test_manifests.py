"""The compose file and the chart, as their own tools read them. Neither needs an engine."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
import yaml

from deploy.local import compose
from deploy.local.backing import program
from deploy.local.cluster import SERVICES
from deploy.local.processes import temporary_folder
from tests.support.cluster import skipping_if_missing
from warmer.cli.main import app
from warmer.server.settings import Settings

ROOT = compose.FILE.parent
CHART = ROOT / "deploy" / "helm" / "warmer"
REQUIRED = {
    "image.repository": "registry.example/warmer",
    "existingSecret": "s",
    "blobs.url": "s3://b",
}


def run(name, *arguments, cwd):
    with skipping_if_missing():
        command = [program(name), *map(str, arguments)]
    # Not the user's own variables, nor the cluster that they have configured.
    variables = {"PATH": os.environ["PATH"], "HOME": str(cwd)}
    return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)


def helm(folder, *arguments, **values):
    options = [f"--set={name}={value}" for name, value in (REQUIRED | values).items()]
    return run("helm", *arguments, CHART, *options, cwd=folder)


def rendered(folder, **values):
    done = helm(folder, "template", "demo", **values)
    assert done.returncode == 0, done.stderr
    documents = filter(None, yaml.safe_load_all(done.stdout))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def deployments(objects):
    return {name: each for (kind, name), each in objects.items() if kind == "Deployment"}


def variables_of(deployment):
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    return {variable["name"]: variable["value"] for variable in container["env"]}


def volumes_of(deployment):
    """The volume that is mounted at each path."""
    pod = deployment["spec"]["template"]["spec"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    return {
        each["mountPath"]: volumes[each["name"]] for each in pod["containers"][0]["volumeMounts"]
    }


def settings_of(variables, monkeypatch):
    """Fails for a variable that Warmer does not know, or a value that it cannot read."""
    assert {name.removeprefix("WARMER_").lower() for name in variables} <= {*Settings.model_fields}
    with monkeypatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        return Settings()


def copy_compose_files(folder):
    shutil.copytree(ROOT / "deploy" / "compose", folder / "deploy" / "compose")
    for name in ("docker-compose.yml", "Makefile"):
        shutil.copy(ROOT / name, folder)


def test_compose_needs_secrets_and_reads_the_file_as_the_launcher_does(tmp_path, monkeypatch):
    copy_compose_files(tmp_path)
    refused = run("docker-compose", "config", cwd=tmp_path)
    assert refused.returncode and "make .env" in refused.stderr

    assert run("make", ".env", cwd=tmp_path).returncode == 0
    secrets = compose.secrets_in(tmp_path)
    assert len({secret for secret in secrets.values() if len(secret) == 48}) == 4
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    default = yaml.safe_load(run("docker-compose", "config", cwd=tmp_path).stdout)["services"]
    assert "s3" not in default  # which would acknowledge uploads before they are on disk
    for name in ("ingest", "query", "worker"):
        (files,) = (each for each in default[name]["volumes"] if each["source"] == "files")
        assert default[name]["environment"]["WARMER_BLOB_URL"] == f"{files['target']}/blobs"
    done = run("docker-compose", "--profile=s3", "config", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    theirs, ours = yaml.safe_load(done.stdout)["services"], compose.services(secrets)
    assert theirs.keys() == ours.keys()
    for name, service in theirs.items():
        assert service["command"] == ours[name]["command"]
        assert service.get("environment") == ours[name].get("environment")
        assert ("ports" in service) == (name == "gateway")
    for name in SERVICES:
        settings_of(theirs[name]["environment"], monkeypatch)
    (published,), gateway = theirs["gateway"]["ports"], theirs["gateway"]["environment"]
    assert str(published["target"]) == gateway["WARMER_PORT"] != gateway["WARMER_METRICS_PORT"]
    assert (ROOT / theirs["gateway"]["build"]["dockerfile"]).exists()


def test_an_installation_with_blobs_in_seaweedfs_is_told_how_to_keep_them(tmp_path):
    copy_compose_files(tmp_path)
    compose.secrets_in(tmp_path)  # which writes only the secrets
    advice = re.findall(r"\w+=\S+", run("docker-compose", "config", cwd=tmp_path).stderr)
    with (tmp_path / ".env").open("a") as file:
        file.write("\n".join(advice))
    services = yaml.safe_load(run("docker-compose", "config", cwd=tmp_path).stdout)["services"]
    assert services["worker"]["environment"]["WARMER_BLOB_URL"] == "s3://warmer"
    assert services["s3"]["volumes"][0]["source"] == "blobs"


def test_warmer_env_takes_the_place_of_every_store_setting(tmp_path):
    copy_compose_files(tmp_path)
    run("make", ".env", cwd=tmp_path)
    defaults = compose.services(compose.secrets_in(tmp_path))["worker"]["environment"]
    own = dict.fromkeys(defaults.keys() - {"WARMER_HOST", "WARMER_PORT"}, "mine")
    own |= {"WARMER_S3_ENDPOINT": "", "WARMER_RATE_LIMIT": "5/second"}
    assert {"WARMER_DATABASE_URL", "WARMER_REDIS_URL", "WARMER_BLOB_URL"} <= own.keys()
    (tmp_path / "warmer.env").write_text("".join(f"{name}={own[name]}\n" for name in own))
    services = yaml.safe_load(run("docker-compose", "config", cwd=tmp_path).stdout)["services"]
    for name in SERVICES:
        assert services[name]["environment"].items() >= own.items()


def test_the_chart_passes_lint(tmp_path):
    done = helm(tmp_path, "lint", "--strict")
    assert done.returncode == 0, done.stdout
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize("name", REQUIRED)
def test_the_chart_names_a_value_that_is_missing(tmp_path, name):
    done = helm(tmp_path, "template", **{name: ""})
    assert done.returncode and f"set {name}" in done.stderr


def test_the_chart_runs_every_service_with_probes_and_autoscaling(tmp_path, monkeypatch):
    values = {"components.gateway.maxReplicas": 3, "postgresConnections": 197}
    objects = rendered(tmp_path, **values, **{"settings.WARMER_TAIL_BYTES": 268435456})
    known = {
        each.name or each.callback.__name__.replace("_", "-") for each in app.registered_commands
    }
    commands, queues = set(), []
    for name, deployment in deployments(objects).items():
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        commands.add(container["args"][1])
        assert pod["securityContext"]["runAsNonRoot"]
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
        assert "cpu" in container["resources"]["requests"]  # which CPU use is a share of
        assert objects["HorizontalPodAutoscaler", name]["spec"]["scaleTargetRef"]["name"] == name
        variables = variables_of(deployment)
        del variables["OMP_NUM_THREADS"]
        settings = settings_of(variables, monkeypatch)
        assert (settings.tail_bytes, settings.port) == (
            2**28,
            container["ports"][0]["containerPort"],
        )
        queues += settings.queues if container["args"][1] == "worker" else []
    assert commands == {"gateway", "ingest-service", "query-service", "worker"} <= known
    assert sorted(queues) == sorted(Settings().queues)
    for (url,) in (settings.ingest_urls, settings.query_urls):
        name = url.removeprefix("http://").removesuffix(":8000")
        pods = objects["Deployment", name]["spec"]["template"]["metadata"]["labels"]
        assert objects["Service", name]["spec"]["selector"] == pods


def test_the_chart_takes_a_shared_volume_an_ingress_and_a_queue_target(tmp_path):
    values = {
        "blobs.url": "",
        "blobs.existingClaim": "shared",
        "ingress.host": "search.example",
        "components.batch-worker.queuedJobsPerReplica": 5,
        "components.query.maxReplicas": 2,
    }
    objects = rendered(tmp_path, **values)
    query = objects["Deployment", "demo-query"]["spec"]
    (container,) = query["template"]["spec"]["containers"]
    assert {"name": "WARMER_BLOB_URL", "value": "/blobs"} in container["env"]
    assert {"name": "blobs", "mountPath": "/blobs"} in container["volumeMounts"]
    assert query["replicas"] == 2 and ("HorizontalPodAutoscaler", "demo-query") not in objects
    _, queued = objects["HorizontalPodAutoscaler", "demo-batch-worker"]["spec"]["metrics"]
    assert queued["external"]["target"]["averageValue"] == "5"
    assert objects["Ingress", "demo-gateway"]["spec"]["rules"][0]["host"] == "search.example"


def test_a_pod_that_cannot_write_to_a_shared_volume_says_so(tmp_path):
    values = {"blobs.existingClaim": "shared", "podSecurityContext.supplementalGroups[0]": 7}
    pod = deployments(rendered(tmp_path, **values))["demo-query"]["spec"]["template"]["spec"]
    assert pod["securityContext"].items() >= {"runAsNonRoot": True, "fsGroup": 10001}.items()
    assert pod["securityContext"]["supplementalGroups"] == [7]
    (check,), user = pod["initContainers"], None if os.geteuid() else "nobody"
    with temporary_folder() as volumes:
        volumes.chmod(0o755)
        (volumes / "blobs").mkdir(0o555)
        refused = subprocess.run(check["command"], cwd=volumes, user=user, capture_output=True)
        assert refused.returncode and b"cannot write to the blobs volume" in refused.stdout
        (volumes / "blobs").chmod(0o777)
        subprocess.run(check["command"], cwd=volumes, user=user, check=True)


def test_every_pod_can_be_scraped_and_nothing_public_leads_to_its_metrics(tmp_path):
    objects = rendered(tmp_path, **{"ingress.host": "a.example", "service.type": "LoadBalancer"})
    for deployment in deployments(objects).values():
        variables, pod = variables_of(deployment), deployment["spec"]["template"]
        serving = variables.get("WARMER_METRICS_PORT", variables["WARMER_PORT"])
        assert pod["metadata"]["annotations"]["prometheus.io/port"] == serving
    gateway = objects["Deployment", "demo-gateway"]
    (container,) = gateway["spec"]["template"]["spec"]["containers"]
    ports = {each["name"]: str(each["containerPort"]) for each in container["ports"]}
    (public,) = objects["Service", "demo-gateway"]["spec"]["ports"]
    variables = variables_of(gateway)
    assert ports[public["targetPort"]] == variables["WARMER_PORT"]
    assert ports["metrics"] == variables["WARMER_METRICS_PORT"] != variables["WARMER_PORT"]


def test_the_ingress_leaves_the_limits_on_bodies_and_waits_to_the_gateway(tmp_path):
    objects = rendered(tmp_path, **{"ingress.host": "search.example", "ingress.annotations.a": "b"})
    orders = objects["Ingress", "demo-gateway"]["metadata"]["annotations"]
    nginx = {name.removeprefix("nginx.ingress.kubernetes.io/"): orders[name] for name in orders}
    assert (nginx["proxy-body-size"], nginx["proxy-request-buffering"]) == ("0", "off")
    assert int(nginx["proxy-read-timeout"]) > Settings().request_timeout_seconds


def test_the_chart_mounts_a_model_cache_and_other_volumes(tmp_path):
    values = {
        "models.existingClaim": "models",
        "extraVolumes[0].name": "authority",
        "extraVolumes[0].secret.secretName": "ca",
        "extraVolumeMounts[0].name": "authority",
        "extraVolumeMounts[0].mountPath": "/ca",
        "components.query.extraVolumes[0].name": "photos",
        "components.query.extraVolumes[0].persistentVolumeClaim.claimName": "photos",
        "components.query.extraVolumeMounts[0].name": "photos",
        "components.query.extraVolumeMounts[0].mountPath": "/photos",
    }
    cache = re.search(r"HF_HOME=(\S+)", (ROOT / "deploy" / "Dockerfile").read_text())[1]
    claims = {}
    for name, deployment in deployments(rendered(tmp_path, **values)).items():
        volumes = volumes_of(deployment)
        assert volumes["/ca"]["secret"] == {"secretName": "ca"}
        for path in volumes.keys() & {cache, "/photos"}:
            claims[name.removeprefix("demo-")] = volumes[path]["persistentVolumeClaim"]["claimName"]
    encoding = dict.fromkeys(("ingest", "batch-worker", "import-worker"), "models")
    assert claims == encoding | {"query": "photos"}


def test_threads_follow_the_pods_cpu(tmp_path):
    values = {
        "components.ingest.resources.limits.cpu": "500m",
        "components.query.resources.limits.cpu": 6,
        "components.import-worker.resources.requests.cpu": "3.5",
        "components.batch-worker.settings.WARMER_THREADS": 5,
    }
    threads = {
        name.removeprefix("demo-"): (variables["WARMER_THREADS"], variables["OMP_NUM_THREADS"])
        for name, deployment in deployments(rendered(tmp_path, **values)).items()
        for variables in [variables_of(deployment)]
    }
    assert threads == {
        "gateway": ("2", "2"),
        "ingest": ("1", "1"),
        "query": ("6", "6"),
        "import-worker": ("4", "4"),
        "batch-worker": ("5", "2"),
    }


@pytest.mark.parametrize(
    ("values", "allowed"),
    [({}, 97), ({"postgresConnections": 297, "components.query.maxReplicas": 20}, 297)],
)
def test_the_pods_at_full_scale_fit_within_the_connections(tmp_path, values, allowed):
    objects, total = rendered(tmp_path, **values), 0
    for name, deployment in deployments(objects).items():
        spec = deployment["spec"]
        most = (
            spec.get("replicas") or objects["HorizontalPodAutoscaler", name]["spec"]["maxReplicas"]
        )
        pods = most + spec["strategy"]["rollingUpdate"]["maxSurge"]
        total += pods * int(variables_of(deployment)["WARMER_DATABASE_CONNECTIONS"])
    assert 0.8 * allowed < total <= allowed


def test_the_chart_refuses_more_pods_than_the_connections_can_serve(tmp_path):
    done = helm(tmp_path, "template", **{"components.query.maxReplicas": 20})
    assert done.returncode and "35 pods at full scale need 175 connections" in done.stderr


def test_the_docs_explain_every_setting():
    rows = (ROOT / "docs/reference/settings.md").read_text().splitlines()
    documented = {row.split("`")[1] for row in rows if row.startswith("| `WARMER_")}
    assert documented == {f"WARMER_{name.upper()}" for name in Settings.model_fields}
