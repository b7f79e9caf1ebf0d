"""Encoders that the operator runs as services, which speak OpenAI's `POST /v1/embeddings`.

Callers know a service only by its name. No error names its address or its key.
"""

import io
import logging
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, Literal

import httpx
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pybase64 import b64encode_as_string
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, SecretStr, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from warmer.media.child_process import ChildLostError
from warmer.media.encoders.neural.messages import ModelInfo, ModelInput
from warmer.media.encoders.own.plugin import Side
from warmer.media.encoders.specs import SERVICE, SERVICE_PREFIX, EncoderInfo, EncoderSpec
from warmer.media.errors import MediaError, PoolClosedError
from warmer.media.signals import PICTURE_SIDE
from warmer.schemas import limits
from warmer.schemas.problems import Unavailable

logger = logging.getLogger(__name__)

SENTENCE_SECONDS = 10  # a search waits for these, in one of the server's few threads
PICTURE_SECONDS = 120
RETRY_SECONDS = 3  # a longer wait is left to the caller, who gets the service's Retry-After
FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 3600
ATTEMPTS = 4
LOGGED_CHARACTERS = 300

Vectors = NDArray[np.float32]


def _check_url(url: HttpUrl) -> HttpUrl:
    if url.username or url.password or url.query or url.fragment:  # libraries log addresses
        raise ValueError("a url holds only a host and a path; give a secret as key")
    return url


def _check_key(key: SecretStr) -> SecretStr:
    if not all("!" <= letter <= "~" for letter in key.get_secret_value()):
        raise ValueError("a key holds only visible ASCII characters")
    return key


class ServiceSettings(BaseModel, extra="forbid"):
    """One entry of WARMER_ENCODERS. docs/reference/encoders.md explains the fields."""

    url: Annotated[HttpUrl, AfterValidator(_check_url)]
    model: Annotated[str, Field(min_length=1)]
    key: Annotated[SecretStr, AfterValidator(_check_key)] | None = None
    prefix: str = ""
    dimensions: Annotated[int, Field(ge=1)] | None = None
    pictures: Literal["infinity", "vllm"] | None = None
    side: Side = PICTURE_SIDE
    batch_size: Annotated[int, Field(ge=1, le=2048)] = 16


class _Embedding(BaseModel):
    index: int
    embedding: list[float]


class _Embeddings(BaseModel):
    data: list[_Embedding]


class _RefusedInput(MediaError):
    pass


class _Passing(Unavailable):
    """An outage that another try may outlast. `seconds` is the service's own Retry-After."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds, self.retry_after_seconds = seconds, max(1, math.ceil(seconds))


class _Crash(_Passing):
    """Status 500, which may as well be the input's fault."""


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date."""
    text, seconds = response.headers.get("retry-after", ""), 0.0
    with suppress(ValueError, OverflowError):
        is_date = text[:1].isalpha()
        seconds = parsedate_to_datetime(text).timestamp() - time.time() if is_date else float(text)
    return min(max(0, seconds), LONGEST_WAIT_SECONDS)


def _wait(state: RetryCallState) -> float:
    error: Any = state.outcome and state.outcome.exception()
    return float(error.seconds or FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1))


def _gives_up(state: RetryCallState) -> bool:
    seconds = (state.seconds_since_start or 0) + _wait(state)
    return state.attempt_number >= ATTEMPTS or seconds > RETRY_SECONDS


def _data_url(picture: ModelInput) -> str:
    """Decoders give PPM, which few services take."""
    assert isinstance(picture, bytes)
    png = io.BytesIO()
    Image.open(io.BytesIO(picture)).save(png, "PNG", compress_level=1)
    return f"data:image/png;base64,{b64encode_as_string(png.getvalue())}"


class Service:
    """Thread-safe. For pictures it has the methods of a `ModelHost`."""

    def __init__(self, name: str, settings: ServiceSettings) -> None:
        self.name, self.settings = name, settings
        key = settings.key and settings.key.get_secret_value()
        self._http = httpx.Client(
            base_url=str(settings.url),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # A proxy from the environment cannot reach this machine's own server.
            trust_env=settings.url.host not in ("localhost", "127.0.0.1", "[::1]"),
        )
        self._model: ModelInfo | None = None
        self._outage: str | None = None
        self._not_before = 0.0
        self._probing = threading.Lock()

    def close(self) -> None:
        self._http.close()

    def encode_texts(self, texts: Sequence[str]) -> Vectors:
        """(texts, dim), as the service gives them."""
        if not all(text.strip() for text in texts):
            raise MediaError("The text to search for is empty.")
        inputs, size = [self.settings.prefix + text for text in texts], self.settings.batch_size
        batches = (inputs[start : start + size] for start in range(0, len(inputs), size))
        asked = (self._ask({"input": each}, len(each), SENTENCE_SECONDS) for each in batches)
        return self._stacked([vector for vectors in asked for vector in vectors])

    @property
    def model(self) -> ModelInfo:
        """Tries the service on first use."""
        if self._model is None:
            settings = self.settings
            if not settings.pictures:
                raise MediaError(self._it("takes no pictures, by its entry in WARMER_ENCODERS."))
            dim = self._try_a_picture()
            spec = EncoderSpec(SERVICE, SERVICE_PREFIX + self.name, f"{settings.model}@{dim}")
            encoder = EncoderInfo(spec, dim, "cosine", "image", self._reads_text(dim))
            size = 1 if settings.pictures == "vllm" else settings.batch_size
            self._model = ModelInfo(encoder, SERVICE, size, settings.side, settings.side)
        return self._model

    def encode(self, inputs: Sequence[ModelInput]) -> Iterator[Vectors]:
        model = self.model
        for start in range(0, len(inputs), model.batch_size):
            try:
                vectors = self._encode_pictures(inputs[start : start + model.batch_size])
            except (_RefusedInput, _Crash):
                self._try_a_picture()  # if that fails too, the files are not at fault
                raise ChildLostError(f"was refused by the service {self.name!r}") from None
            yield from self.fitted(vectors, model.encoder.dim, unit=True)

    def encode_text(self, text: str) -> Vectors:
        vector: Vectors = self.fitted(self.encode_texts([text]), self.model.encoder.dim, True)[0]
        return vector

    def fitted(self, vectors: Vectors, dim: int, unit: bool) -> Vectors:
        """For a feature of length `dim`."""
        if vectors.shape[1] != dim:
            raise MediaError(
                self._it(f"gives vectors of length {vectors.shape[1]}, but the feature has {dim}.")
            )
        lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
        return (vectors / lengths).astype(np.float32) if unit else vectors

    def _try_a_picture(self) -> int:
        """Gives the length of its vector."""
        Image.new("RGB", (self.settings.side,) * 2, "grey").save(trial := io.BytesIO(), "PPM")
        return int(self._encode_pictures([trial.getvalue()]).shape[1])

    def _reads_text(self, dim: int) -> bool:
        with suppress(_RefusedInput):
            return bool(self.encode_texts(["a picture"]).shape[1] == dim)
        return False

    def _encode_pictures(self, pictures: Sequence[ModelInput]) -> Vectors:
        """OpenAI's protocol has no pictures, and each server has added them in its own way."""
        urls = list(map(_data_url, pictures))
        body: dict[str, Any] = {"input": urls, "modality": "image"}
        if self.settings.pictures == "vllm":
            content = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            body = {"messages": [{"role": "user", "content": content}]}
        return self._ask(body, len(urls), PICTURE_SECONDS)

    def _it(self, does: str) -> str:
        return f"The encoder service {self.name!r} {does}"

    def _ask(self, body: dict[str, Any], count: int, seconds: float) -> Vectors:
        body = body | {"model": self.settings.model, "encoding_format": "float"}
        body |= {"dimensions": self.settings.dimensions} if self.settings.dimensions else {}
        retrying = Retrying(
            retry=retry_if_exception_type(_Passing), wait=_wait, stop=_gives_up, reraise=True
        )
        with self._sparing_it():
            content = retrying(self._post, body, seconds)
        try:
            data = sorted(_Embeddings.model_validate_json(content).data, key=lambda e: e.index)
        except ValidationError:
            raise MediaError(self._it("gave a reply that holds no embeddings.")) from None
        if [each.index for each in data] != list(range(count)):
            raise MediaError(self._it(f"gave {len(data)} vectors, not one for each of {count}."))
        return self._stacked([each.embedding for each in data])

    @np.errstate(over="ignore")
    def _stacked(self, rows: Sequence[Any]) -> Vectors:
        if len(set(map(len, rows))) > 1 or len(rows[0]) > limits.DIMENSIONS:
            raise MediaError(
                self._it(f"gave vectors of several lengths, or of more than {limits.DIMENSIONS}.")
            )
        vectors = np.array(rows, np.float32)
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise MediaError(self._it("gave a vector of zeros, or one with NaN or infinity."))
        return vectors

    @contextmanager
    def _sparing_it(self) -> Iterator[None]:
        """During an outage one thread at a time tries, so that the others stay free to search."""
        outage, left = self._outage, self._not_before - time.monotonic()
        if outage and (left > 0 or not self._probing.acquire(blocking=False)):
            raise _Passing(outage, left)
        try:
            yield
        except _Passing as error:
            if not isinstance(error, _Crash):
                self._outage, self._not_before = str(error), time.monotonic() + error.seconds
            raise
        else:
            self._outage = None
        finally:
            if outage:
                self._probing.release()

    def _post(self, body: dict[str, Any], seconds: float) -> bytes:
        if self._http.is_closed:
            raise PoolClosedError
        try:
            response = self._http.post("embeddings", json=body, timeout=seconds)
        except httpx.RequestError as error:
            is_slow = isinstance(error, httpx.TimeoutException)
            cause = "did not answer in time." if is_slow else "cannot be reached."
            raise _Passing(self._it(cause)) from error
        if response.is_success:
            return response.content
        status, wait = response.status_code, _retry_after(response)
        answered = self._it(f"answered with status {status}")
        if status in (401, 403):  # whose text may quote a part of the key
            raise MediaError(f"{answered}; check its key in WARMER_ENCODERS.")
        key = self.settings.key and self.settings.key.get_secret_value()
        said = response.text.replace(key, "KEY") if key else response.text
        logger.warning("%s: %r", answered, said[:LOGGED_CHARACTERS])
        if status in (408, 429) or response.is_server_error:
            raise (_Crash if status == 500 and not wait else _Passing)(f"{answered}.", wait)
        if status in (400, 413, 422):
            raise _RefusedInput(
                f"{answered}. The input may be too long; the server's log has more."
            )
        raise MediaError(f"{answered}; check its url and model in WARMER_ENCODERS.")


def _check_same(name: str, recorded: str | None, now: str | None) -> None:
    if recorded not in (None, now):
        raise MediaError(
            f"This feature was made for the model {recorded!r}, but the encoder service {name!r} "
            f"now has {now!r}. Restore it, or add a new feature."
        )


class Services:
    def __init__(self, settings: Mapping[str, ServiceSettings]) -> None:
        self._by_name = {name: Service(name, each) for name, each in settings.items()}

    def named(self, name: str, model: str | None = None) -> Service:
        """`model` is the one that a feature has recorded."""
        if (service := self._by_name.get(name)) is None:
            known = ", ".join(self._by_name) or "none"
            raise MediaError(f"There is no encoder service {name!r}. WARMER_ENCODERS has: {known}.")
        _check_same(name, model, service.settings.model)
        return service

    def for_pictures(self, spec: EncoderSpec) -> Service:
        service = self.named((spec.model or "").removeprefix(SERVICE_PREFIX))
        _check_same(service.name, spec.revision, service.model.encoder.spec.revision)
        return service

    def close(self) -> None:
        for service in self._by_name.values():
            service.close()
