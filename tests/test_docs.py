"""The manual's examples run, each page from nothing, and its links lead somewhere.

So do the last release's examples, on the pages where they differ from today's.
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

PAGES = [*examples.pages(examples.ROOT), examples.ROOT / "CHANGELOG.md"]
CURRENT = examples.current()
RELEASED = [page for page in examples.released() if page not in CURRENT]
# These show a server that has just started. The others get a tenant of a shared one.
ON_A_NEW_SERVER = [
    page
    for page in CURRENT + RELEASED
    if page.server or page.name in ("quick-start.md", "training-set.md")
]
# These use most of the client and of the commands, so they also run against the cluster.
TOURS = [page for page in CURRENT if page.name in ("client.md", "commands.md")]
OTHERS = [page for page in CURRENT + RELEASED if page not in ON_A_NEW_SERVER + TOURS]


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


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
