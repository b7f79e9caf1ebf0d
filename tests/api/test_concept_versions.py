"""A concept keeps its labels: it is reopened, saved again, and taken to another collection."""

import pytest

from tests.support.api import clusters, ids, item

LABELS = {"positive": ["0", "5", "10"], "negative": ["1", "2", "3", "4"], "weights": {"5": 3}}


@pytest.fixture
def zeros(api, small):
    session = api.session(small, filter={"n": {"$lt": 90}}, reorder=False, **LABELS)
    api.post(f"{session}/labels", skip=["15"])
    api.post(f"{small}/concepts", name="zeros", session=session.split("/")[-1])
    return session


def save(api, collection, session, **body):
    return api.post(f"{collection}/concepts", name="zeros", session=session.split("/")[-1], **body)


def test_a_reopened_concept_is_its_session_again(api, small, zeros):
    before, labelled = api.get(f"{zeros}/ranking")["results"], api.get(f"{zeros}/labels")
    api.call("DELETE", zeros)
    again = api.visitor("ann").refused(403, "POST", f"{small}/sessions", {"concept": "zeros"})
    assert "token" in again
    session = api.session(small, concept="zeros")
    assert api.get(f"{session}/ranking")["results"] == before
    assert api.get(f"{session}/labels")["positive"] == labelled["positive"]
    state = api.get(session)
    assert (state["skip"], state["weights"], state["concept"]["version"]) == (["15"], {"5": 3}, 1)
    assert api.post(f"{small}/search", concept="zeros")["results"] == before

    changed = api.get(api.session(small, concept="zeros", filter=None, negative=["10"]))
    assert (changed["filter"], changed["reorder"], changed["positive"]) == (None, False, ["0", "5"])
    api.colleague("search").refused(404, "POST", f"{small}/sessions", {"concept": "zeros"})
    api.refused(422, "POST", f"{small}/sessions", {"concept_version": 1})


def test_saving_again_keeps_the_earlier_version(api, small, zeros):
    concept, probe = f"{small}/concepts/zeros", {"vectors": [{"v": clusters(100)[6].tolist()}]}
    first = api.post(f"{concept}/score", **probe)
    session = api.session(small, concept="zeros")
    api.post(f"{session}/labels", positive=["1", "11"])
    assert save(api, small, session)["version"] == 2
    assert api.post(f"{concept}/score", **probe)["scores"][0]["match"]
    assert api.post(f"{concept}/score?version=1", **probe) == first
    assert (
        api.get(api.session(small, concept="zeros", concept_version=1))["positive"]
        == LABELS["positive"]
    )

    body = {"name": "zeros", "session": zeros.split("/")[-1]}
    assert "new_version" in api.refused(409, "POST", f"{small}/concepts", body)
    save(api, small, zeros, new_version=True)
    versions = api.get(f"{concept}/versions")["concepts"]
    assert [(each["version"], each["positives"]) for each in versions] == [(3, 3), (2, 5), (1, 3)]
    assert "no version 4" in api.refused(404, "GET", f"{concept}?version=4")
    api.call("DELETE", concept)
    assert save(api, small, zeros)["version"] == 1
    api.refused(404, "GET", f"{concept}?version=2")


def test_its_labels_teach_after_their_items_and_the_concept_are_gone(api, small, zeros):
    api.post(f"{small}/items/delete", ids=["0", "5", "10", "1"])
    session = api.session(small, concept="zeros")
    api.call("DELETE", f"{small}/concepts/zeros")
    page = api.get(f"{session}/ranking", limit=10, explain=True)
    assert {int(each) % 5 for each in ids(page)} == {0} and page["results"][0]["because"] == []
    state = api.get(session)
    assert (state["ignored"], state["concept"]["examples"]) == ([], 4)
    assert len(api.result(api.post(f"{session}/batches"))["items"]) == 10
    assert set(ids(api.get(f"{session}/doubts"))) == {"2", "3", "4"}
    api.post(f"{session}/labels", clear=["0"], positive=["1"])
    saved = save(api, small, session)
    assert (saved["positives"], saved["negatives"]) == (3, 3)


def test_a_concept_goes_to_another_collection_with_the_same_features(api, small, zeros):
    vectors = clusters(200)
    other = api.collection(vectors[101:], name="other")  # the same ids stand for other things
    api.post(f"{other}/items", items=[item(2, clusters(100)[2])])

    def kinds(results):
        return {(int(each) + 101) % 5 for each in ids(results)}

    matches = api.get(f"{small}/concepts/zeros/matches", within="other")
    assert kinds(matches) == {0} and len(matches["results"]) > 10
    session = api.session(other, concept="zeros", concept_collection="c")
    state = api.get(session)
    assert (state["positive"], state["negative"], state["filter"]) == ([], ["2"], None)
    assert kinds(api.post(f"{session}/labels", negative=["0"], limit=15)) == {0}
    export = api.result(api.post(f"{session}/exports", format="jsonl"))
    assert 10 < export["rows"] < 25
    saved = save(api, other, session)
    assert (saved["positives"], saved["negatives"]) == (3, 5)
    assert api.get(api.session(other, concept="zeros"))["concept"]["examples"] == 6

    api.refused(422, "GET", f"{small}/concepts/zeros/matches?within=%00")
    unlike = api.collection(vectors, name="unlike", distance="euclidean")
    body = {"concept": "zeros", "concept_collection": "c"}
    assert "feature 'v'" in api.refused(409, "POST", f"{unlike}/sessions", body)
    assert "feature 'v'" in api.refused(409, "GET", f"{small}/concepts/zeros/matches?within=unlike")


def test_a_revoked_keys_concepts_pass_to_the_shared_set(api, small, zeros):
    leaver, other, long = api.colleague("search"), api.colleague("search"), "x" * 64
    save(other, small, other.session(small, positive=["2"]))
    api.post(f"{small}/concepts", name=long, session=zeros.split("/")[-1])
    session = leaver.session(small, positive=["1"])
    for name in ("zeros", "zeros-2", long):
        leaver.post(f"{small}/concepts", name=name, session=session.split("/")[-1])
    leaver.post(f"{session}/labels", positive=["6"])
    save(leaver, small, session, new_version=True)

    api.call("DELETE", f"/keys/{leaver.get('/whoami')['key_id']}")
    listed = {each["name"]: each["positives"] for each in api.get(f"{small}/concepts")["concepts"]}
    assert listed == {"zeros": 3, "zeros-2": 1, "zeros-3": 2, long: 3, f"{long[:62]}-2": 1}
    versions = api.get(f"{small}/concepts/zeros-3/versions")["concepts"]
    assert [(each["name"], each["version"]) for each in versions] == [
        ("zeros-3", 2),
        ("zeros-3", 1),
    ]
    assert api.get(api.session(small, concept="zeros-3", concept_version=1))["positive"] == ["1"]
    api.call("DELETE", f"{small}/concepts/zeros-3")
    assert other.get(f"{small}/concepts/zeros")["positives"] == 1
