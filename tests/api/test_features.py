import numpy as np

from tests.support.api import clusters, ids, item, names


def test_a_live_collection_moves_to_new_vectors_and_sessions_keep_their_labels(api):
    size = 2500  # large enough for an index
    collection = api.collection(clusters(size, kinds=5))
    new = clusters(size, kinds=7, dim=8, spread=0.1, seed=1)
    session = api.session(
        collection, positive=["0", "35"], query={"vectors": {"v": clusters(1)[0].tolist()}}
    )
    api.post(f"{collection}/concepts", name="old", session=session.split("/")[-1])
    before = api.get(f"{session}/ranking")
    from_item, plain = api.session(collection, query={"item": "0"}), api.session(collection)
    assert before["warnings"] == api.get(from_item)["warnings"] == []

    added = api.post(f"{collection}/features", name="w", dim=8, distance="euclidean")
    assert (list(added["features"]), list(added["pending_features"])) == (["v"], ["w"])
    rows = [{"id": str(i), "vector": vector} for i, vector in enumerate(new.tolist())]
    api.post(f"{collection}/features/w/vectors", items=rows[:-1])
    assert ids(api.get(f"{session}/ranking")) == ids(before)
    early = api.ended(api.post(f"{collection}/features/switch", activate=["w"], drop=["v"]))
    assert (early["status"], f"'{size - 1}'" in early["error"]) == ("failed", True)

    api.post(f"{collection}/features/w/vectors", items=rows[-1:])
    api.post(f"{collection}/items/delete", ids=["7"])
    switch = api.post(f"{collection}/features/switch", activate=["w"], drop=["v"])
    assert api.result(switch) == {"features": ["w"]}
    assert {int(i) % 7 for i in ids(api.get(f"{session}/ranking", limit=100))} == {0}
    state = api.get(session)
    assert (state["positive"], state["query"]["vectors"]) == (["0", "35"], False)
    (warning,) = state["warnings"]
    assert "no longer uses the vectors" in warning and api.get(plain)["warnings"] == []
    assert "no longer uses the item" in api.get(f"{from_item}/ranking")["warnings"][0]
    assert api.call("PATCH", from_item, {"query": {"item": "0"}})["warnings"] == []
    np.testing.assert_array_equal(api.get(f"{collection}/items/3")["vectors"]["w"], new[3])
    assert sorted(ids(api.pages(f"{session}/ranking", limit=1000))) == sorted(
        set(names(range(size))) - {"0", "35", "7"}
    )

    api.refused(409, "GET", f"{session}/ranking", params={"cursor": before["next_cursor"]})
    assert "no feature 'v'" in api.refused(
        422, "POST", f"{collection}/items", {"items": [item("x", range(16))]}
    )
    assert "dropped" in api.refused(409, "GET", f"{collection}/concepts/old/matches")
    assert api.post(f"{collection}/concepts/old/score", vectors=[{"v": clusters(1)[0].tolist()}])[
        "scores"
    ][0]["match"]


def test_mistakes_about_features_are_named(api, small):
    assert "already" in api.refused(409, "POST", f"{small}/features", {"name": "v", "dim": 2})
    assert "at least one" in api.refused(422, "POST", f"{small}/features/switch", {"drop": ["v"]})
    assert "active" in api.refused(409, "POST", f"{small}/features/v/vectors", {"items": []})
    assert "no encoder 'x'" in api.refused(
        422, "POST", f"{small}/features", {"name": "w", "encoder": "x"}
    )
    api.post(f"{small}/features", name="w", dim=2)
    assert "send its vectors" in api.refused(422, "POST", f"{small}/features/w/fill")
    rows = [{"id": "nobody", "vector": [1, 2]}]
    assert "nobody" in api.refused(404, "POST", f"{small}/features/w/vectors", {"items": rows})
    api.call("DELETE", f"{small}/features/w")
    assert api.get(small)["pending_features"] == {}
