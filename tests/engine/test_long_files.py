"""Media jobs on files that are committed piece by piece."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.media.samples import song, write_sound, write_video
from tests.support.engine import ADMIN, Engine
from warmer.engine.files.media_jobs import MediaJobs
from warmer.engine.files.uploads import Upload
from warmer.engine.jobs.attempts import InterruptedAttempt
from warmer.media import decoding, pool
from warmer.media.decoders import stretches
from warmer.media.records import Failure
from warmer.schemas.collections import NewCollection, NewFeature
from warmer.schemas.items import FileDetails, ItemIds, MetadataChanges
from warmer.storage.catalog import claim_table, item_table, missing_item_table

EVERY_WINDOW = [2.5 * at for at in range(11)]


@pytest.fixture
def decoded():
    """The start of each stretch that has been decoded."""
    return []


@pytest.fixture
def engine(tmp_path, monkeypatch, decoded):
    """Decodes in this process, in stretches of four steps."""

    def run(self, effort, function, *given):
        if function is decoding.decode_stretch:
            decoded.append(given[-1].start)
        return function(*given)

    monkeypatch.setattr(stretches, "STEPS_PER_STRETCH", 4)
    monkeypatch.setattr(decoding, "_configure_process", lambda: None)
    monkeypatch.setattr(pool.MediaPool, "_run", run)
    with Engine(tmp_path / "data", threads=1) as engine:
        engine.collections.create(ADMIN, NewCollection(name="c", preset="sounds"))
        yield engine


@pytest.fixture
def send(engine, tmp_path):
    def send(seconds=30, name="a", **details):
        noise = np.random.default_rng(seconds).normal(0, 0.1, seconds * 2000)
        content = io.BytesIO(write_sound(tmp_path / "a.wav", noise, 2000).read_bytes())
        return engine.uploads.accept(ADMIN, "c", [Upload(name, content, FileDetails(**details))]).id

    return send


def items(engine, name="c"):
    listed = engine.browsing.list_items(ADMIN, name, 1000, None, None, None).items
    return {item.time: item for item in sorted(listed, key=lambda item: item.time)}


def source(engine):
    return engine.browsing.list_sources(ADMIN, "c", 10, None).sources[0]


def edit(engine, item_id, **metadata):
    changes = MetadataChanges(items=[{"id": item_id, "metadata": metadata}])
    engine.items.change_metadata(ADMIN, "c", changes)


def after_a_commit(monkeypatch, action):
    commit = MediaJobs._commit

    def commit_and_act(*arguments):
        commit(*arguments)
        monkeypatch.setattr(MediaJobs, "_commit", commit)
        action()

    monkeypatch.setattr(MediaJobs, "_commit", commit_and_act)


def crash():
    raise InterruptedAttempt


def test_a_job_goes_on_within_a_file_and_keeps_the_edits_made_meanwhile(
    engine, send, monkeypatch, decoded
):
    job = send(metadata={"site": "pond"})
    after_a_commit(monkeypatch, crash)
    engine.runner.run(engine.take("imports"))
    assert list(items(engine)) == EVERY_WINDOW[:4]
    assert engine.jobs.get(ADMIN, job).progress == pytest.approx(1 / 3)
    assert not source(engine).complete

    edit(engine, "a#t=5", bird="owl")
    edit(engine, "a", site="lake")
    decoded.clear()
    engine.work("imports")
    assert set(decoded) - {20} == {10}
    assert list(items(engine)) == EVERY_WINDOW
    assert {item.metadata["site"] for item in items(engine).values()} == {"lake"}
    assert [time for time, item in items(engine).items() if "bird" in item.metadata] == [5]
    assert (engine.jobs.get(ADMIN, job).result.ingested, source(engine).complete) == (1, True)
    assert engine.rows(claim_table.TABLE) == []


def test_a_file_that_is_deleted_midway_stays_deleted(engine, send, monkeypatch):
    job = send()
    after_a_commit(monkeypatch, lambda: engine.delete(["a"]))
    engine.work("imports")
    result = engine.jobs.get(ADMIN, job).result
    assert (items(engine), result.superseded, result.ingested) == ({}, 1, 0)


def test_a_new_version_replaces_every_part(engine, send):
    send(40)
    engine.work("imports")
    send(30)
    engine.work("imports")
    assert list(items(engine)) == EVERY_WINDOW
    assert {item.metadata["duration"] for item in items(engine).values()} == {30}


def test_an_edit_keeps_the_keys_of_its_later_parts_though_its_job_is_cut_short(
    engine, monkeypatch, tmp_path
):
    def keys():
        return {row.address: row.key for row in engine.rows(item_table.TABLE)}

    def upload(samples):
        content = io.BytesIO(write_sound(tmp_path / "a.wav", samples, 8000).read_bytes())
        engine.uploads.accept(ADMIN, "c", [Upload("a", content, FileDetails())])

    upload(song(0, 30))
    engine.work("imports")
    edit(engine, "a#t=22.5", bird="owl")
    before = keys()
    upload(song(0, 30) / 2)
    after_a_commit(monkeypatch, crash)
    engine.runner.run(engine.take("imports"))
    assert list(items(engine)) == EVERY_WINDOW[:4]
    engine.items.mark_missing(ADMIN, "c", ItemIds(ids=["a"]))
    engine.work("imports")
    assert keys() == before and items(engine)[22.5].metadata["bird"] == "owl"
    assert engine.rows(missing_item_table.TABLE) == []


@pytest.mark.parametrize("start", [0, 10, 20])
def test_a_stretch_that_crashes_is_named_and_filled_in_the_next_time(
    engine, send, monkeypatch, start
):
    run = pool.MediaPool._run

    def failing(self, effort, function, *given):
        if getattr(given[-1], "start", None) == start:
            return Failure("It crashed.")
        return run(self, effort, function, *given)

    with monkeypatch.context() as patch:
        patch.setattr(pool.MediaPool, "_run", failing)
        job = send()
        engine.work("imports")
    (gap,) = engine.jobs.get(ADMIN, job).result.left_out
    assert (gap.id, gap.start, gap.end, gap.reason) == ("a", start, start + 10, "It crashed.")
    assert list(items(engine)) == [t for t in EVERY_WINDOW if not start <= t < start + 10]
    assert (source(engine).complete, source(engine).left_out) == (False, [gap])
    send()
    engine.work("imports")
    assert list(items(engine)) == EVERY_WINDOW
    assert (source(engine).complete, source(engine).left_out) == (True, [])


def test_another_step_adds_parts_and_keeps_those_there_are(engine, send):
    send(step=4)
    engine.work("imports")
    edit(engine, "a", site="pond")
    edit(engine, "a#t=12", bird="owl")
    again = send()
    engine.work("imports")
    assert engine.jobs.get(ADMIN, again).result.unchanged == 1
    send(step=3)
    engine.work("imports")
    assert set(items(engine)) == {*range(0, 25, 4), *range(0, 25, 3), 25}
    assert {item.metadata["site"] for item in items(engine).values()} == {"pond"}
    assert [time for time, item in items(engine).items() if "bird" in item.metadata] == [12]


def test_a_new_feature_is_filled_at_the_times_that_the_items_have(engine, tmp_path):
    features = {"old": {"encoder": "colour_moments"}}
    engine.collections.create(ADMIN, NewCollection(name="films", features=features))
    frames = [Image.new("RGB", (32, 32), (at, 255 - at, 0)) for at in range(0, 250, 2)]
    film = write_video(tmp_path / "a.mp4", frames).read_bytes()
    for step in (1, 0.7):
        engine.uploads.accept(
            ADMIN, "films", [Upload("a", io.BytesIO(film), FileDetails(step=step))]
        )
        engine.work("imports")
    engine.features.add(ADMIN, "films", NewFeature(name="new", encoder="colour_moments"))
    job = engine.fills.request(ADMIN, "films", "new").id
    engine.work("imports")
    assert engine.jobs.get(ADMIN, job).result.ingested == 1
    assert len(items(engine, "films")) > 20
    for item in items(engine, "films").values():
        vectors = engine.browsing.get_item(ADMIN, "films", item.id).vectors
        assert vectors["new"] == vectors["old"]
