"""Audits over time: finding them again, and what their answers do to the result."""

import json

from tests.support.api import ids


def test_the_latest_word_on_an_item_decides_whether_it_is_exported(api, small):
    session = api.session(small, positive=["0", "5", "10"], negative=["1", "2", "3"])

    def exported():
        url = api.result(api.post(f"{session}/exports", format="jsonl"))["url"]
        rows = {r["id"]: r["confirmed"] for r in map(json.loads, api.http.get(url).iter_lines())}
        counted = api.get(f"{session}/cutoff")
        assert counted["confirmed"] == sum(rows.values())
        assert counted["confirmed"] + counted["predicted"] == len(rows)
        return rows

    before = exported()
    first, second = (f"/audits/{api.post(f'{session}/audits', size=100)['id']}" for _ in range(2))
    assert (before["15"], before["20"], "4" in before) == (False, False, False)
    api.post(f"{first}/labels", negative=["15"], positive=["20", "4"])
    assert exported() == {i: c for i, c in before.items() if i != "15"} | {"20": True, "4": True}

    api.post(f"{session}/labels", positive=["15", "25"], negative=["4"])
    rows = exported()
    assert (rows["15"], rows["25"], "4" in rows) == (True, True, False)
    api.post(f"{second}/labels", negative=["25", "20"])
    assert not {"25", "20"} & exported().keys()
    api.post(f"{session}/undo")
    api.post(f"{first}/labels", positive=["20"])
    rows = exported()
    assert (rows["4"], rows["20"], "15" in rows) == (True, True, False)


def test_audits_are_listed_and_taken_up_again(api, small):
    bound = api.colleague("search", {"n": {"$lt": 50}})
    session = bound.session(small, positive=["0"])
    assert bound.get(f"{session}/audits") == {"audits": [], "next_cursor": None}
    drawn = [bound.post(f"{session}/audits", size=size) for size in (10, 11, 12)]
    bound.post(f"/audits/{drawn[0]['id']}/labels", negative=ids(drawn[0]["items"][:4]))
    of_all_items = api.post(f"{session}/audits")["id"]

    listed = bound.pages(f"{session}/audits", "audits", limit=2)
    assert [(each["size"], each["answered"]) for each in listed] == [(12, 0), (11, 0), (10, 4)]
    left = ids(bound.get(f"/audits/{listed[-1]['id']}")["items"])
    assert left == ids(drawn[0]["items"][4:])
    assert bound.post(f"/audits/{listed[-1]['id']}/labels", negative=left)["estimate"]

    assert ids(api.get(f"{session}/audits")["audits"]) == [of_all_items, *ids(listed)]
    bound.refused(404, "GET", f"/audits/{of_all_items}")
    api.colleague("search").refused(404, "GET", f"{session}/audits")
