"""Sound and video in the page."""

import re

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.media import samples
from tests.web.driving import button, card, cards, place, press, refuse, stored, taught, update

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
# The pitch that comes out of a player, once it has been put back to where it began.
PITCH = """async (player) => {
    const context = new AudioContext();
    const analyser = new AnalyserNode(context, { smoothingTimeConstant: 0 });
    context.createMediaElementSource(player).connect(analyser);
    const levels = new Float32Array(analyser.frequencyBinCount);
    player.currentTime += 0.3;
    await player.play();
    while (!player.ended) {
        await new Promise((resolve) => setTimeout(resolve, 20));
        analyser.getFloatFrequencyData(levels);
        const top = Math.max(...levels);
        if (top > -45) return (levels.indexOf(top) * context.sampleRate) / analyser.fftSize;
    }
}"""
SEEK = """(player, currentTime) =>
    new Promise((onseeked) => Object.assign(player, { onseeked, currentTime }))"""


def tones(pitches_hz, seconds_each, rate):
    """Of shape (1, time)."""
    phases = 2 * np.pi * np.repeat(pitches_hz, seconds_each * rate).cumsum() / rate
    return 0.5 * np.sin(phases)[None].astype(np.float32)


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
    # Its clock starts at 3 s, and its sound is AC-3, which Chromium passes over in silence.
    with av.open(folder / "late.mkv", "w") as container:
        pictures = container.add_stream("libvpx-vp9", rate=10, width=128, height=64)
        track = container.add_stream("ac3", rate=48000, layout="mono")
        sound = av.AudioFrame.from_ndarray(tones([500, 750, 1000, 1250], 2, 48000), "fltp", "mono")
        sound.sample_rate, sound.pts = 48000, 3 * 48000
        for number, shot in enumerate(shots, 30):
            frame = av.VideoFrame.from_image(shot)
            frame.pts = number
            container.mux(pictures.encode(frame))
        container.mux(pictures.encode(None) + track.encode(sound) + track.encode(None))
    return ingested(site, folder, "classic")


def play(page, part):
    card(page, part["id"]).get_by_role("button", name="Play").click()


def test_a_video_plays_from_its_moment_in_any_format_and_groups_with_its_file(site, visit, videos):
    page = visit(place(collection=videos))
    for file in "a.webm", "a.avi", "hevc.mp4", "late.mkv":
        play(page, next(each for each in parts_of(site, videos, file) if 4 <= each["time"] < 6))
        video = page.locator("video")
        expect(video).to_have_js_property("videoWidth", 128)
        video.evaluate(START)
        assert video.evaluate(FIRST_COLOUR) == pytest.approx(samples.BLUE, abs=40), file
        if file == "late.mkv":
            assert video.evaluate(PITCH) == pytest.approx(1000, abs=40)
        if file == "a.webm":
            button(page, "Play the whole file").click()
            expect(video).to_have_js_property("duration", 8)
        if file == "hevc.mp4":
            button(page, "Play the whole file").click()
            expect(page.get_by_text("This browser cannot play the whole file")).to_be_visible()
        press(page, "Escape")
        expect(video).to_have_count(0)
    button(page, "View").click()
    page.get_by_label("One result per file").check()
    expect(cards(page)).to_have_count(4)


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


@pytest.fixture(scope="module")
def calls(site, tmp_path_factory):
    """An MP3 of variable bitrate: noise, which takes many bytes, and then a tone for each 5 s."""
    folder, rate = tmp_path_factory.mktemp("calls"), 16000
    noise = np.random.default_rng(0).normal(0, 0.2, (1, 60 * rate)).astype(np.float32)
    sound = np.hstack([noise, tones(range(500, 3500, 250), 5, rate)])
    with av.open(folder / "a.mp3", "w", options={"write_xing": "0"}) as container:
        options = {"flags": "+qscale", "global_quality": "236"}
        stream = container.add_stream("libmp3lame", rate, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(sound, "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return ingested(site, folder, "sounds")


def test_the_sound_of_a_variable_bitrate_is_that_of_the_moment_also_after_its_link_ends(
    site, visit, calls
):
    def with_old_links(route):
        reply = route.fetch()
        route.fulfill(response=reply, body=reply.text().replace("/v1/media/", "/v1/media/old"))

    def before(page):
        page.route("**/search", with_old_links)
        page.route("**/media/old*", lambda route: refuse(route, 403, "this link has expired"))

    page = visit(place(collection=calls), before=before)
    part = next(each for each in parts_of(site, calls, "a.mp3") if each["time"] == 80)
    play(page, part)
    expect(card(page, part["id"]).locator("img")).not_to_have_attribute("src", re.compile("/old"))
    expect(page.locator("audio")).to_have_js_property("readyState", 4)
    page.locator("audio").evaluate(START)
    assert page.locator("audio").evaluate(PITCH) == pytest.approx(1500, abs=40)

    press(page, "Escape")
    page.route("**/v1/media/*", lambda route: refuse(route, 404, "the file has been moved"))
    play(page, parts_of(site, calls, "a.mp3")[0])
    expect(page.locator(".stage")).to_contain_text("The file has been moved.")


def test_a_phone_on_its_side_shows_the_spectrogram_and_a_tap_finds_the_likeliest_part(
    site, visit, calls
):
    parts = parts_of(site, calls, "a.mp3")
    url = taught(site, calls, positive=[parts[40]["id"]], negative=[parts[0]["id"]])
    page = visit(url, viewport={"width": 700, "height": 340}, is_mobile=True, has_touch=True)
    cards(page).first.get_by_role("button", name="Play").tap()
    assert page.get_by_role("img", name="Spectrogram").bounding_box()["height"] > 110
    page.set_viewport_size({"width": 300, "height": 700})
    timeline = page.get_by_role("slider", name="Timeline")
    expect(timeline).to_have_attribute("max", str(len(parts) - 1))
    timeline.tap(position={"x": 39.5 * timeline.bounding_box()["width"] / len(parts), "y": 20})
    expect(page.locator(".facts dd").first).to_have_text(parts[40]["id"])
    button(page, "Later part").tap()
    expect(page.locator(".facts dd").first).to_have_text(parts[41]["id"])
