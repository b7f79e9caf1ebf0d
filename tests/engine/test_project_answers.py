"""A project's answer is one record, and each class's labels follow from it."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.api import clusters, item, names
from tests.support.engine import ADMIN, Engine
from warmer.engine.access.tokens import erase_user
from warmer.engine.labels.answers import ItemAnswers
from warmer.engine.sessions.log import read_states
from warmer.schemas import limits
from warmer.schemas.items import ItemIds, Upsert
from warmer.schemas.keys import Caller, Retry
from warmer.schemas.outcomes import NewAudit, NewExport
from warmer.schemas.problems import Conflict, Invalid, NotFound
from warmer.schemas.projects import (
    Answers,
    NewClasses,
    NewProject,
    NewProjectBatch,
    NewProjectExport,
    ProjectSettings,
    UndoAnswers,
)
from warmer.schemas.sessions import LabelRound, Labels, NewBatch, SessionSettings, Undo
from warmer.storage.catalog import (
    collection_table,
    event_table,
    job_table,
    reservation_table,
    session_table,
)

ANN, BOB, CARL = (Caller(scope="search", user=name) for name in ("ann", "bob", "carl"))
STARTS = {"cat": {"positive": ["0"]}, "dog": {"positive": ["1"]}, "fox": {"positive": ["2"]}}


class Project:
    def __init__(self, engine, classes=STARTS, **settings):
        request = NewProject(**{"name": "p", "classes": classes, "shared": True} | settings)
        self.engine, self.id = engine, engine.projects.create(ADMIN, "c", request).id

    def __getitem__(self, name):
        return self.engine.projects.get(ADMIN, self.id).sessions[name]

    def answer(self, caller, answers=None, **more):
        request = Answers(answers=answers or {}, **more)
        return self.engine.project_answers.give(caller, self.id, request)

    def undo(self, caller):
        return self.engine.project_answers.undo(caller, self.id, UndoAnswers())

    def add(self, **classes):
        self.engine.projects.add_classes(ADMIN, self.id, NewClasses(classes=classes))

    def mark(self, caller, name, **labels):
        return self.engine.rounds.label(caller, self[name], LabelRound(limit=0, **labels))

    def session(self, name, caller=ADMIN):
        return self.engine.sessions.get(caller, self[name])

    def labels(self, item_id):
        """By class."""
        found = {x: self.session(x) for x in self.engine.projects.get(ADMIN, self.id).sessions}
        kinds = {"positive": "yes", "negative": "no", "skip": "skip"}
        return {n: kinds[k] for n, x in found.items() for k in kinds if item_id in getattr(x, k)}

    def batch(self, caller=ADMIN, **body):
        job = self.engine.project_batches.request(caller, self.id, NewProjectBatch(**body))
        self.engine.work("batches")
        return [each.id for each in self.engine.jobs.get(caller, job.id).result.items]

    def _rows(self, job):
        self.engine.work("exports")
        (stored,) = (each for each in self.engine.rows(job_table.TABLE) if each.id == job.id)
        path = self.engine.settings.data / "blobs" / stored.result["blob"]
        return list(map(json.loads, path.read_text().splitlines()))

    def table(self, **body):
        request = NewProjectExport(format="jsonl", **body)
        return self._rows(self.engine.project_exports.request(ADMIN, self.id, request))

    def confirmed(self, item_id):
        return [row["class"] for row in self.table() if row["id"] == item_id and row["confirmed"]]

    def confirming(self, item_id):
        """The classes whose own exports have it as a confirmed match."""
        found, request = [], NewExport(content="matches", format="jsonl")
        for name in STARTS:
            rows = self._rows(self.engine.exports.request(ADMIN, self[name], request))
            found += [name for row in rows if row["id"] == item_id and row["confirmed"]]
        return found

    def disagreements(self):
        found = self.engine.project_answers.disagreements(ADMIN, self.id, 100).results
        return {x.id: [(each.author, each.classes) for each in x.opinions] for x in found}

    def answered(self):
        return self.engine.project_assessor.assess(ADMIN, self.id).answered


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path) as engine:
        engine.create(16)
        items = [item(i, vector, metadata={"n": i}) for i, vector in enumerate(clusters(30))]
        engine.items.upsert(ADMIN, "c", Upsert(items=items))
        yield engine


@pytest.fixture
def project(engine):
    return Project(engine)


def test_correcting_a_disputed_answer_leaves_one_class(project):
    project.answer(ANN, {"5": "cat"})
    project.answer(BOB, {"5": "dog"})
    project.answer(ANN, {"5": "fox"})
    assert project.labels("5") == {"cat": "no", "dog": "no", "fox": "yes"}
    assert project.confirmed("5") == project.confirming("5") == []
    assert project.disagreements() == {"5": [("bob", ["dog"]), ("ann", ["fox"])]}
    project.answer(CARL, {"5": "dog"})
    assert project.confirmed("5") == project.confirming("5") == ["dog"]


@pytest.mark.parametrize("exclusive", [True, False])
def test_three_different_answers_are_no_confirmed_none(engine, exclusive):
    project = Project(engine, exclusive=exclusive)
    for caller, name in zip((ANN, BOB, CARL), STARTS, strict=True):
        project.answer(caller, {"5": name, "6": None if caller != ANN else name})
    assert (project.confirmed("5"), project.confirmed("6")) == ([], [None])
    project.answer(ADMIN, {"5": "dog"})  # two of four are the most, but are no majority
    assert project.confirmed("5") == project.confirming("5") == ["dog"] * exclusive


def test_an_undo_after_adding_a_class_leaves_one_class(project):
    project.answer(ADMIN, {"5": "cat", "6": "dog"})
    project.add(owl={"positive": ["5"]})
    assert project.undo(ADMIN).changed == 2
    assert project.confirmed("5") == ["owl"] and project.labels("6") == {}
    with pytest.raises(Conflict):
        project.undo(ADMIN)


@pytest.mark.parametrize("shared", [True, False])
def test_a_mark_in_a_classes_search_is_an_answer(engine, shared):
    project = Project(engine, shared=shared)
    project.answer(ADMIN, {"5": "cat"})
    marked = project.mark(ADMIN, "dog", positive=["5"])
    assert marked.round == marked.version == project.session("dog").version
    assert project.confirmed("5") == project.confirming("5") == ["dog"]
    assert project.labels("5") == {"cat": "no", "dog": "yes", "fox": "no"}
    engine.rounds.undo(ADMIN, project["dog"], Undo(round=marked.round, limit=0))
    assert project.confirmed("5") == ["cat"]
    project.mark(ADMIN, "cat", negative=["5"])  # which does not say that it is no dog
    assert project.labels("5") == {"cat": "no"} and project.confirmed("5") == []


def test_a_search_undoes_what_was_given_in_it_or_to_the_project(engine, project):
    project.answer(ANN, {"5": "cat"})
    project.mark(ANN, "dog", positive=["6"])
    engine.rounds.undo(ANN, project["cat"], Undo(limit=0))
    assert project.labels("5") == {} and project.labels("6")["dog"] == "yes"
    assert not project.session("cat", ANN).can_undo and project.session("dog", ANN).can_undo


def test_audits_in_two_classes_confirm_only_the_later(engine, project):
    audits = {
        name: engine.audits.create(ADMIN, project[name], NewAudit(size=50)) for name in STARTS
    }
    for name in ("cat", "dog"):
        engine.audits.answer(ADMIN, audits[name].id, Labels(positive=["9"]))
    assert project.confirmed("9") == project.confirming("9") == ["dog"]
    project.answer(ANN, {"9": "fox"})
    assert project.confirmed("9") == project.confirming("9") == ["fox"]
    engine.audits.answer(ADMIN, audits["cat"].id, Labels(positive=["9"]))
    assert project.confirmed("9") == project.confirming("9") == ["cat"]


@pytest.mark.parametrize("exclusive", [True, False])
def test_the_items_of_a_deleted_class_are_asked_about_again(engine, exclusive):
    project = Project(engine, exclusive=exclusive)
    project.answer(ANN, {"7": "fox", "8": None})
    engine.sessions.delete(ADMIN, project["fox"])
    assert (project.confirmed("7"), project.confirmed("8")) == ([], [None])
    assert project.labels("7") == {"cat": "no", "dog": "no"}
    assert {"7", "8"} & {*project.batch(size=100)} == {"7"}
    project.add(fox={})  # another class, though it has the name
    assert project.session("fox").positive == []
    project.answer(BOB, {"7": "dog"})
    assert project.confirmed("7") == ["dog"] and project.disagreements() == {}


def test_a_later_class_shows_no_hidden_id_and_no_opinion_of_nobody(engine, project):
    narrow = Caller(scope="write", key_id="narrow", filter={"n": {"$lt": 10}})
    project.answer(ANN, {"5": "cat", "20": "cat"})
    project.answer(BOB, {"5": "dog"})
    engine.projects.add_classes(narrow, project.id, NewClasses(classes={"owl": {}}))
    seen = project.session("owl", narrow)
    assert (sorted(seen.negative), seen.ignored, seen.authors) == (["0", "1", "2", "5"], [], {})
    for caller in (narrow, narrow.model_copy(update={"key_id": ADMIN.key_id})):
        with pytest.raises(Invalid, match="no item '20'"):
            project.mark(caller, "owl", clear=["20"])
    assert project.disagreements() == {"5": [("ann", ["cat"]), ("bob", ["dog"])]}


def test_an_erased_user_leaves_no_answer_and_no_reservation(engine, project):
    project.answer(ANN, {"5": "cat", "6": "cat"})
    project.add(owl={})
    project.mark(BOB, "owl", negative=["6"])
    plain = engine.session(shared=True)
    for caller in (ANN, BOB):
        project.batch(caller, size=3, reserve_seconds=600)
        engine.batches.request(caller, plain, NewBatch(size=2, reserve_seconds=600))
        engine.work("batches")
    assert erase_user(engine.catalog, ADMIN, "ann").shared_sessions == 1
    assert [each.holder for each in engine.rows(reservation_table.TABLE)] == [BOB.principal] * 5
    assert (project.labels("5"), project.labels("6")) == ({}, {"owl": "no"})
    assert "ann" not in json.dumps([each.change for each in engine.rows(event_table.TABLE)])


def test_a_click_does_not_weaken_a_colleagues_answer(engine, project):
    for session in (project["cat"], engine.session(shared=True)):
        engine.rounds.label(ANN, session, LabelRound(positive=["5"], limit=0))
        click = LabelRound(positive=["5", "6"], weights={"5": 0.1, "6": 0.1}, limit=0)
        engine.rounds.label(BOB, session, click)
        assert engine.sessions.get(ADMIN, session).weights == {"6": 0.1}
    assert (project.confirmed("5"), project.confirmed("6")) == (["cat"], [])


def test_a_repeated_change_of_settings_does_not_undo_a_later_one(engine, project):
    retried = ADMIN.model_copy(update={"retry": Retry(key="k", fingerprint="f")})
    for caller, name in ((retried, "first"), (ADMIN, "second"), (retried, "first")):
        engine.projects.change(caller, project.id, ProjectSettings(name=name))
    assert project.session("cat").name == "second: cat"


def test_a_class_is_a_session_in_all_else(engine, project, monkeypatch):
    """And the project's log is none."""
    page = engine.page(project["cat"], limit=5)
    rest = engine.page(project["cat"], cursor=page.next_cursor).results
    project.answer(ANN, {"5": "cat", "6": None}, skip=["7"])
    engine.sessions.change(ADMIN, project["cat"], SessionSettings(ranker="rocchio", name=None))
    assert engine.page(project["cat"], cursor=page.next_cursor).results == rest
    engine.upkeep.run(1e12)
    engine.restart()
    assert (project.session("cat").ranker, project.session("dog").ranker) == ("rocchio", "auto")
    assert len(engine.session_list.page(ADMIN, "c", 10, None).sessions) == 3
    with pytest.raises(NotFound):
        engine.sessions.get(ADMIN, project.id)
    assert engine.labelled.among(ADMIN, "c", ItemIds(ids=[*"5678"])).ids == ["5", "6"]
    with engine.catalog.frozen() as connection:
        named = session_table.named(connection, engine.rows(collection_table.TABLE)[0].id, 10)
        assert [len(each.labels) for each in read_states(connection, named)] == [6, 6]
    monkeypatch.setattr(limits, "PUBLISHED_LABELS", 7)
    with pytest.raises(Invalid, match="at most 7 labels"):
        project.answer(ANN, {"8": None, "9": None})
    monkeypatch.setattr(limits, "USER_BYTES", 100)
    with pytest.raises(Invalid, match="at most 100 bytes"):
        project.answer(ANN, {"8": None})
    engine.projects.delete(ADMIN, project.id)
    assert engine.rows(session_table.TABLE) == engine.rows(event_table.TABLE) == []


def test_an_answer_and_its_undo_work_only_on_their_own_items(engine, monkeypatch):
    project = Project(engine, {name: {} for name in names(range(100))})
    for each in names(range(29)):
        project.answer(ANN, {each: each})
    events, calls = len(engine.rows(event_table.TABLE)), []
    for name in ("replaced", "of_class"):
        real = getattr(ItemAnswers, name)
        monkeypatch.setattr(ItemAnswers, name, lambda *a, f=real: calls.append(f) or f(*a))
    project.answer(BOB, {"3": "7"})
    project.undo(BOB)
    assert len(calls) <= 3 and len(engine.rows(event_table.TABLE)) == events + 2


def test_whatever_people_do_an_item_has_one_class_and_a_restart_changes_nothing(engine, project):
    rng, classes, items = random.Random(0), list(STARTS), ["5", "6"]
    for step in range(120):
        caller, name, one = (rng.choice(each) for each in ((ADMIN, ANN, BOB), classes, items))
        settle, kind = caller is ADMIN and rng.random() < 0.3, rng.random()
        if step == 60:
            project.add(owl={"positive": [one]})
            classes.append("owl")
        elif kind < 0.3:
            project.answer(caller, {one: rng.choice([name, name, None])}, settle=settle)
        elif kind < 0.8:
            label = rng.choice(["positive", "positive", "negative", "skip", "clear"])
            project.mark(caller, name, settle=settle, **{label: [one]})
        elif project.session(name, caller).can_undo:
            engine.rounds.undo(caller, project[name], Undo(limit=0))
        assert [*project.labels(one).values()].count("yes") <= 1
    before = [project.session(name) for name in classes]
    engine.restart()
    assert [project.session(name) for name in classes] == before


def test_a_picture_with_regions_is_one_item(tmp_path):
    """Each of ten pictures has two regions. In picture 9 a cat is only in the second."""
    with Engine(tmp_path) as engine:
        engine.create(16)
        vectors, boxes = clusters(50), ([0, 0, 0.5, 1], [0.5, 0, 0.5, 1])
        items = [item(i, vectors[i]) for i in range(10)]
        for i, r in np.ndindex(10, 2):
            vector = vectors[40 if (i, r) == (9, 1) else i + 10 * (r + 1)]
            items.append(item(f"{i}#r={r}", vector, parent=str(i), region=boxes[r]))
        engine.items.upsert(ADMIN, "c", Upsert(items=items))
        with engine.catalog.write() as tx:  # as if a model had made them
            (stored,) = collection_table.every(tx)
            features = [replace(each, regions=2) for each in stored.all_features]
            collection_table.save(tx, replace(stored, all_features=features))
        engine.restart()
        project = Project(engine)
        assert sorted(project.batch(size=100)) == names(range(3, 10))
        project.answer(ANN, {"3": None, "6": "dog"})
        project.mark(ANN, "cat", positive=["5#r=0", "5#r=1", "6#r=0"], negative=["4#r=0"])
        assert project.answered() == 6 and sorted(project.batch(size=100)) == [*"4789"]
        rows = project.table(include=["authors"])
        assert sorted(row["id"] for row in rows) == names(range(10))
        found = {x["id"]: (x["class"], x["author"]) for x in rows if x["confirmed"]}
        assert [found[each] for each in "356"] == [(None, "ann"), ("cat", "ann"), ("dog", "ann")]
        assert len(found) == 6 and [x["class"] for x in rows if x["id"] == "9"] == ["cat"]
