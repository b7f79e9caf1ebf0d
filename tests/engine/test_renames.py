import io

import pytest
import sqlalchemy as sa

from tests.support.api import clusters
from tests.support.engine import ADMIN, Engine
from warmer.engine.files.uploads import Upload
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import FileDetails, ItemIds, Renames, Upsert
from warmer.schemas.outcomes import NewConcept, NewExport
from warmer.schemas.problems import Conflict
from warmer.schemas.sessions import LabelRound, NewSession


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, exact_items=50) as engine:
        yield engine


def rename(engine, names):
    items = [{"id": old, "to": new} for old, new in names.items()]
    engine.renaming.rename(ADMIN, "c", Renames(items=items))


def test_segments_give_the_same_ranking_after_a_rename(engine):
    engine.create(16)
    engine.put(clusters(200))
    engine.work()
    session = engine.session(positive=["0", "5"], negative=["1"])
    expected = [f"x{hit.id}" for hit in engine.page(session).results]
    cursor = engine.page(session, 10).next_cursor
    rename(engine, {str(i): f"x{i}" for i in range(200)})
    assert [hit.id for hit in engine.page(session, cursor=cursor).results] == expected[10:]
    for step in (engine.restart, engine.work, engine.restart):
        step()
        assert [hit.id for hit in engine.page(session).results] == expected


def test_an_id_that_an_upload_waits_for_cannot_be_taken(engine):
    engine.collections.create(ADMIN, NewCollection(name="c", preset="sounds"))
    (feature,) = engine.collections.get(ADMIN, "c").features.items()
    vectors = {feature[0]: [1.0] * feature[1].dim}
    engine.items.upsert(ADMIN, "c", Upsert(items=[{"id": "a", "vectors": vectors}]))
    job = engine.uploads.accept(ADMIN, "c", [Upload("b", io.BytesIO(b"x"), FileDetails())])
    for _ in range(2):
        with pytest.raises(Conflict, match="has yet to read the file 'b'"):
            rename(engine, {"a": "b"})
    engine.jobs.cancel(ADMIN, job.id)
    rename(engine, {"a": "b"})


def test_labels_that_race_with_a_swap_stay_on_their_items(engine, monkeypatch):
    engine.create(16)
    engine.put(clusters(6))
    write = engine.catalog.write

    def swap_first():
        """After the request has resolved its ids, and before it is stored."""
        monkeypatch.undo()
        rename(engine, {"0": "1", "1": "0"})
        return write()

    def racing(use_case, *arguments):
        monkeypatch.setattr(engine.catalog, "write", swap_first)
        return use_case(ADMIN, *arguments)

    session = racing(engine.sessions.create, "c", NewSession(positive=["0"])).id
    assert engine.sessions.get(ADMIN, session).positive == ["1"]
    racing(engine.rounds.label, session, LabelRound(negative=["0"], limit=0))
    racing(engine.concepts.save, "c", NewConcept(name="k", session=session))
    reopened = engine.sessions.get(ADMIN, engine.session(concept="k"))
    assert (reopened.positive, reopened.negative) == (["1"], ["0"])

    export = engine.exports.request(ADMIN, session, NewExport(content="labels", format="csv"))
    rename(engine, {"0": "1", "1": "0"})
    engine.work()
    file = engine.downloads.resolve(engine.jobs.get(ADMIN, export.id).result.url.split("/")[-1])
    rows = b"".join(file.read(0, file.size)).decode().splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["0", "positive"], ["1", "negative"]]


def test_a_rename_reads_no_session_and_the_question_of_labels_only_a_few(engine, monkeypatch):
    engine.create(16)
    engine.put(clusters(6))
    for _ in range(60):
        engine.session(positive=["0"])
    engine.rounds.label(
        ADMIN, engine.session(positive=["1", "2"]), LabelRound(clear=["2"], limit=0)
    )
    statements = []
    sa.event.listen(
        engine.catalog.engine, "before_cursor_execute", lambda *x: statements.append(x[2])
    )
    rename(engine, {"0": "x"})
    assert not [each for each in statements if "sessions" in each or "events" in each]
    assert engine.labelled.among(ADMIN, "c", ItemIds(ids=["x", "1", "2", "3"])).ids == ["x", "1"]
    assert 0 < sum("FROM events" in each for each in statements) <= 8
