"""The page against the cluster, with keys: the main path, and colleagues."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.conftest import COLOURS, Site
from tests.web.driving import (
    button,
    card,
    cards,
    drop,
    expect_marks_of_two,
    place,
    press,
    session_of,
    shown,
    update,
    with_clock,
)


@pytest.fixture(scope="module")
def site(browser, cluster):
    return Site(cluster, cluster.key())


@pytest.fixture(scope="module")
def colours(site, picture):
    return site.with_colours(picture)


def test_dropped_files_are_marked_ranked_and_exported(site, visit, picture, tmp_path):
    for colour in COLOURS:
        for number in range(4):
            (tmp_path / f"{colour} {number}.png").write_bytes(picture(colour))
    page = visit(place(collection=site.create(preset="classic")), with_key=False)
    page.get_by_label("API key").fill(site.admin_key)
    press(page, "Enter")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    drop(page, list(tmp_path.iterdir()), x=200)
    expect(cards(page)).to_have_count(12)
    expect(cards(page).first.locator("img")).to_have_js_property("naturalWidth", 64)
    button(card(page, "red 0.png"), "Right").click()
    button(card(page, "blue 0.png"), "Wrong").click()
    assert set(update(page)[:3]) == {"red 1.png", "red 2.png", "red 3.png"}

    button(page, "Finish").click()
    expect(page.locator(".matches")).to_contain_text("1 marked right")
    with page.expect_download() as download:
        button(page, "Export").click()
    rows = download.value.path().read_text("utf-8-sig").splitlines()
    assert rows[1].startswith("red 0.png,")


def test_it_asks_for_a_key_keeps_it_out_of_links_and_hides_what_it_cannot_do(site, visit, colours):
    key = site.call("POST", "/keys", json={"scope": "search"})["key"]
    page = visit(
        place(collection=colours), with_key=False, permissions=["clipboard-read", "clipboard-write"]
    )
    page.get_by_label("API key").fill("wröng")
    press(page, "Enter")
    expect(page.get_by_text("does not accept this key")).to_be_visible()
    page.get_by_label("API key").fill(f" {key} ")
    press(page, "Enter")
    expect(cards(page).first.locator("img")).to_have_js_property("naturalWidth", 64)
    expect(button(page, "Add files")).to_have_count(0)

    button(page, "Share").click()
    expect(page.locator("#toast")).to_contain_text("Link copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == site.server.url + place(collection=colours, session=session_of(page))
    assert shown(visit(link))

    page.goto("/")
    expect(page.get_by_role("link", name=colours)).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("New collection|Delete"))).to_have_count(0)
    button(page, "Your key").click()
    button(page, "Forget this key").click()
    expect(page.get_by_label("API key")).to_be_visible()


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Enter")


def test_a_colleague_with_another_key_goes_on_with_a_shared_link(site, visit, colours):
    keys = {n: site.call("POST", "/keys", json={"name": n, "scope": "search"}) for n in ("a", "b")}
    labels = {"positive": [f"red/{n}.png" for n in range(4)]}
    labels["negative"] = [f"blue/{n}.png" for n in range(4)]
    with site.server.http(keys["a"]["key"]) as http:
        session = http.post(f"/v1/collections/{colours}/sessions", json=labels).json()["id"]
    stranger = {"with_key": False, "before": with_clock}
    ada = visit(
        place(session=session), permissions=["clipboard-read", "clipboard-write"], **stranger
    )
    enter_key(ada, keys["a"]["key"])
    button(ada, "Share").click()
    expect(ada.locator("#toast")).to_contain_text("can now mark in this search")
    bob = visit(ada.evaluate("navigator.clipboard.readText()"), **stranger)
    enter_key(bob, keys["b"]["key"])
    marked = expect_marks_of_two(site, ada, bob)
    expect(card(ada, marked).locator(".author")).to_have_text("b")

    # A key that is revoked gives way to the view of the next one.
    with site.server.http(site.admin_key) as http:
        http.delete(f"/v1/keys/{keys['b']['id']}").raise_for_status()
    green = site.call("POST", "/keys", json={"scope": "search", "filter": {"folder": "green"}})
    enter_key(bob, green["key"])
    expect(cards(bob)).to_have_count(22)
    assert all(each.startswith("green/") for each in shown(bob))
