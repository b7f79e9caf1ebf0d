"""A collection whose `location` is off keeps no position that was read from a file."""

import io
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command

from tests.media.samples import quarters
from tests.media.stills import SYDNEY, exif
from tests.support.engine import ADMIN, Engine
from warmer.engine.collections import positions
from warmer.engine.files.media_jobs import MediaJobs
from warmer.engine.files.uploads import Upload
from warmer.schemas.collections import CollectionChange, NewCollection
from warmer.schemas.items import FileDetails, MetadataChanges, Renames
from warmer.storage.catalog import collection_table, database, job_table, source_table
from warmer.storage.catalog.database import Catalog

OFF, OSLO = CollectionChange(location=False), {"lat": 59.9, "lon": 10.7}


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.setattr(positions, "FILES_PER_COMMIT", 2)
    with Engine(tmp_path, threads=1) as engine:
        features = {"v": {"encoder": "colour_moments"}}
        engine.collections.create(ADMIN, NewCollection(name="c", features=features))
        yield engine


def upload(engine, names, **details):
    quarters().save(photo := io.BytesIO(), "JPEG", exif=exif())
    files = [Upload(name, io.BytesIO(photo.getvalue()), FileDetails(**details)) for name in names]
    engine.uploads.accept(ADMIN, "c", files)


def placed(engine):
    listed = engine.browsing.list_items(ADMIN, "c", 100, None, None, None).items
    return {item.id: item.metadata["gps"] for item in listed if "gps" in item.metadata}


def test_turning_it_off_removes_all_positions_but_those_that_users_wrote(engine):
    upload(engine, "abcdefg")
    engine.work()
    edit = MetadataChanges(items=[{"id": "d", "metadata": {"gps": OSLO}}])
    engine.items.change_metadata(ADMIN, "c", edit)
    assert engine.collections.change(ADMIN, "c", OFF).indexing
    assert placed(engine) == dict.fromkeys("cefg", SYDNEY) | {"d": OSLO}
    upload(engine, "e", sidecar={"gps": OSLO})  # before the job has come to it
    engine.work("imports")
    assert "e" not in placed(engine)

    with engine.catalog.write() as tx:  # a job that fails is queued again
        (job,) = job_table.ids(tx, 1, ["positions"])
        job_table.end(tx, job, "failed")
    engine.upkeep.run()
    engine.work()
    assert placed(engine) == {"d": OSLO} and not engine.collections.get(ADMIN, "c").indexing
    assert not any("gps" in each.found_metadata for each in engine.rows(source_table.TABLE))


def test_a_file_that_is_renamed_meanwhile_is_not_missed(engine):
    upload(engine, "bcdef")
    engine.work()
    engine.collections.change(ADMIN, "c", OFF)
    attempt = engine.take("upkeep")
    with pytest.MonkeyPatch.context() as patch:
        write, commits = engine.catalog.write, []

        def renaming_after_the_first():
            commits.append(None)
            if len(commits) == 2:
                engine.renaming.rename(ADMIN, "c", Renames(items=[{"id": "f", "to": "a"}]))
            return write()

        patch.setattr(engine.catalog, "write", renaming_after_the_first)
        engine.run(attempt)
    assert len(commits) > 2 and placed(engine) == {}


def test_a_job_that_is_under_way_writes_no_position(engine, monkeypatch):
    upload(engine, "a")
    upload(engine, "b", sidecar={"gps": OSLO})
    commit = MediaJobs._commit

    def just_too_late(*arguments):
        engine.collections.change(ADMIN, "c", OFF)
        commit(*arguments)

    monkeypatch.setattr(MediaJobs, "_commit", just_too_late)
    while attempt := engine.take("imports"):
        engine.runner.run(attempt)
    assert engine.collections.get(ADMIN, "c").items == 2 and placed(engine) == {}


def upgrade_and_check(catalog):
    stamps = ["1:2:3:  d no-location m []", '1:2:3:  d  m ["/ no-location ", ""]', None, None]
    waiting = {3: {"files": [{"id": "a"}, {"id": "b", "location": False}]}, 4: {}}
    with closing(catalog):
        with catalog.write() as tx:
            (config := database._migrations()).attributes["connection"] = tx
            command.upgrade(config, "0009")
            for number, stamp in enumerate(stamps, 1):
                row = {"id": number, "tenant": "t", "name": str(number), "definitions": []}
                tx.execute(sa.insert(collection_table.TABLE).values(row))
                found = {"camera": "\0", "gps": OSLO}
                source = {"id": "a", "sha256": "0", "content_type": "image/png", "stamp": stamp}
                old = sa.Table("sources", sa.MetaData(), autoload_with=tx)
                tx.execute(
                    old.insert().values(collection_id=number, found_metadata=found, **source)
                )
            for number, work in waiting.items():
                job = job_table.JobRecord(str(number), "t", "", number, "media", "imports", 0, 0)
                old = sa.Table("jobs", sa.MetaData(), autoload_with=tx)
                row = job._asdict() | {"input": work}
                tx.execute(old.insert(), {name: row[name] for name in row if name in old.c})
        catalog.migrate()
        with catalog.read() as connection:
            upgraded = collection_table.every(connection)
            assert [each.location for each in upgraded] == [False, True, False, True]
            for each in upgraded:
                assert len(job_table.ids(connection, each.id, ["positions"])) == (not each.location)
            assert len(source_table.page(connection, 1, "", 9, having=("gps",))) == 1


def test_an_upgrade_turns_it_off_where_a_file_was_to_have_no_position(tmp_path):
    upgrade_and_check(Catalog.in_folder(tmp_path))


def test_so_does_an_upgrade_of_postgresql(postgres):
    upgrade_and_check(Catalog.on_postgresql(postgres.new_database(), 5))
