"""Features whose sentences or pictures are encoded by the operator's services."""

import pytest
from PIL import Image

from tests.support.api import ids
from tests.support.mock_encoders import COLOURS, DIM, of_sentence
from tests.support.pgvector import TITLES
from tests.support.photos import as_file


@pytest.fixture
def shop(api):
    return api.collection(list(map(of_sentence, TITLES)), text_encoder="text")


def titles(page):
    return [TITLES[int(each)] for each in ids(page)]


def test_text_and_without_work_on_own_vectors(api, shop, encoder_services):
    feature = api.get(shop)["features"]["v"]
    assert (feature["reads_text"], feature["text_encoder"]) == (True, "text")
    encoder_services.requests.clear()
    for unwanted, left in ("leather", "rubber"), ("rubber", "leather"):
        query = {"text": "blue hat", "without": [unwanted]}
        page = api.visitor("ann").post(f"{shop}/search", query=query, limit=10, reorder=False)
        assert {title[:-2] for title in titles(page)} == {f"blue {left} hat"}
    assert encoder_services.requests[0]["input"] == ["blue hat", "leather"]
    body = {"query": {"file": "AAAA"}}
    assert "no encoder for files" in api.refused(422, "POST", f"{shop}/search", body)


def test_a_text_encoder_is_added_to_a_feature_in_use_and_then_changed(api, encoder_services):
    shop, query = api.collection(list(map(of_sentence, TITLES))), {"text": "green bag"}
    api.refused(422, "POST", f"{shop}/search", {"query": query})
    feature = f"{shop}/features/v"
    assert "WARMER_ENCODERS has" in api.refused(422, "PATCH", feature, {"text_encoder": "other"})
    api.refused(404, "PATCH", f"{shop}/features/w", {"text_encoder": "text"})
    for service in "text", "clip":
        changed = api.call("PATCH", feature, {"text_encoder": service})
        assert changed["features"]["v"]["text_encoder"] == service
        encoder_services.requests.clear()
        assert "bag" in titles(api.post(f"{shop}/search", query=query))[0]
        assert [each["input"] for each in encoder_services.requests] == [["green bag"]]
    api.post(f"{shop}/features", name="short", dim=8)
    api.post(f"{shop}/features", name="made", encoder="rgb_histogram")
    for name, cause in ("short", "the feature has 8"), ("made", "for your own vectors"):
        body = {"text_encoder": "text"}
        assert cause in api.refused(422, "PATCH", f"{shop}/features/{name}", body)


def test_a_feature_that_cannot_work_is_refused(api):
    for feature, cause in [
        ({"dim": 8, "text_encoder": "text"}, f"length {DIM}, but the feature has 8"),
        ({"dim": DIM, "text_encoder": "other"}, "WARMER_ENCODERS has: text, clip"),
        ({"dim": DIM, "text_encoder": "text", "distance": "chi2"}, "goes with dim"),
        ({"encoder": "rgb_histogram", "text_encoder": "text"}, "goes with dim"),
        ({"model": "service:text"}, "takes no pictures"),
    ]:
        body = {"name": "c", "features": {"v": feature}}
        assert cause in api.refused(422, "POST", "/collections", body)
    assert api.get("/collections")["collections"] == []


def test_searches_go_on_while_the_service_is_down(api, shop, encoder_services, monkeypatch):
    session = api.session(shop, query={"text": "red boots"})
    with monkeypatch.context() as patch:
        patch.setattr(encoder_services, "down", True)
        detail = api.refused(503, "POST", f"{shop}/search", {"query": {"text": "green bag"}})
        assert detail == "The encoder service 'text' cannot be reached."
        for page in (
            api.post(f"{shop}/search", positive=["0"], limit=5),
            api.post(f"{session}/labels", positive=["0"], limit=5),
        ):
            assert all(title.startswith("red leather boots") for title in titles(page))
    assert "bag" in titles(api.post(f"{shop}/search", query={"text": "green bag"}))[0]


def test_a_service_encodes_files_and_their_job_outlasts_a_refusal(api, encoder_services):
    api.post("/collections", name="c", preset="photos", model="service:clip")
    assert api.get("/collections/c")["features"]["image"]["revision"] == f"words@{DIM}"
    files = [
        ("files", (f"{colour}.png", as_file(Image.new("RGB", (40, 40), colour))))
        for colour in COLOURS
    ]
    encoder_services.replies += [(503, {}, {})] * 4
    assert api.result(api.call("POST", "/collections/c/media", files=files))["ingested"] == 3
    for colour in COLOURS:
        assert ids(api.post("/collections/c/search", query={"text": colour}))[0] == f"{colour}.png"
