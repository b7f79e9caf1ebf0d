"""The part of a request that says what is searched for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from warmer.client.packing import (
    File,
    Filter,
    Ids,
    Vectors,
    content_of,
    pack,
    pack_vector,
    text,
    texts,
)
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import RankerName

QUERY_FIELDS = ("text", "file", "vector", "modality", "item", "region", "without")
Features = Callable[[], Iterable[str]]  # asks the server, so it is called only when needed


class Settings(TypedDict, total=False):
    """Of a session or a search. Those in `QUERY_FIELDS` make up its query."""

    name: str | None
    shared: bool
    second_opinions: float
    text: str | None
    file: File | None
    vector: Vectors | None
    modality: Literal["item", "text"]
    item: str | int | None
    region: Sequence[float] | None
    without: Iterable[str] | None
    ranker: RankerName
    parameters: Mapping[str, float]
    filter: Filter | None
    candidates: Ids | Mapping[str, float] | None
    boost: Sequence[Mapping[str, Any]] | None
    half_life: float | None
    seed: int
    group_by: str | None
    collapse: bool
    reorder: bool
    target_recall: float | None


def by_feature(vectors: Vectors, features: Features) -> Mapping[str, Any]:
    if isinstance(vectors, Mapping):
        return vectors
    names = list(features())
    if len(names) != 1:
        raise Invalid(f"give the vectors in a dict by feature: {', '.join(names)}")
    return {names[0]: vectors}


def numbers_by_id(numbers: Mapping[Any, float]) -> dict[str, float]:
    return {text(item_id): float(number) for item_id, number in numbers.items()}


def weights_body(weights: Mapping[Any, float] | None) -> dict[str, Any]:
    return {"weights": numbers_by_id(weights)} if weights is not None and len(weights) else {}


def settings_body(settings: Settings, features: Features) -> dict[str, Any]:
    body: dict[str, Any] = dict(settings)
    if isinstance(body.get("candidates"), Mapping):
        body["candidates"] = numbers_by_id(body["candidates"])
    elif body.get("candidates") is not None:
        body["candidates"] = texts(body["candidates"])
    if given := {name: body.pop(name) for name in QUERY_FIELDS if name in body}:
        query = {name: value for name, value in given.items() if value is not None}
        if "file" in query:
            query["file"] = pack(content_of(query["file"]))
        if "item" in query:
            query["item"] = text(query["item"])
        if "without" in query:
            query["without"] = texts(query["without"])
        if "vector" in query:
            vectors = by_feature(query.pop("vector"), features)
            query["vectors"] = {name: pack_vector(each) for name, each in vectors.items()}
        body["query"] = query or None
    return body
