"""The field `speech`, from Whisper and from subtitles."""

import io
from pathlib import Path

import av
import numpy as np
import pytest

from tests.media.conftest import models_extra  # noqa: F401
from tests.media.samples import beeps, scene, write_sound, write_video
from tests.support.engine import ADMIN, Engine
from warmer.engine.files.uploads import Upload
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import FileDetails, MetadataChanges

# espeak-ng says "Good morning, and happy birthday to my grandmother", in 3.7 s.
SPOKEN = Path(__file__).parents[1] / "media" / "speech.opus"
SRT = b"1\n00:00:00,200 --> 00:00:02,100\n<i>One</i>\n\n2\n00:00:04,000 --> 00:00:07,000\nTwo\n"


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with Engine(folder, threads=1, speech_model="openai/whisper-tiny") as engine:
        for preset in ("classic", "sounds"):
            engine.collections.create(ADMIN, NewCollection(name=preset, preset=preset))
        yield engine


def said(engine, collection, path):
    listed = engine.browsing.list_items(ADMIN, collection, 1000, None, None, None).items
    own = (item for item in listed if item.id.startswith(path.name))
    return {item.time: item.metadata["speech"] for item in own if "speech" in item.metadata}


def send(engine, collection, path, **details):
    upload = Upload(path.name, io.BytesIO(path.read_bytes()), FileDetails(**details))
    job = engine.uploads.accept(ADMIN, collection, [upload])
    engine.work("imports")
    assert not engine.jobs.get(ADMIN, job.id).result.failed
    return said(engine, collection, path)


def film(path):
    return write_video(path, [scene(at // 20) for at in range(100)])


@pytest.mark.models
@pytest.mark.usefixtures("models_extra")
def test_whisper_writes_each_utterance_once_and_only_where_it_is_said(engine, tmp_path):
    with av.open(SPOKEN) as container:
        words = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])[::3]
    rate, starts = 16_000, (28, 148, 186)  # across a window's half, across a stretch, at the end
    night = np.zeros(190 * rate)
    night[40 * rate : 80 * rate] = np.random.default_rng(0).normal(0, 0.05, 40 * rate)
    night[90 * rate : 120 * rate] = beeps(700, 3, rate, 30)
    for start in starts:
        night[start * rate :][: len(words)] = words
    path = write_sound(tmp_path / "night.flac", night, rate, "flac")
    assert send(engine, "sounds", path) == {}
    found = send(engine, "sounds", path, speech=True)
    assert all(any(start - 5.3 < time < start + 4 for start in starts) for time in found)
    for time in (27.5, 147.5, 185):
        assert found[time].lower().count("happy birthday") == 1
    assert send(engine, "sounds", path) == found

    pictures = [scene(at // 20) for at in range(100)]
    track = np.repeat(night[22 * rate : 32 * rate], 3)
    found = send(
        engine, "classic", write_video(tmp_path / "b.mkv", pictures, sound=track), speech=True
    )
    assert min(found) == 7 and "grandmother" in found[9]
    assert send(engine, "classic", film(tmp_path / "mute.mkv"), speech=True) == {}


def test_subtitles_inside_a_video_need_no_flag(engine, tmp_path):
    path = tmp_path / "inside.mkv"
    with (
        av.open(film(tmp_path / "a.mkv")) as video,
        av.open(io.BytesIO(SRT)) as lines,
        av.open(path, "w") as joined,
    ):
        streams = [joined.add_stream_from_template(each.streams[0]) for each in (video, lines)]
        for source, stream in zip((video, lines), streams, strict=True):
            for packet in (each for each in source.demux() if each.size):
                packet.stream = stream
                joined.mux(packet)
    assert send(engine, "classic", path) == {1: "One", 5: "Two", 7: "Two"}


def test_sent_subtitles_stay_until_others_come_and_never_undo_an_edit(engine, tmp_path):
    path = film(tmp_path / "sent.mkv")
    lines = [{"start": 8, "end": 9, "text": "Last"}, {"start": 2, "end": 3, "text": "First"}]
    assert send(engine, "classic", path, subtitles=lines) == {3: "First", 9: "Last"}
    edits = [
        {"id": "sent.mkv#t=3", "metadata": {"speech": "Corrected"}},
        {"id": "sent.mkv", "metadata": {"reel": 1}},
    ]
    engine.items.change_metadata(ADMIN, "classic", MetadataChanges(items=edits))
    assert send(engine, "classic", path) == {3: "Corrected", 9: "Last"}
    assert send(engine, "classic", path, subtitles=[]) == {3: "Corrected"}
