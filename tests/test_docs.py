"""The manual's examples run, each page from nothing, and its links lead somewhere."""

import os
import re
import sys
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.embedded import Embedded
from tests.support.shell import run_script

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These show a server that has no key yet. The others get a tenant of a shared one.
KEYLESS = [ROOT / "docs/quick-start.md", ROOT / "docs/training-set.md"]
# These use most of the client and of the commands, so they also run against the cluster.
TOURS = [ROOT / "docs/client.md", ROOT / "docs/commands.md"]


def examples(page):
    return re.findall(r"^```(bash|python)\n(.*?)^```$", page.read_text(), re.M | re.S)


OTHERS = [page for page in PAGES if examples(page) and page not in KEYLESS + TOURS]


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
        assert examples(page)
        for language, blocks in groupby(examples(page), key=lambda example: example[0]):
            code = "\n".join(text for _, text in blocks)
            if language == "python":
                exec(compile(code, page.name, "exec"), namespace)
            else:
                run_script(code)

    return run


@pytest.mark.parametrize("page", KEYLESS, ids=lambda page: page.name)
def test_the_examples_run_on_a_new_server(run_examples, tmp_path):
    with Embedded(tmp_path / "server") as server:
        run_examples(url=server.url, data=server.data)


@pytest.mark.parametrize("page", TOURS, ids=lambda page: page.name)
def test_the_client_and_the_commands_work_with_a_key(run_examples, deployment):
    run_examples(url=deployment.url, api_key=deployment.key())


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.name)
def test_the_other_examples_run(run_examples, embedded):
    run_examples(url=embedded.url, api_key=embedded.key())


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
