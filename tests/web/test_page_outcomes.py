"""The web page in a real browser: finishing, what is saved, teams, and access for everyone."""

import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

from tests.support.recorders import DIM, LABELS, POND, STORMY, recording
from tests.web.driving import (
    MARKUP,
    button,
    card,
    expect_marks_of_two,
    place,
    press,
    session_of,
    stored,
    taught,
    with_clock,
    with_vectors,
)

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
# The labels that are wider than their controls.
SPILLING = """[...document.querySelectorAll(".button:not(.bare), summary")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent)"""


def export(page, what, kind):
    page.get_by_role("combobox", name="What").select_option(label=what)
    page.get_by_role("combobox", name="Format").select_option(label=kind)
    with page.expect_download() as download:
        button(page, "Export").click()
    return download.value.path().read_text("utf-8-sig").splitlines()


def pictured(page, title):
    entries = page.get_by_role("list", name=title).get_by_role("listitem")
    return entries.evaluate_all("entries => entries.map((entry) => entry.dataset.id)")


def expect_count(site, page, **asked):
    cutoff = site.call("GET", f"/sessions/{session_of(page)}/cutoff", params=asked)
    total = cutoff["confirmed"] + cutoff["predicted"]
    expect(page.locator(".cutoff[aria-busy=false] .matches")).to_contain_text(
        f"{total} matches{cutoff['confirmed']} marked right"
    )
    for name, show in ("precision", "{:.0%}"), ("recall", "{:.0%}"), ("matches", "{:.0f}"):
        bounds = " to ".join(show.format(each + 1e-9) for each in cutoff["expected"]["range"][name])
        expect(page.locator(".matches")).to_contain_text(f"({bounds})")
    return total


def test_the_count_shows_both_sides_follows_the_slider_and_the_marks_and_is_exported(
    site, visit, colours
):
    asked = []
    page = visit(
        taught(site, colours), before=lambda page: page.on("request", lambda r: asked.append(r.url))
    )
    expect(page.get_by_text("Keep going")).to_be_visible()
    assert not [url for url in asked if re.search("/v1/.*/(cutoff|audits)", url)]
    button(page, "Finish").click()
    matches = expect_count(site, page)
    ids = [row["id"] for row in csv.DictReader(export(page, "The matches", "CSV"))]
    assert len(ids) == matches
    assert all(each.startswith("red/") for each in ids)
    assert pictured(page, "The last ones in") == ids[-6:]
    assert len(left_out := pictured(page, "The first ones out")) == 6
    assert not set(left_out) & set(ids)
    assert len([json.loads(line) for line in export(page, "Only my marks", "JSON Lines")]) == 8

    page.get_by_role("slider").fill("50")
    fewer = expect_count(site, page, recall=0.5)
    assert fewer < matches
    coco = json.loads("".join(export(page, "The matches", "COCO, for pictures")))
    assert len(coco["annotations"]) == fewer
    button(page, "Use the default").click()

    slip = {"positive": ["red/9.png", "red/10.png"], "negative": ["red/8.png"]}
    site.call("POST", f"/sessions/{session_of(page)}/labels", json=slip)
    expect_count(site, page)
    button(page.get_by_role("list", name="Doubtful marks"), "red/8.png").click()
    press(page, "y", "Escape")
    expect(page.locator(".matches")).to_contain_text("7 marked right")

    page.get_by_label("Recall target").select_option("90%")
    expect(page.get_by_text("Not met yet")).to_be_visible()
    assert stored(site, page)["target_recall"] == 0.9


def test_an_audit_names_no_file_and_is_found_again_in_another_tab(site, visit, colours):
    page = visit(url := taught(site, colours) + "&tab=finish")
    with page.expect_response(lambda r: r.url.endswith("/audits") and r.status == 201) as reply:
        button(page, "Start an audit").click()
    items = reply.value.json()["items"]
    answers = ["y" if item["id"].startswith("red/") else "n" for item in items]
    dialog = page.get_by_role("dialog", name="Is this a match?")
    expect(dialog).to_contain_text("1 of 58")
    assert ".png" not in dialog.aria_snapshot()
    press(page, "y" if answers[0] == "n" else "n", "z", *answers[:5], "Escape")
    expect(button(page, "Continue the audit (53 left)")).to_be_visible()
    site.call("POST", f"/sessions/{session_of(page)}/labels", json={"negative": ["blue/5.png"]})
    page.close()

    page = visit(url)
    expect(page.get_by_text("The search has changed since")).to_be_visible()
    button(page, "Continue the audit (53 left)").click()
    expect(page.get_by_role("dialog", name="Is this a match?")).to_be_visible()
    press(page, *answers[5:-1], "y" if answers[-1] == "n" else "n")
    expect(page.get_by_text("That was the last one")).to_be_visible()
    press(page, "z", answers[-1], "Enter")
    # The sample is all 58 unmarked items, so the estimate is the truth.
    expect(page.locator(".estimates strong").last).to_have_text("22")
    expect(page.locator(".estimates strong").first).to_have_text("100%")


def test_a_concept_shows_its_new_matches_is_downloaded_and_is_taught_further(site, visit, picture):
    files = {f"{c}/{n}.png": picture(c) for c in ("red", "green", "blue") for n in range(8)}
    site.ingest(name := site.create(preset="classic"), files)
    page = visit(taught(site, name) + "&tab=finish")
    page.get_by_label("Concept name").fill("red things")
    button(page, "Save").click()
    page.get_by_role("link", name="red things").click()
    expect(page.get_by_text("No new matches")).to_be_visible()
    site.ingest(name, {"new red.png": files["red/0.png"], "new blue.png": picture("blue")})
    expect(page.get_by_role("list", name="Matches")).to_be_visible()
    assert pictured(page, "Matches") == ["new red.png"]
    button(page, "All matches").click()
    expect(page.get_by_role("heading", name="9 matches")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Export as CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["id"] for row in rows] == pictured(page, "Matches")

    page.get_by_role("link", name="Saved").click()
    expect(page.get_by_role("region", name="Concepts")).to_contain_text("4 right, 4 wrong")
    with page.expect_download() as download:
        button(page, "Download red things as ONNX").click()
    onnx.checker.check_model(onnx.load_from_string(download.value.path().read_bytes()))
    button(page, "Teach it further").click()
    expect(page.locator(".shelf.positive .total")).to_have_text("4")
    press(page, "e")
    button(page, "Save").click()
    expect(page.get_by_text("Saved version 2")).to_be_visible()

    page.get_by_role("link", name="Saved").click()
    button(page, "Delete red things").click()
    button(page, "Delete").click()
    expect(page.get_by_role("region", name="Concepts")).to_contain_text("None yet")


def test_every_search_is_found_again_by_its_name(site, visit):
    name = with_vectors(site, {str(n): {} for n in range(8)})
    page = visit(place(collection=name))
    button(card(page, "3"), "Right").click()
    button(page, "Name this search").click()
    page.get_by_role("textbox", name="Name").fill(f"Été {MARKUP}")
    press(page, "Enter")
    expect(page).to_have_title(f"Été {MARKUP} · {name} · Warmer")
    first = session_of(page)
    for _ in range(32):
        site.call("POST", f"/collections/{name}/sessions", json={"positive": ["0"]})

    page.get_by_role("link", name="New search").click()
    page.get_by_role("link", name="All searches").click()
    entries = page.get_by_role("region", name="Searches").get_by_role("listitem")
    button(page, "Show more").click()
    expect(entries).to_have_count(33)
    page.get_by_label("Find a search by name").fill("ete")
    expect(entries).to_have_count(1)
    button(page, f"Rename Été {MARKUP}").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("Été 2")
    press(page, "Enter")
    expect(page.get_by_role("link", name="Été 2")).to_have_attribute("href", re.compile(first))
    button(page, "Delete Été 2").click()
    button(page, "Delete").click()
    expect(page.get_by_text("No search has such a name")).to_be_visible()


def test_number_keys_give_the_classes_of_a_project(site, visit, colours):
    page = visit(place(collection=colours, tab="saved"))
    button(page, "New project").click()
    page.get_by_label("Name", exact=True).fill("paint")
    page.get_by_label("Classes", exact=False).first.fill(" ")
    button(page, "Create").click()
    expect(page.get_by_role("dialog")).to_contain_text("Name at least one class.")
    page.get_by_label("Classes", exact=False).first.fill("red\ngreen")
    button(page, "Create").click()
    asked, given = page.locator(".question [data-id]"), {}

    def answer(key=None):
        item = asked.get_attribute("data-id")
        colour = item.split("/")[0]
        names = page.locator(".classes [aria-keyshortcuts] span").all_inner_texts()
        press(page, key or str(names.index(colour) + 1 if colour in names else 0))
        expect(asked).not_to_have_attribute("data-id", item)
        given[item] = "" if colour == "blue" else colour
        return item

    slip = answer("2")
    press(page, "z")
    expect(asked).to_have_attribute("data-id", slip)
    for _ in range(14):  # into the second batch
        answer()
    expect(page.get_by_role("heading", name="14 answered")).to_be_visible()
    rows = csv.DictReader(export(page, "Only the answers", "CSV"))
    assert {row["id"]: row["class"] for row in rows} == given


def test_number_keys_tick_several_classes_of_one_item(site, visit, colours):
    classes = {name: {} for name in ("warm", "cold", "dark")}
    body = {"name": "tags", "classes": classes, "exclusive": False}
    project = site.call("POST", f"/collections/{colours}/projects", json=body)
    page = visit(place(project=project["id"]))
    asked, items = page.locator(".question [data-id]"), []
    # Enter does nothing until a class is ticked, and a second press takes the tick back.
    for keys in ("Enter", "1", "2", "3", "2", "Enter"), ("4", "2", "Enter"), ("1", "0"):
        items.append(asked.get_attribute("data-id"))
        press(page, *keys)
        expect(asked).not_to_have_attribute("data-id", items[-1])
    expect(page.get_by_role("heading", name="3 answered")).to_be_visible()
    names = page.locator(".classes [aria-pressed] span").all_inner_texts()
    found = [site.call("GET", f"/sessions/{project['sessions'][name]}") for name in names]
    assert [each["positive"] for each in found] == [items[:1], items[1:2], items[:1]]
    assert all(items[2] in each["negative"] for each in found)


def test_two_people_whom_the_server_cannot_tell_apart_each_undo_their_own(site, visit, colours):
    url = taught(site, colours)
    expect_marks_of_two(site, visit(url, before=with_clock), visit(url, before=with_clock))


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_view_breaks_a_rule_of_axe_or_is_wider_than_the_screen(
    site, visit, colours, scheme, width
):
    if not AXE.exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("`make lint-page` has not installed axe-core")
    url = taught(site, colours, name=scheme, shared=True)
    body = {"name": scheme, "session": url.split("=")[-1]}
    site.call("POST", f"/collections/{colours}/concepts", json=body)
    body = {"name": scheme, "classes": {"red": {"positive": ["red/0.png"]}, "blue": {}}}
    project = site.call("POST", f"/collections/{colours}/projects", json=body)
    size = {"width": width, "height": 800}
    page = visit("/", color_scheme=scheme, viewport=size)
    page.evaluate(AXE.read_text())

    def check(ready, url=None):
        if url:
            go = "history.pushState(null, '', url), dispatchEvent(new PopStateEvent('popstate'))"
            page.evaluate(f"(url) => ({go})", url)
        expect(page.locator(ready).first).to_be_visible()
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then((r) => r.violations)")
        assert not [(rule["id"], rule["nodes"][0]["html"]) for rule in found], ready
        for size in "175%", "":  # large text, as for poor sight
            page.evaluate("(size) => document.documentElement.style.fontSize = size", size)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, ready
            assert page.evaluate(SPILLING) == [], ready

    check(".collections")
    check(".middle:has(.facets fieldset) .card", url + "&tab=teach&facets=1")
    press(page, "ArrowRight", "Space")
    check(".viewer")
    press(page, "Escape", "f")
    check(".condition")
    check(".cutoff[aria-busy=false] .gallery", url + "&tab=finish")
    page.get_by_label("Count by").select_option(label="folder")
    check(".events[aria-busy=false] .chart")
    check("[aria-label=Searches] .entries", place(collection=colours, tab="saved"))
    check(".saved .state", place(collection=colours, concept=scheme))
    check(".classes", place(project=project["id"]))


def test_a_moved_cut_off_is_kept_and_no_audit_or_concept_takes_it_unsaid(site, visit, colours):
    page = visit(url := taught(site, colours) + "&tab=finish")
    matches = expect_count(site, page)
    audit = site.call("POST", f"/sessions/{session_of(page)}/audits", json={"size": 10})
    page.reload()
    expect(page.get_by_text(f"Of the result above, which had {matches} matches")).to_be_visible()
    page.get_by_role("slider").fill("1")
    expect(page.get_by_text(f"Of another result, which had {matches} ")).to_be_visible()
    page.goto(url)
    expect(page.get_by_role("slider")).to_have_value("1")

    def save():
        page.get_by_label("Concept name").fill("moved")
        button(page, "Save").click()

    def concept():
        return site.call("GET", f"/collections/{colours}/concepts/moved")

    save()
    expect(page.get_by_text("It matches 22 items of this collection")).to_be_visible()
    assert concept()["cutoff"] == audit["cutoff"]
    page.reload()
    page.get_by_label("Use the cut-off that I have moved").check()
    save()
    button(page, "Save as the next version").click()
    expect(page.get_by_text(re.compile(r"version 2 of moved. It matches \d item"))).to_be_visible()
    assert concept()["cutoff"] > audit["cutoff"]


def test_searches_are_listed_by_their_last_use_and_a_filter_alone_is_none(site, visit):
    name = with_vectors(site, {str(n): {"even": n % 2 == 0} for n in range(8)})
    path = f"/collections/{name}/sessions"
    older, _ = (site.call("POST", path, json={"name": each})["id"] for each in ("older", "newer"))
    site.call("POST", f"/sessions/{older}/labels", json={"positive": ["0"]})
    page = visit(place(collection=name, facets=1))
    button(page, "true 4").click()
    expect(page.locator(".card")).to_have_count(4)
    page.reload()
    expect(page.locator(".card")).to_have_count(4)
    expect(page.locator(".recent .entry > strong")).to_have_text(["older", "newer"])
    button(card(page, "2"), "Right").click()
    assert stored(site, page)["filter"] == {"even": True}


def test_missing_files_are_listed_and_their_marks_are_accounted_for(site, visit, picture):
    site.ingest(name := site.create(preset="classic"), {f"{n}.png": picture("red") for n in "abc"})
    url = taught(site, name, positive=["a.png", "b.png"], negative=[])
    site.call("POST", f"/collections/{name}/sources/missing", json={"ids": ["a.png"]})
    page = visit(url)
    expect(page.get_by_text("1 more mark teaches nothing, since a.png is missing")).to_be_visible()
    page.get_by_role("link", name="Saved").click()
    button(page.get_by_role("region", name="Missing files"), "Delete a.png").click()
    button(page, "Delete").click()
    expect(page.get_by_role("region", name="Missing files")).to_have_count(0)
    assert not site.call("GET", f"/collections/{name}/sources", params={"missing": True})["sources"]


def test_a_search_in_which_every_guess_was_wrong_says_that_nothing_matches(site, visit):
    vectors = np.random.default_rng(0).normal(size=(60, 16))
    name = with_vectors(site, {str(n): {} for n in range(60)}, vectors)
    wrong = [str(n) for n in np.argsort(-vectors[:, 0])[:55]]
    query = {"vectors": {"v": np.eye(16)[0].tolist()}}
    page = visit(taught(site, name, query=query, positive=[], negative=wrong) + "&tab=finish")
    expect(page.locator(".matches strong")).to_have_text("Nothing seems to match")
    expect(page.locator(".advice h2")).to_have_text("Nothing seems to match")
    assert len(pictured(page, "The first ones out")) == 5


def test_a_target_that_is_out_of_reach_is_called_so(site, visit):
    name = with_vectors(site, {str(n): {} for n in range(3000)})  # the vectors tell nothing
    url = taught(site, name, target_recall=0.95, positive=["0"], negative=["1"])
    session = f"/sessions/{site.call('GET', f'/collections/{name}/sessions')['sessions'][0]['id']}"
    job = site.call("POST", f"{session}/batches", json={"size": 100, "strategy": "random"})
    asked = site.call("GET", f"/jobs/{job['id']}", params={"wait": 60})["result"]["items"]
    ids = [each["id"] for each in asked]
    site.call("POST", f"{session}/labels", json={"positive": ids[:3], "negative": ids[3:]})
    page = visit(url)
    expect(page.locator(".advice h2")).to_have_text("The target looks out of reach")


def test_the_chart_shows_zeros_partial_hours_gaps_and_the_odd_night(site, visit):
    name = site.create(features={"v": {"dim": DIM, "distance": "euclidean"}})
    path = f"/collections/{name}"
    site.call("POST", f"{path}/items", json={"items": POND + recording("x", 10, site=MARKUP)})
    session = site.call("POST", f"{path}/sessions", json=LABELS)["id"]
    site.call("POST", f"{path}/concepts", json={"name": "calls", "session": session})
    page = visit(place(collection=name, session=session, tab="finish"))
    rows = page.locator(".events[aria-busy=false] tbody tr")

    def widths():
        return page.locator(".column").evaluate_all("all => all.map((x) => x.offsetWidth)")

    page.get_by_label("Count by").select_option(label="site")
    expect(rows.locator("th")).to_have_text([MARKUP, "pond", "wood"])
    page.get_by_label("Count by").select_option(label="Hour")
    wanted = [
        "23:003.*only 60 s180.0",
        "00:003.*2 min90.0",
        "^2 hours",
        "03:000.*only 30 s",
        "none",
    ]
    expect(rows).to_have_text([re.compile(each) for each in wanted])
    assert widths()[0] == widths()[1] > widths()[2] == 0
    page.get_by_label("For each hour recorded").check()
    assert widths()[0] == pytest.approx(2 * widths()[1], abs=2)
    with page.expect_download() as download:
        button(page, "Download the counts").click()
    table = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["events"] for row in table] == ["3", "3", "0", "0"]

    site.call("POST", f"{path}/items", json={"items": STORMY})
    page.goto(place(collection=name, concept="calls"))
    expect(rows).to_have_text([re.compile("2026-05-03 01:00.*Unknown")])
    expect(page.locator(".events")).to_contain_text("A grey bar is of material that is unlike")
    expect(page.get_by_text("1 file is unlike what was taught")).to_have_text(re.compile("'d'"))


def test_a_phone_shows_every_figure_of_the_chart_and_pictures_have_no_rate(site, visit):
    name = site.create(features={"v": {"dim": DIM, "distance": "euclidean"}})
    path = f"/collections/{name}"
    call = next(each for each in POND if each["id"] == LABELS["positive"][0])
    photo = {"id": "photo", "vectors": call["vectors"], "metadata": {"site": "album"}}
    site.call("POST", f"{path}/items", json={"items": [*POND, photo]})
    session = site.call("POST", f"{path}/sessions", json=LABELS)["id"]
    url = place(collection=name, session=session, tab="finish")
    page = visit(url, viewport={"width": 390, "height": 800})
    page.get_by_label("Count by").select_option(label="site")
    album = page.get_by_role("row", name="album").get_by_role("cell")
    expect(album).to_have_text(["1", "", re.compile(" to "), "", ""])
    expect(page.locator("tfoot td").last).to_have_text("")
    assert page.locator(".chart").evaluate("chart => chart.scrollWidth - chart.clientWidth") == 0

    captions = page.locator(".sides small")
    expect(captions.filter(has_text="under 1% likely").first).to_be_visible()
    expect(captions.filter(has_text=re.compile("^(0|100)%"))).to_have_count(0)

    export(page, "The matches", "Raven, for sound")
    expect(page.get_by_text("so Raven will not find them by itself")).to_be_visible()


def test_an_item_has_no_chance_or_score_before_anything_is_sought(site, visit, colours):
    for url, times in (place(collection=colours), 0), (taught(site, colours), 1):
        (page := visit(url)).get_by_role("button", name="Enlarge").first.click()
        expect(facts := page.locator(".facts")).to_contain_text("folder")
        assert [facts.inner_text().count(each) for each in ("chance", "score")] == [times] * 2


def test_names_that_are_refused_are_explained_in_the_pages_words(site, visit, colours):
    page = visit(place(collection=colours, tab="saved"))
    button(page, "New project").click()
    for name, classes, problem in (
        ("x" * 2000, "a", r"^A name may have at most \d+ characters"),
        ("x", "a" * 201, "^The name of a class may have at most 200 characters"),
        ("x", "\n".join(map(str, range(101))), "^A project may have at most 100 classes"),
    ):
        page.get_by_role("dialog").get_by_label("Name").fill(name)
        page.get_by_role("textbox", name="Classes").fill(classes)
        button(page, "Create").click()
        expect(page.locator("dialog .problem")).to_have_text(re.compile(problem))
