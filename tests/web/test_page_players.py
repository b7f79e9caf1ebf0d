"""Sound and video in the page."""

import re

import pytest
from playwright.sync_api import expect

from tests.media import samples
from tests.web.driving import button, card, cards, place, press, stored, update

# The colour at the top left of the first frame that a player shows.
FIRST_COLOUR = """(video) => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(video, 0, 0);
    return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}"""
# Where it began to play, and how long its file is. It then stands still at that place.
START = """(player) => new Promise((resolve) => {
    player.ontimeupdate = () => {
        if (!player.played.length) return;
        player.ontimeupdate = null;
        player.pause();
        player.onseeked = () => resolve([player.currentTime, player.duration]);
        player.currentTime = player.played.start(0);
    };
    player.ontimeupdate();
})"""
SEEK = """(player, currentTime) =>
    new Promise((onseeked) => Object.assign(player, { onseeked, currentTime }))"""


def ingested(site, folder, preset):
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    site.ingest(name := site.create(preset=preset), files)
    return name


def parts_of(site, collection, file):
    listed = site.call("GET", f"/collections/{collection}/items", params={"parent": file})
    return sorted(listed["items"], key=lambda part: part["time"])


@pytest.fixture(scope="module")
def recordings(site, tmp_path_factory):
    """The same 20 s, in a format that browsers play and in one that they do not."""
    folder, sound = tmp_path_factory.mktemp("recordings"), samples.beeps(440, 3, 8000, 20)
    for file, codec in ("a.wav", "pcm_s16le"), ("a.aiff", "pcm_s16be"):
        samples.write_sound(folder / file, sound, 8000, codec)
    return ingested(site, folder, "sounds")


@pytest.fixture(scope="module")
def videos(site, tmp_path_factory):
    """Each shows four colours, for 2 s each."""
    folder = tmp_path_factory.mktemp("videos")
    shots = [samples.quarters([colour] * 4) for colour in samples.UPRIGHT for _ in range(20)]
    for file, codec in ("a.webm", "libvpx-vp9"), ("a.avi", "mpeg4"), ("hevc.mp4", "libx265"):
        samples.write_video(folder / file, shots, codec)
    return ingested(site, folder, "classic")


def play(page, part):
    card(page, part["id"]).get_by_role("button", name="Play").click()


def test_a_video_plays_from_its_moment_in_any_format_and_groups_with_its_file(site, visit, videos):
    page = visit(place(collection=videos))
    for file, source in [("a.webm", "media"), ("a.avi", "preview"), ("hevc.mp4", "preview")]:
        part = next(each for each in parts_of(site, videos, file) if 4 <= each["time"] < 6)
        play(page, part)
        video = page.locator("video")
        expect(video).to_have_js_property("videoWidth", 128)
        start, _ = video.evaluate(START)
        assert start == pytest.approx(part["time"] if source == "media" else 0, abs=0.2), file
        assert video.evaluate(FIRST_COLOUR) == pytest.approx(samples.BLUE, abs=40), file
        press(page, "Escape")
        expect(video).to_have_count(0)
    button(page, "View").click()
    page.get_by_label("One result per file").check()
    expect(cards(page)).to_have_count(3)


def expect_spectrogram(page, part, share):
    picture = page.get_by_role("img", name="Spectrogram")
    expect(picture).to_have_attribute(
        "src", re.compile(re.escape(part["thumbnail_url"].split("?")[0]))
    )
    frame, line = picture.bounding_box(), page.locator(".playhead").bounding_box()
    assert (line["x"] - frame["x"]) / frame["width"] == pytest.approx(share, abs=0.05)


def test_a_sound_plays_from_its_moment_and_its_spectrogram_follows(site, visit, recordings):
    page = visit(place(collection=recordings))
    parts = {part["time"]: part for part in parts_of(site, recordings, "a.wav")}
    play(page, parts[5])
    assert page.locator("audio").evaluate(START) == pytest.approx([5, 20], abs=0.2)
    expect_spectrogram(page, parts[5], 0)
    picture = page.get_by_role("img", name="Spectrogram")
    picture.click(position={"x": 0.8 * picture.bounding_box()["width"], "y": 20})
    assert page.locator("audio").evaluate("(p) => p.currentTime") == pytest.approx(9, abs=0.1)
    expect_spectrogram(page, parts[5], 0.8)
    page.locator("audio").evaluate(SEEK, 19.5)
    expect_spectrogram(page, parts[15], 0.9)
    page.locator("audio").evaluate("(player) => player.play()")
    expect(page.locator(".playhead")).to_have_attribute("style", "left: 100%;")
    expect(page.locator(".spectrogram")).to_contain_text("0:15 to 0:20Outside the part")
    press(page, "Escape")
    expect(page.locator("audio")).to_have_count(0)

    # Chromium has no AIFF, so the part's own seconds are played as a clip.
    part = next(each for each in parts_of(site, recordings, "a.aiff") if each["time"] == 10)
    play(page, part)
    expect(page.locator("audio")).to_have_js_property("duration", 5)
    assert page.locator("audio").evaluate(START) == pytest.approx([0, 5], abs=0.2)
    page.locator("audio").evaluate(SEEK, 2)
    expect_spectrogram(page, part, 0.4)


def test_a_click_on_the_timeline_goes_to_that_part_of_a_recording(site, visit, recordings):
    parts = parts_of(site, recordings, "a.wav")
    body = {"positive": [parts[0]["id"]]}
    page = visit(
        place(session=site.call("POST", f"/collections/{recordings}/sessions", json=body)["id"])
    )
    page.locator(".shelf.positive .miniature").click()
    timeline = page.get_by_role("slider", name="Timeline")
    bar = timeline.bounding_box()["width"] / len(parts)
    timeline.click(position={"x": (len(parts) - 1.1) * bar, "y": 20})
    expect(page.locator(".facts dd").first).to_have_text(parts[-2]["id"])
    press(page, "n")
    expect(page.locator(".timeline .negative")).to_have_attribute(
        "d", re.compile(f"^M{len(parts) - 2} ")
    )
    press(page, "Escape")
    update(page)
    assert stored(site, page)["negative"] == [parts[-2]["id"]]
