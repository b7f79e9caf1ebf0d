"""The calls to an encoder service: batches, retries, and what comes back."""

import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import numpy as np
import pytest
import tenacity
from PIL import Image

from tests.support.mock_encoders import DIM, KEY, MockEncoders, of_sentence
from warmer.media.child_process import ChildLostError
from warmer.media.encoders.service import Service, Services, ServiceSettings
from warmer.media.encoders.specs import SERVICE, EncoderSpec
from warmer.media.errors import MediaError
from warmer.schemas.problems import Invalid, Unavailable
from warmer.server import settings


@pytest.fixture
def mock():
    with closing(MockEncoders()) as mock:
        yield mock


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(tenacity.nap, "time", SimpleNamespace(sleep=waits.append))
    return waits


def service(mock, **more):
    return Service("s", ServiceSettings(**mock.entry | more))


def picture(colour):
    Image.new("RGB", (20, 20), colour).save(file := io.BytesIO(), "PPM")
    return file.getvalue()


def test_sentences_go_in_batches_and_keep_their_order(mock):
    made = service(mock, batch_size=2, prefix="query: ", dimensions=DIM)
    expected = [of_sentence(f"query: {text}") for text in "abc"]
    np.testing.assert_allclose(made.encode_texts("abc"), expected, rtol=1e-6)
    assert [len(each["input"]) for each in mock.requests] == [2, 1]
    assert (mock.requests[0]["model"], mock.requests[0]["dimensions"]) == ("words", DIM)


@pytest.mark.parametrize(("pictures", "requests"), [("infinity", 1), ("vllm", 2)])
def test_pictures_get_unit_vectors(mock, pictures, requests):
    made = service(mock, pictures=pictures)
    assert (made.model.encoder.dim, made.model.encoder.reads_text) == (DIM, True)
    mock.requests.clear()
    expected = np.array([of_sentence("red"), of_sentence("blue")])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = list(made.encode([picture("red"), picture("blue")]))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert len(mock.requests) == requests


def test_a_picture_fails_alone_unless_all_would(mock, waits, caplog):
    made = service(mock, pictures="infinity")
    assert made.model
    for status, times, error in [
        (400, 1, ChildLostError),
        (500, 4, ChildLostError),
        (500, 8, Unavailable),
    ]:
        mock.replies += [(status, {}, {"error": f"out of memory for {KEY}"})] * times
        with pytest.raises(error):
            list(made.encode([picture("red")]))
    assert "out of memory" in caplog.text and KEY not in caplog.text


def test_it_retries_and_waits_as_long_as_it_is_told(mock, waits):
    mock.replies += [
        (500, {}, {}),
        (429, {"Retry-After": "2"}, {}),
        (503, {"Retry-After": "x"}, {}),
    ]
    assert service(mock).encode_texts(["a"]).shape == (1, DIM)
    assert waits == [0.25, 2, 1]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_wait_is_left_to_the_caller_and_no_request_breaks_it(mock, as_date):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=900), usegmt=True)
    mock.replies.append((429, {"Retry-After": date if as_date else "900"}, {}))
    made = service(mock)
    for _ in range(2):
        with pytest.raises(Unavailable, match="'s' answered with status 429") as caught:
            made.encode_texts(["a"])
        assert 600 < caught.value.retry_after_seconds <= 900
    assert len(mock.requests) == 1


def test_during_an_outage_only_one_thread_waits(mock, monkeypatch):
    made, mock.down = service(mock), True
    waiting, released = threading.Event(), threading.Event()
    monkeypatch.setattr(tenacity.nap.time, "sleep", lambda _: None)
    with pytest.raises(Unavailable, match="cannot be reached"):
        made.encode_texts(["a"])
    monkeypatch.setattr(tenacity.nap.time, "sleep", lambda _: (waiting.set(), released.wait()))
    monkeypatch.setattr("warmer.media.encoders.service.RETRY_SECONDS", 600)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(made.encode_texts, ["a"])
        waiting.wait()
        mock.down = False
        try:
            with pytest.raises(Unavailable):
                made.encode_texts(["b"])
        finally:
            released.set()
        assert first.result().shape == made.encode_texts(["b"]).shape


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        ([[1]], "gave 1 vectors, not one for each of 2"),
        ([[1], [1, 2]], "several lengths"),
        ([[1], [0]], "zeros"),
        ([[], []], "zeros"),
        ([[1], [1e39]], "infinity"),
        ([[1], [None]], "no embeddings"),
    ],
)
def test_what_comes_back_is_checked(mock, vectors, cause):
    data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
    mock.replies.append((200, {}, {"data": data}))
    with pytest.raises(MediaError, match=cause):
        service(mock).encode_texts(["a", "b"])


def test_a_wrong_key_is_not_retried_or_shown(mock):
    with pytest.raises(MediaError, match="401; check its key") as caught:
        service(mock, key="wrong-one").encode_texts(["a"])
    assert "wrong-one" not in str(caught.value) and len(mock.requests) == 1


def test_another_model_under_the_same_name_is_refused(mock):
    services = Services({"s": ServiceSettings(**mock.entry, pictures="infinity")})
    with pytest.raises(MediaError, match="made for the model 'older'"):
        services.named("s", "older")
    with pytest.raises(MediaError, match=f"'words@64', but .* now has 'words@{DIM}'"):
        services.for_pictures(EncoderSpec(SERVICE, "service:s", "words@64"))


@pytest.mark.parametrize(
    "text",
    [
        f'{{"a": {{"key": "{KEY}"',
        json.dumps({"a": {"url": "http://127.0.0.1/v1", "key": KEY}}),
        json.dumps({"a": {"url": f"http://me:{KEY}@127.0.0.1/v1", "model": "m"}}),
        json.dumps({"a": {"url": "http://127.0.0.1/v1", "model": "m", "key": f"{KEY}\n"}}),
    ],
)
def test_a_wrong_setting_is_refused_without_its_key(monkeypatch, text):
    monkeypatch.setenv("WARMER_ENCODERS", text)
    with pytest.raises(Invalid, match="WARMER_ENCODERS") as caught:
        settings.load()
    assert KEY not in str(caught.value)
