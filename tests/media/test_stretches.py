"""Long files are read in stretches, and give what reading them from end to end would."""

import io
import os
import wave
from fractions import Fraction
from functools import cache
from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from tests.media.samples import write_sound, write_video
from warmer.media import pool as pools
from warmer.media.clips import cut_clip
from warmer.media.decoders import packets, sounds, stretches
from warmer.media.decoders.table import find_decode
from warmer.media.encoders.presets import preset_encoders
from warmer.media.records import Gap, Sampling
from warmer.media.signals import AS_RECORDED

RATE = 16_000
CLICKS = np.arange(0.7, 30, 1.9)


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(stretches, "STEPS_PER_STRETCH", 2)


def read(path, sense, resolution, **sampling):
    """The parts as (time, end, signal), and the gaps."""
    file = io.BytesIO(path.read_bytes())
    timeline = find_decode(file, sense)
    survey = timeline.survey(file, Sampling(**sampling), 5)
    parts, gaps = [], survey.gaps
    for stretch in survey.stretches:
        for found in timeline.read(file, stretch):
            if isinstance(found, Gap):
                gaps.append(found)
            else:
                parts.append((found.time, found.end, found.signal(resolution)))
    return parts, gaps


@cache
def clicks(rate=RATE):
    time = np.arange(31 * rate) / rate
    swell = np.exp(-(((time[:, None] - CLICKS) / 0.01) ** 2)).sum(axis=1)
    return 0.8 * swell * np.sin(2 * np.pi * 1000 * time)


def click_times(time, samples):
    loud = np.flatnonzero(np.abs(samples) > 0.4) / RATE
    return [time + run.mean() for run in np.split(loud, np.flatnonzero(np.diff(loud) > 0.5) + 1)]


def numbered(count):
    """Frames that show their own number, in binary."""
    bits = (np.arange(count)[:, None] >> np.arange(16) & 1).astype(np.uint8).reshape(-1, 4, 4)
    return [Image.fromarray(each * 255).resize((64, 64), 0).convert("RGB") for each in bits]


def number_of(picture):
    return int(
        (np.asarray(picture.convert("L").resize((4, 4), 0)).ravel() > 128) @ 2 ** np.arange(16)
    )


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s24le", 16_000),
        ("a.flac", "flac", 16_000),
        ("a.mp3", "libmp3lame", 16_000),
        ("a.aac", "aac", 16_000),
        ("a.m4a", "aac", 16_000),
        ("a.ogg", "libopus", 16_000),
        ("a.mka", "flac", 22_050),
        ("a.w64", "pcm_s16le", 16_000),
        ("a.caf", "pcm_s16le", 16_000),
        ("a.au", "pcm_mulaw", 8000),
        ("a.wv", "wavpack", 16_000),
        ("a.ac3", "ac3", 32_000),
        ("a.ts", "mp2", 32_000),
    ],
)
def test_every_window_holds_the_sound_of_its_time(tmp_path, monkeypatch, name, codec, rate):
    path = write_sound(tmp_path / name, clicks(rate), rate, codec)
    parts, gaps = read(path, "audio", RATE)
    assert gaps == []
    assert [time for time, _, _ in parts[:-1]] == [2.5 * at for at in range(11)]
    assert parts[-1][1] == pytest.approx(31, abs=0.15)
    delay = (
        click_times(0, parts[0][2])[0] - CLICKS[0]
    )  # a bare stream does not say what its codec adds
    assert abs(delay) < (0.07 if name in ("a.aac", "a.ac3", "a.ts") else 0.002)
    for time, end, samples in parts:
        due = CLICKS[(time < CLICKS + delay) & (CLICKS + delay < end)]
        np.testing.assert_allclose(click_times(time - delay, samples), due, atol=0.012)
    monkeypatch.setattr(packets, "seek", lambda *_: None)
    for (_, _, sought), (_, _, scanned) in zip(parts, read(path, "audio", RATE)[0], strict=True):
        np.testing.assert_allclose(sought, scanned, atol=0.02)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.webm", "libvpx"),
        ("a.avi", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.m2ts", "libx264"),
        ("a.mpg", "mpeg1video"),
        ("a.vob", "mpeg2video"),
        ("a.m2v", "mpeg2video"),
        ("a.wmv", "wmv2"),
        ("a.flv", "flv"),
        ("a.mxf", "mpeg2video"),
        ("a.rm", "rv20"),
        ("a.h264", "libx264"),
        ("a.hevc", "libx265"),
    ],
)
def test_every_frame_is_that_of_its_time_and_no_step_is_missed(tmp_path, name, codec):
    path = write_video(tmp_path / name, numbered(330), codec, rate=25)
    parts, gaps = read(path, "image", 64, step=1)
    times = [time for time, _, _ in parts]
    assert gaps == []
    # These do not say when a frame is shown, only in which order the frames are decoded.
    slack = 4 if codec != "mpeg4" and name in ("a.avi", "a.m2v", "a.h264") else 0.01
    numbers = [number_of(picture) for _, _, picture in parts]
    np.testing.assert_allclose(numbers, 25 * np.array(times), atol=slack)
    assert all(0 <= b - a <= 1.1 for a, b in pairwise([0, *times, 13.2]))
    again, _ = read(path, "image", 64, spans=[(time, end) for time, end, _ in parts[::3]])
    assert again == parts[::3]


def test_clips_that_were_joined_byte_by_byte_follow_each_other(tmp_path):
    frames = numbered(250)
    halves = [write_video(tmp_path / f"{at}.ts", frames[at : at + 125], rate=25) for at in (0, 125)]
    (tmp_path / "a.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    parts, _ = read(tmp_path / "a.ts", "image", 64, step=1)
    assert [number_of(picture) for _, _, picture in parts] == [round(25 * t) for t, _, _ in parts]
    assert parts[-1][1] == 10
    with (tmp_path / "a.ts").open("rb") as file:
        cut_clip(file, clip := io.BytesIO(), 8, 9)
    with av.open(io.BytesIO(clip.getvalue())) as container:
        assert [number_of(frame.to_image()) for frame in container.decode()] == [*range(200, 225)]


@pytest.mark.parametrize("stated_seconds", [0, 4])
def test_a_recorder_that_lost_power_has_more_sound_than_it_states(tmp_path, stated_seconds):
    path = write_sound(tmp_path / "a.wav", clicks(), RATE)
    data = bytearray(path.read_bytes())
    start, size = data.index(b"data") + 8, 2 * RATE * stated_seconds
    data[4:8], data[start - 4 : start] = (n.to_bytes(4, "little") for n in (start - 8 + size, size))
    path.write_bytes(data)
    parts, gaps = read(path, "audio", RATE)
    assert (parts[-1][1], gaps) == (31, [])
    np.testing.assert_allclose(click_times(26, parts[-1][2]), CLICKS[-2:], atol=0.002)


def test_a_run_that_resumes_gives_the_rest(tmp_path):
    path = write_sound(tmp_path / "a.wav", clicks(), RATE)
    parts, _ = read(path, "audio", RATE, resume_at=20)
    assert [time for time, _, _ in parts] == [20, 22.5, 25, 26]


def test_missing_sound_is_named_and_what_follows_keeps_its_time(tmp_path):
    whole = write_sound(tmp_path / "whole.mka", clicks(), RATE, "flac")
    with av.open(whole) as source, av.open(tmp_path / "a.mka", "w") as target:
        stream = target.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size and not 8 < packet.pts * packet.time_base < 21:
                packet.stream = stream
                target.mux(packet)
    parts, gaps = read(tmp_path / "a.mka", "audio", RATE)
    assert (gaps[0].start, gaps[-1].end) == pytest.approx((8, 21), abs=0.1)
    assert [time for time, _, _ in parts] == [0, 2.5, 5, 7.5, 17.5, 20, 22.5, 25, 26]
    np.testing.assert_allclose(click_times(20, parts[5][2]), [21.6, 23.5], atol=0.01)


def test_a_long_step_and_a_missing_end_are_named(tmp_path):
    path = write_sound(
        tmp_path / "a.flac", np.random.default_rng(0).normal(0, 0.1, 60_000), 1000, "flac"
    )
    os.truncate(path, path.stat().st_size * 95 // 100)
    parts, (end, step) = read(path, "audio", AS_RECORDED, step=20)
    assert [time for time, _, _ in parts[:3]] == [0, 20, 40]
    assert (end.start, end.end) == (pytest.approx(57, abs=0.5), 60)
    assert "step of 20 s skips" in step.reason


def test_a_query_file_is_sampled_from_end_to_end(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "MOST_PARTS", 4)
    path = write_sound(tmp_path / "a.wav", np.zeros(405_000), 1000)
    (result,) = pool.encode_files([path], preset_encoders("sounds"))
    assert [part.time for part in result.parts] == [0, 100, 200, 300]


@pytest.mark.parametrize("count", [3, 16])
def test_a_recorders_many_channels_are_all_heard(tmp_path, count):
    channels = np.zeros((12 * 4000, count))
    channels[:, -1] = clicks(4000)[: len(channels)] + 0.5
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((count, 2, 4000, 0, "NONE", ""))
        file.writeframes(np.round(channels * 2**14).astype("<i2").tobytes())
    parts, _ = read(tmp_path / "a.wav", "audio", AS_RECORDED)
    np.testing.assert_allclose(parts[-1][2].channels.T, channels[7 * 4000 :] / 2, atol=1e-4)


def joined_sound(path, codec, before, after, channels=1):
    """The clicks, at one sample rate up to 16.8 s and then at another."""
    first = write_sound(path, clicks(before)[: round(16.8 * before)], before, codec).read_bytes()
    write_sound(path, [clicks(after)[round(16.8 * after) :]] * channels, after, codec)
    path.write_bytes(first + path.read_bytes())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "before", "after", "channels"),
    [
        ("a.mp3", "mp3", 32_000, 16_000, 2),
        ("a.aac", "aac", 24_000, 16_000, 1),
        ("a.aac", "aac", 16_000, 24_000, 1),
        ("a.flac", "flac", 24_000, 16_000, 1),
        ("a.ogg", "libopus", 24_000, 16_000, 1),
    ],
)
def test_a_sound_that_changes_rate_midway(tmp_path, name, codec, before, after, channels):
    parts, gaps = read(joined_sound(tmp_path / name, codec, before, after, channels), "audio", RATE)
    assert parts[-1][1] == pytest.approx(31, abs=0.3)
    # FFmpeg may take several frames of FLAC at the joint for one.
    assert all(codec == "flac" and 16.5 < gap.start < gap.end < 17.1 for gap in gaps)
    heard = np.concatenate([click_times(time, samples) for time, _, samples in parts])
    distances = np.abs(heard[:, None] - CLICKS)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 0.3


def test_a_clip_of_bare_aac_is_cut_where_its_part_was_heard(tmp_path):
    with joined_sound(tmp_path / "a.aac", "aac", RATE, 8000).open("rb") as file:
        cut_clip(file, clip := io.BytesIO(), 25, 30)
    with wave.open(io.BytesIO(clip.getvalue())) as sound:
        assert sound.getframerate() == RATE
        samples = np.frombuffer(sound.readframes(5 * RATE), "<i2") / 2**15
    np.testing.assert_allclose(click_times(25, samples), CLICKS[-3:], atol=0.3)


def test_sound_that_outruns_its_timestamps_is_said_to_be_left_out(tmp_path):
    _, gaps = read(joined_sound(tmp_path / "a.ogg", "flac", 24_000, 16_000), "audio", RATE)
    assert {gap.reason for gap in gaps} == {sounds.OVERLAP}
    assert gaps[0].start == pytest.approx(16.8, abs=0.6)


def test_a_time_lapse_keeps_every_frame(tmp_path):
    for name in ("a.mkv", "a.ts"):
        path = write_video(tmp_path / name, numbered(6)[1:], rate=Fraction(1, 30))
        parts, gaps = read(path, "image", 64)
        assert ([number_of(picture) for _, _, picture in parts], gaps) == ([1, 2, 3, 4, 5], [])


def test_a_video_that_changes_size_midway(tmp_path):
    frames = numbered(100)
    clips = frames[:50], [frame.resize((128, 96), 0) for frame in frames[50:]]
    joined = b"".join(write_video(tmp_path / "a.ts", each, rate=25).read_bytes() for each in clips)
    (tmp_path / "a.ts").write_bytes(joined)
    parts, _ = read(tmp_path / "a.ts", "image", 360)
    assert [number_of(picture) for _, _, picture in parts] == [round(25 * t) for t, _, _ in parts]
    assert parts[-1][2].size == (128, 96)


def test_what_an_editor_has_trimmed_away_is_not_indexed(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(150), rate=25, output_ts_offset="-2")
    parts, gaps = read(path, "image", 64)
    assert [number_of(picture) - 50 for *_, picture in parts] == [round(25 * t) for t, *_ in parts]
    assert (parts[-1][1], gaps) == (4, [])
