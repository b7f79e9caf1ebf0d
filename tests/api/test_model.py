"""Seeded histories of five callers. Every reply is compared with that of a plain model."""

import json
import random
from collections import Counter
from copy import copy

import pytest

from tests.support.api import ids, item
from tests.support.model import (
    USERS,
    Caller,
    Model,
    Refused,
    Unspecified,
    answers,
    disputed,
    is_project,
    prevailing,
)

ADMIN, WRITER = Caller("admin", "tenant"), Caller("writer", "tenant")
KIOSK = Caller("kiosk", "kiosk", public_only=True)
ANN, BOB = Caller("ann", "ann", token=True), Caller("bob", "bob", token=True, public_only=True)
CALLERS = {each.name: each for each in (ADMIN, WRITER, KIOSK, ANN, BOB)}
# So few that ids are used again, and people meet on the same items.
ITEMS, FILES, CLASSES = list("abcdefghij"), list("XYZ"), ["cat", "dog", "fox"]
LABELS = ("positive", "negative", "skip")
C = "/collections/c"


def lists(labels):
    """From a label for each id to the ids for each label."""
    return {says: [id for id in labels if labels[id] == says] for says in labels.values()}


class History:
    """A step is a caller's name, an action and its arguments, so a list of them can be replayed.

    The model's method of the action's name says what the request here must do.
    """

    def __init__(self, api):
        self.model, self.paths, self.rounds = Model(), {}, {}
        self.vectors = random.Random(0)
        api.collection(dim=4)
        self.api, self.apis = api, {}
        for name in CALLERS:
            self.admit(name)

    def admit(self, name):
        api, caller = self.api, CALLERS[name]
        limits = {"filter": {"public": True}} if caller.public_only else {}
        if caller.token:
            self.apis[name] = api.visitor(name, **limits)
        else:
            scope = {"admin": "admin", "writer": "write", "kiosk": "search"}[name]
            key = api.post("/keys", name=name, scope=scope, **limits)["key"]
            self.apis[name] = copy(api)
            self.apis[name].http = api.deployment.http(key)

    def take(self, who, action, *arguments):
        """What came of the step."""
        caller, api = CALLERS[who], self.apis[who]
        if action.startswith("read"):
            getattr(self, action)(caller, api, *arguments)
            return "done"
        try:
            expected = getattr(self.model, action)(caller, *arguments)
        except Unspecified:
            return "unspecified"
        except Refused as refusal:
            api.refused(*refusal.args, *getattr(self, action)(api, *arguments))
            return "refused"
        reply = api.call(*getattr(self, action)(api, *arguments))
        if action in ("start", "reopen", "start_project"):
            kind = "projects" if is_project(arguments[0]) else "sessions"
            self.paths[arguments[0]] = f"/{kind}/{reply['id']}"
        elif action in ("label", "answer", "clear_ignored"):
            assert (reply["round"] is not None) == expected
            self.rounds[arguments[1]] = reply["round"]
        elif action == "delete":
            assert reply["count"] == expected
        elif action == "erase":
            assert reply["sessions"] == expected
            self.apis[arguments[0]].refused(401, "GET", "/whoami")
            self.admit(arguments[0])
        return "unchanged" if expected in (False, 0) else "done"

    def path(self, name):
        return self.paths.get(name, "/projects/none" if is_project(name) else "/sessions/none")

    def upsert(self, api, items):
        written = [
            item(id, [self.vectors.gauss() for _ in range(4)], metadata={"public": p}, parent=file)
            for id, (p, file) in items.items()
        ]
        return "POST", f"{C}/items", {"items": written}

    def edit(self, api, changes):
        items = [{"id": id, "metadata": metadata} for id, metadata in changes.items()]
        return "PATCH", f"{C}/items", {"items": items}

    def delete(self, api, ids):
        return "POST", f"{C}/items/delete", {"ids": ids}

    def rename(self, api, pairs):
        return "POST", f"{C}/items/rename", {"items": [{"id": a, "to": pairs[a]} for a in pairs]}

    def start(self, api, name, shared, labels):
        return "POST", f"{C}/sessions", {"shared": shared, **lists(labels)}

    def start_project(self, api, name, shared):
        classes = {each: {} for each in CLASSES}
        return "POST", f"{C}/projects", {"name": name, "shared": shared, "classes": classes}

    def end(self, api, name):
        return "DELETE", self.path(name)

    def label(self, api, name, round, labels, settle=False):
        return "POST", f"{self.path(name)}/labels", {"settle": settle, "limit": 0, **lists(labels)}

    def answer(self, api, name, round, labels):
        body = {says: ids for says, ids in lists(labels).items() if says in ("skip", "clear")}
        body["answers"] = {id: says for id, says in labels.items() if says not in body}
        return "POST", f"{self.path(name)}/labels", body

    def clear_ignored(self, api, name, round):
        ignored = api.request("GET", self.path(name)).json().get("ignored", [])
        return self.label(api, name, round, dict.fromkeys(ignored, "clear"))

    def undo(self, api, name, round=None):
        body = {"round": self.rounds.get(round) or 10**6} if round else {}
        return "POST", f"{self.path(name)}/undo", body

    def erase(self, api, user):
        return "DELETE", f"/users?id={user}"

    def save(self, api, name, concept):
        session = self.path(name).split("/")[-1]
        return "POST", f"{C}/concepts", {"name": concept, "session": session, "new_version": True}

    def reopen(self, api, name, concept, shared):
        return "POST", f"{C}/sessions", {"concept": concept, "shared": shared}

    def read_items(self, caller, api):
        items, things = self.model.visible(caller), self.model.things(caller)
        listed = api.pages(f"{C}/items", "items", limit=6)
        assert [(each["id"], each["metadata"], each["parent"]) for each in listed] == [
            (each.id, each.metadata, each.parent and each.parent.id) for each in items
        ]
        assert api.get(C)["items"] == len(items)
        if not caller.token:
            found = api.post(f"{C}/items/lookup", ids=ITEMS + FILES)
            assert found["ids"] == {id: id for id in things}
            assert set(found["files"]) == things.keys() & FILES
            assert set(found["unknown"]) == {*ITEMS, *FILES} - things.keys()
        if caller.writes:
            found = api.post(f"{C}/items/labelled", ids=ITEMS + FILES)["ids"]
            assert sorted(found) == sorted(each.id for each in self.model.labelled())

    def opened(self, caller, api, name):
        try:
            return self.model.open(caller, name)
        except Refused:
            api.refused(404, "GET", self.path(name))

    def read_session(self, caller, api, name):
        if not (session := self.opened(caller, api, name)):
            return
        state, things = api.get(self.path(name)), self.model.things(caller)
        seen, gone = self.model.seen(caller, session), self.model.gone(caller, session)
        shown = [(id, says) for says in LABELS for id in state[says]]
        assert len(dict(shown)) == len(shown)
        assert {id: says for id, says in shown if id in things} == {
            thing.id: prevailing(said).says for thing, said in seen.items()
        }
        lost = {id: says for id, says in shown if id not in things}
        assert Counter(lost.values()) == Counter(prevailing(said).says for said in gone.values())
        assert set(state["ignored"]) <= lost.keys()
        more = len(state["ignored"]) - len(self.model.ignored(caller, session))
        assert 0 <= more <= len(self.model.perhaps_ignored(caller, session))
        assert state["can_undo"] == bool(session.undoable(caller))
        if session.kept is None:
            typed = {
                id for who, id in session.typed if who == caller.name or not caller.public_only
            }
            assert {id.split()[0] for id in lost} <= typed

        self.check_labels(api.get(f"{self.path(name)}/labels", limit=100), seen)
        self.check_disagreements(api.get(f"{self.path(name)}/disagreements", limit=100), seen)
        ranking = api.pages(f"{self.path(name)}/ranking", limit=6)
        assert sorted(ids(ranking)) == sorted(t.id for t in self.model.ranked(caller, session))

    def check_labels(self, reply, seen):
        counting = {thing.id: prevailing(said) for thing, said in seen.items()}
        for says in ("positive", "negative"):
            assert {each["id"]: each["author"] for each in reply[says]} == {
                id: each.author for id, each in counting.items() if each.says == says
            }

    def check_disagreements(self, reply, seen):
        expected = {
            thing.id: (prevailing(said).says, {each.author: each.says for each in said})
            for thing, said in seen.items()
            if disputed(said)
        }
        assert {
            each["id"]: (each["label"], {o["author"]: o["label"] for o in each["opinions"]})
            for each in reply["results"]
        } == expected
        compared = sum(len(answers(said)) > 1 for said in seen.values())
        assert (reply["total"], reply["compared"]) == (len(expected), compared)

    def read_export(self, caller, api, name):
        if not (session := self.opened(caller, api, name)):
            return
        job = api.post(f"{self.path(name)}/exports", content="labels", format="jsonl")
        lines = api.http.get(api.result(job)["url"]).iter_lines()
        rows, seen = list(map(json.loads, lines)), self.model.seen(caller, session)
        assert len(set(ids(rows))) == len(rows)
        if is_project(name):
            self.check_classes(rows, seen)
            classes = api.get(self.path(name))["sessions"].values()
            positives = [id for each in classes for id in api.get(f"/sessions/{each}")["positive"]]
            assert all(positives.count(thing.id) <= 1 for thing in seen)
        else:
            assert {row["id"]: (row["label"], row.get("disputed", False)) for row in rows} == {
                thing.id: (prevailing(said).says, disputed(said)) for thing, said in seen.items()
            }

    def check_classes(self, rows, seen):
        confirmed, expected = {row["id"]: row["class"] for row in rows if row["confirmed"]}, {}
        for thing, said in seen.items():
            votes, most = [each.says for each in answers(said)], prevailing(said).says
            if 2 * votes.count(most) > len(votes):
                expected[thing.id] = most
            elif votes:  # without a majority, no class may be confirmed that nobody gave
                assert confirmed.pop(thing.id, None) in (None, *votes)
        assert confirmed == expected


def steps(model, rng, count):
    """Mostly calls that can succeed in the model's present state, each followed by reads."""

    def some(values, most=3):
        return rng.sample(list(values), min(len(values), rng.randint(1, most)))

    def usually(likely, other):
        return likely if likely and rng.random() < 0.9 else other

    def new_items(ids):
        return {id: (rng.random() < 0.7, rng.choice([None, None, None, *FILES])) for id in ids}

    def write(number):
        who, things = rng.choice(["admin", "writer"]), model.things()
        action = rng.choice(["upsert", "upsert", "edit", "edit", "rename", "rename", "delete"])
        if action == "upsert":
            absent = [id for id in ITEMS if id not in things]
            return who, action, new_items(some(absent) + some(ITEMS, 1))
        if action == "edit":
            chosen = some(usually([each.id for each in model.items], ITEMS))
            return who, action, {id: {"public": rng.random() < 0.5, "n": number} for id in chosen}
        kind = rng.choice([ITEMS, ITEMS, FILES])
        if action == "delete":
            return who, action, some(kind, 1 if kind is FILES else 2)
        present = usually([id for id in kind if id in things], kind)
        old = rng.sample(present, min(len(present), rng.randint(2, 3)))
        free = usually([id for id in kind if id in old or id not in things], kind)
        new = rng.choice([old[1:] + old[:1], rng.sample(free, len(free))])
        return who, action, dict(zip(old, new, strict=False))

    def begin(number, caller):
        name, shared = f"session {number}", rng.random() < 0.6
        if not any(map(is_project, model.sessions)):
            return "start_project", f"project {number}", rng.random() < 0.8
        if rng.random() < (0.7 if (caller.owner, "k") in model.concepts else 0.05):
            return "reopen", name, "k", shared
        labels = {id: rng.choice(LABELS[:2]) for id in some(model.things(caller))}
        return "start", name, shared, labels

    def work(number, caller, name):
        session, round, dice = model.sessions[name], f"round {number}", rng.random()
        if dice < 0.1:
            return "undo", name
        if dice < 0.2 and session.rounds:
            return "undo", name, rng.choice(usually(session.undoable(caller), list(session.rounds)))
        visible = usually(model.things(caller), ITEMS)
        if is_project(name):
            chosen = some([id for id in visible if id in ITEMS[:5]], 4)
            choices = [*CLASSES, "cat", "cat", None, "skip", "clear"]
            return "answer", name, round, {id: rng.choice(choices) for id in chosen}
        if dice < 0.35 and model.ignored(caller, session):
            return "clear_ignored", name, round
        if dice > 0.85:
            return "save", name, "k"
        choices = [*LABELS, *LABELS[:2], "clear"]
        labels = {id: rng.choice(choices) for id in some(visible, 5)}
        return "label", name, round, labels, session.shared and rng.random() < 0.15

    def openers(name):
        session = model.sessions[name]
        return [each for each in CALLERS.values() if session.shared or session.managed_by(each)]

    def reads(name, callers, export):
        for caller in callers:
            if not is_project(name):
                yield caller.name, "read_session", name
            if export and not caller.token:
                yield caller.name, "read_export", name

    everyone = list(CALLERS.values())
    yield "admin", "upsert", new_items(ITEMS)
    for number in range(count):
        dice, name = rng.random(), rng.choice(list(model.sessions) or [None])
        if len(model.sessions) < 4:
            caller = rng.choice([*everyone, ADMIN, KIOSK])
            step = caller.name, *begin(number, caller)
            name = step[2]
        elif dice < 0.3:
            step = write(number)
        elif dice < 0.33:
            step = rng.choice(["admin", "writer"]), "erase", rng.choice(USERS)
        else:
            caller = rng.choice(usually(openers(name), everyone))
            step = caller.name, *(("end", name) if dice < 0.39 else work(number, caller, name))
        yield step
        if dice < 0.4:
            yield rng.choice(everyone).name, "read_items"
        if name in model.sessions:
            reader = rng.choice(usually(openers(name), everyone))
            yield from reads(name, [reader], export=rng.random() < 0.15 + 0.3 * is_project(name))
    for caller in everyone:
        yield caller.name, "read_items"
    for name in model.sessions:
        yield from reads(name, everyone, export=True)


@pytest.mark.parametrize("seed", range(2))
def test_every_reply_agrees_with_the_model(api, seed):
    history, outcomes = History(api), Counter()
    for step in steps(history.model, random.Random(seed), 200):
        print(step)  # pytest shows the history of a test that fails
        outcomes[step[1], history.take(*step)] += 1
    actions = {action for action, _ in outcomes}
    assert len(actions) == 17 and all(outcomes[action, "done"] for action in actions), outcomes


SHARED = ("admin", "start", "session", True, {})
RARE = {
    "what others say of a hidden item stays hidden": [
        SHARED,
        ("bob", "label", "session", 1, {"a": "negative"}),
        ("admin", "edit", {"a": {"public": False}}),
        ("ann", "label", "session", 2, {"a": "positive"}),
        ("bob", "read_session", "session"),
    ],
    "agreeing with a settled label outlasts its undo": [
        SHARED,
        ("admin", "label", "session", 1, {"a": "positive"}, True),
        ("writer", "label", "session", 2, {"a": "positive"}, True),
        ("admin", "undo", "session"),
        ("admin", "read_session", "session"),
    ],
    "agreeing with a label that has no author is an opinion": [
        ("ann", "start", "first", False, {"a": "positive"}),
        ("admin", "save", "first", "k"),
        ("admin", "reopen", "session", "k", True),
        ("bob", "label", "session", 1, {"a": "positive"}),
        ("writer", "label", "session", 2, {"a": "negative"}),
        ("admin", "read_session", "session"),
    ],
    "an answer outlasts the undo of the one that it replaced": [
        ("admin", "start_project", "project", False),
        ("admin", "answer", "project", 1, {"a": "cat"}),
        ("admin", "answer", "project", 2, {"a": None}),
        ("admin", "undo", "project", 1),
        ("admin", "read_export", "project"),
    ],
    "correcting a disputed answer gives no second class": [
        ("admin", "start_project", "project", True),
        ("ann", "answer", "project", 1, {"a": "cat"}),
        ("bob", "answer", "project", 2, {"a": "dog"}),
        ("ann", "answer", "project", 3, {"a": "fox"}),
        ("admin", "read_export", "project"),
    ],
}


@pytest.mark.parametrize("name", RARE)
def test_histories_that_seeds_seldom_reach(api, name):
    history = History(api)
    for step in [("admin", "upsert", {"a": (True, None), "b": (True, None)}), *RARE[name]]:
        assert history.take(*step) == "done"
