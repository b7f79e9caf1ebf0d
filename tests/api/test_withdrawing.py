"""What a mirror needs of the API: stamps, and removals that keep labels."""

from tests.support.api import clusters, ids, item
from warmer.schemas import limits

VECTORS = clusters(100)


def test_stamps_are_listed_and_never_shown_with_an_item(api):
    path, count = api.collection(dim=1, distance="euclidean"), limits.ITEMS_PER_WRITE
    api.post(f"{path}/items", items=[item(n, [n], stamp=f"s{n}") for n in range(count)])
    api.post(f"{path}/items", items=[item("last", [1], stamp="z"), item("own", [1])])
    first = api.get(f"{path}/stamps")
    second = api.get(f"{path}/stamps", cursor=first["next_cursor"])
    assert first["stamps"] == {str(n): f"s{n}" for n in range(count)}
    assert second == {"stamps": {"last": "z"}, "next_cursor": None}
    assert "stamp" not in api.get(f"{path}/items/last")


def test_a_withdrawn_item_and_its_parent_come_back_with_their_labels(api, small):
    part = item("part", VECTORS[1], parent="film")
    api.post(f"{small}/items", items=[part])
    session = api.session(small, positive=["0", "1", "2", "film"])
    before = ids(api.get(f"{session}/ranking", limit=100))
    assert api.post(f"{small}/items/withdraw", ids=["0", "1", "5", "part", "x"])["count"] == 4
    assert "5" not in ids(api.get(f"{session}/ranking", limit=100))
    api.refused(404, "GET", f"{small}/items/0")
    api.post(f"{small}/items", items=[part, *(item(n, VECTORS[n]) for n in (0, 1, 5))])
    assert set(ids(api.get(f"{session}/ranking", limit=100))) == set(before)
    assert api.post(f"{small}/items/labelled", ids=["0", "1", "5", "film"])["ids"] == [
        "0",
        "1",
        "film",
    ]


def test_a_delete_or_a_rename_frees_a_withdrawn_id(api, small):
    api.post(f"{small}/items", items=[item("part", VECTORS[1], parent="1")])
    api.session(small, positive=["0", "1", "2"])
    api.post(f"{small}/items/withdraw", ids=["0", "1"])
    api.post(f"{small}/items/delete", ids=["0"])
    api.post(f"{small}/items/rename", items=[{"id": "1", "to": "film"}])
    api.post(f"{small}/items", items=[item(n, VECTORS[n]) for n in (0, 1)])
    assert api.post(f"{small}/items/labelled", ids=["0", "1", "film"])["ids"] == ["film"]
