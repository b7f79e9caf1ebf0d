"""Counts of events, for a search and for a concept, and material that is unlike what was taught."""

import json

import numpy as np
import pytest

from tests.support.api import item
from tests.support.recorders import CALL, CALM, DIM, LABELS, POND, QUIET, STORM, STORMY, recording
from warmer.schemas import limits


@pytest.fixture
def pond(api):
    collection = api.collection(dim=DIM, distance="euclidean")
    api.post(f"{collection}/items", items=POND)
    return collection


def saved(api, collection, session):
    api.post(f"{collection}/concepts", name="calls", session=session.split("/")[-1])
    return f"{collection}/concepts/calls"


def column(reply, name="events"):
    return {group["value"]: group[name] for group in reply["groups"]}


def test_events_are_counted_where_they_start_beside_what_was_recorded(api, pond):
    session = api.session(pond, **LABELS)
    for source in (session, saved(api, pond, session)):
        hours = api.get(f"{source}/events", by="hour")
        assert [
            (each["value"], each["events"], each["seconds"], each["per_hour"])
            for each in hours["groups"]
        ] == [
            ("2026-05-01T23:00", 3, 60, 180),
            ("2026-05-02T00:00", 3, 120, 90),
            ("2026-05-02T03:00", 0, 30, 0),
        ]
        assert not hours["warnings"]
        for each in (*hours["groups"], hours["total"]):
            assert each["range"][0] <= each["events"] <= each["range"][1] <= each["events"] + 4
        for by, wanted in {
            None: {},
            "day": {"2026-05-01": 3, "2026-05-02": 3},
            "hour_of_day": {0: 3, 3: 0, 23: 3},
            "file": {"a": 4, "b": 0, "c": 2},
            "site": {"pond": 4, "wood": 2},
            "metadata.file": {None: 6},
        }.items():
            reply = api.get(f"{source}/events", by=by)
            assert [*column(reply).items()] == [*wanted.items()]
            assert reply["total"] == hours["total"]
        in_wood = {"filter": json.dumps({"site": "wood"}), "by": "file"}
        assert column(api.get(f"{source}/events", **in_wood, merge_gap=2.5)) == {"c": 1}


@pytest.mark.parametrize("settings", [{}, {"group_by": "parent"}, {"filter": {"site": "pond"}}])
def test_the_count_is_that_of_a_merged_export(api, pond, settings):
    frames = [item(f"f{n}", QUIET + (n != 2) * CALL, parent="f", time=9 * n) for n in range(5)]
    api.post(f"{pond}/items", items=[*frames, item("alone", QUIET + CALL)])
    session = api.session(pond, **LABELS, **settings)
    api.post(f"{session}/labels", positive=["b#t=25"], skip=["a#t=87.5", "a#t=90"])
    api.post(f"{session}/labels", negative=["c#t=27.5", "c#t=30"])
    for asked in ({}, {"cutoff": 0.02}, {"cutoff": 1e9}):
        rows = api.result(api.post(f"{session}/exports", merge=True, **asked))["rows"]
        assert api.get(f"{session}/events", **asked)["total"]["events"] == rows


def test_pictures_are_counted_but_raise_no_rate(api, pond):
    session = api.session(pond, **LABELS)
    before = api.get(f"{session}/events", cutoff=0.3)["total"]
    api.post(f"{pond}/items", items=[item("picture", QUIET + CALL)])
    api.post(f"{session}/labels", positive=["picture"])
    after = api.get(f"{session}/events", cutoff=0.3)["total"]
    assert after["events"] == before["events"] + 1
    assert after["per_hour"] == before["per_hour"] > 0


def test_a_range_closes_when_everything_is_labelled(api, pond):
    right = [each["id"] for each in POND if each["vectors"]["v"][0] > 2]
    wrong = [each["id"] for each in POND if each["id"] not in right]
    reply = api.get(f"{api.session(pond, positive=right, negative=wrong)}/events", by="file")
    assert column(reply, "range") == {"a": [4, 4], "b": [0, 0], "c": [2, 2]}


def test_items_without_a_time_of_day_are_set_apart(api, pond):
    odd = {"day": "2026-05-09", "word": "dawn", "number": 7, "late": "9999-12-31T23:59:59"}
    parts = [x for name, when in odd.items() for x in recording(name, 20, [11], captured=when)]
    api.post(f"{pond}/items", items=parts)
    events = f"{api.session(pond, **LABELS)}/events"
    hours, days = (api.get(events, by=by) for by in ("hour", "day"))
    assert (column(hours)[None], column(days)[None], column(days)["2026-05-09"]) == (4, 3, 1)
    assert "'captured' does not give the hour" in hours["warnings"][0]
    assert api.get(events, by="sight")["warnings"] == ["no item has the field 'sight'"]
    nothing = api.get(events, by="hour", filter='{"site": "moon"}')
    assert (nothing["groups"], nothing["total"]["range"]) == ([], [0, 0])
    for bad in ({"merge_gap": "nan"}, {"merge_gap": -1}, {"filter": "{"}, {"by": ""}):
        api.refused(422, "GET", events, params=bad)
    api.refused(409, "GET", f"{api.session(pond)}/events")


def test_too_many_groups_are_refused(api):
    vectors = np.random.default_rng(0).normal(size=(limits.EVENT_GROUPS + 1, 2))
    events = f"{api.session(api.collection(vectors), positive=['0'])}/events"
    assert "more than 10,000 groups" in api.refused(422, "GET", events, params={"by": "file"})
    fewer = api.get(events, by="file", filter='{"$id": {"$ne": "1"}}')
    assert len(fewer["groups"]) == limits.EVENT_GROUPS


def test_a_token_counts_only_what_it_may_see(api, pond):
    ann = api.visitor("ann", filter={"site": "pond"}, fields=["site"])
    labels = {kind: [x for x in ids if x[0] != "c"] for kind, ids in LABELS.items()}
    events = f"{ann.session(pond, **labels)}/events"
    assert column(ann.get(events, by="file")) == {"a": 4, "b": 0}
    assert column(ann.get(events, by="site"), "seconds") == {"pond": 150}
    for hidden in ({"by": "hour"}, {"by": "metadata.captured"}, {"filter": '{"captured": "2026"}'}):
        assert "'captured'" in ann.refused(403, "GET", events, params=hidden)


def test_the_night_with_other_noise_is_named_until_it_has_been_taught(api, pond):
    session = api.session(pond, **LABELS)
    concept = saved(api, pond, session)
    revision = api.post(f"{pond}/items", items=CALM)["revision"]
    assert not api.get(f"{concept}/matches")["warnings"]
    api.post(f"{pond}/items", items=STORMY)
    (warning,) = api.get(f"{concept}/matches")["warnings"]
    assert warning.startswith("1 file is unlike") and warning.endswith(": 'd'")
    for source in (session, concept):
        days = api.get(f"{source}/events", by="day")
        assert [day for day, unlike in column(days, "unlike").items() if unlike] == ["2026-05-03"]
        assert [day for day, ends in column(days, "range").items() if not ends] == ["2026-05-03"]
        assert (days["total"]["unlike"], days["total"]["range"]) == (True, None)
        assert days["warnings"] == [warning]
    assert [*column(api.get(f"{concept}/events", by="file", since=revision))] == ["d"]

    assert api.get(f"{saved(api, pond, api.session(pond, concept='calls'))}/matches")["warnings"]
    further = api.session(pond, concept="calls", positive=["d#t=20"], negative=["d#t=40"])
    reply = api.get(f"{saved(api, pond, further)}/events", by="file")
    assert (column(reply)["d"], reply["warnings"]) == (1, [])
    assert api.get(f"{concept}/events", version=1)["total"]["unlike"]


def test_pictures_in_another_collection_are_told_by_folder(api, pond):
    concept, rng = saved(api, pond, api.session(pond, **LABELS)), np.random.default_rng(0)
    vectors = np.repeat([QUIET, STORM], 20, axis=0) + 0.2 * rng.normal(size=(40, DIM))
    folders = lambda n: {"folder": "sun" if n < 20 else "fog"}  # noqa: E731
    api.collection(vectors, folders, name="trap", distance="euclidean")
    (warning,) = api.get(f"{concept}/matches", within="trap")["warnings"]
    assert warning.startswith("1 folder is unlike") and warning.endswith(": 'fog'")
    reply = api.get(f"{concept}/events", within="trap", by="folder")
    assert column(reply, "unlike") == {"fog": True, "sun": False}
    assert reply["warnings"][-1].startswith("1 group is unlike")
    assert (reply["total"]["seconds"], reply["total"]["per_hour"]) == (0, None)

    api.post(f"{pond}/items/delete", filter={"site": {"$exists": True}})
    assert "cannot tell" in api.get(f"{concept}/events", within="trap")["warnings"][0]
