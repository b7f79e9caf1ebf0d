"""Warmer as users install it: outside the checkout, with only the dependencies it declares."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deploy.local.processes import HOST, Process, answers, free_port
from tests.support.api import item

ROOT = Path(__file__).parents[1]
LOCK = ROOT / "requirements.lock"
PAGE = "services/warmer/gateway/web"


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments, cwd):
    return run(sys.executable, "-m", "uv", *arguments, cwd=cwd)


def project_in(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def oldest_python():
    """The one that .ci/run installs, or else this one."""
    return path if (path := ROOT / ".tools/python3.10/bin/python").exists() else sys.executable


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """An environment with the wheel. Its dependencies come from the cache that `make` filled."""
    home = tmp_path_factory.mktemp("a new home")
    uv("build", "--python", sys.executable, "--out-dir", home, ROOT, cwd=home)  # by way of an sdist
    uv("venv", "--python", sys.executable, cwd=home)
    (wheel,) = home.glob("*.whl")
    (home / LOCK.name).write_bytes(LOCK.read_bytes())
    uv("pip", "install", "--python", ".venv", "--constraints", LOCK.name, wheel.name, cwd=home)
    return home


def assert_serves(home, data, page_files):
    url = f"http://{HOST}:{(port := free_port())}"
    command = [str(home / ".venv/bin/warmer"), "serve", "--data", str(data), "--port", str(port)]
    variables = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
    server = Process(command, variables, data.with_suffix(".log"), cwd=home)
    server.start()
    try:
        server.wait_for(lambda: answers(f"{url}/readyz"))
        headers = {"Authorization": f"Bearer {(data / 'api-key').read_text().strip()}"}
        with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=90) as http:
            assert http.get("/").headers["content-type"].startswith("text/html")
            assert "index.html" in page_files
            for path in ("/docs", "/openapi.json", *(f"/assets/{name}" for name in page_files)):
                assert http.get(path).status_code == 200, path
            http.post("/v1/collections", json={"name": "c", "features": {"v": {"dim": 2}}})
            items = [item("a", [1, 0]), item("b", [0, 1]), item("c", [1, 0.1])]
            http.post("/v1/collections/c/items", json={"items": items})
            page = http.post("/v1/collections/c/search", json={"positive": ["a"]}).json()
            assert [result["id"] for result in page["results"]] == ["c", "b"]
    finally:
        assert server.stop() == 0


def test_the_wheel_serves_the_page_and_migrates(home, tmp_path):
    files = [path.relative_to(ROOT / PAGE) for path in (ROOT / PAGE).rglob("*") if path.is_file()]
    assert_serves(home, tmp_path / "data", list(map(os.fspath, files)))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_install_from_git_does_too(home, tmp_path):
    uv("pip", "uninstall", "--python", ".venv", "warmer", cwd=home)
    pip = [sys.executable, "-m", "pip", "--python", home / ".venv/bin/python"]
    run(*pip, "install", f"git+{ROOT.as_uri()}", cwd=home)
    committed = run("git", "ls-tree", "-r", "--name-only", f"HEAD:{PAGE}", cwd=ROOT)
    assert_serves(home, tmp_path / "data", committed.splitlines())


# What a program does that has only the client, and so not even NumPy.
PROGRAM = """
import asyncio, importlib.util, sys
from warmer.client import Warmer
from warmer.client.aio import AsyncWarmer

assert not importlib.util.find_spec("numpy")
points = Warmer(*sys.argv[1:]).create_collection("c", dim=2)
points.upsert("a b c".split(), [[1, 0], [0, 1], [1, 0.1]])
assert "<figure" in points.items()._repr_html_()
print(asyncio.run(AsyncWarmer(*sys.argv[1:]).collection("c").search("a").head(1))[0].id)
for call in (lambda: Warmer(":memory:"), lambda: points.start("a").import_labels("labels.csv")):
    try:
        call()
    except ModuleNotFoundError as error:
        print(str(error).partition("; ")[2])
"""


def assert_is_a_light_client(home, embedded):
    printed = run(home / ".venv/bin/python", "-Ic", PROGRAM, embedded.url, embedded.key(), cwd=home)
    remedy = "install the distribution `warmer` in place of `warmer-client`"
    assert printed.splitlines() == ["c", remedy, remedy]
    files = (home / ".venv/lib").rglob("*")
    assert sum(path.stat().st_size for path in files if path.is_file()) < 25e6


def test_the_clients_wheel_works_with_its_oldest_dependencies(embedded, tmp_path):
    uv("build", "--python", sys.executable, "--out-dir", tmp_path, ROOT / "shared", cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    uv("venv", "--python", oldest_python(), cwd=tmp_path)
    wanted = project_in(ROOT / "shared")["dependencies"]
    oldest = ["--resolution", "lowest-direct", "--only-binary", ":all:", "--compile-bytecode"]
    uv("pip", "install", "--python", ".venv", *oldest, wheel.name, *wanted, cwd=tmp_path)
    assert_is_a_light_client(tmp_path, embedded)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_the_client_installs_from_git(embedded, tmp_path):
    uv("venv", "--python", sys.executable, cwd=tmp_path)
    (tmp_path / LOCK.name).write_bytes(LOCK.read_bytes())
    options = ["--python", ".venv", "--constraints", LOCK.name, "--compile-bytecode"]
    uv("pip", "install", *options, f"git+{ROOT.as_uri()}#subdirectory=shared", cwd=tmp_path)
    assert_is_a_light_client(tmp_path, embedded)


def test_the_whole_needs_all_that_the_client_does():
    whole, client = project_in(ROOT), project_in(ROOT / "shared")
    assert whole["version"] == client["version"]
    names = [{Requirement(line).name for line in each["dependencies"]} for each in (client, whole)]
    assert names[0] <= names[1]


def test_the_lock_pins_every_dependency_and_names_no_registry():
    lines = [line for line in LOCK.read_text().splitlines() if not line.startswith("#")]
    pins = {
        canonicalize_name(pin.name): str(pin.specifier).removeprefix("==")
        for pin in map(Requirement, lines)
    }
    project = project_in(ROOT)
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            pin = pins.get(canonicalize_name(wanted.name))
            assert pin and pin in wanted.specifier, f"run `make lock` for {wanted}"
    assert "://" not in LOCK.read_text()
    assert '"resolved"' not in (ROOT / "package-lock.json").read_text()
