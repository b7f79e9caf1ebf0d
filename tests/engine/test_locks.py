"""Races that only PostgreSQL allows, since SQLite has one writer at a time."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.api import clusters
from tests.support.engine import ADMIN, Engine
from warmer.engine.access.tokens import erase_user
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import NewAudit
from warmer.schemas.problems import NotFound
from warmer.schemas.projects import Answers, NewProject, NewProjectBatch, ProjectSettings
from warmer.schemas.sessions import LabelRound, Labels, NewSession, SessionSettings
from warmer.storage.catalog import reservation_table, session_table
from warmer.storage.catalog.database import Catalog

ANN, BOB = (Caller(scope="search", user=name) for name in ("ann", "bob"))
WAITING = """
    SELECT count(*) FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' AND datname = current_database()
"""


@pytest.fixture(scope="module")
def engine(postgres, tmp_path_factory):
    url = postgres.new_database()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Catalog, "in_folder", lambda folder: Catalog(url))
        engine = Engine(tmp_path_factory.mktemp("locks"))
    with engine:
        engine.create(16)
        engine.put(clusters(30))
        yield engine


@contextmanager
def queued_behind(engine, session_id):
    """Holds a session's lock. Gives the transaction, and a way to start a call that will wait."""

    def start(call, *arguments):
        started.append(pool.submit(call, *arguments))
        with engine.catalog.read() as connection:
            while connection.exec_driver_sql(WAITING).scalar() < len(started):
                assert not started[-1].done(), started[-1].result()
                time.sleep(0.01)
        return started[-1]

    started = []
    with ThreadPoolExecutor(6) as pool, engine.catalog.write() as tx:
        session_table.lock_all(tx, [session_id])
        yield tx, start


def test_an_audit_that_races_the_deletion_of_its_session_finds_it_gone(engine):
    session = engine.session(positive=["0"])
    audit = engine.audits.create(ADMIN, session, NewAudit(size=10))
    with queued_behind(engine, session) as (tx, start):
        calls = [
            start(engine.audits.create, ADMIN, session, NewAudit(size=10)),
            start(engine.audits.answer, ADMIN, audit.id, Labels(positive=[audit.items[0].id])),
        ]
        session_table.delete(tx, [session])
    assert [type(each.exception()) for each in calls] == [NotFound, NotFound]


def test_two_users_who_labelled_in_each_others_sessions_are_erased_at_once(engine):
    own = [engine.sessions.create(x, "c", NewSession(shared=True)).id for x in (ANN, BOB)]
    for caller, session in zip((BOB, ANN), own, strict=True):
        engine.rounds.label(caller, session, LabelRound(positive=["0"], limit=0))
    with queued_behind(engine, own[0]) as (_, start):
        calls = [start(erase_user, engine.catalog, ADMIN, name) for name in ("ann", "bob")]
    assert [each.result().sessions for each in calls] == [1, 1]


def test_an_erasure_does_not_deadlock_with_a_batch_an_answer_or_a_deletion(engine):
    request = NewProject(name="p", classes={"a": {"positive": ["0"]}, "b": {}}, shared=True)
    project = engine.projects.create(ADMIN, "c", request)
    engine.project_answers.give(ANN, project.id, Answers(answers={"5": "a"}))
    engine.project_batches.request(ANN, project.id, NewProjectBatch(reserve_seconds=600))
    with queued_behind(engine, project.id) as (_, start):
        calls = [
            start(engine.work, "batches"),
            start(erase_user, engine.catalog, ADMIN, "ann"),
            start(engine.project_answers.give, BOB, project.id, Answers(answers={"6": "b"})),
            start(engine.sessions.change, ADMIN, project.sessions["a"], SessionSettings(seed=1)),
            start(engine.projects.change, ADMIN, project.id, ProjectSettings(name="q")),
            start(engine.projects.delete, ADMIN, project.id),
        ]
    # Waiters need not go in order. One that comes after the deletion or the erasure is refused.
    refusals = {type(each.exception()).__name__ for each in calls}
    assert refusals <= {"NoneType", "NotFound", "InterruptedAttempt"}
    assert calls[1].result().sessions == 0 and calls[-1].exception() is None
    assert engine.rows(reservation_table.TABLE) == []
