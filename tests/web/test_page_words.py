"""The page shows an item's words, and what a result has matched."""

import io

from playwright.sync_api import expect

from tests.media.samples import quarters
from tests.media.test_descriptions import xmp
from tests.web.driving import card, cards, expect_first, place, press, with_vectors

SPEECH = "Well, as I told you <b>before</b>, we all went down to the old harbours in Köln that day."


def test_a_sentence_finds_words_where_no_encoder_reads_text(site, visit):
    name = site.create(preset="classic")
    quarters().save(photo := io.BytesIO(), "jpeg")
    site.ingest(name, {"bare.jpg": photo.getvalue()})
    with (page := visit(place(collection=name))).expect_response("**/fields?*"):
        page.reload()
    expect(cards(page)).to_have_count(1)
    expect(page.get_by_label("Search by text")).to_have_count(0)

    packet = xmp('photoshop:City="東京都"', dc_subject=["boats", "Harbour"]).encode()
    quarters().save(photo := io.BytesIO(), "jpeg", xmp=packet)
    site.ingest(name, {"tagged.jpg": photo.getvalue()})
    box = page.get_by_placeholder("Search speech, captions and keywords")
    box.fill("a harbour in 東京")
    press(page, "Enter")
    expect(card(page, "tagged.jpg").locator("mark")).to_have_text(["Harbour", "東京"])
    expect_first(page, "^tagged")
    expect(card(page, "tagged.jpg").locator(".badges")).to_have_text("By words")
    expect(card(page, "bare.jpg").locator(".excerpt")).to_have_count(0)
    expect(page.locator("[data-advice]")).not_to_contain_text("Nothing")


def test_speech_on_a_card_and_in_the_viewer(site, visit):
    name = with_vectors(site, {"a": {"speech": SPEECH, "caption": "Grandmother"}, "b": {}})
    body = {"query": {"text": "the harbour of koln"}}
    session = site.call("POST", f"/collections/{name}/sessions", json=body)["id"]
    page = visit(place(session=session))
    expect(card(page, "a").locator(".excerpt")).to_have_text("…the old harbours in Köln that day.")
    card(page, "a").locator(".picture").click()
    about = page.locator(".viewer .about")
    expect(about.locator(".text p")).to_have_text([SPEECH, "Grandmother"])
    expect(about.locator("mark")).to_have_text(["harbours", "Köln"])
    expect(about.locator(".facts")).to_contain_text("ranked byits words")


def test_a_collection_of_sound_asks_for_a_sound_and_says_what_was_heard(site, visit):
    """The replies are those of a model that hears, which would take long to load."""
    name = with_vectors(site, {"a": {}})

    def hearing(route):
        reply = route.fetch().json()
        for feature in reply.get("features", {}).values():
            feature.update(sense="audio", reads_text=True)
        for hit in reply.get("results", ()):
            hit["matched"] = "audio"
        route.fulfill(json=reply)

    page = visit(place(collection=name), before=lambda x: x.route("**/collections/**", hearing))
    box = page.get_by_label("Search by text")
    expect(box).to_have_attribute("placeholder", "Describe a sound")  # no item has speech
    item = {"id": "a", "metadata": {"speech": SPEECH}}
    site.call("PATCH", f"/collections/{name}/items", json={"items": [item]})
    expect(box).to_have_attribute("placeholder", "Describe a sound, or type what is said")
    expect(card(page, "a").locator(".badges")).to_have_text("By sound")
    page.unroute_all(behavior="ignoreErrors")


def test_a_collection_with_two_senses_is_listed_with_both(site, visit):
    name = site.create(features={"a": {"dim": 2}, "b": {"dim": 2}})

    def sensing(route):
        [ours] = [x for x in route.fetch().json()["collections"] if x["name"] == name]
        ours["features"]["a"]["sense"], ours["features"]["b"]["sense"] = "image", "audio"
        route.fulfill(json={"collections": [ours]})

    page = visit("/", before=lambda x: x.route("**/v1/collections", sensing))
    expect(page.get_by_role("link", name=name)).to_contain_text("pictures, video and sound")
