"""Several people in one search or project, each with a key and a page."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.conftest import Site
from tests.web.driving import (
    POLL_MS,
    asked,
    button,
    card,
    hold,
    in_project,
    place,
    press,
    session_of,
    shown,
    stored,
    taught,
    with_clock,
    with_vectors,
)

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@pytest.fixture(scope="module")
def site(browser, embedded):
    return Site(embedded, embedded.key())


@pytest.fixture(scope="module")
def guests(site):
    """The site as two people reach it whose keys have scope search."""
    keys = [site.call("POST", "/keys", json={"name": name})["key"] for name in ("ann", "bob")]
    return [Site(site.server, key) for key in keys]


@pytest.fixture(scope="module")
def colours(site, picture):
    return site.with_colours(picture)


@pytest.fixture
def numbers(site):
    return with_vectors(site, {str(n): {} for n in range(60)})


def free(guest, path):
    """The ids that a batch for this person can hold."""
    job = guest.call("POST", f"{path}/batches", json={"size": 100})
    job = guest.call("GET", f"/jobs/{job['id']}", params={"wait": 60})
    return {item["id"] for item in job["result"]["items"]}


def test_sharing_reserves_what_is_on_show_and_a_reload_reserves_no_more(
    site, visit, guests, numbers
):
    project, url = in_project(site, numbers)
    page, path = visit(url, **CLIPBOARD), f"/projects/{project}"
    asked(page)
    button(page, "Share").click()
    expect(page.locator("#toast")).to_contain_text("Link copied")
    assert asked(page) not in free(guests[0], path)

    # A colleague with the same key keeps what they have reserved.
    job = site.call("POST", f"{path}/batches", json={"size": 5, "reserve_seconds": 600})
    site.call("GET", f"/jobs/{job['id']}", params={"wait": 60})
    for _ in range(2):
        page.reload()
        asked(page)
    assert len(free(guests[0], path)) == 60 - 12 - 5

    page = visit(place(collection=numbers, tab="teach"), **CLIPBOARD)
    shown(page)
    with page.expect_request(lambda r: "/batches" in r.url and "reserve" in r.post_data):
        button(page, "Share").click()
    assert not set(shown(page)) & free(guests[0], f"/sessions/{session_of(page)}")


def test_a_project_follows_colleagues_and_its_maker_settles_their_disagreement(
    site, visit, guests, numbers
):
    project, url = in_project(site, numbers, shared=True)
    page = visit(url, before=with_clock)
    expect(page.get_by_role("heading", name="0 answered")).to_be_visible()
    for guest, answer in zip(guests, ("a", None), strict=True):
        guest.call("POST", f"/projects/{project}/labels", json={"answers": {"7": answer}})
    page.clock.fast_forward(POLL_MS)
    disagreements = page.get_by_role("region", name="Disagreements")
    expect(disagreements).to_contain_text("ann: a, bob: none")
    expect(page.get_by_role("heading", name="1 answered")).to_be_visible()
    button(disagreements, "7").click()
    press(page, "2")
    expect(disagreements).to_have_count(0)
    sessions = site.call("GET", f"/projects/{project}")["sessions"]
    assert site.call("GET", f"/sessions/{sessions['b']}")["positive"] == ["7"]


def test_no_answer_denies_a_class_that_was_not_on_offer(site, visit, numbers):
    project, url = in_project(site, numbers, shared=True)
    page = visit(url, before=with_clock)
    item = asked(page)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    added = site.call("POST", f"/projects/{project}/classes", json={"classes": {"c": {}}})
    press(page, "0")
    expect(page.locator("#outbox")).to_contain_text(f"{item} was not saved. Someone has added")
    page.clock.resume()
    expect(page.locator(".classes [aria-keyshortcuts='3']")).to_contain_text("c")
    assert site.call("GET", f"/sessions/{added['sessions']['c']}")["negative"] == []


def test_an_outvoted_mark_is_named_and_its_maker_settles_it(site, visit, guests, colours):
    page = visit(taught(site, colours, shared=True), before=with_clock)
    item, path = shown(page)[0], f"/sessions/{session_of(page)}"
    for guest in guests:
        guest.call("POST", f"{path}/labels", json={"negative": [item]})
    with page.expect_response("**/labels"):
        button(card(page, item), "Right").click()
    page.clock.fast_forward(POLL_MS)
    expect(page.locator("#outbox")).to_contain_text(f"marks on {item} outweigh yours")
    press(page, "e")
    doubted = button(page.get_by_role("list", name="Doubtful marks"), item)
    doubted.click()
    press(page, "y", "Escape")
    expect(doubted).to_have_count(0)
    assert item in stored(site, page)["positive"]


def test_the_count_follows_a_colleagues_audit(site, visit, guests, colours):
    page = visit(taught(site, colours, shared=True) + "&tab=finish", before=with_clock)
    expect(page.locator(".matches strong")).to_have_text(re.compile(r"\d\d matches"))
    audit = guests[0].call("POST", f"/sessions/{session_of(page)}/audits")
    answers = {"negative": [item["id"] for item in audit["items"]]}
    guests[0].call("POST", f"/audits/{audit['id']}/labels", json=answers)
    page.clock.fast_forward(POLL_MS)
    expect(page.locator(".matches strong")).to_have_text("4 matches")
    expect(page.locator(".estimates")).to_be_visible()


def test_a_guest_is_offered_nothing_that_only_the_maker_may_do(site, visit, guests, colours):
    def as_guest(page):
        page.add_init_script(f"sessionStorage.setItem('warmer.key', '{guests[0].admin_key}')")

    def expect_none(ready, names):
        expect(ready).to_be_visible()
        expect(page.get_by_role("button", name=re.compile(names))).to_have_count(0)

    url = taught(site, colours, shared=True, name="ours", filter={"width": 64})
    page = visit(url, with_key=False, before=as_guest)
    button(page, "View").click()
    expect_none(page.get_by_label("Show why"), "[Ff]ilter|Rename|Delete")
    expect(page.get_by_role("checkbox")).to_have_count(1)
    press(page, "Escape", "e")
    expect(page.get_by_label("Recall target")).to_be_disabled()
    in_project(site, colours, shared=True)
    page.get_by_role("link", name="Saved").click()
    expect(page.get_by_role("link", name=re.compile("^ours"))).to_be_visible()
    expect_none(project := page.get_by_role("link", name="kinds 2 classes"), "Rename|Delete")
    project.click()
    expect_none(button(page, "Share"), "Add classes")
    page.goto(taught(guests[1], colours))
    expect(page.get_by_text("ask them to press Share")).to_be_visible()


def test_a_replaced_key_gets_no_waiting_mark_and_the_advice_brings_its_search_back(
    site, visit, guests, colours
):
    old = site.call("POST", "/keys", json={"name": "old"})
    page = visit(url := taught(Site(site.server, old["key"]), colours), with_key=False)
    page.get_by_label("API key").fill(old["key"])
    press(page, "Enter")
    ids, held = shown(page), hold(page, "**/labels")
    # The mark comes first, since any refused request opens a dialog that takes the keyboard.
    with page.expect_request("**/labels"):
        press(page, "ArrowRight", "y")
    with site.server.http(site.admin_key) as http:
        http.delete(f"/v1/keys/{old['id']}").raise_for_status()
    page.evaluate("0")  # lets Playwright run the route's handler
    held.pop().continue_()
    expect(page.locator("#outbox")).to_contain_text(f"{ids[0]} was not saved. The key under which")
    page.get_by_label("API key").fill(guests[0].admin_key)
    press(page, "Enter")
    expect(page.locator("main")).to_contain_text("ask them to press Share")

    button(helper := visit(url, **CLIPBOARD), "Share").click()
    expect(helper.locator("#toast")).to_contain_text("Link copied")
    page.reload()
    expect(card(page, ids[0])).to_have_attribute("data-label", "")
    assert len(stored(site, page)["positive"]) == 4


def test_a_waiting_mark_is_not_sent_or_shown_under_a_colleagues_key(site, visit, guests, colours):
    def sign_in(tab, guest):
        tab.evaluate("key => localStorage.setItem('warmer.key', key)", guest.admin_key)

    url = taught(site, colours, shared=True)
    sign_in(page := visit("/assets/icon.svg", with_key=False), guests[0])
    page.goto(url)
    ids, held = shown(page), hold(page, "**/labels")
    with page.expect_request("**/labels"):
        press(page, "ArrowRight", "y")
    (other := page.context.new_page()).goto("/assets/icon.svg")
    sign_in(other, guests[1])
    other.goto(url)
    shown(other)
    expect(other.locator("#outbox")).to_be_hidden()
    held.pop().abort()
    expect(page.locator("#outbox")).to_contain_text(f"{ids[0]} was not saved. The key under which")
    assert ids[0] not in stored(site, page)["positive"]
