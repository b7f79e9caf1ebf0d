"""An answer in the page is saved as it was given, or the person is told which was not."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.web.driving import (
    asked,
    button,
    card,
    cards,
    drop,
    hold,
    in_project,
    place,
    press,
    refuse,
    session_of,
    shown,
    stored,
    taught,
    update,
    with_clock,
    with_vectors,
)


@pytest.fixture
def numbers(site):
    return with_vectors(site, {str(n): {} for n in range(30)})


def outlast_retries(page):
    """Offline, for long enough that a call which gives up would have."""
    for _ in range(7):
        with page.expect_event("requestfailed"):
            page.clock.fast_forward(3000)


def exported(page):
    with page.expect_download() as download:
        page.context.set_offline(False)
        page.clock.fast_forward(3000)
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_a_mark_among_the_best_results_is_sent_with_its_rank(site, visit, colours):
    page = visit(taught(site, colours))
    ids = shown(page)
    with page.expect_request("**/labels") as sent:
        press(page, "ArrowRight", "ArrowRight", "y")
    body = sent.value.post_data_json
    assert body["ranks"] == {body["positive"][0]: ids.index(body["positive"][0]) + 1} != {ids[0]: 1}


def test_marks_wait_while_the_line_is_down_and_so_does_their_export(site, visit, colours):
    page = visit(taught(site, colours), before=with_clock)
    ids = shown(page)
    page.context.set_offline(True)
    press(page, "ArrowRight", "y", "n", "y", "z")
    expect(card(page, ids[2])).to_have_attribute("data-label", "")
    outlast_retries(page)
    expect(page.locator("#outbox")).to_contain_text("answers are waiting to be saved")
    press(page, "e")
    page.get_by_role("combobox", name="What").select_option(label="Only my marks")
    button(page, "Export").click()
    labels = {row["id"]: row["label"] for row in exported(page)}
    assert [labels.get(each) for each in ids[:3]] == ["positive", "negative", None]
    expect(page.locator("#outbox")).to_be_hidden()


def test_marks_that_were_waiting_in_a_closed_tab_are_named_until_dismissed(site, visit, colours):
    page = visit(url := taught(site, colours))
    ids, warnings = shown(page), []
    page.route("**/labels", lambda route: route.abort())
    press(page, "ArrowRight", "y", "n")
    expect(page.locator("#outbox")).to_contain_text("Keep this page open, or they will be lost")
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    with page.expect_event("close"):
        page.close(run_before_unload=True)
    assert warnings == ["beforeunload"]

    (page := page.context.new_page()).goto("/")
    lines = page.locator("#outbox li")
    expect(lines).to_contain_text([f"{each} may not have been saved" for each in ids[:2]])
    lines.first.get_by_role("link").click()
    assert shown(page) == ids
    button(page.locator("#outbox"), "Dismiss").click()
    page.goto(url)
    shown(page)
    expect(page.locator("#outbox")).to_be_hidden()


def test_a_mark_that_another_tab_saves_after_all_is_not_called_lost(site, visit, colours):
    page = visit(url := taught(site, colours))
    ids, held = shown(page), hold(page, "**/labels")
    with page.expect_request("**/labels"):
        press(page, "ArrowRight", "y")
    (other := page.context.new_page()).goto(url)
    expect(other.locator("#outbox")).to_contain_text(ids[0])
    held.pop().continue_()
    expect(other.locator("#outbox")).to_be_hidden()


def test_an_answer_to_something_deleted_is_refused_in_the_pages_words(site, visit, numbers):
    project, url = in_project(site, numbers)
    asked(answering := visit(url))
    shown(marking := visit(taught(site, numbers, positive=["0"], negative=[])))
    with site.server.http() as http:
        for path in f"projects/{project}", f"sessions/{session_of(marking)}":
            http.delete(f"/v1/{path}").raise_for_status()
    press(answering, "1")
    expect(answering.locator("#outbox")).to_contain_text("not saved. This project has been deleted")
    press(marking, "ArrowRight", "y")
    expect(marking.locator("#outbox")).to_contain_text("not saved. This search has expired or been")


def test_a_projects_answers_wait_and_its_undo_asks_again_at_once(site, visit, numbers):
    page = visit(in_project(site, numbers)[1], before=with_clock)
    first = asked(page)
    page.context.set_offline(True)
    press(page, "1")
    second = asked(page)
    press(page, "z", "2")
    assert asked(page) == second
    press(page, "0")
    outlast_retries(page)
    page.get_by_role("combobox", name="What").select_option(label="Only the answers")
    button(page, "Export").click()
    assert {row["id"]: row["class"] for row in exported(page)} == {first: "b", second: ""}


def test_a_mark_that_is_undone_on_its_way_is_taken_back_and_the_next_one_stays(
    site, visit, colours
):
    page = visit(taught(site, colours))
    ids, held = shown(page), hold(page, "**/labels")
    with page.expect_request("**/labels"):
        press(page, "ArrowRight", "y")
    press(page, "z", "ArrowRight", "n")
    expect(card(page, ids[1])).to_have_attribute("data-label", "negative")
    held.pop().continue_()
    update(page)
    session = stored(site, page)
    assert (session["positive"][4:], session["negative"][4:]) == ([], ids[1:2])


def test_a_deleted_item_blocks_no_other_answer_and_is_named(site, visit, numbers):
    page = visit(place(collection=numbers, tab="teach"))
    ids = shown(page)
    site.call("POST", f"/collections/{numbers}/items/delete", json={"ids": ids[:1]})
    press(page, "x")
    expect(page.locator("#outbox")).to_contain_text(f"Your mark on {ids[0]} was not saved")
    expect(card(page, ids[0])).to_have_attribute("data-label", "")
    assert shown(page) == ids  # or the next key would mark another card than it was meant for
    with page.expect_response(re.compile("/ranking")):
        press(page, "b")
    assert stored(site, page)["negative"] == ids[1:]

    page = visit(in_project(site, numbers)[1])
    site.call("POST", f"/collections/{numbers}/items/delete", json={"ids": [gone := asked(page)]})
    press(page, "1")
    expect(page.locator("#outbox")).to_contain_text(f"on {gone} was not saved. It is no longer")
    press(page, "1", "2")
    expect(page.get_by_role("heading", name="2 answered")).to_be_visible()


def test_a_target_that_was_refused_does_not_show_as_set(site, visit, colours):
    page = visit(taught(site, colours) + "&tab=finish")
    expect(page.locator(".cutoff[aria-busy=false]")).to_be_visible()
    page.route(f"**/sessions/{session_of(page)}", lambda r: refuse(r, 500, "the disk is full"))
    page.get_by_label("Recall target").select_option("90%")
    expect(page.locator("#toast")).to_contain_text("The disk is full")
    expect(page.get_by_label("Recall target")).to_have_value("")


def test_the_rest_are_not_those_under_the_tray_of_uploads(site, visit, picture, tmp_path):
    site.ingest(
        name := site.create(preset="classic"), {f"{n}.png": picture("red") for n in range(8)}
    )
    for number in range(5):
        (tmp_path / f"broken {number}.jpg").write_bytes(b"not a picture")
    page = visit(place(collection=name), viewport={"width": 880, "height": 800})
    drop(page, list(tmp_path.iterdir()), x=200)
    expect(page.get_by_role("region", name="Upload")).to_contain_text("5 failed")
    ids = shown(page)
    press(page, "x")
    update(page)
    assert stored(site, page)["negative"] == ids[:6]  # the tray lies on two of the second row


def test_a_doubted_mark_can_be_meant_and_finish_has_an_undo(site, visit, colours):
    positive = [f"red/{n}.png" for n in range(6)]
    negative = [f"{c}/{n}.png" for c in ("green", "blue") for n in range(4)]
    url = taught(site, colours, positive=[*positive, "blue/9.png"], negative=negative)
    page = visit(url + "&tab=finish")
    doubted = button(page.get_by_role("list", name="Doubtful marks"), "blue/9.png")
    doubted.click()
    button(page.get_by_role("dialog"), "Right").click()
    press(page, "Escape")
    expect(doubted).to_have_count(0)
    assert "blue/9.png" in stored(site, page)["positive"]
    button(page, "Undo").click()
    button(page, "Keep right: blue/9.png").click()
    expect(doubted).to_have_count(0)


def test_two_clicks_on_a_slow_line_start_one_search_and_open_one_audit(site, visit, numbers):
    def twice(control, url):
        expect(control).to_be_visible()
        held = hold(page, url)
        with page.expect_request(url):
            control.click()
        control.click()
        held.pop().continue_()

    page = visit(place(collection=numbers))
    twice(button(cards(page).first, "More like this"), "**/sessions")
    audit = site.call("POST", f"/sessions/{session_of(page)}/audits", json={"size": 10})
    expect(cards(page)).to_have_count(29)
    press(page, "e")
    twice(button(page, "Continue the audit (10 left)"), f"**/audits/{audit['id']}")
    expect(page.get_by_role("dialog")).to_have_count(1)
    button(page, "Right").dblclick()
    press(page, "Escape")
    expect(button(page, "Continue the audit (9 left)")).to_be_visible()
    assert len(site.call("GET", f"/collections/{numbers}/sessions")["sessions"]) == 1
