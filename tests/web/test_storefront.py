"""The example shop, started by its own command, in Chromium."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.embedded import environment
from tests.web.conftest import PATIENCE_MS


@pytest.fixture
def shop(browser):
    command = [sys.executable, "-m", "examples.storefront", "--port", "0", "--products", "200"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def test_a_visitor_searches_clicks_comes_back_and_is_forgotten(browser, shop):
    def arrive():
        page = browser.new_context().new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.goto(shop)
        expect(page.locator("article")).to_have_count(24)
        return page

    def pictures(page):
        return [each.get_attribute("alt") for each in page.locator("img").all()]

    def press(page, button, reply):
        with page.expect_response(
            lambda r: reply in r.url and r.request.method != "OPTIONS"
        ) as got:
            button.click()
        titles = [hit["metadata"]["title"] for hit in got.value.json()["results"]]
        page.wait_for_function(
            "titles => [...document.images].map(i => i.alt).join() === titles.join()", arg=titles
        )
        return got.value

    faults = []
    page = arrive()
    first_sight = pictures(page)
    page.wait_for_function("[...document.images].every(i => i.naturalWidth)")

    page.get_by_label("Words").fill("ZERO")
    reply = press(page, page.get_by_role("button", name="Search"), "/ranking")
    assert not reply.url.startswith(shop)
    assert {title.split()[0] for title in pictures(page)} == {"Zero"}
    assert not {"cost", "published"} & reply.json()["results"][0]["metadata"].keys()
    counts = [each.split("(")[1][:-1] for each in page.locator("option").all_inner_texts()[1:]]
    assert sum(map(int, counts)) == len(pictures(page))

    clicked = press(page, page.locator("img").first, "/labels")
    assert list(clicked.request.post_data_json["weights"].values()) == [0.1]
    liked = press(page, page.get_by_role("button", name="More like this").nth(1), "/labels")
    assert list(liked.request.post_data_json["ranks"].values()) == [2]

    page.reload()
    expect(page.locator("article")).to_have_count(24)
    assert sum(title.startswith("Zero") for title in pictures(page)[:8]) >= 6
    assert pictures(arrive()) == first_sight

    other_tab = page.context.new_page()
    other_tab.route("**/token", lambda route: route.abort(), times=1)
    other_tab.goto(shop)
    expect(other_tab.get_by_role("status")).to_contain_text("Press Search to try again")
    press(other_tab, other_tab.get_by_role("button", name="Search"), "/ranking")

    press(page, page.get_by_role("button", name="Forget me"), "/ranking")
    assert pictures(page) == first_sight

    saved = []
    other_tab.on("response", lambda r: "/labels" in r.url and r.status == 200 and saved.append(r))
    other_tab.get_by_role("button", name="Not for me").first.dblclick()
    press(other_tab, other_tab.get_by_role("button", name="Search"), "/ranking")
    assert [reply.request.method for reply in saved].count("POST") == 1
    assert not faults
