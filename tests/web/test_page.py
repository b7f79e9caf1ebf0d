"""The web page in a real browser, against a real server."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.api import Api
from tests.web.driving import (
    MARKUP,
    button,
    card,
    cards,
    drop,
    expect_first,
    place,
    press,
    refuse,
    session_of,
    shown,
    stored,
    taught,
    update,
    with_vectors,
)


def test_a_new_collection_takes_a_dropped_folder_and_names_what_failed(visit, picture, tmp_path):
    (folder := tmp_path / "trip" / "día 1").mkdir(parents=True)
    for n in range(30):
        (folder / f"{n}.png").write_bytes(picture("green"))
    (folder / "broken.jpg").write_bytes(b"not a picture")
    (folder / "huge.png").write_bytes(bytes(2**20 + 1))
    (folder / ".DS_Store").write_bytes(b"x")
    (folder / "notes.txt").write_bytes(b"x")
    (folder / "0.png").rename(folder / "0.JXL")  # an extension that only the server names
    (folder / "broken.CR2").write_bytes(b"x")

    page = visit("/")
    button(page, "New collection").click()
    page.get_by_label("Name", exact=True).fill("a/b")
    press(page, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("A name may not hold '/'")
    page.get_by_label("Name", exact=True).fill("Été + 1")
    press(page, "Enter")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    page.route("**/media", lambda route: refuse(route, 500, "the disk is full"))
    drop(page, [folder.parent], x=200)
    tray = page.get_by_role("region", name="Upload")
    expect(tray).to_contain_text(re.compile("3 passed over.* 32 not sent.*The disk is full"))
    expect(tray.locator("details")).to_contain_text("broken.CR2Its JPEG stands for it.")
    page.unroute("**/media")
    button(page, "Send the rest").click()

    expect(tray).to_contain_text("Added 30 files to Été + 1")
    expect(tray).to_contain_text("2 failed")
    expect(tray.locator("li", has_text="trip/día 1/huge.png")).to_contain_text("at most 1048576")
    expect(tray.locator("li", has_text="broken.jpg")).to_have_text(re.compile(r"broken.jpg\w+ "))
    expect(cards(page)).to_have_count(30)

    page.get_by_role("link", name="all collections").click()
    button(page, "Delete Été + 1").click()
    button(page, "Delete").click()
    expect(button(page, "New collection")).to_be_visible()
    expect(page.get_by_role("link", name="Été + 1")).to_have_count(0)


def test_items_from_elsewhere_arrive_without_moving_the_card_under_the_pointer(
    site, visit, picture
):
    page = visit(place(collection=(name := "late")))
    expect(page.get_by_text("This collection is not here")).to_be_visible()
    site.create(name=name, preset="classic")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    site.ingest(name, {f"a{n}.png": picture("red") for n in range(3)})
    expect(cards(page)).to_have_count(3)
    first = shown(page)
    cards(page).first.hover()
    site.ingest(name, {f"b{n}.png": picture("blue") for n in range(4)})
    expect(cards(page)).to_have_count(7)
    assert shown(page)[:3] == first


def test_marks_by_mouse_stay_in_place_then_improve_the_results_and_survive_a_reload(
    site, visit, colours
):
    page = visit(place(collection=colours))
    before = shown(page)
    expect(page.get_by_label("Search by text")).to_have_count(0)
    right, wrong = (next(i for i in before if i.startswith(c)) for c in ("blue", "red"))
    button(page.locator(f"[data-id='{right}']"), "Right").click()
    button(page.locator(f"[data-id='{wrong}']"), "Wrong").click()
    expect(page.get_by_text("Keep going")).to_be_visible()
    assert shown(page)[: len(before)] == before

    after = update(page)
    assert all(each.startswith("blue/") for each in after[:10])
    assert not {right, wrong} & set(after)
    session = stored(site, page)
    assert (session["positive"], session["negative"]) == ([right], [wrong])

    page.reload()
    assert shown(page)[:20] == after[:20]
    expect(button(page.locator(".shelf.positive"), right)).to_be_visible()
    button(page, "Undo").click()
    expect(page.locator(".shelf.negative .total")).to_have_text("0")
    assert stored(site, page)["negative"] == []


def test_the_keyboard_alone_marks_undoes_and_enlarges(site, visit, colours):
    page = visit(place(collection=colours))
    ids = shown(page)
    press(page, "ArrowRight", "y", "n", "s", "1", "z")
    expect(cards(page).nth(3)).to_be_focused()
    expect(cards(page).nth(3)).to_have_attribute("data-label", "")

    page.evaluate(
        "taken = []; addEventListener('keydown', (e) => e.defaultPrevented && taken.push(e.key))"
    )
    press(page, "Control+y", "Meta+n", "Alt+s", "Control+z", "Meta+1", "ArrowRight")
    assert page.evaluate("taken") == ["ArrowRight"]

    press(page, "Space")
    expect(page.get_by_role("dialog", name=ids[4])).to_be_visible()
    press(page, "n")
    expect(page.get_by_role("dialog", name=ids[5])).to_be_visible()
    press(page, "Escape")
    expect(cards(page).nth(5)).to_be_focused()

    with page.expect_response(re.compile("/ranking")):
        press(page, "Enter")
    expect(cards(page).first).to_be_focused()
    session = stored(site, page)
    assert [session[label] for label in ("positive", "negative", "skip")] == [
        [ids[0]],
        [ids[1], ids[4]],
        [ids[2]],
    ]


def test_the_next_batch_is_there_before_it_is_asked_for(site, visit, colours):
    page = visit(taught(site, colours))
    shown(page)
    with page.expect_request(
        lambda r: r.url.endswith("/batches") and r.post_data_json["exclude"]
    ) as ahead:
        press(page, "t")
    first = shown(page)
    assert ahead.value.post_data_json["exclude"] == first

    page.route("**/batches", lambda _: None)  # from here on, no new batch is ever answered
    press(page, "ArrowRight", "y", "x")
    expect(page.get_by_text(f"{len(first)} of {len(first)} marked")).to_be_visible()
    press(page, "Enter")
    expect(page.get_by_text(f"0 of {len(first)} marked")).to_be_visible()
    assert not set(shown(page)) & set(first)

    with page.expect_response(re.compile("/ranking")):
        press(page, "b")
    assert stored(site, page)["negative"][4:] == first[1:]


def test_a_search_starts_from_an_item_or_a_dropped_file(site, visit, colours, picture, tmp_path):
    page = visit(place(collection=colours))
    example = shown(page)[0]
    press(page, "ArrowRight", "m")
    assert stored(site, page)["positive"] == [example]
    expect_first(page, example.split("/")[0])
    by_item = page.url

    (file := tmp_path / "query.png").write_bytes(picture("green"))
    drop(page, [file], x=1100)
    expect(page.get_by_text("Started from a file")).to_be_visible()
    expect_first(page, "green/")
    assert site.call("GET", f"/collections/{colours}")["items"] == 66
    page.go_back()
    expect(page).to_have_url(by_item)
    expect(button(page.locator(".shelf.positive"), example)).to_be_visible()


def test_filters_by_conditions_and_by_json(site, visit, colours):
    page = visit(taught(site, colours))
    shown(page)
    press(page, "f")
    page.get_by_label("Field").fill("folder")
    page.get_by_label("Value").fill("blue")
    button(page, "Add a condition").click()
    page.get_by_label("Field").last.fill("width")
    page.get_by_label("Test").last.select_option("is at least")
    page.get_by_label("Value").last.fill("50")
    button(page, "Apply").click()
    expect(cards(page)).to_have_count(20)
    assert stored(site, page)["filter"] == {
        "$or": [{"folder": "blue"}, {"folder": {"$prefix": "blue/"}}],
        "width": {"$gte": 50},
    }

    button(page, "Filter").click()
    button(page, "Edit as JSON").click()
    for text, complaint in [("{", "not valid JSON"), ('{"a": {"$near": 1}}', "unknown operator")]:
        page.get_by_label("Filter as JSON").fill(text)
        button(page, "Apply").click()
        expect(page.get_by_role("dialog")).to_contain_text(complaint)
    page.get_by_label("Filter as JSON").fill('{"folder": {"$in": ["pink"]}}')
    button(page, "Apply").click()
    expect(page.get_by_text("Nothing passes the filter")).to_be_visible()
    button(page, "Show everything").click()
    expect_first(page, "red/")


def test_a_condition_that_had_no_value_compares_with_what_its_box_shows(site, visit, colours):
    page = visit(taught(site, colours, filter={"folder": {"$exists": True}}))
    shown(page)
    press(page, "f")
    button(page, "Add a condition").click()
    page.get_by_label("Field").last.fill("width")
    button(page, "Remove this condition").last.click()
    page.get_by_label("Test").select_option("is not")
    button(page, "Apply").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert stored(site, page)["filter"] == {"folder": {"$ne": ""}}


def test_scrolling_reaches_the_end_and_starts_again_when_the_cursor_is_stale(site, visit, colours):
    page = visit(taught(site, colours))
    expect(cards(page)).to_have_count(48)
    page.route(re.compile("cursor="), lambda route: refuse(route, 409, "expired"), times=1)
    with page.expect_response(lambda reply: "/ranking" in reply.url and reply.ok):
        cards(page).last.scroll_into_view_if_needed()
    expect(page.locator("#toast")).to_contain_text("start again")
    expect(cards(page).first).to_be_in_viewport()
    cards(page).last.scroll_into_view_if_needed()
    expect(page.get_by_text("That is everything.")).to_be_attached()
    assert len(set(shown(page))) == len(shown(page)) == 66 - 8


def test_own_vectors_show_as_text_with_reasons_and_folded_copies(site, visit):
    name = site.create(features={"v": {"dim": 16}})
    vectors = np.random.default_rng(0).normal(size=(12, 16))
    vectors[1] = vectors[2] = vectors[0] + 0.5 * vectors[3]
    items = [
        {"id": f"{n}{MARKUP}", "vectors": {"v": v.tolist()}, "metadata": {MARKUP: MARKUP}}
        for n, v in enumerate(vectors)
    ]
    site.call("POST", f"/collections/{name}/items", json={"items": items})
    page = visit(place(collection=name))
    cards(page).filter(has=page.get_by_text(f"0{MARKUP}", exact=True)).focus()
    expect(button(page, "Add files")).to_have_count(0)
    press(page, "m")
    expect(cards(page)).to_have_count(11)

    button(page, "View").click()
    page.get_by_label("Collapse near-copies").check()
    expect(cards(page).first).to_contain_text("+1 copy")
    page.get_by_label("Show why").check()
    expect(cards(page).first.get_by_role("img", name=f"0{MARKUP}")).to_be_visible()
    press(page, "Escape")
    cards(page).first.get_by_role("button", name="Enlarge").click()
    expect(page.locator(".facts dd").last).to_have_text(MARKUP)
    expect(page.locator("b, img[src=x]")).to_have_count(0)


def test_a_retry_repeats_its_idempotency_key_and_a_lost_mark_is_taken_back(site, visit, colours):
    page = visit(taught(site, colours))
    ids, keys, refusals = shown(page), [], [429, 503]

    def flaky(route):
        keys.append(route.request.headers["idempotency-key"])
        refuse(route, refusals.pop(), "busy") if refusals else route.continue_()

    page.route("**/labels", flaky)
    press(page, "ArrowRight", "y")
    update(page)
    assert keys == [keys[0]] * 3
    assert stored(site, page)["positive"][-1] == ids[0]

    page.route("**/labels", lambda route: refuse(route, 500, "the disk is full"))
    button(cards(page).first, "Wrong").click()
    expect(page.locator("#outbox")).to_contain_text(
        f"Your mark on {shown(page)[0]} was not saved. The disk is full."
    )
    expect(cards(page).first).to_have_attribute("data-label", "")


def test_failures_to_load_say_why_and_offer_a_way_on(visit, colours):
    page = visit(place(collection=colours, session="gone"))
    expect(page.get_by_text("This search is not here")).to_be_visible()
    page.route("**/search", lambda route: route.abort())
    page.get_by_role("link", name="Start a new search").click()
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.unroute("**/search")
    button(page, "Try again").click()
    assert shown(page)


def test_a_dark_phone_fits_the_page_and_marks_by_touch(site, visit, colours):
    phone = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}
    page = visit(taught(site, colours), color_scheme="dark", **phone)
    button(cards(page).first, "Right").tap()
    expect(page.get_by_text("5 right, 4 wrong")).to_be_visible()
    expect(button(page, "Update results")).to_be_in_viewport(ratio=1)
    button(page, "Teach it").tap()
    expect(button(page, "Next batch")).to_be_in_viewport(ratio=1)
    assert page.locator(".actions").bounding_box()["height"] < 70
    assert page.evaluate("document.documentElement.scrollWidth") == 340

    def lightness():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return np.mean([int(part) for part in re.findall(r"\d+", colour)])

    assert lightness() < 50
    button(page, "Switch between light and dark").tap()
    assert lightness() > 200


def test_a_cards_buttons_share_one_row_and_hold_their_labels_at_any_width(site, visit, colours):
    shown(page := visit(taught(site, colours)))
    buttons = cards(page).first.locator(".marks button")
    for width in 320, 360, 390, 430, 660, 1360:
        page.set_viewport_size({"width": width, "height": 800})
        boxes = buttons.evaluate_all(
            "all => all.map((x) => [x.offsetTop, x.scrollWidth - x.clientWidth])"
        )
        assert boxes == [[boxes[0][0], 0]] * 3, width


def test_files_whose_names_are_taken_are_kept_skipped_or_replaced_and_can_be_deleted(
    site, visit, picture, tmp_path
):
    site.ingest(name := site.create(preset="classic"), {f"{n}.png": picture("red") for n in "ab"})

    def hashes():
        sources = site.call("GET", f"/collections/{name}/sources")["sources"]
        return {each["id"]: each["sha256"] for each in sources}

    def add(names, choice, outcome):
        for each in names:
            (tmp_path / f"{each}.png").write_bytes(picture("blue"))
        drop(page, [tmp_path / f"{each}.png" for each in names], x=200)
        expect(page.get_by_role("dialog", name="1 name is already in use")).to_be_visible()
        warning = page.get_by_role("dialog").inner_text()
        button(page, choice).click()
        tray = page.get_by_role("region", name="Upload").last
        expect(tray).to_contain_text(outcome)
        return warning

    first, page = hashes(), visit(place(collection=name))
    button(card(page, "a.png"), "Right").click()
    session_of(page)
    update(page)
    assert "the marks on 1 file pass" in add("ac", "Skip these", re.compile("Added 1.*1 passed"))
    button(page, "Dismiss").click()
    add("ad", "Keep both", "Added 2 files")
    assert hashes().items() >= first.items()
    assert set(hashes()) == {"a.png", "a (2).png", "b.png", "c.png", "d.png"}

    before = card(page, "b.png").locator("img").get_attribute("src")
    assert "marks on" not in add("bef", "Replace", "1 in place of other content")
    assert hashes()["b.png"] != first["b.png"]
    expect(cards(page)).to_have_count(6)
    now = page.request.get(card(page, "b.png").locator("img").get_attribute("src")).body()
    assert now != page.request.get(before).body()

    card(page, "b.png").focus()
    press(page, "Space")
    button(page, "Delete this item").click()
    button(page, "Delete").click()
    expect(cards(page)).to_have_count(5)
    assert "b.png" not in hashes()

    page.get_by_role("link", name="all collections").click()
    expect(page.get_by_role("link", name=name)).to_contain_text("6 items")
    site.ingest(name, {"late.png": picture("red")})
    button(page, f"Delete {name}").click()
    expect(page.get_by_role("dialog")).to_contain_text("Its 7 items")


def test_no_slip_of_the_hand_changes_a_mark_and_skipped_items_are_listed(site, visit, colours):
    page = visit(taught(site, colours) + "&tab=teach")
    ids = shown(page)
    button(cards(page).first, "Skip").dblclick()
    cards(page).last.focus()
    press(page, "y", "n", "Space")
    expect(page.get_by_role("dialog", name=ids[-1])).to_be_visible()
    press(page, "Backspace", "y", "n", "Escape")
    with page.expect_response(re.compile("/ranking")):
        button(page, "Best results").click()
    session = stored(site, page)
    assert (session["skip"], session["positive"][4:]) == (ids[:1], ids[-1:])

    page.reload()
    button(page.locator(".shelf.skip"), ids[0]).click()
    press(page, "Backspace", "Escape")
    expect(page.locator(".shelf.skip")).to_have_count(0)


def test_one_key_marks_the_rest_on_the_screen_wrong_and_one_takes_that_back(site, visit, colours):
    page = visit(taught(site, colours))
    ids = shown(page)
    press(page, "ArrowRight", "y", "x")
    expect(page.locator(".actions")).to_contain_text("8 new marks")  # two rows of four
    press(page, "z")
    expect(page.locator(".actions")).to_contain_text("1 new mark")
    press(page, "x")
    update(page)
    assert stored(site, page)["negative"][4:] == ids[1:8]


def test_the_copies_of_a_marked_result_stay_away(site, visit):
    vectors = np.random.default_rng(0).normal(size=(12, 16))
    vectors[1] = vectors[2] = vectors[3] = vectors[0] + 0.5 * vectors[4]
    name = with_vectors(site, {str(n): {} for n in range(12)}, vectors)
    body = {"positive": ["0"], "collapse": True}
    page = visit(place(session=site.call("POST", f"/collections/{name}/sessions", json=body)["id"]))
    expect(cards(page).first).to_contain_text("+2 copies")
    button(cards(page).first, "Wrong").click()
    assert not {"1", "2", "3"} & set(update(page))


TRIPS = {
    "eve": {"captured": "2024-02-28T23:59:59", "folder": "trips", "code": "007"},
    "dawn": {"captured": "2024-02-29T00:00:00", "folder": "trips/rome", "code": "12"},
    "dusk": {"captured": "2024-02-29T23:59:59", "folder": "trips-old", "code": "12"},
    "next": {"captured": "2024-03-01T00:00:00", "folder": "trips2", "size": 3},
}


def test_a_condition_means_the_whole_day_the_whole_folder_and_the_real_type(site, visit):
    name = with_vectors(site, TRIPS)
    body = {"filter": {"size": {"$exists": True}}}  # so no code has been on the screen
    page = visit(place(session=site.call("POST", f"/collections/{name}/sessions", json=body)["id"]))
    shown(page)

    def apply(field, test, value):
        button(page, "Filter").click()
        page.get_by_label("Field").fill(field)
        page.get_by_label("Test").select_option(label=test)
        page.get_by_label("Value").fill(value)
        button(page, "Apply").click()

    for *condition, passed in [
        ("code", "is", "12", "dawn dusk"),
        ("captured", "is", "2024-02-29", "dawn dusk"),
        ("captured", "is at most", "2024-02-29", "eve dawn dusk"),
        ("captured", "is above", "2024-02-29", "next"),
        ("captured", "is not", "2024-02-29", "eve next"),
        ("folder", "is", "trips", "eve dawn"),
        ("folder", "is not", "trips", "dusk next"),
        ("folder", "is exactly", "trips", "eve"),
    ]:
        with page.expect_response(re.compile("/ranking")):
            apply(*condition)
        expect(page.locator(".chip")).to_contain_text(" ".join(condition))
        assert set(shown(page)) == set(passed.split()), condition
    apply("size", "is", "big")
    expect(page.get_by_role("dialog")).to_contain_text("size holds numbers")


def test_facets_narrow_by_a_value_and_by_a_range_of_days(site, visit):
    page = visit(place(collection=with_vectors(site, TRIPS)))
    button(page, "View").click()
    page.get_by_label("Show facets").check()
    press(page, "Escape")
    page.get_by_role("group", name="captured").get_by_label("To").fill("2024-02-29")
    button(page, "Narrow").click()
    expect(cards(page)).to_have_count(3)
    button(page.get_by_role("group", name="code"), "12 2").click()
    expect(cards(page)).to_have_count(2)
    expect(page.locator(".chip")).to_contain_text("captured is at most 2024-02-29, and code is 12")
    button(page.get_by_role("group", name="code"), "12 2").click()
    expect(cards(page)).to_have_count(3)


def test_a_long_list_draws_only_the_cards_nearby_and_the_keys_reach_the_others(site, visit):
    name = with_vectors(site, {str(n): {} for n in range(1001)})
    session = site.call("POST", f"/collections/{name}/sessions", json={"positive": ["0"]})["id"]
    ranking = site.call("GET", f"/sessions/{session}/ranking", params={"limit": 1000})
    ids = [hit["id"] for hit in ranking["results"]]

    def in_one_page(route):
        route.continue_(url=route.request.url.replace("limit=48", "limit=1000"))

    page = visit(
        place(session=session), before=lambda page: page.route("**/ranking?*", in_one_page)
    )
    assert shown(page) == ids[:120]
    height = page.locator(".grid > ul").first.bounding_box()["height"]
    card(page, ids[119]).focus()
    press(page, "y", "n", "ArrowUp")
    expect(card(page, ids[117])).to_be_focused()

    press(page, "End")
    card(page, ids[996]).locator(".name").click()
    expect(card(page, ids[0])).to_have_count(0)
    assert cards(page).count() <= 160
    assert page.locator(".grid > ul").first.bounding_box()["height"] == pytest.approx(height, abs=1)
    press(page, "x")
    expect(card(page, ids[999])).to_have_attribute("data-label", "negative")
    press(page, "z", "z")
    expect(card(page, ids[120])).to_be_focused()
    expect(card(page, ids[120])).to_be_in_viewport()
    expect(card(page, ids[119])).to_have_attribute("data-label", "positive")
    press(page, "s")
    update(page)
    session = stored(site, page)
    marks = [session[label] for label in ("positive", "negative", "skip")]
    assert marks == [["0", ids[119]], [], [ids[120]]]


def test_the_printed_link_opens_the_page_with_its_key_and_replaces_no_other(visit, embedded):
    mine, strangers = Api(embedded), Api(embedded)
    keys = []
    for api, name in ((mine, "mine"), (strangers, "theirs")):
        api.collection(name=name, dim=2)
        keys.append(api.http.headers["authorization"].split()[-1])
    page = visit(f"{embedded.url}/#key={keys[0]}")
    expect(page.get_by_role("link", name="mine")).to_be_visible()
    assert page.url == f"{embedded.url}/"
    other_tab = page.context.new_page()
    other_tab.goto(f"{embedded.url}/#key={keys[1]}")
    expect(other_tab.get_by_role("link", name="mine")).to_be_visible()


def test_a_date_is_picked_or_else_refused_and_every_folder_is_offered(site, visit):
    trips = TRIPS | {"far": {"folder": "archive/2019/rome"}}
    page = visit(place(collection=with_vectors(site, trips)))
    button(page, "Filter").click()
    page.get_by_label("Field").fill("folder")
    expect(page.locator("option[value='archive/2019']")).to_be_attached()
    for text in "01/03/2024", "2024/03/01", "2024-02-30":
        page.get_by_label("Field").fill("folder")
        page.get_by_label("Value").fill(text)
        page.get_by_label("Field").fill("captured")
        with page.expect_response(re.compile("/fields")):
            button(page, "Apply").click()
        expect(page.get_by_role("dialog")).to_contain_text("captured holds dates")
    page.get_by_label("Value").fill("")
    expect(page.get_by_label("Value")).to_have_attribute("type", "date")
    page.get_by_label("Test").select_option("starts with")
    page.get_by_label("Value").fill("2024-03")
    button(page, "Edit as JSON").click()
    json = page.get_by_label("Filter as JSON")
    right = json.input_value()
    json.fill('{"captured": {"$gte": "01/03/2024"}}')
    button(page, "Edit as conditions").click()
    expect(page.get_by_role("alert").filter(has_text="holds dates")).to_have_count(2)
    json.fill(right)
    button(page, "Apply").click()
    expect(cards(page)).to_have_count(1)


def test_a_date_is_refused_in_the_pages_words_where_some_values_are_no_dates(site, visit):
    days = {str(n): {"shot": f"2024-06-0{n}"} for n in range(1, 5)} | {"x": {"shot": "unknown"}}
    page = visit(place(collection=with_vectors(site, days)))
    button(page, "Filter").click()
    page.get_by_label("Field").fill("shot")
    page.get_by_label("Test").select_option("is at least")
    page.get_by_label("Value").fill("01/06/2024")
    button(page, "Apply").click()
    expect(page.get_by_role("dialog")).to_contain_text("shot holds dates. Write one as 2024-06-30")


def test_facets_show_whole_names_and_say_how_many_more_there_are(site, visit):
    folders = {str(n): {"folder": f"the long walk of the summer/day {n}"} for n in range(30)}
    page = visit(place(collection=with_vectors(site, folders), facets=1))
    expect(button(page, "the long walk of the summer 30")).to_be_visible()
    button(page, "23 more").click()
    names = page.locator(".facets li span")
    expect(names).to_have_count(31)
    assert names.last.evaluate("(name) => name.scrollWidth <= name.clientWidth")


def test_a_folder_dropped_again_adds_only_what_is_lacking_and_many_are_deleted_at_once(
    site, visit, picture, tmp_path
):
    files = {f"{n}.png": picture("red") for n in range(5)}
    site.ingest(name := site.create(preset="classic"), dict(list(files.items())[:3]))
    for each, content in files.items():
        (tmp_path / each).write_bytes(content)
    page = visit(place(collection=name))
    shown(page)
    drop(page, list(tmp_path.iterdir()), x=200)
    tray = page.get_by_role("region", name="Upload")
    expect(tray).to_contain_text(re.compile("Added 2 files.*3 passed over"))
    button(tray, "Dismiss").click()
    for each in "0.png", "1.png":
        button(card(page, each), "Wrong").click()
    button(page.locator(".shelf.negative"), "0.png").click()
    button(page, "Delete all 2 under Wrong").click()
    button(page.get_by_role("dialog", name="Delete 2 items?"), "Delete").click()
    expect(cards(page)).to_have_count(3)
    items = site.call("GET", f"/collections/{name}/items")["items"]
    assert sorted(item["id"] for item in items) == ["2.png", "3.png", "4.png"]


def test_the_viewer_goes_on_past_the_first_page_and_back_finds_the_place(site, visit):
    name = with_vectors(site, {str(n): {} for n in range(400)})
    page = visit(url := taught(site, name, positive=["0"], negative=[]))
    ranking = site.call("GET", f"/sessions/{url.split('=')[-1]}/ranking", params={"limit": 60})
    ids = [hit["id"] for hit in ranking["results"]]
    cards(page).first.focus()
    press(page, "Space", *["ArrowRight"] * 47)
    expect(cards(page)).to_have_count(96)
    press(page, "n", "n")
    expect(page.get_by_role("dialog", name=ids[49], exact=True)).to_be_visible()
    press(page, "Escape")
    expect(card(page, ids[49])).to_be_focused()
    press(page, "m")
    expect(page).not_to_have_url(re.compile(url.split("=")[-1]))
    expect(cards(page)).to_have_count(48)
    page.go_back()
    expect(card(page, ids[49])).to_be_focused()
    expect(card(page, ids[49])).to_be_in_viewport()
    assert shown(page)[:60] == ids
