"""Media jobs, with other things happening between their steps."""

import io
import time

import pytest
from PIL import Image

from tests.media.samples import quarters, write_video
from tests.support.engine import ADMIN, Engine
from warmer.engine.files import media_jobs
from warmer.engine.files.media_jobs import MediaJobs
from warmer.engine.files.uploads import Upload
from warmer.engine.jobs.attempts import InterruptedAttempt
from warmer.engine.maintenance import named_blobs
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import FileDetails, ItemIds, MetadataChanges
from warmer.storage.catalog import (
    claim_table,
    job_table,
    source_table,
)


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, threads=1) as engine:
        engine.collections.create(
            ADMIN,
            NewCollection(name="c", features={"v": {"encoder": "colour_moments"}}),
        )
        yield engine


def upload(engine, **widths):
    files = []
    for name, width in widths.items():
        content = io.BytesIO()
        Image.new("RGB", (width, 20), (width, 90, 200)).save(content, "PNG")
        content.seek(0)
        files.append(Upload(name, content, FileDetails()))
    return engine.uploads.accept(ADMIN, "c", files).id


def widths(engine):
    listed = engine.browsing.list_items(ADMIN, "c", 100, None, None, None).items
    return {item.id: item.metadata.get("width") for item in listed}


def test_a_job_never_overwrites_what_was_written_after_it_was_accepted(engine):
    job = upload(engine, kept=30, deleted=30, written=30, again=30)
    slow = engine.take("imports")
    engine.delete(["deleted"])
    engine.put({"written": range(9)})
    upload(engine, again=40)
    engine.work()
    engine.run(slow)
    assert widths(engine) == {"kept": 30, "written": None, "again": 40}
    result = engine.jobs.get(ADMIN, job).result
    assert (result.ingested, result.superseded) == (1, 3)
    assert engine.rows(claim_table.TABLE) == []


def test_metadata_that_changes_while_an_upload_waits_applies_to_the_new_version(engine):
    upload(engine, a=30)
    engine.work()
    upload(engine, a=40, never=41)
    engine.items.change_metadata(
        ADMIN, "c", MetadataChanges(items=[{"id": "a", "metadata": {"t": 1}}])
    )
    engine.items.delete_one(ADMIN, "c", "never")
    engine.work()
    assert widths(engine) == {"a": 40}
    assert engine.browsing.get_item(ADMIN, "c", "a").metadata["t"] == 1


def test_a_file_whose_parts_go_during_its_job_can_be_ingested_again(engine, tmp_path, monkeypatch):
    film = write_video(tmp_path / "film.mp4", [quarters()] * 30).read_bytes()

    def send():
        engine.uploads.accept(ADMIN, "c", [Upload("film", io.BytesIO(film), FileDetails())])
        engine.work()

    def delete_and_commit(*arguments):
        engine.delete(widths(engine))
        commit(*arguments)

    send()
    before, commit = widths(engine), MediaJobs._commit
    with monkeypatch.context() as patch:
        patch.setattr(MediaJobs, "_commit", delete_and_commit)
        send()
    send()
    assert widths(engine) == before != {}


def test_a_job_resumes_from_its_checkpoint_and_the_old_attempt_is_fenced(engine, monkeypatch):
    monkeypatch.setattr(media_jobs, "COMMIT_SECONDS", -1)
    job, commit = upload(engine, a=30, b=31, c=32), MediaJobs._commit
    stalled = engine.take("imports")

    def commit_and_lose_the_lease(*arguments):
        commit(*arguments)
        monkeypatch.setattr(MediaJobs, "_commit", commit)
        with engine.catalog.write() as tx:
            tx.execute(job_table.TABLE.update().where(job_table.TABLE.c.id == job).values(due_at=0))
        successors.append(engine.take("imports"))

    successors = []
    monkeypatch.setattr(MediaJobs, "_commit", commit_and_lose_the_lease)
    with pytest.raises(InterruptedAttempt):
        engine.run(stalled)
    assert widths(engine) == {"a": 30}
    engine.run(*successors)
    ended = engine.jobs.get(ADMIN, job)
    assert (ended.attempts, ended.result.ingested, ended.result.unchanged) == (2, 3, 0)


def test_a_sweep_removes_only_the_blobs_that_nothing_needs(engine, monkeypatch):
    upload(engine, kept=30, replaced=31, deleted=32, missing=50, forgotten=60)
    engine.work()
    upload(engine, replaced=33)
    engine.work()
    engine.items.mark_missing(ADMIN, "c", ItemIds(ids=["missing", "forgotten"]))
    engine.delete(["deleted", "forgotten"])
    upload(engine, waiting=34)

    now = time.time() + 2 * 3600
    monkeypatch.setattr(time, "time", lambda: now)
    engine.run(engine.take("upkeep"))
    engine.work("imports")
    assert widths(engine) == {"kept": 30, "replaced": 33, "waiting": 34}
    stored = {key for key, _ in engine.indexer.blobs.list("media")}
    assert len(stored) == 8  # a file and a thumbnail each, also of the missing one
    assert stored == {key for key, _ in named_blobs.every(engine.catalog)}  # what a backup takes
    assert {source.blob for source in engine.rows(source_table.TABLE)} < stored
