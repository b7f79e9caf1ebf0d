"""Arrays and ids, as the API takes them."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pybase64
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from warmer.schemas.problems import Invalid

FilePath = str | PathLike[str]
Vectors = ArrayLike | Mapping[str, ArrayLike]
"""By feature name; a collection with one feature also takes the bare array."""
Ids = Iterable[str] | Iterable[int]
Filter = Mapping[str, Any]


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value, _plain)
    except orjson.JSONEncodeError as error:
        raise Invalid(f"a value cannot be sent as JSON: {error}") from None


def texts(ids: Ids) -> list[str]:
    """A lone string is one id, not a sequence of letters."""
    return [ids] if isinstance(ids, str) else [str(each) for each in ids]


def as_array(values: Any, axes: int) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):  # the server names the item that holds the infinity
            array = np.ascontiguousarray(values, "<f4")
    except (TypeError, ValueError) as error:
        raise Invalid(f"vectors must be numbers, all of one length: {error}") from None
    if array.ndim != axes:
        wanted = "(items, dim)" if axes == 2 else "(dim,)"
        raise Invalid(f"expected an array of shape {wanted}, not {array.shape}")
    return array


def pack(row: Any) -> str:
    return pybase64.b64encode_as_string(row)


def pack_rows(vectors: Mapping[str, Any], rows: int | None = None) -> Iterator[dict[str, str]]:
    """For each row of the matrices, its base64 vectors by feature."""
    arrays = [as_array(values, 2) for values in vectors.values()]
    if not arrays:
        raise Invalid("give the vectors of at least one feature")
    check_lengths(len(arrays[0]) if rows is None else rows, dict(zip(vectors, arrays, strict=True)))
    packed = zip(*(map(pack, array) for array in arrays), strict=True)
    return (dict(zip(vectors, row, strict=True)) for row in packed)


def check_lengths(rows: int, columns: Mapping[str, Any]) -> None:
    for name, column in columns.items():
        if len(column) != rows:
            raise Invalid(f"there are {rows} items, but {len(column)} rows of {name!r}")


def content_of(file: FilePath | bytes) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()
