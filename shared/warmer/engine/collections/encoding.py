"""Encoding a typed or uploaded query with a collection's encoders."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from pybase64 import b64decode

from warmer.engine.collections.vectors import pack
from warmer.learning.arrays import Floats
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.errors import MediaError, PoolClosedError
from warmer.media.pool import MediaPool
from warmer.media.records import EncodedFile, Failure
from warmer.schemas.encoding import Encoded, EncodedPiece, Encoding
from warmer.schemas.problems import Invalid, Unavailable
from warmer.storage.features import Feature, features_from

Fetch = Callable[[int, str], AbstractContextManager[Path]]
"""Gives an ingested file, by its collection's id and its own."""


@contextmanager
def refusing_media_errors() -> Iterator[None]:
    try:
        yield
    except MediaError as error:
        raise Invalid(str(error)) from error
    except PoolClosedError as error:
        raise Unavailable("the server is stopping") from error


def encoder_specs(features: Iterable[Feature]) -> dict[str, EncoderSpec]:
    return {
        f.name: EncoderSpec(f.encoder, f.model, f.revision, f.regions > 0, f.precision)
        for f in features
        if f.encoder
    }


def ask_service(media: MediaPool, feature: Feature, texts: Sequence[str]) -> Floats:
    """(texts, dim), from the feature's `text_encoder`."""
    service = media.services.named(feature.text_encoder or "", feature.text_model)
    return service.fitted(service.encode_texts(texts), feature.dim, feature.distance == "cosine")


def _texts(
    media: MediaPool, features: Sequence[Feature], texts: Sequence[str]
) -> list[dict[str, str]]:
    served = {f.name: ask_service(media, f, texts) for f in features if f.text_encoder}
    models = encoder_specs(f for f in features if f.reads_text or not served)
    found = [media.encode_text(text, models) if models else {} for text in texts]
    for name, vectors in served.items():
        for each, vector in zip(found, vectors, strict=True):
            each[name] = vector
    return [{name: pack(vector) for name, vector in each.items()} for each in found]


def encode(media: MediaPool, fetch: Fetch, request: Encoding) -> Encoded:
    """Features without an encoder are left out."""
    features = features_from(request.features)
    encoders, encoded = encoder_specs(features), Encoded()
    if not (encoders or (request.texts and any(each.text_encoder for each in features))):
        raise Invalid(
            f"this collection has no encoder for {'text' if request.texts else 'files'}; "
            "send vectors instead"
        )
    with refusing_media_errors():
        if request.texts:
            encoded.texts = _texts(media, features, request.texts)
        if request.file is not None:
            with _written(request.file) as path:
                encoded.pieces = _pieces(*media.encode_files([path], encoders, box=request.region))
        if stored := request.stored:
            spans = None if stored.time is None else [(stored.time, stored.end)]
            with fetch(stored.collection_id, stored.file_id) as path:
                encoded.pieces = _pieces(
                    *media.encode_files([path], encoders, spans, request.region)
                )
    return encoded


@contextmanager
def _written(text: str) -> Iterator[Path]:
    try:
        content = b64decode(text, validate=True)
    except ValueError:
        raise Invalid("the file is not valid base64") from None
    with NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        yield Path(file.name)


def _pieces(outcome: EncodedFile | Failure) -> list[EncodedPiece]:
    if isinstance(outcome, Failure):
        raise Invalid(outcome.reason)
    return [
        EncodedPiece(
            time=part.time,
            region=part.region,
            vectors={name: pack(vector) for name, vector in part.vectors.items()},
        )
        for part in outcome.parts
    ]
