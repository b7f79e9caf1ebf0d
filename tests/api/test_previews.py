import io
import wave
from operator import itemgetter

import av
import numpy as np
from PIL import Image

from tests.api.test_media import send
from tests.media.samples import BLUE, RED, quarters, write_sound, write_video
from tests.media.stills import exif


def test_each_part_of_a_video_has_a_clip_of_its_moment(api, tmp_path):
    shots = [Image.new("RGB", (64, 48), colour) for colour in [RED] * 40 + [BLUE] * 40]
    video = write_video(tmp_path / "a.avi", shots, "mpeg4")
    for name in ("a.tif", "a.png"):
        quarters().save(tmp_path / name)
    api.post("/collections", name="c", preset="classic")
    api.result(send(api, "/collections/c", {p.name: p.read_bytes() for p in tmp_path.iterdir()}))
    anyone, visitor = api.deployment.http(), api.visitor("ann")
    parts = visitor.pages("/collections/c/items", "items", parent=video.name)
    for part, colour in [(parts[0], RED), (parts[-1], BLUE)]:
        reply = anyone.get(url := part["preview_url"])
        assert reply.headers["content-type"] == "video/webm"
        with av.open(io.BytesIO(reply.content)) as clip:
            first = next(clip.decode(video=0)).to_image()
        np.testing.assert_allclose(first.getpixel((9, 9)), colour, atol=12)
    assert anyone.get(url, headers={"Range": "bytes=10-19"}).content == reply.content[10:20]
    assert anyone.head(url).headers["content-length"] == str(len(reply.content))

    assert api.get("/collections/c/items/a.png")["preview_url"] is None
    still = anyone.get(api.get("/collections/c/items/a.tif")["preview_url"])
    with Image.open(io.BytesIO(still.content)) as picture:
        assert (picture.format, picture.size) == ("JPEG", (128, 64))
    api.post("/collections/c/items/delete", ids=[video.name])
    assert anyone.get(url).status_code == 404


def test_a_window_of_sound_is_its_own_seconds(api, tmp_path):
    levels = np.random.default_rng(0).integers(-9000, 9000, 15 * 8000)
    sound = write_sound(tmp_path / "a.aiff", levels / 2**15, 8000, "pcm_s16be")
    api.post("/collections", name="c", preset="sounds")
    api.result(send(api, "/collections/c", {"a.aiff": sound.read_bytes()}))
    url = api.get("/collections/c/items", id="a.aiff#t=5")["preview_url"]
    with wave.open(io.BytesIO(api.deployment.http().get(url).content)) as clip:
        np.testing.assert_equal(np.frombuffer(clip.readframes(10**6), "<i2"), levels[40_000:80_000])


def test_a_visitor_gets_copies_without_the_location(api, tmp_path):
    quarters().save(tmp_path / "a.jpg", exif=exif())
    write_video(tmp_path / "a.mov", [quarters()] * 3, tags={"location": "+48.85+002.35/"})
    api.post("/collections", name="c", preset="classic")
    api.result(send(api, "/collections/c", {p.name: p.read_bytes() for p in tmp_path.iterdir()}))
    anyone = api.deployment.http()
    items = sorted(api.visitor("ann").pages("/collections/c/items", "items"), key=itemgetter("id"))
    expected = [("image/jpeg", b"iPhone"), ("video/mp4", b"48.85")]
    for item, (content_type, tag) in zip(items, expected, strict=True):
        original = api.get("/collections/c/items", id=item["id"])["media_url"]
        assert tag in anyone.get(original).content
        head = anyone.head(url := item["media_url"])
        whole = anyone.get(url)
        assert whole.headers["content-type"] == content_type and tag not in whole.content
        assert head.headers["content-length"] == str(len(whole.content))
        for _ in range(2):  # a cluster's replicas take turns
            assert anyone.get(url, headers={"Range": "bytes=100-"}).content == whole.content[100:]
    api.post("/collections/c/items/delete", ids=["a.mov"])
    assert anyone.get(url).status_code == 404
