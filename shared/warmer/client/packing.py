"""Ids, vectors, files and other values, as the API takes them.

Arrays and columns are known by their methods, so the client depends on none of their libraries.
"""

import io
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from importlib.util import find_spec
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, TypeAlias
from uuid import UUID

import orjson
import pybase64
from pydantic import BaseModel

from warmer.schemas.problems import Invalid

FilePath = str | PathLike[str]
File: TypeAlias = Any
"""A path, bytes, a Pillow image, or a dict of `bytes` and `path` as Hugging Face stores them."""
Array: TypeAlias = Any
"""A list, a NumPy array, a tensor, or a column of pandas, Polars, Arrow or Hugging Face."""
Vectors: TypeAlias = Array | Mapping[str, Array]
"""By feature name; a collection with one feature also takes the bare array."""
Ids = Iterable[str] | Iterable[int]
Filter = Mapping[str, Any]

HAS_NUMPY = find_spec("numpy") is not None
LARGEST_EXACT_FLOAT = 2**53 - 1
PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def unwrapped(value: Any) -> Any:
    """A library's array or scalar in Python's own values. Anything else stays as it is."""
    kind = getattr(getattr(value, "dtype", None), "str", None)
    if isinstance(kind, str) and kind.endswith("8[ns]") and not hasattr(value, "to_list"):
        value = value.astype(kind.replace("ns", "us"))  # NumPy gives nanoseconds as bare numbers
    for method in ("to_pylist", "as_py", "to_list", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float | Decimal) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def is_table(value: Any) -> bool:
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if is_missing(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value)
    if (inner := unwrapped(value)) is value:
        raise TypeError
    return inner


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value, _plain)
    except orjson.JSONEncodeError as error:
        raise Invalid(f"a value cannot be sent as JSON: {error}") from None


def text(item_id: Any) -> str:
    """2 and 2.0 are one id, since pandas turns a column of whole numbers into floats so readily."""
    value = item_id if type(item_id) in (str, int) else unwrapped(item_id)
    if isinstance(value, str | int | UUID | PurePath) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, float) and value.is_integer():
        if abs(value) > LARGEST_EXACT_FLOAT:
            raise Invalid(f"the id {value!r} is a float that has lost digits; read the ids as text")
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    raise Invalid(f"an id must be text or a whole number, not {repr(value)[:80]}")


def texts(ids: Ids) -> list[str]:
    """A lone string or number is one id."""
    if is_table(ids):
        raise Invalid("give one column as the ids; `upsert_table` takes a whole table")
    values = unwrapped(ids)
    is_lone = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    return [text(values)] if is_lone else list(map(text, values))


def _numbers(values: Array, axes: int) -> Any:
    """A float32 array. What NumPy cannot read in one go comes back as an iterable."""
    if hasattr(values, "detach"):  # a tensor may need gradients, be on a GPU, or be bfloat16
        values = values.detach().cpu().float()
    if not (HAS_NUMPY and hasattr(values, "__array__")):
        return unwrapped(values)
    import numpy as np

    if (array := np.asarray(values)).dtype == object:  # such as a column that holds arrays
        return list(array)
    if array.ndim != axes:
        wanted = "(items, dim)" if axes == 2 else "(dim,)"
        raise ValueError(f"expected an array of shape {wanted}, not {array.shape}")
    with np.errstate(over="ignore"):  # the server names the item that holds the infinity
        return np.ascontiguousarray(array, "<f4")


def _vector(values: Array) -> Any:
    numbers = _numbers(values, 1)
    if hasattr(numbers, "tobytes"):
        return numbers.tobytes()
    if isinstance(numbers, str | bytes | Mapping) or not isinstance(numbers, Iterable):
        raise ValueError(f"expected a vector of numbers, not {repr(values)[:80]}")
    numbers = list(numbers)
    return struct.pack(f"<{len(numbers)}f", *numbers)


def matrix(values: Array) -> Sequence[Any]:
    """Each row is a buffer of little-endian float32."""
    rows = []
    try:
        if hasattr(numbers := _numbers(values, 2), "tobytes"):
            return numbers  # type: ignore[no-any-return]
        numbers = iter(numbers)
    except (TypeError, ValueError) as error:
        raise Invalid(f"the vectors cannot be read: {error}") from None
    try:
        for row in numbers:
            rows.append(_vector(row))
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        raise Invalid(f"row {len(rows)} of the vectors cannot be read: {error}") from None
    for place, row in enumerate(rows):
        if len(row) != len(rows[0]):
            lengths = f"row 0 has {len(rows[0]) // 4} numbers, and row {place} has {len(row) // 4}"
            raise Invalid(f"vectors must be all of one length, but {lengths}")
    return rows


def pack(content: Any) -> str:
    return pybase64.b64encode_as_string(content)


def pack_vector(values: Array) -> str:
    try:
        return pack(_vector(values))
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        raise Invalid(f"the vector cannot be read: {error}") from None


def pack_rows(vectors: Mapping[str, Array], rows: int | None = None) -> Iterator[dict[str, str]]:
    """For each row of the matrices, its base64 vectors by feature."""
    arrays = [matrix(values) for values in vectors.values()]
    if not arrays:
        raise Invalid("give the vectors of at least one feature")
    check_lengths(len(arrays[0]) if rows is None else rows, dict(zip(vectors, arrays, strict=True)))
    packed = zip(*(map(pack, array) for array in arrays), strict=True)
    return (dict(zip(vectors, row, strict=True)) for row in packed)


def check_lengths(rows: int, columns: Mapping[str, Any]) -> None:
    for name, column in columns.items():
        if len(column) != rows:
            raise Invalid(f"there are {rows} items, but {len(column)} rows of {name!r}")


def content_of(file: File) -> bytes:
    file = file.as_py() if hasattr(file, "as_py") else file
    if isinstance(file, Mapping):
        file = file.get("bytes") or file.get("path")
    if isinstance(file, bytes):
        return file
    if isinstance(file, str | PathLike):
        return Path(file).read_bytes()
    if hasattr(file, "getexif"):
        kind = "PNG" if file.mode in PNG_MODES else "TIFF"
        # The tags say which way up it is.
        file.save(content := io.BytesIO(), kind, exif=file.getexif())
        return content.getvalue()
    raise Invalid(f"a file must be a path, bytes or a Pillow image, not {type(file).__name__}")
