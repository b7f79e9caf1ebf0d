import csv
import io
import json
import os

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.api import clusters, ids, item, names

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
VECTORS = clusters(300)
WANTED = set(names(range(0, 300, 5)))


@pytest.fixture
def taught(api):
    collection = api.collection(VECTORS, lambda i: {"n": i})
    negative = [str(i) for i in range(15) if i % 5]
    return collection, api.session(collection, positive=names(range(0, 50, 5)), negative=negative)


def export(api, session, **body):
    result = api.result(api.post(f"{session}/exports", **body))
    reply = api.deployment.http().get(result["url"])
    assert reply.headers["content-disposition"].startswith("attachment")
    return reply.content


def lines(content):
    return [json.loads(line) for line in content.splitlines()]


def test_progress_settles_as_labels_stop_teaching(api):
    session = api.session(api.collection(clusters(500)))
    assert api.get(f"{session}/progress")["advice"] == "start"
    for start in range(0, 60, 10):
        numbers = range(start, start + 10)
        positive, negative = (
            names(i for i in numbers if not i % 5),
            names(i for i in numbers if i % 5),
        )
        api.post(f"{session}/labels", positive=positive, negative=negative)
        if not start:
            assert api.get(f"{session}/progress")["advice"] == "continue"
    progress = api.get(f"{session}/progress")
    assert (progress["positives"], progress["negatives"], progress["advice"]) == (12, 48, "stop")


def test_the_cutoff_and_the_export_agree_on_the_matches(api, taught):
    _, session = taught
    cutoff, records = api.get(f"{session}/cutoff"), lines(export(api, session, format="jsonl"))
    assert len(records) == cutoff["confirmed"] + cutoff["predicted"]
    assert [each["confirmed"] for each in records] == [True] * 10 + [False] * cutoff["predicted"]
    assert len(set(ids(records)) ^ WANTED) <= 3

    stricter = records[20]["score"]
    assert api.get(f"{session}/cutoff", cutoff=stricter)["predicted"] == 11
    assert lines(export(api, session, format="jsonl", cutoff=stricter)) == records[:21]
    table = pq.read_table(io.BytesIO(export(api, session, format="parquet"))).to_pylist()
    assert [row | {"metadata": json.loads(row["metadata"])} for row in table] == records


def test_the_items_around_a_cutoff_end_its_export_and_come_next_in_a_longer_one(api, taught):
    _, session = taught
    records = lines(export(api, session, format="jsonl"))
    around = api.get(f"{session}/cutoff", cutoff=records[20]["score"], around=3)
    assert (ids(around["above"]), ids(around["below"])) == (
        ids(records[18:21]),
        ids(records[21:24]),
    )
    assert around["below"][0]["probability"] == pytest.approx(records[21]["probability"])
    assert api.get(f"{session}/cutoff", cutoff=1e9, around=3)["above"] == []


def test_an_export_keeps_to_the_filter_and_the_candidates(api, taught):
    _, session = taught
    api.call(
        "PATCH", session, {"filter": {"n": {"$gte": 200}}, "candidates": names(range(190, 220))}
    )
    records = lines(export(api, session, format="jsonl", cutoff=-100))
    assert sorted(ids(records)) == names(range(200, 220))


def test_text_stays_text_in_a_spreadsheet(api):
    collection = api.collection(dim=2)
    metadata = {"note": "@SUM(A1)", "city": 'Zürich, "old"\ntown', "low": -3, "tags": ["a"]}
    api.post(
        f"{collection}/items", items=[item("=1+1", [1, 2], metadata=metadata), item("b", [2, 1])]
    )
    session = api.session(collection, positive=["=1+1"], negative=["b"])
    text = export(api, session, content="labels").decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(text, newline=""))
    assert (first["id"], first["label"], second["label"]) == ("'=1+1", "positive", "negative")
    assert [first[f"metadata.{field}"] for field in metadata] == [
        "'@SUM(A1)",
        metadata["city"],
        "-3",
        '["a"]',
    ]


def test_an_audit_estimates_precision_and_the_number_of_matches(api, taught):
    _, session = taught
    audit = api.post(f"{session}/audits", size=120, confidence=0.999)
    path, shown = f"/audits/{audit['id']}", ids(audit["items"])
    assert (len(set(shown)), audit["estimate"]) == (120, None)
    assert "not in this audit" in api.refused(422, "POST", f"{path}/labels", {"positive": ["0"]})
    half = api.post(f"{path}/labels", positive=[i for i in shown if i in WANTED])
    assert (set(ids(half["items"])), half["estimate"]) == (set(shown) - WANTED, None)
    estimate = api.post(f"{path}/labels", negative=ids(half["items"]))["estimate"]
    assert estimate["matches"]["low"] <= 60 <= estimate["matches"]["high"] < 100
    assert estimate["precision"]["value"] > 0.9
    assert api.get(path)["estimate"] == estimate
    assert api.get(session)["version"] == 1


def test_an_audit_without_answers_has_no_estimate(api, taught):
    collection, session = taught
    audit = api.post(f"{session}/audits", size=20)
    api.post(f"{collection}/items/delete", ids=ids(audit["items"]))
    emptied = api.get(f"/audits/{audit['id']}")
    assert (emptied["items"], emptied["estimate"]) == ([], None)


def test_a_concept_outlives_its_session_and_examples(api, taught):
    collection, session = taught
    records = lines(export(api, session, format="jsonl"))
    body = {"name": "fives", "session": session.split("/")[-1]}
    saved, concept = api.post(f"{collection}/concepts", **body), f"{collection}/concepts/fives"
    assert "already" in api.refused(409, "POST", f"{collection}/concepts", body)
    api.call("DELETE", session)
    api.post(f"{collection}/items/delete", ids=names(range(50)))

    vectors = [{"v": VECTORS[int(item_id)].tolist()} for item_id in ids(records)]
    scores = api.post(f"{concept}/score", vectors=vectors)["scores"]
    assert [each["score"] for each in scores] == pytest.approx([each["score"] for each in records])
    assert ids(api.pages(f"{concept}/matches", limit=7)) == ids(records[10:])
    assert "vectors[0]" in api.refused(422, "POST", f"{concept}/score", {"vectors": [{"v": [1]}]})
    assert api.post(f"{concept}/score", vectors=[])["scores"] == []

    api.post(f"{collection}/items", items=[item("yes", VECTORS[5]), item("no", VECTORS[6])])
    api.call("PATCH", f"{collection}/items", {"items": [{"id": "55", "metadata": {"seen": True}}]})
    news = api.get(f"{concept}/matches", since=saved["revision"])
    assert ids(news) == ["yes"]
    assert ids(api.get(f"{concept}/matches", since=news["revision"])) == []

    assert api.get(f"{collection}/concepts")["concepts"] == [saved]
    api.call("DELETE", concept)
    api.refused(404, "GET", concept)


def test_onnxruntime_reproduces_a_concepts_scores(api, taught):
    import onnxruntime

    collection, session = taught
    # The cut-off is an item's very score.
    cutoff = api.get(f"{session}/ranking", limit=20)["results"][-1]["score"]
    body = {"name": "c", "session": session.split("/")[-1], "cutoff": cutoff}
    saved = api.post(f"{collection}/concepts", **body)
    vectors = np.vstack([VECTORS, clusters(40, spread=1)])
    scores = api.post(
        f"{collection}/concepts/c/score", vectors=[{"v": v} for v in vectors.tolist()]
    )
    model = onnxruntime.InferenceSession(
        api.request("GET", f"{collection}/concepts/c/onnx").content
    )
    outputs = model.run(None, {"v": vectors})
    for name, theirs in zip(("score", "probability", "match"), outputs, strict=True):
        ours = [each[name] for each in scores["scores"]]
        assert theirs.tolist() == pytest.approx(ours, abs=1e-6)
    metadata = {k: json.loads(v) for k, v in model.get_modelmeta().custom_metadata_map.items()}
    assert metadata == {"cutoff": cutoff, "calibration": saved["calibration"]}


def test_nothing_can_be_taken_from_a_session_without_a_match(api, small):
    session = api.session(small, negative=["1"])
    assert "positive" in api.refused(409, "POST", f"{session}/exports")
    api.refused(409, "POST", f"{session}/audits")
    api.refused(409, "POST", f"{small}/concepts", {"name": "c", "session": session.split("/")[-1]})
