"""Which sessions are kept, and how much a token's user can leave behind."""

import time

import pytest

from tests.support.api import clusters, names
from tests.support.engine import ADMIN, Engine
from warmer.schemas import limits
from warmer.schemas.keys import Caller, Retry
from warmer.schemas.outcomes import NewAudit
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import LabelRound, Labels, NewBatch, NewSession, SessionSettings, Undo
from warmer.storage.catalog import (
    event_table,
    job_table,
    receipt_table,
    reservation_table,
    session_table,
)

ANN, BOB = (Caller(scope="search", user=name) for name in ("ann", "bob"))
YEARS_LATER = time.time() + 1000 * 86400


@pytest.fixture
def engine(tmp_path, request):
    with Engine(tmp_path, **getattr(request, "param", {})) as engine:
        engine.create(16)
        engine.put(clusters(100))
        yield engine


@pytest.mark.parametrize(
    ("engine", "keeps_labelled"),
    [({}, True), ({"labelled_session_idle_seconds": 86400}, False)],
    indirect=["engine"],
)
def test_only_users_sessions_and_blank_ones_expire_unless_asked(engine, keeps_labelled):
    named, renamed, unnamed = engine.session(name="a"), engine.session(), engine.session(name="c")
    engine.sessions.change(ADMIN, renamed, SessionSettings(name="b"))
    engine.sessions.change(ADMIN, unnamed, SessionSettings(name=None))
    engine.sessions.create(ANN, "c", NewSession(name="hers", positive=["0"]))
    begun, taught, shared = (
        engine.session(positive=["0"]),
        engine.session(),
        engine.session(shared=True),
    )
    engine.rounds.label(ADMIN, taught, LabelRound(negative=["1"]))
    engine.rounds.label(ANN, shared, LabelRound(negative=["1"]))
    audited = engine.session(query={"item": "0"})
    audit = engine.audits.create(ADMIN, audited, NewAudit(size=10))
    engine.audits.answer(ADMIN, audit.id, Labels(positive=[audit.items[0].id]))

    engine.upkeep.run(YEARS_LATER)
    labelled = {begun, taught, shared, audited} if keeps_labelled else set()
    assert {each.id for each in engine.rows(session_table.TABLE)} == {named, renamed} | labelled


@pytest.mark.parametrize("owner", [ANN, ADMIN], ids=["in her session", "in a team's"])
@pytest.mark.parametrize("by_undo", [False, True])
def test_labels_that_cancel_out_are_bounded(engine, monkeypatch, owner, by_undo):
    monkeypatch.setattr(limits, "USER_BYTES", 100_000)
    session, every = (
        engine.sessions.create(owner, "c", NewSession(shared=True)).id,
        names(range(100)),
    )
    with pytest.raises(Invalid, match="at most 100000 bytes"):
        for _ in range(20):
            engine.rounds.label(ANN, session, LabelRound(positive=every, limit=0))
            if by_undo:
                engine.rounds.undo(ANN, session, Undo(limit=0))
            else:
                engine.rounds.label(ANN, session, LabelRound(clear=every, limit=0))
    assert 80_000 < sum(each.bytes or 0 for each in engine.rows(event_table.TABLE)) < 101_000
    for other in (BOB, ADMIN):
        engine.rounds.label(other, session, LabelRound(negative=every, limit=0))


def test_settings_that_were_replaced_stop_counting(engine, monkeypatch):
    monkeypatch.setattr(limits, "USER_BYTES", 25_000)
    session = engine.sessions.create(ANN, "c", NewSession()).id
    for start in range(10):
        candidates = names(range(start, start + 90))
        engine.sessions.change(ANN, session, SessionSettings(candidates=candidates))
        engine.upkeep.run(time.time() + 3600)
    assert engine.sessions.get(ANN, session).candidates == candidates


def test_a_user_keeps_only_the_latest_jobs_receipts_and_reservations(engine, monkeypatch):
    for name, most in {"USER_JOBS": 2, "USER_RECEIPTS": 3, "USER_RESERVATIONS": 10}.items():
        monkeypatch.setattr(limits, name, most)
    for caller in (BOB, ADMIN, ANN):
        session = engine.sessions.create(caller, "c", NewSession()).id
        for number in range(8):
            retried = caller.model_copy(update={"retry": Retry(key=str(number), fingerprint="")})
            batch = NewBatch(size=5, strategy="random", reserve_seconds=60)
            job = engine.batches.request(retried, session, batch)
            engine.work("batches")
    assert len(engine.jobs.get(ANN, job.id).result.items) == 5
    batches = [each for each in engine.rows(job_table.TABLE) if each.kind == "batch"]
    assert len(batches) == 8 + 2 * (2 + 1)
    assert len(engine.rows(receipt_table.TABLE)) == 8 + 2 * (3 + 1)
    assert len(engine.rows(reservation_table.TABLE)) == 40 + 2 * 10
