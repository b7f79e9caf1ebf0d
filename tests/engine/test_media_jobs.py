"""Media jobs, with other things happening between their steps."""

import io
import time

import pytest
from PIL import Image

from tests.media.samples import quarters, write_video
from tests.support.engine import Engine
from warmer.engine import browsing, collections, imports, items, jobs, purging, uploads
from warmer.engine.attempts import InterruptedAttempt
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import FileDetails, MetadataChanges
from warmer.storage import tables


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, threads=1) as engine:
        engine(
            collections.create,
            NewCollection(name="c", features={"v": {"encoder": "colour_moments"}}),
        )
        yield engine


def upload(engine, **widths):
    files = []
    for name, width in widths.items():
        content = io.BytesIO()
        Image.new("RGB", (width, 20), (width, 90, 200)).save(content, "PNG")
        content.seek(0)
        files.append(uploads.Upload(name, content, FileDetails()))
    return engine(uploads.accept_uploads, "c", files).id


def widths(engine):
    listed = engine(browsing.list_items, "c", 100, None, None, None).items
    return {item.id: item.metadata.get("width") for item in listed}


def test_a_job_never_overwrites_what_was_written_after_it_was_accepted(engine):
    job = upload(engine, kept=30, deleted=30, written=30, again=30)
    slow = engine.claim("imports")
    engine.delete(["deleted"])
    engine.put({"written": range(9)})
    upload(engine, again=40)
    engine.work()
    imports.run(engine.resources, slow)
    assert widths(engine) == {"kept": 30, "written": None, "again": 40}
    result = engine(jobs.get, job).result
    assert (result.ingested, result.superseded) == (1, 3)
    assert engine.rows(tables.claims) == []


def test_metadata_that_changes_while_an_upload_waits_applies_to_the_new_version(engine):
    upload(engine, a=30)
    engine.work()
    upload(engine, a=40, never=41)
    engine(items.change_metadata, "c", MetadataChanges(items=[{"id": "a", "metadata": {"t": 1}}]))
    engine(items.delete_one, "c", "never")
    engine.work()
    assert widths(engine) == {"a": 40}
    assert engine(browsing.get_item, "c", "a").metadata["t"] == 1


def test_a_file_whose_parts_go_during_its_job_can_be_ingested_again(engine, tmp_path, monkeypatch):
    film = write_video(tmp_path / "film.mp4", [quarters()] * 30).read_bytes()

    def send():
        engine(
            uploads.accept_uploads, "c", [uploads.Upload("film", io.BytesIO(film), FileDetails())]
        )
        engine.work()

    def delete_and_commit(*arguments):
        engine.delete(widths(engine))
        commit(*arguments)

    send()
    before, commit = widths(engine), imports._commit
    with monkeypatch.context() as patch:
        patch.setattr(imports, "_commit", delete_and_commit)
        send()
    send()
    assert widths(engine) == before != {}


def test_a_job_resumes_from_its_checkpoint_and_the_old_attempt_is_fenced(engine, monkeypatch):
    monkeypatch.setattr(imports, "COMMIT_SECONDS", -1)
    job, commit = upload(engine, a=30, b=31, c=32), imports._commit
    stalled = engine.claim("imports")

    def commit_and_lose_the_lease(*arguments):
        commit(*arguments)
        monkeypatch.setattr(imports, "_commit", commit)
        with engine.resources.catalog.write() as tx:
            tx.execute(tables.jobs.update().where(tables.jobs.c.id == job).values(due_at=0))
        successors.append(engine.claim("imports"))

    successors = []
    monkeypatch.setattr(imports, "_commit", commit_and_lose_the_lease)
    with pytest.raises(InterruptedAttempt):
        imports.run(engine.resources, stalled)
    assert widths(engine) == {"a": 30}
    imports.run(engine.resources, *successors)
    ended = engine(jobs.get, job)
    assert (ended.attempts, ended.result.ingested, ended.result.unchanged) == (2, 3, 0)


def test_a_sweep_removes_only_the_blobs_that_nothing_needs(engine, monkeypatch):
    upload(engine, kept=30, replaced=31, deleted=32)
    engine.work()
    upload(engine, replaced=33)
    engine.work()
    engine.delete(["deleted"])
    upload(engine, waiting=34)

    now = time.time() + 2 * 3600
    monkeypatch.setattr(time, "time", lambda: now)
    purging.sweep_media(engine.resources, engine.claim("upkeep"))
    engine.work("imports")
    assert widths(engine) == {"kept": 30, "replaced": 33, "waiting": 34}
    stored = {key for key, _ in engine.resources.blobs.list("media")}
    assert len(stored) == 6  # a file and a thumbnail each
    assert {source.blob for source in engine.rows(tables.sources)} < stored
