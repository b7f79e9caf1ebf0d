"""HDR stills, animations, blank frames and very long pictures."""

import io
import os
import struct

import av
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from tests.media.samples import BLUE, GREEN, RED, assert_shows, quarters, scene, write_video
from tests.media.test_videos import pq
from warmer.media import likeness
from warmer.media.clips import cut_clip
from warmer.media.decoders.shots import BLANK
from warmer.media.encoders.presets import preset_encoders
from warmer.media.records import Sampling

SCENE = [(200, 60, 50), (60, 160, 70), (70, 90, 200), (128, 128, 128)]
FROM_SRGB = {  # by the number of the primaries: BT.2020 and Display P3
    9: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]],
    12: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
BLACK = Image.new("RGB", (160, 120))


@pytest.mark.parametrize("primaries", FROM_SRGB)
@pytest.mark.parametrize("name", ["a.png", "with a profile.png", "a.jpg", "a.tif", "a.avif"])
def test_an_hdr_still_has_the_colours_of_its_scene(see, tmp_path, name, primaries):
    linear = ((np.asarray(quarters(SCENE)) / 255 + 0.055) / 1.055) ** 2.4
    coded = pq(203 * linear @ np.transpose(FROM_SRGB[primaries]))
    picture, path = Image.fromarray(np.rint(255 * coded).astype(np.uint8)), tmp_path / name
    code_points = bytes([primaries, 16, 0, 1])
    if path.suffix == ".png":
        (chunks := PngImagePlugin.PngInfo()).add(b"cICP", code_points)
        picture.save(path, pnginfo=chunks, icc_profile=SRGB if "profile" in name else None)
    elif path.suffix == ".avif":
        picture.save(path, icc_profile=SRGB, quality=100)
        before, box, after = path.read_bytes().partition(b"colrnclx")
        path.write_bytes(before + box + struct.pack(">HH", primaries, 16) + after[4:])
    else:
        picture.save(path, icc_profile=SRGB + b"cicp" + bytes(4) + code_points)
    assert_shows(see(path)[0].parts[0], SCENE)


def test_an_hdr_jpeg_xl(see, tmp_path):
    # cjxl's coding of a grey of 38% in PQ, which is 26 nits. Against a white of 203, that is 100.
    coded = "ff0a41041090478f381c00000000020802010054004b188b15c241015e20028042000000000000000000"
    (tmp_path / "a.jxl").write_bytes(bytes.fromhex(coded))
    assert_shows(see(tmp_path / "a.jxl")[0].parts[0], [(100,) * 3] * 4, 4)


def write_animation(path, frames, duration):
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=duration)
    return path


def flat(colour):
    return Image.new("RGB", BLACK.size, colour)


@pytest.mark.parametrize("kind", ["gif", "png", "webp", "avif"])
def test_an_animation_is_a_short_video(see, pool, tmp_path, kind):
    frames = [BLACK, *map(flat, (RED, GREEN, BLUE))]
    path = write_animation(tmp_path / f"a.{kind}", frames, [500, 1000, 200, 300])
    (result,) = see(path)
    assert result.content_type == f"image/{kind}" and not result.gaps
    assert result.metadata == {"kind": "video", "duration": 2, "width": 160, "height": 120}
    assert [(part.time, part.end) for part in result.parts] == [(0.5, 1.5), (1.5, 1.7), (1.7, 2)]
    for part, colour in zip(result.parts, (RED, GREEN, BLUE), strict=True):
        assert_shows(part, [colour] * 4)

    (stored,) = pool.encode_files([path], preset_encoders("classic"), spans=[(None, None)])
    assert [part.time for part in stored.parts] == [None] and stored.metadata["kind"] == "image"

    clip = io.BytesIO()
    with path.open("rb") as file:
        assert cut_clip(file, clip, 1, 1.7) == "video/webm"
    with av.open(io.BytesIO(clip.getvalue())) as played:
        seen = {f.time: f.to_image().getpixel((9, 9)) for f in played.decode(video=0)}
    assert list(seen) == [0, 0.5]
    np.testing.assert_allclose(list(seen.values()), [RED, GREEN], atol=12)


def test_a_long_a_hasty_and_a_truncated_animation(see, tmp_path):
    frames = [scene(seed) for seed in range(4)]
    (long,) = see(write_animation(tmp_path / "long.gif", frames, 100_000))
    assert [part.time for part in long.parts] == [0, 100, 128, 200, 256, 300, 384]
    path = write_animation(tmp_path / "a.gif", frames, 0)
    assert see(path)[0].metadata["duration"] == 0.4
    os.truncate(path, path.stat().st_size * 5 // 8)
    (cut,) = see(path)
    assert cut.metadata["duration"] == 0.2 and "truncated" in cut.gaps[0].reason


@pytest.mark.parametrize("blank", [BLACK, flat("white")])
def test_blank_frames_and_fades_stand_for_nothing(see, tmp_path, blank):
    fade = [Image.blend(blank, scene(0), share / 10) for share in range(10)]
    frames = [blank] * 30 + fade + [scene(0)] * 20 + fade[::-1] + [blank] * 5
    (result,) = see(write_video(tmp_path / "a.mp4", frames))
    assert result.parts and result.gaps == [BLANK]
    for part in result.parts:
        seen = np.asarray(Image.open(io.BytesIO(part.thumbnail)))
        assert seen.std() > 0.75 * np.asarray(scene(0)).std()


def test_a_dark_view_with_one_small_light_is_not_blank(see, tmp_path):
    (night := BLACK.copy()).paste((60, 60, 60), (40, 40, 44, 44))
    (result,) = see(write_video(tmp_path / "a.mp4", [night] * 20 + [scene(0)] * 20))
    assert len(result.parts) == 2 and not result.gaps


@pytest.mark.parametrize("seconds", [3, 300])
def test_a_video_that_is_all_blank_keeps_one_frame(see, tmp_path, seconds):
    (result,) = see(write_video(tmp_path / "a.mp4", [BLACK] * seconds, rate=1))
    assert [part.end for part in result.parts] == [seconds]


def test_a_long_query_has_no_blank_frames_but_stored_parts_stay(pool, tmp_path):
    path = write_video(tmp_path / "a.mp4", [BLACK] * 5 + [scene(0)] * 5, rate=1)
    asked = [(path, Sampling(most_parts=2)), (path, Sampling(spans=[(0, 5), (5, 10)]))]
    found = pool.stream_files(asked, preset_encoders("classic"))
    assert [[part.time for part in each.parts] for each in found] == [[5], [0, 5]]


@pytest.mark.parametrize(
    ("size", "expected"),
    [((400, 8000), (128, 2560)), ((4000, 400), (1280, 128)), ((50, 1000), (50, 1000))],
)
def test_a_very_long_picture_has_a_thumbnail_that_can_be_seen(see, tmp_path, size, expected):
    (picture := scene(0, size)).save(tmp_path / "a.jpg")
    thumbnail = see(tmp_path / "a.jpg")[0].parts[0].thumbnail
    np.testing.assert_allclose(Image.open(io.BytesIO(thumbnail)).size, expected, rtol=0.01)
    picture.thumbnail((320, 320))  # as it may be stored
    picture.save(small := io.BytesIO(), "JPEG", quality=80)
    assert max(likeness.of_pictures(small.getvalue(), thumbnail)) > likeness.ALIKE
