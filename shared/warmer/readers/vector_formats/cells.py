"""A vector in one cell of a table: a list, Spark's record, or the text that a program printed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from warmer.media.errors import MediaError
from warmer.readers.reading import Place, quoted
from warmer.readers.tables.cell_types import MINUS, sole_number
from warmer.schemas import limits

NUMBER = re.compile(rf"[-+{MINUS}]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+{MINUS}]?[0-9]+)?")
# [1, 2] or [[1 2]], bare or in a call such as tensor([1, 2], device='cuda:0')
_IN_BRACKETS = re.compile(
    r"(?:<?[\w.]+(?::[^\[]*)?\()?\[[\s\[]*+([^\[\]]*)\][\s\]]*+(?:[,)][^\[]*)?"
)
_IN_OTHERS = re.compile(r"c?[({](.*)[)}]", re.DOTALL)  # Python's tuples, R and PostgreSQL
_SCALAR = re.compile(r"[a-zA-Z][\w.]*+\(([^(),]*)[^()]*\)")  # np.float32(1.5) or tensor(1.5)
_SEPARATORS = str.maketrans(f",;|'\"{MINUS}", "     -")


@np.errstate(over="ignore")  # VectorFile reports the infinity, with its row
def as_float32(values: Any) -> NDArray[np.float32]:
    return np.array(values, np.float32, order="C")


def listed_values(cell: Any) -> Sequence[Any] | None:
    """The numbers, or their text. None if the cell is no kind of list."""
    if isinstance(cell, list):
        return list(cell[0] if len(cell) == 1 and isinstance(cell[0], list) else cell)
    if isinstance(cell, dict):
        return _of_spark(cell)
    if not isinstance(cell, str):
        return None
    with suppress(ValueError):  # most are JSON, which is read several times as fast
        if cell.startswith("["):
            return listed_values(from_json(cell))
    if wrapped := _IN_BRACKETS.fullmatch(cell) or _IN_OTHERS.fullmatch(cell):
        cell = _SCALAR.sub(r"\1", wrapped[1]) if "(" in wrapped[1] else wrapped[1]
    text: str = cell.replace(",", ".") if ";" in cell and "." not in cell else cell
    return text.translate(_SEPARATORS).split()


def _of_spark(record: dict[str, Any]) -> Sequence[Any] | None:
    """Spark's VectorUDT, which is of type 1 when dense and 0 when sparse."""
    match record:
        case {"type": 1, "values": list(values)}:
            return values
        case {"type": 0, "size": int(size), "indices": list(indices), "values": list(values)}:
            if size > limits.DIMENSIONS:
                raise MediaError(f"A vector may have {limits.DIMENSIONS} values, not {size}.")
            given = dict(zip(indices, values, strict=True))
            return [given.get(at, 0.0) for at in range(size)]
    return None


def is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(NUMBER.fullmatch(value)) or sole_number(value) != value
    return type(value) in (int, float)


def is_vector(cell: Any) -> bool:
    """Bare text needs three numbers, since 1,5 is one. So is 1,500,000."""
    values = listed_values(cell) or ()
    least = 1 if not isinstance(cell, str) else 2 if cell.endswith(tuple("])}>")) else 3
    return len(values) >= least and all(map(is_number, values[:3])) and not is_number(cell)


def has_fraction(value: Any) -> bool:
    return bool(re.search("[.,eE]", value)) if isinstance(value, str) else type(value) is float


def vector_in(cell: Any, name: str, dim: int, place: Place) -> NDArray[np.float32]:
    if not (values := listed_values(cell)):
        raise MediaError(f"{place}: {name!r} is {quoted(cell)}. Give a list of numbers.")
    return parse_vector(values, dim, place)


def parse_vector(values: Sequence[Any], dim: int, place: Place) -> NDArray[np.float32]:
    """From numbers, or their text."""
    if len(values) != dim:
        raise MediaError(
            f"{place}: the vector has {len(values)} values, but the first row's has {dim}. "
            "All must be of one length."
        )
    try:
        vector = as_float32(values)
        if vector.ndim == 1 and np.count_nonzero(np.isfinite(vector)) == dim:
            return vector
    except (ValueError, TypeError, OverflowError):
        pass
    if "..." in values:
        raise MediaError(
            f"{place}: the vector was cut short with '...' when it was printed, so its values are "
            "lost. Write it again with .tolist(), or save the table as Parquet."
        )
    bad = quoted(next(value for value in values if not _is_float32(value)))
    raise MediaError(f"{place}: {bad} in the vector is not a finite number. Mend or remove it.")


def _is_float32(value: Any) -> bool:
    try:
        return bool(np.isfinite(as_float32(float(value))))
    except (ValueError, TypeError, OverflowError):
        return False
