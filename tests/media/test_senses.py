"""Files in a collection that both sees and hears. Built-in encoders stand in for the models."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from tests.media.samples import beeps, scene, write_sound, write_video
from warmer.media.decoders.videos import UNHEARD, UNSEEN
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.pool import pieces_of_next
from warmer.media.records import Sampling

RATE = 48_000
IMAGE, AUDIO = {"image": EncoderSpec("rgb_histogram")}, {"audio": EncoderSpec("sound_texture")}
BLACK = Image.new("RGB", (160, 120))


@pytest.fixture
def parts_of(pool):
    def parts_of(path, encoders=IMAGE | AUDIO, **sampling):
        stream = pool.stream_files([(path, Sampling(**sampling))], encoders)
        return [part for piece in pieces_of_next(stream) for part in piece.parts]

    return parts_of


def senses(part):
    return [name for name in ("image", "audio") if part.vectors[name].any()]


def tones(*pitches, seconds):
    return np.concatenate(
        [beeps(hz, 4, RATE, seconds) if hz else np.zeros(seconds * RATE) for hz in pitches]
    )


def test_a_photo_and_a_recording_keep_their_vectors_and_have_zeros_for_the_other_sense(
    parts_of, tmp_path
):
    scene(0).save(photo := tmp_path / "a.png")
    recording = write_sound(tmp_path / "a.wav", tones(440, seconds=2), RATE)
    for path, name, own in ((photo, "image", IMAGE), (recording, "audio", AUDIO)):
        (part,), (alone,) = parts_of(path), parts_of(path, own)
        assert senses(part) == [name]
        np.testing.assert_array_equal(part.vectors[name], alone.vectors[name])


@pytest.mark.parametrize("step", [None, 0.125])  # the second gives three stretches
def test_each_part_of_a_video_has_its_frame_and_the_sound_around_it(parts_of, tmp_path, step):
    samples, shots = tones(*range(300, 2100, 100), seconds=1), [scene(at // 6) for at in range(18)]
    video = write_video(tmp_path / "a.mkv", shots, rate=1, sound=samples)
    windows = {p.time: p for p in parts_of(write_sound(tmp_path / "a.wav", samples, RATE), AUDIO)}
    frames = [part.vectors["image"] for part in parts_of(video, IMAGE)]
    parts, heard = parts_of(video, step=step), set()
    for part in parts:
        (start,) = (
            time
            for time, window in windows.items()
            if np.allclose(part.vectors["audio"], window.vectors["audio"], atol=1e-3)
            and abs(time + 2.5 - np.clip(part.time, 2.5, 15.5)) <= 1.25
        )
        heard.add(start)
        np.testing.assert_allclose(part.vectors["image"], frames[int(part.time // 6)], atol=0.01)
    assert heard >= {0, 2.5, 5, 7.5, 10, 13}
    assert all(a.time < a.end <= b.time for a, b in pairwise(parts))

    again = parts_of(video, step=step, spans=[(part.time, part.end) for part in parts])
    assert [(p.time, p.end) for p in again] == [(p.time, p.end) for p in parts]
    for part, same in zip(parts, again, strict=True):
        np.testing.assert_array_equal(part.vectors["audio"], same.vectors["audio"])


@pytest.mark.parametrize(
    ("pictures", "sound", "expected"),
    [
        ([scene(0)] * 5, tones(440, seconds=5), [["image", "audio"]]),
        ([scene(0)] * 12, None, [["image"]]),
        ([scene(0)] * 12, tones(0, seconds=12), [["image"]]),
        ([BLACK] * 5, tones(440, seconds=5), [["audio"]]),
        ([BLACK] * 5, tones(0, seconds=5), [["image"]]),
        ([scene(0)], tones(440, seconds=10), [["image", "audio"]] * 3),
        ([scene(0)] * 8 + [scene(1)] * 2, tones(440, seconds=3), [["image", "audio"], ["image"]]),
    ],
    ids=["still", "no track", "silent", "blank", "neither", "one frame", "short track"],
)
def test_what_is_blank_or_silent_is_a_sense_that_a_part_lacks(
    parts_of, tmp_path, pictures, sound, expected
):
    video = write_video(tmp_path / "a.mkv", pictures, rate=1, sound=sound)
    assert [senses(part) for part in parts_of(video)] == expected


def test_a_still_view_is_cut_where_its_sound_stops_and_a_blank_screen_leaves_no_hole(
    parts_of, tmp_path
):
    video = write_video(
        tmp_path / "a.mkv", [scene(0)] * 20, rate=1, sound=tones(440, 0, 0, 0, 0, seconds=4)
    )
    *sounding, rest = parts_of(video)
    assert (senses(sounding[-1]), senses(rest), rest.end) == (["image", "audio"], ["image"], 20)
    assert sounding[-1].end == rest.time < 10
    parts = parts_of(
        write_video(tmp_path / "b.mkv", [BLACK] * 20, rate=1, sound=tones(440, seconds=20))
    )
    assert all(b.time - a.end <= 1 for a, b in pairwise(parts)) and parts[-1].end == 20


def test_a_track_that_is_left_out_is_named(pool, tmp_path):
    video = write_video(tmp_path / "a.mkv", [scene(0)] * 2, rate=1, sound=tones(440, seconds=2))
    results = [next(pool.encode_files([video], each)) for each in (IMAGE, AUDIO, IMAGE | AUDIO)]
    assert [each.gaps for each in results] == [[UNHEARD], [UNSEEN], []]


def test_ultrasound_that_no_encoder_hears_is_named(pool, tmp_path):
    path = write_sound(tmp_path / "a.wav", beeps(40_000, 4, 192_000, 1), 192_000)
    older = {"audio": EncoderSpec("sound_texture", revision="1")}
    results = [next(pool.encode_files([path], each)) for each in (AUDIO, older)]
    reasons = [[gap.reason for gap in each.gaps] for each in results]
    assert reasons == [[], ["Sound above 8 kHz is not indexed."]]
