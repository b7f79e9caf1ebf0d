"""A search's matches are the same in its count, its export, its facets and its concept."""

import json

import pytest

from tests.api.test_parts import LABELS, exported, name, parents, recordings  # noqa: F401
from tests.support.api import clusters, ids, item, names

TAUGHT = {"positive": ["0", "5", "10", "50"], "negative": ["1", "2", "3", "4"]}


def save(api, collection, session, **body):
    body |= {"name": "k", "session": session.split("/")[-1], "new_version": True}
    api.post(f"{collection}/concepts", **body)
    return f"{collection}/concepts/k/matches"


def agreed(api, collection, session, **cutoff):
    """By id, whether each match is confirmed."""

    def facts(rows):
        return {each["id"]: (each["confirmed"], each["probability"]) for each in rows}

    rows, counted = exported(api, session, **cutoff), api.get(f"{session}/cutoff", **cutoff)
    confirmed = sum(row["confirmed"] for row in rows)
    assert (counted["confirmed"], counted["predicted"]) == (confirmed, len(rows) - confirmed)
    if not cutoff:
        assert api.get(f"{session}/fields")["items"] == len(rows)
    matches = api.pages(save(api, collection, session, **cutoff), limit=7)
    assert sorted(ids(matches)) == sorted(ids(rows))
    assert facts(matches) == {key: pytest.approx(each) for key, each in facts(rows).items()}
    return {row["id"]: row["confirmed"] for row in rows}


def test_labels_outside_the_filter_teach_but_do_not_count(api, small):
    session = api.session(small, filter={"n": {"$gte": 50}}, **TAUGHT)
    assert agreed(api, small, session) == {str(n): n == 50 for n in range(50, 100, 5)}
    assert len(exported(api, session, content="labels")) == 8

    audit = api.post(f"{session}/audits", size=100)
    right = names(range(55, 100, 5))
    wrong = [*set(ids(audit["items"])) - set(right)]
    answered = api.post(f"/audits/{audit['id']}/labels", positive=right, negative=wrong)
    assert answered["estimate"]["matches"]["value"] == 10
    assert api.get(f"{session}/progress")["expected"]["matches"] == 10


@pytest.mark.parametrize("kind", [4, "no item's"])
def test_a_reopened_concept_finds_nothing_where_nothing_matches(api, small, kind):
    save(api, small, api.session(small, **TAUGHT))
    session = api.session(small, concept="k", filter={"kind": kind}, target_recall=0.9)
    assert agreed(api, small, session, cutoff=0.5) == {}
    assert not any(agreed(api, small, session).values())
    assert api.get(f"{session}/progress")["expected"]["matches"] < 2
    audit = api.post(f"{session}/audits")
    answered = api.post(f"/audits/{audit['id']}/labels", negative=ids(audit["items"]))
    assert answered["estimate"]["matches"]["value"] == 0


def test_candidates_limit_a_session_but_not_its_concept(api, small):
    session = api.session(small, candidates=names(range(8, 22)), **TAUGHT)
    rows = exported(api, session, cutoff=0.5)
    assert {row["id"]: row["confirmed"] for row in rows} == {"10": True, "15": False, "20": False}
    assert api.get(f"{session}/cutoff")["confirmed"] == 1
    assert {"0", "15", "40"} < set(ids(api.pages(save(api, small, session, cutoff=0.5))))


def test_a_concept_keeps_what_people_decided_whatever_the_scores(api, small):
    clicks = {"weights": {"1": 0.5, "10": 0.5}}
    session = api.session(small, shared=True, **TAUGHT, **clicks)
    api.post(f"{session}/labels", skip=["15"], negative=["25"])
    api.colleague("search").post(f"{session}/labels", positive=["25"])  # a tie
    audit = api.post(f"{session}/audits", size=100)
    api.post(f"/audits/{audit['id']}/labels", positive=["6"], negative=["20"])

    assert agreed(api, small, session, cutoff=100) == dict.fromkeys(["0", "5", "50", "6"], True)
    everything = agreed(api, small, session, cutoff=-100)
    assert set(names(range(100))) - everything.keys() == {"2", "3", "4", "15", "20"}


def test_an_audits_answers_outlast_a_new_version_and_teach_nothing(api, small):
    session = api.session(small, **TAUGHT)
    audit = api.post(f"{session}/audits", size=100)
    api.post(f"/audits/{audit['id']}/labels", positive=["6", "7"], negative=["20", "25"])
    save(api, small, session)
    again = api.session(small, concept="k", positive=["25"])
    api.post(f"{again}/labels", negative=["7"])
    matches = agreed(api, small, again)
    assert [matches.get(each) for each in ("6", "7", "20", "25")] == [True, None, None, True]
    assert "6" not in api.get(again)["positive"]


def test_a_concepts_filter_holds_for_later_items_but_not_in_another_collection(api, small):
    matches = save(api, small, api.session(small, filter={"n": {"$lt": 60}}, **TAUGHT), cutoff=-100)
    vectors, before = clusters(100), api.get(matches)
    assert before["filter"] == {"n": {"$lt": 60}}
    api.post(
        f"{small}/items", items=[item(f"n{n}", vectors[5], metadata={"n": n}) for n in (7, 70)]
    )
    assert ids(api.get(matches, since=before["revision"])) == ["n7"]

    api.collection(vectors[[0, 1, 7]], name="other")  # here 2 is another thing
    there = api.get(matches, within="other")
    assert {each["id"]: each["confirmed"] for each in there["results"]} == {"0": True, "2": False}
    assert there["filter"] is None


@pytest.mark.parametrize("group_by", [None, "parent"])
def test_a_file_is_confirmed_only_by_what_passes_the_filter(api, recordings, group_by):  # noqa: F811
    settings = {"group_by": group_by, "filter": {"$time": {"$lt": 6}, "site": {"$ne": 2}}}
    session = api.session(recordings, **LABELS, **settings)
    late, early = f"{name(9)}#9", f"{name(24)}#0"
    api.post(f"{session}/labels", positive=[late, early], negative=[f"{name(0)}#0"])
    matches = agreed(api, recordings, session, cutoff=-100)
    confirmed = {each.partition("#")[0] for each, is_sure in matches.items() if is_sure}
    assert confirmed == {name(0), name(4), name(24)}
    assert f"{name(0)}#0" not in matches
    files = [each.partition("#")[0] for each in matches]
    assert set(files) == {name(n) for n in range(48) if n % 3 != 2 and n not in (1, 3)}
    assert (len(set(files)) == len(files)) == bool(group_by)
    if group_by:  # among items, facets count a positive file and its matching part as one
        agreed(api, recordings, session)


def test_a_concept_goes_by_file_in_another_collection_too(api, recordings):  # noqa: F811
    matches = save(
        api, recordings, api.session(recordings, group_by="parent", **LABELS), cutoff=-100
    )
    call = api.get(f"{recordings}/items", id=f"{name(0)}#0")["vectors"]["v"]
    other = api.collection(dim=24, name="other")
    api.post(f"{other}/items", items=[item(at, call, parent="a", time=at) for at in range(3)])
    assert parents(api.pages(matches, within="other")) == ["a"]
    there = api.session(other, concept="k", concept_collection="c")
    assert parents(exported(api, there, cutoff=-100)) == ["a"]


def test_a_projects_table_keeps_to_its_filter(api, small):
    classes = {"a": {"positive": ["0", "50"]}, "b": {"positive": ["1"]}}
    made = api.post(f"{small}/projects", name="p", classes=classes, filter={"n": {"$gte": 50}})

    def table(**body):
        job = api.post(f"/projects/{made['id']}/exports", format="jsonl", **body)
        return sorted(ids(map(json.loads, api.http.get(api.result(job)["url"]).iter_lines())))

    assert (table(), table(content="labels")) == (names(range(50, 100)), ["0", "1", "50"])
