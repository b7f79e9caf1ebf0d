"""What is kept or skipped for speed changes no result."""

import numpy as np
import orjson
import pytest

from tests.support.api import clusters
from tests.support.engine import ADMIN, Engine
from warmer.engine.ranking import scoring
from warmer.schemas.items import MetadataChanges
from warmer.schemas.outcomes import NewExport, WithCutoff
from warmer.schemas.sessions import LabelRound
from warmer.storage.catalog import job_table

VECTORS = clusters(3000, kinds=10, dim=8)
LABELS = {"positive": ["0", "10", "20"], "negative": ["1", "2", "3"]}


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path) as engine:
        engine.create(8, "cosine")
        engine.put(VECTORS, metadata={"shown": True})
        yield engine


def exported(engine, job):
    engine.work("exports")
    with engine.catalog.read() as connection:
        blob = job_table.find(connection, job.id).result["blob"]
    lines = (engine.settings.data / "blobs" / blob).read_bytes().splitlines()
    return {row["id"] for row in map(orjson.loads, lines)}


def test_rough_scores_decide_nothing_near_a_cutoff(monkeypatch):
    monkeypatch.setattr(scoring, "SCORED_IN_FULL", 2000)
    rng, asked = np.random.default_rng(0), []
    truth = rng.uniform(0, 1, 50_000).astype(np.float32)
    rough = truth + rng.uniform(-1e-3, 1e-3, len(truth)).astype(np.float32)

    def score(positions, exact):
        asked.append((len(positions), exact))
        return (truth if exact else rough)[positions]

    scores = scoring.against(score, np.arange(len(truth)), 0.5)
    assert ((rough >= 0.5) != (truth >= 0.5)).any()
    assert ((scores >= 0.5) == (truth >= 0.5)).all()
    assert sum(count for count, exact in asked if exact) < 2000


def test_many_items_are_counted_and_exported_as_few_are(engine, monkeypatch):
    session = engine.session(**LABELS)
    few = engine.finishing.count_matches(ADMIN, session, WithCutoff(), 0, 100)
    matches = {hit.id for hit in engine.page(session).results if hit.score >= few.cutoff}
    assert 100 < len(matches) == few.predicted < 700

    monkeypatch.setattr(scoring, "SCORED_IN_FULL", 2000)
    monkeypatch.setattr(scoring, "SMALL_BLOCK", 100)
    monkeypatch.setattr(scoring, "MOST_AT_ONCE", 400)  # so that the second thread takes some
    engine.restart()
    many = engine.finishing.count_matches(ADMIN, session, WithCutoff(), 0, 100)
    assert (many.predicted, many.cutoff) == (few.predicted, pytest.approx(few.cutoff, abs=1e-5))
    job = engine.exports.request(ADMIN, session, NewExport(format="jsonl"))
    assert exported(engine, job) == matches | set(LABELS["positive"])


def test_an_export_heeds_what_is_written_before_its_job_runs(engine):
    def show(item, shown):
        change = {"id": item, "metadata": {"shown": shown}}
        engine.items.change_metadata(ADMIN, "c", MetadataChanges(items=[change]))

    show("30", False)
    session = engine.session(**LABELS, filter={"shown": True})
    deleted, hidden, replaced = (hit.id for hit in engine.page(session, 3).results)
    before = exported(engine, engine.exports.request(ADMIN, session, NewExport(format="jsonl")))
    assert {deleted, hidden, replaced} <= before

    job = engine.exports.request(ADMIN, session, NewExport(format="jsonl"))
    engine.delete([deleted])
    show(hidden, False)
    engine.put({replaced: VECTORS[1], "new": VECTORS[0]}, metadata={"shown": True})
    engine.put({"30": VECTORS[10]}, metadata={"shown": True})
    assert exported(engine, job) == before - {deleted, hidden, replaced} | {"new", "30"}


def test_a_kept_head_follows_writes_and_skips(engine):
    session = engine.session(**LABELS)
    first, second, third = (hit.id for hit in engine.page(session, 3).results)
    engine.delete([first])
    page = engine.rounds.label(ADMIN, session, LabelRound(skip=[second], limit=1000))
    assert {first, second, third} & {hit.id for hit in page.results} == {third}
    engine.put({"copy": VECTORS[int(third)]})
    assert "copy" in [hit.id for hit in engine.page(session, 50).results]
