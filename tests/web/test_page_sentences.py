"""A search by sentence in the page, with the real model."""

import re

import pytest
from playwright.sync_api import expect

from tests.media.conftest import models_extra  # noqa: F401
from tests.support.photos import lake_and_flower
from tests.web.conftest import Site
from tests.web.driving import button, cards, expect_first, place, press, session_of, stored, update

# The API's tests of regions load the same model, with regions too, into the same server.
pytestmark = [pytest.mark.models, pytest.mark.xdist_group("test_regions")]


@pytest.fixture(scope="module")
def site(browser, embedded, models_extra):  # noqa: F811
    return Site(embedded, embedded.key())


def test_a_sentence_finds_its_photo_and_keeps_its_marks_when_it_is_edited(site, visit):
    photos = lake_and_flower()
    del photos["mixed"]
    site.ingest(name := site.create(preset="photos", regions=True), photos)
    page = visit(place(collection=name), viewport={"width": 390, "height": 800})
    assert page.get_by_label("Search by text").bounding_box()["width"] > 340
    press(page, "/")
    page.keyboard.type("a pagoda by a lake\n")
    first = session_of(page)
    expect_first(page, "^lake")
    button(page.locator(".card[data-id^=grey]"), "Wrong").click()
    update(page)

    site.call(
        "PATCH", f"/sessions/{first}", json={"query": {"text": "a lake", "without": ["rain"]}}
    )
    page.reload()
    expect(page.get_by_label("Search by text")).to_have_value("a lake")
    page.get_by_label("Search by text").fill("an orange dahlia")
    with page.expect_response(re.compile("/ranking")):
        press(page, "Enter")
    expect_first(page, "^flower")
    expect(cards(page)).to_have_count(2)
    session = stored(site, page)
    assert (session["id"], session["negative"]) == (first, ["grey"])
    assert session["query"].items() >= {"text": "an orange dahlia", "without": ["rain"]}.items()

    page.goto(place(collection=name))
    button(page.locator(".card[data-id^=grey]"), "Wrong").click()
    second = session_of(page)
    page.get_by_label("Search by text").fill("an orange dahlia")
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Kept your 1 mark")
    assert session_of(page) == second != first

    page.get_by_role("link", name="all collections").click()
    expect(page.locator(".cover img")).to_have_count(3)
    covers = page.locator(".cover img").evaluate_all("images => images.map((image) => image.src)")
    assert len({page.request.get(url).body() for url in covers}) == 3  # not one picture's regions


def test_a_sentence_that_fits_no_photo_matches_nothing(site):
    site.ingest(name := site.create(preset="photos", regions=True), lake_and_flower())

    def told(text):
        body = {"query": {"text": text}}
        session = "/sessions/" + site.call("POST", f"/collections/{name}/sessions", json=body)["id"]
        warnings = site.call("GET", f"{session}/ranking")["warnings"]
        said = "Nothing seems to match" in site.call("GET", f"{session}/progress")["reason"]
        return len(warnings), said, bool(site.call("GET", f"{session}/cutoff")["predicted"])

    assert told("a penguin") == (1, True, False)
    assert told("an orange dahlia") == (0, False, True)
