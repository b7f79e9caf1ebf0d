"""What a mark costs the web page's main thread in Chromium, by the number of results loaded."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import typer
from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.servers import Server, running
from benchmarks.tables import print_heading, print_row
from warmer.client import Warmer

FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PAGE = 1000
SETTLE_MS = 600  # the advice follows a mark after a pause, and belongs to its cost
WARM_UP = 3


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def signed_in(browser: Browser, server: Server) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    page.add_init_script(f"sessionStorage.setItem('warmer.key', '{server.key}')")
    return page


def scrolled(browser: Browser, server: Server, results: int) -> Page:
    """A page with this many results, and the focus on a card 60 from their end."""
    with Warmer(server.url, server.key) as warmer:
        collection = warmer.create_collection(str(results), dim=16)
        vectors = np.random.default_rng(0).normal(size=(results + 1, 16))
        collection.upsert(range(results + 1), vectors)
        session = collection.start(["0"])
    page = signed_in(browser, server)
    page.route(
        "**/ranking?*",
        lambda route: route.continue_(url=route.request.url.replace("limit=48", f"limit={PAGE}")),
    )
    page.goto(f"{server.url}/?session={session.id}")
    while not page.get_by_text("That is everything.").count():
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        page.wait_for_timeout(200)
    page.unroute_all()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.wait_for_timeout(SETTLE_MS)
    page.locator(".card").last.focus()
    for _ in range(15):
        page.keyboard.press("ArrowUp")
    return page


def time_mark(page: Page) -> float:
    """Milliseconds of processor time on the main thread, from a key until the page is at rest."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

    before = busy()
    with page.expect_response("**/progress"):
        page.keyboard.press("n")
    page.wait_for_timeout(SETTLE_MS)
    spent = 1000 * (busy() - before)
    devtools.detach()
    return spent


def main(few: int = 100, many: int = 10_000, marks: int = 20) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), cluster=False) as server,
        chromium() as browser,
    ):
        pages = [scrolled(browser, server, results) for results in (few, many)]
        turns = [[time_mark(page) for page in pages] for _ in range(WARM_UP + marks)]
        medians = np.median(turns[WARM_UP:], axis=0)
        print_heading("Results", "Cards in the document", "A mark, median ms", "Ratio")
        for results, page, median in zip((few, many), pages, medians, strict=True):
            expect(page.locator(".shelf.negative .total")).to_have_text(str(len(turns)))
            cards = page.locator(".card").count()
            print_row(f"{results:,}", f"{cards:,}", f"{median:.0f}", f"{median / medians[0]:.2f}")


if __name__ == "__main__":
    typer.run(main)
