"""Each fixed limit is tried at its value and just past it."""

import json
import re
from pathlib import Path

import pytest

from tests.conftest import SETTINGS
from tests.support.api import Api, clusters, item, names
from warmer.schemas import limits


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def features(count, dim=1):
    return {f"f{i}": {"dim": dim} for i in range(count)}


def one(**fields):
    return "POST", "{c}/items", {"json": {"items": [item("x", [1, 2]) | fields]}}


def search(**body):
    return "POST", "{c}/search", {"json": body}


def upload(count=1, name="f", **options):
    files = [("files", (f"{name}{i or ''}", b"")) for i in range(count)]
    return "POST", "/collections/media/media", {"files": files, **options}


def with_details(**details):
    return upload(data={"details": json.dumps({"f": details})})


def with_keywords(keywords):
    return with_details(sidecar={"keywords": keywords})


def project(classes):
    return "POST", "{c}/projects", {"json": {"name": "p", "classes": classes}}


REQUESTS = {
    "ID_BYTES": lambda n: one(id="é" + "a" * (n - 2)),
    "FILE_ID_BYTES": lambda n: upload(name="a" * n),
    "NAME_CHARACTERS": lambda n: (
        "POST",
        "/collections",
        {"json": {"name": "n" * n, "features": features(1)}},
    ),
    "DIMENSIONS": lambda n: (
        "POST",
        "/collections",
        {"json": {"name": f"d{n}", "features": features(1, n)}},
    ),
    "FEATURES": lambda n: (
        "POST",
        "/collections",
        {"json": {"name": f"f{n}", "features": features(n)}},
    ),
    "ITEMS_PER_WRITE": lambda n: (
        "POST",
        "{c}/items",
        {"json": {"items": [item(i, [1, i]) for i in range(n)]}},
    ),
    "FILES_PER_UPLOAD": upload,
    "STEP_SECONDS": lambda n: upload(data={"details": f'{{"f": {{"step": {n}}}}}'}),
    "CUES": lambda n: with_details(subtitles=[{"start": 0, "end": 1, "text": "a"}] * n),
    "FORM_FIELD_BYTES": lambda n: upload(data={"details": "{}".ljust(n)}),
    "METADATA_BYTES": lambda n: one(metadata={"a": "x" * (n - 8)}),
    "NESTING": lambda n: one(metadata=nested(n)),
    "URL_CHARACTERS": lambda n: one(media_url="/" * n),
    "TEXT_CHARACTERS": lambda n: search(query={"text": "a" * n}),
    "KEYWORDS": lambda n: with_keywords(["a"] * n),
    "KEYWORD_CHARACTERS": lambda n: with_keywords(["a" * n]),
    "PAGE": lambda n: search(limit=n),
    "BATCH": lambda n: ("POST", "{s}/batches", {"json": {"size": n, "strategy": "top"}}),
    "LABELS": lambda n: ("POST", "{s}/labels", {"json": {"skip": ["1"] * n}}),
    "PUBLISHED_LABELS": lambda n: search(ranker="rocchio", positive=names(range(n))),
    "WEIGHT": lambda n: search(positive=["0"], weights={"0": n}),
    "BOOSTS": lambda n: search(boost=[{"filter": {"a": 1}, "factor": 2}] * n),
    "UNWANTED_SENTENCES": lambda n: search(query={"text": "a", "without": ["b"] * n}),
    "TOKEN_SECONDS": lambda n: (
        "POST",
        "/tokens",
        {"json": {"user": "u", "collections": [], "fields": [], "expires_in": n}},
    ),
    "LINK_DAYS": lambda n: (
        "POST",
        "{s}/exports",
        {"json": {"content": "labels", "include": ["links"], "link_days": n}},
    ),
    "CANDIDATES": lambda n: search(candidates=names(range(n))),
    "FILTER_BYTES": lambda n: search(filter={"a": "x" * (n - 8)}),
    "FILTER_CONDITIONS": lambda n: search(filter=dict.fromkeys(names(range(n)), 1)),
    "KEY_FILTER_BYTES": lambda n: ("POST", "/keys", {"json": {"filter": {"a": "x" * (n - 8)}}}),
    "RESERVE_SECONDS": lambda n: ("POST", "{s}/batches", {"json": {"reserve_seconds": n}}),
    "CLASSES": lambda n: project({name: {} for name in names(range(n))}),
    "CLASS_CHARACTERS": lambda n: project({"x" * n: {}}),
    "ANSWERS": lambda n: (
        "POST",
        "{p}/labels",
        {"json": {"answers": dict.fromkeys(names(range(n)))}},
    ),
    "AUDIT": lambda n: ("POST", "{s}/audits", {"json": {"size": n}}),
    "WAIT_SECONDS": lambda n: ("GET", "{j}", {"params": {"wait": n}}),
    "IDEMPOTENCY_KEY_CHARACTERS": lambda n: (
        "POST",
        "{c}/sessions",
        {"headers": {"Idempotency-Key": "k" * n}},
    ),
}
ALL = {name: value for name, value in vars(limits).items() if name.isupper()}


@pytest.fixture(scope="module")
def places(deployment):
    api = Api(deployment)
    collection = api.collection(clusters(limits.PUBLISHED_LABELS + 1, dim=2))
    api.post("/collections", name="media", preset="classic")
    session = api.session(collection, positive=["0"])
    return api, {
        "c": collection,
        "s": session,
        "p": f"/projects/{api.post(f'{collection}/projects', name='p', classes={'a': {}})['id']}",
        "j": f"/jobs/{api.post(f'{session}/batches')['id']}",
    }


@pytest.mark.parametrize("name", REQUESTS)
def test_a_limit_holds_exactly(places, name):
    api, paths = places

    def send(size):
        method, path, options = REQUESTS[name](size)
        return api.http.request(method, "/v1" + path.format(**paths), **options)

    within, beyond = send(ALL[name]), send(ALL[name] + 1)
    assert within.is_success or "no encoder for text" in within.text
    assert beyond.status_code in (400, 422)
    stated = ALL[name] // 1024 if name == "FORM_FIELD_BYTES" else ALL[name]
    assert str(stated) in beyond.json()["detail"]


def test_every_limit_is_tried_and_documented():
    in_test_bad_requests = {"BODY_VALUES", "WRITE_CONTAINERS", "URL_BYTES", "HEADER_BYTES"}
    with_their_feature = {"CURSOR_SECONDS", "FACET_FIELDS", "TOKEN_CHARACTERS", "TUNED_SEARCHES"}
    with_their_feature |= {"USER_BYTES", "USER_JOBS", "USER_RECEIPTS", "USER_RESERVATIONS"}
    with_their_feature |= {"WEBHOOKS", "SPLIT_ROWS", "EVENT_GROUPS"}
    assert ALL.keys() - REQUESTS.keys() == in_test_bad_requests | with_their_feature
    manual = (Path(__file__).parents[2] / "docs/reference/api.md").read_text()
    table = re.findall(r"\| ([\d,]+) \| `([A-Z_]+)` \|", manual)
    assert {name: int(value.replace(",", "")) for value, name in table} == ALL


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("route", "setting"), [("search", "max_body_bytes"), ("media", "max_upload_bytes")]
)
def test_a_body_past_the_size_limit_is_refused(api, small, chunked, route, setting):
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="f"\r\n\r\n'
    body = start.ljust(SETTINGS[setting] + 1)
    kind = "multipart/form-data; boundary=b" if route == "media" else "application/json"
    options = {"content": iter([body]) if chunked else body, "headers": {"Content-Type": kind}}
    assert str(SETTINGS[setting]) in api.refused(413, "POST", f"{small}/{route}", **options)
