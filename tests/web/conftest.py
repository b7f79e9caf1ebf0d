"""One server and one Chromium, with a fresh browser context for each test."""

import io
import os
import shutil
import uuid
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.embedded import Embedded

PATIENCE_MS = 60_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # With all of the above, Chromium still calls its maker, about each form for one.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
COLOURS = {"red": (210, 40, 40), "green": (40, 170, 60), "blue": (40, 60, 210)}
OF_EACH_COLOUR = 22


@dataclass
class Site:
    """A server, and the key of a tenant's admin if it needs one."""

    server: Embedded
    admin_key: str | None = None

    def call(self, method, path, **arguments):
        with self.server.http(self.admin_key) as http:
            reply = http.request(method, f"/v1{path}", **arguments)
        assert reply.is_success, reply.text
        return reply.json()

    def create(self, name=None, **definition):
        name = name or f"c {uuid.uuid4().hex[:8]}"
        self.call("POST", "/collections", json={"name": name, **definition})
        return name

    def ingest(self, name, files):
        parts = [("files", each) for each in files.items()]
        job = self.call("POST", f"/collections/{name}/media", files=parts)
        job = self.call("GET", f"/jobs/{job['id']}", params={"wait": 60})
        assert job["result"]["ingested"] == len(files), job

    def with_colours(self, picture):
        files = {f"{c}/{n}.png": picture(c) for c in COLOURS for n in range(OF_EACH_COLOUR)}
        self.ingest(name := self.create(preset="classic"), files)
        return name


def program(*names):
    """The path of the first of these that is installed."""
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{' or '.join(names)} is not on the PATH")
    return executable


@pytest.fixture(scope="module")
def browser():
    """No other event loop can run while Playwright's does, so it ends with each module."""
    executable = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Without keys."""
    with Embedded(tmp_path_factory.mktemp("web"), "--no-keys", max_upload_bytes=2**20) as server:
        yield Site(server)


@pytest.fixture
def visit(browser, site):
    """Opens a URL. An uncaught error or a breach of the page's CSP fails the test."""
    contexts, faults = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(url, with_key=True, before=None, **options):
        # Without a GPU, every frame of a spinner is drawn by the processor.
        options = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | options
        contexts.append(context := browser.new_context(base_url=site.server.url, **options))
        context.set_default_timeout(PATIENCE_MS)
        if with_key and site.admin_key:
            context.add_init_script(f"sessionStorage.setItem('warmer.key', '{site.admin_key}')")
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", note)
        if before:
            before(page)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def picture():
    """Makes a PNG of noise around a colour, never the same one twice."""
    rng = np.random.default_rng(0)

    def make(colour):
        pixels = rng.normal(rng.normal(COLOURS[colour], 12), 25, (48, 64, 3))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    return make


@pytest.fixture(scope="session")
def colours(site, picture):
    """The name of a collection with a folder of pictures for each colour. Tests only read it."""
    return site.with_colours(picture)
