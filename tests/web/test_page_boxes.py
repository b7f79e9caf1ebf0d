"""Regions of pictures in the page, and the boxes that users draw."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.driving import button, card, cards, place, press, shown, stored, update

SIDE = 4  # of the grid of regions


def on_picture(page, x, y):
    """The point of the screen at these shares of the enlarged picture."""
    image = page.locator(".stage img")
    expect(image).to_have_js_property("naturalWidth", 64)
    frame = image.bounding_box()
    width = min(frame["width"], frame["height"] * 4 / 3)
    return {
        "x": frame["x"] + frame["width"] / 2 + (x - 0.5) * width,
        "y": frame["y"] + frame["height"] / 2 + (y - 0.5) * width * 3 / 4,
    }


def drag(page, start, end):
    page.mouse.move(**on_picture(page, *start))
    page.mouse.down()
    page.mouse.move(**on_picture(page, *end))
    page.mouse.up()


def swipe(page, start, end):
    devtools = page.context.new_cdp_session(page)
    for kind, points in ("touchStart", [start]), ("touchMove", [end]), ("touchEnd", []):
        touches = [on_picture(page, *point) for point in points]
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


def enlarge(page, item_id):
    with page.expect_response(re.compile("parent")):
        card(page, item_id).get_by_role("button", name="Enlarge").click()
    expect(page.get_by_text("to mark it or search for it")).to_be_visible()


@pytest.fixture
def by_regions(site, colours):
    """The URL of a search in three pictures. The region `a#12` is in column 1 and row 2 of `a`."""
    url = site.call("GET", f"/collections/{colours}/items")["items"][0]["media_url"]
    name = site.create(features={"v": {"dim": 3}})
    items = [
        {
            "id": f"{picture}#{column}{row}",
            "parent": picture,
            "region": [column / SIDE, row / SIDE, 1 / SIDE, 1 / SIDE],
            "media_url": f"{site.server.url}{url}#.png",
            "vectors": {"v": [1, column, row]},
        }
        for picture in "abc"
        for column in range(SIDE)
        for row in range(SIDE)
    ]
    site.call("POST", f"/collections/{name}/items", json={"items": items})
    body = {"query": {"vectors": {"v": [1, 0, 0]}}, "group_by": "parent"}
    return place(session=site.call("POST", f"/collections/{name}/sessions", json=body)["id"])


def regions(site, page, label):
    return " ".join(sorted(stored(site, page)[label]))


def test_a_region_is_drawn_where_it_lies_in_its_picture(site, visit, colours):
    url = site.call("GET", f"/collections/{colours}/items")["items"][0]["media_url"]
    name = site.create(features={"v": {"dim": 2}})
    part = {
        "id": "a",
        "media_url": f"{site.server.url}{url}#.png",
        "region": [0.5, 0.25, 0.25, 0.5],
    }
    site.call(
        "POST", f"/collections/{name}/items", json={"items": [part | {"vectors": {"v": [1, 0]}}]}
    )
    page = visit(place(collection=name))
    frame, box = (
        page.locator(".picture").bounding_box(),
        page.locator(".region rect").bounding_box(),
    )
    drawn = [
        (box["x"] - frame["x"]) / frame["width"],
        (box["y"] - frame["y"]) / frame["height"],
        box["width"] / frame["width"],
        box["height"] / frame["height"],
    ]
    assert drawn == pytest.approx(part["region"], abs=0.03)  # the frame has the picture's shape


def test_a_box_drawn_on_a_picture_starts_a_search(site, visit, colours):
    page = visit(place(collection=colours))
    cards(page).first.focus()
    press(page, "Space")
    drag(page, (0.75, 0.5), (0.25, -0.1))  # past the picture's top
    expect(page.get_by_text("a mark goes to the whole picture")).to_be_visible()
    button(page, "Search for this box").click()
    expect(page.get_by_text("Started from a box in an item")).to_be_visible()
    assert stored(site, page)["query"]["region"] == pytest.approx([0.25, 0, 0.5, 0.5], abs=0.01)


def test_a_box_marks_the_regions_in_it_and_its_card_shows_and_clears_that(site, visit, by_regions):
    page = visit(by_regions)
    viewer = page.get_by_role("dialog")
    button(card(page, "a#00"), "Wrong").click()
    enlarge(page, "a#00")
    drag(page, (0.3, 0.2), (1, 1))  # three columns of three, and a sliver of the row above
    button(viewer, "Wrong").click()
    expect(viewer.locator("rect.negative")).to_have_count(9)
    drag(page, (0.33, 0.3), (1, 1))  # the same nine, of which the middle four are taken
    press(page, "y")
    expect(viewer.locator("rect.positive")).to_have_count(4)
    expect(viewer.locator("rect.negative")).to_have_count(0)
    press(page, "Escape")
    expect(card(page, "a#00")).to_have_attribute("data-label", "positive")

    enlarge(page, "b#00")
    drag(page, (0.55, 0.3), (0.7, 0.52))  # smaller than a region
    press(page, "y", "Escape")
    expect(page.locator(".shelf.positive .total")).to_have_text("5")
    button(card(page, "b#00"), "Right").click()
    assert sorted(each[0] for each in update(page)) == ["b", "c"]
    assert regions(site, page, "positive") == "a#21 a#22 a#23 a#32"
    assert regions(site, page, "negative") == ""


def test_a_box_is_drawn_by_keyboard_and_by_touch(site, visit, by_regions):
    page = visit(by_regions, viewport={"width": 390, "height": 800}, has_touch=True)
    viewer = page.get_by_role("dialog")
    enlarge(page, "a#00")
    press(page, "d", "Escape")  # takes the box away, and leaves the dialog
    press(page, "d", "ArrowLeft", *["ArrowDown"] * 5, *["Shift+ArrowRight"] * 4)
    expect(viewer.get_by_role("status")).to_have_text(
        "0% from the left, 25% from the top, 45% wide, 25% high."
    )
    press(page, "n", "d", "n", "z")
    expect(viewer.locator("rect.negative")).to_have_count(2)

    swipe(page, (0.8, 0.55), (0.98, 0.98))
    button(viewer, "Right").tap()
    button(viewer, "Close").tap()
    update(page)
    assert regions(site, page, "negative") == "a#01 a#11"
    assert regions(site, page, "positive") == "a#32 a#33"


def test_a_picture_whose_best_region_is_wrong_does_not_return_with_another(site, visit):
    name = site.create(features={"v": {"dim": 2}})
    items = [
        {"id": f"{n}#{x}", "parent": str(n), "region": [x, 0, 0.5, 1], "vectors": {"v": [1, n + x]}}
        for n in range(4)
        for x in (0, 0.5)
    ]
    site.call("POST", f"/collections/{name}/items", json={"items": items})
    body = {"positive": ["0#0"], "group_by": "parent"}
    page = visit(place(session=site.call("POST", f"/collections/{name}/sessions", json=body)["id"]))
    first, second, third = shown(page)
    for item, word in [(first, "Right"), (first, "Wrong"), (second, "Wrong"), (second, "Right")]:
        button(card(page, item), word).click()
        expect(button(card(page, item), word)).to_have_attribute("aria-pressed", "true")
    assert update(page) == [third]
    session = stored(site, page)
    assert (session["positive"], session["negative"]) == (["0#0", second], [first[0]])


def test_wrong_takes_back_a_box_that_was_drawn_before_a_reload(site, visit, by_regions):
    page = visit(by_regions)
    enlarge(page, "a#00")
    drag(page, (0.5, 0.5), (1, 1))
    with page.expect_response("**/labels"):
        press(page, "y")
    page.reload()
    page.locator(".shelf.positive .miniature").first.click()
    press(page, "n", "Escape")
    update(page)
    assert (regions(site, page, "positive"), regions(site, page, "negative")) == ("", "a")
