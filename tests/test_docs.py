"""The manual's examples run, each page from nothing, and what it names exists.

The last release's examples run too, where they differ from today's.
"""

import os
import re
import sys
from itertools import groupby
from pathlib import Path

import pytest

from tests.releases import examples
from tests.releases.records import RELEASES
from tests.support.embedded import Embedded
from tests.support.shell import run_script
from warmer import client

PAGES = [*examples.pages(examples.ROOT), examples.ROOT / "CHANGELOG.md"]
CURRENT = examples.current()
RELEASED = [
    page
    for page in examples.released()
    if page.server or page.blocks not in [each.blocks for each in CURRENT]
]
# These use a server's data folder. The others get a tenant of a shared server.
ON_A_NEW_SERVER = [
    page
    for page in CURRENT + RELEASED
    if page.server or any(re.search("WARMER_DATA|warmer keys", text) for _, text in page.blocks)
]
# These use most of the client and of the commands, so they also run against the cluster.
TOURS = [page for page in CURRENT if page.name in ("client.md", "commands.md")]
BESIDE_PGVECTOR = [page for page in CURRENT if page.name == "pgvector.md"]
OTHERS = [
    page for page in CURRENT + RELEASED if page not in ON_A_NEW_SERVER + TOURS + BESIDE_PGVECTOR
]


def title(page):
    return page.name if page in CURRENT else f"{page.name}-{RELEASES[-1]}"


@pytest.fixture
def run_examples(page, tmp_path, monkeypatch):
    """Takes Warmer's variables, in lower case."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "configuration"))
    for name in [name for name in os.environ if name.startswith("WARMER_")]:
        monkeypatch.delenv(name)

    def run(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"WARMER_{name.upper()}", str(value))
        namespace = {}
        for language, blocks in groupby(page.blocks, key=lambda example: example[0]):
            code = "\n".join(text for _, text in blocks)
            if language == "python":
                exec(compile(code, page.name, "exec"), namespace)
            else:
                run_script(code)

    return run


@pytest.mark.parametrize("page", ON_A_NEW_SERVER, ids=title)
def test_the_examples_run_on_a_new_server(run_examples, page, tmp_path):
    with Embedded(tmp_path / "server", **page.server) as server:
        run_examples(url=server.url, data=server.data)


@pytest.mark.parametrize("page", TOURS, ids=title)
def test_the_client_and_the_commands_work_with_a_key(run_examples, deployment):
    run_examples(url=deployment.url, api_key=deployment.key())


@pytest.mark.parametrize("page", OTHERS, ids=title)
def test_the_other_examples_run(run_examples, embedded):
    run_examples(url=embedded.url, api_key=embedded.key())


@pytest.mark.parametrize("page", BESIDE_PGVECTOR, ids=title)
def test_a_table_in_pgvector_becomes_a_search(run_examples, embedded, products, monkeypatch, capfd):
    monkeypatch.setenv("DATABASE_URL", products)
    run_examples(url=embedded.url, api_key=embedded.key())
    first, second = re.findall(r'^\["(.*)"\]$', capfd.readouterr().out, re.M)
    assert all(title.startswith("red") and "boots" in title for title in first.split('","'))
    assert all(title.startswith("red leather boots") for title in second.split('","'))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (examples.ROOT / "README.md").read_text()
    for page in PAGES[1:]:
        assert f"]({page.relative_to(examples.ROOT)})" in readme
    # Examples are kept by their page's name.
    assert len({page.name for page in PAGES}) == len(PAGES)


@pytest.fixture(scope="module")
def sources():
    folders = ("benchmarks", "deploy", "examples", "services", "shared", "tests")
    return [path for folder in folders for path in (examples.ROOT / folder).rglob("*.py")]


def test_the_source_names_pages_that_exist(sources):
    others = ("Makefile", "docker-compose.yml", "deploy/helm/warmer/values.yaml")
    for path in [*sources, *(examples.ROOT / name for name in others)]:
        for name in re.findall(r"docs/[\w/-]+\.md", path.read_text()):
            assert (examples.ROOT / name).exists(), f"{path} names {name}"


def test_the_pages_name_modules_that_exist(sources):
    to_be_written = {"learning/rankers/centroid.py", "media/encoders/brightness.py", "octaves.py"}
    text = "\n".join(page.read_text() for page in PAGES)
    for name in set(re.findall(r"`([\w/]+\.py)`", text)) - to_be_written:
        assert any(path.match(name) for path in sources), name
    for name in re.findall(r"python -m (benchmarks[\w.]+)", text):
        path = examples.ROOT / name.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), name


@pytest.mark.parametrize("name", ["Warmer", "Collection", "Session", "Project", "Concept", "Job"])
def test_the_clients_page_lists_all_calls(name):
    page = (examples.ROOT / "docs/reference/client.md").read_text()
    rows = re.findall(rf"^\| `{name}`[^|]*\|(.*)", page.split("## All calls")[1], re.M)
    calls = {each for each in dir(getattr(client, name)) if not each.startswith("_")}
    if name == "Job":
        calls.remove("start")  # how the other objects make one
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == calls
