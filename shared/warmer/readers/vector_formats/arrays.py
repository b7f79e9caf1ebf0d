"""NumPy's .npy and .npz. Pickled arrays are refused, since they can run code."""

import math
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from warmer.media.errors import MediaError
from warmer.readers.columns import Row, find_column
from warmer.readers.intake import CHUNK_ROWS
from warmer.readers.reading import explained
from warmer.readers.vector_formats.cells import as_float32
from warmer.readers.vector_formats.column_choice import (
    SINGLE_FEATURE,
    VECTOR_COLUMNS,
    Candidate,
    ColumnChoice,
    Layout,
)
from warmer.readers.vector_formats.contents import Contents, RowPlaces, Rows, hashing


@dataclass(frozen=True)
class StoredArray:
    """An array on disk. np.load would unpack all of a compressed one into memory."""

    open: Callable[[], IO[bytes]]
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]
    offset: int

    @classmethod
    def at(cls, opener: Callable[[], IO[bytes]], label: str) -> "StoredArray":
        with opener() as file:
            first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            array = cls(opener, *read_header(file), file.tell())
        if array.dtype.hasobject:
            raise MediaError(
                f"{label} holds pickled Python objects, which are not safe to load. "
                "Save text with .astype(str), and vectors with np.stack."
            )
        return array

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and self.dtype.kind in "fiub"

    def slices(self, size: int) -> Iterator[NDArray[Any]]:
        rows, *inner = self.shape
        row_bytes = math.prod(inner) * self.dtype.itemsize
        with self.open() as file:
            if self.by_column:  # its rows are scattered through the file
                whole = npy.read_array(file)
                yield from (whole[start : start + size] for start in range(0, rows, size))
                return
            file.seek(self.offset)
            for start in range(0, rows, size):
                count = min(size, rows - start)
                data = file.read(count * row_bytes)
                if len(data) < count * row_bytes:
                    raise EOFError(f"it ends at row {start + len(data) // row_bytes} of {rows}")
                yield np.frombuffer(data, self.dtype).reshape(count, *inner)


def stored_matrix(path: Path) -> StoredArray:
    with explained(path):
        array = StoredArray.at(lambda: path.open("rb"), path.name)
    if not array.is_matrix:
        raise MediaError(
            f"{path.name} holds {array.dtype} of shape {array.shape}. "
            "Save a matrix of numbers, with one row for each item."
        )
    if path.stat().st_size < array.offset + math.prod(array.shape) * array.dtype.itemsize:
        raise MediaError(f"{path.name} is damaged: it is too short for its {array.shape[0]} rows.")
    return array


def open_npy(path: Path, columns: ColumnChoice) -> Contents:
    return contents_of_arrays(path, {SINGLE_FEATURE: stored_matrix(path)}, columns)


def open_npz(path: Path, columns: ColumnChoice) -> Contents:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.namelist() if member.endswith(".npy")]
    arrays = {
        member[:-4]: StoredArray.at(
            partial(_open_member, path, member), f"{path.name}: {member[:-4]!r}"
        )
        for member in members
    }
    return contents_of_arrays(path, arrays, columns)


def _open_member(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)  # the file stays open until the member is closed


def contents_of_arrays(
    path: Path, arrays: dict[str, StoredArray], columns: ColumnChoice
) -> Contents:
    matrices = [name for name, array in arrays.items() if array.is_matrix]
    leading = list(columns.vector_columns or filter(None, [find_column(matrices, VECTOR_COLUMNS)]))
    lengths = [arrays[name].shape[0] for name in matrices if name in leading]
    rows = min(lengths) if lengths else max((arrays[n].shape[0] for n in matrices), default=0)
    fitting = [name for name, array in arrays.items() if array.shape[:1] == (rows,)]
    matrices = [name for name in matrices if name in fitting]
    candidates = [Candidate(n, arrays[n].shape[1], arrays[n].dtype.kind == "f") for n in matrices]
    features = columns.features_among(candidates, list(arrays))
    id_name = columns.id_among(list(arrays))
    if id_name is not None and arrays[id_name].shape != (rows,):
        raise MediaError(
            f"{path.name}: {id_name!r} has shape {arrays[id_name].shape}, but there are "
            f"{rows} vectors. Give one id for each."
        )
    vectors = [each.name for each in features.values()]
    boxes = [name for name in matrices if name not in vectors and find_column([name], ["region"])]
    others = [name for name in fitting if len(arrays[name].shape) == 1 or name in boxes]
    used = [*vectors, *others]

    def read(size: int) -> Iterator[Rows]:
        streams = zip(*(arrays[name].slices(size) for name in used), strict=True)
        for start, slices in zip(range(0, rows, size), streams, strict=True):
            sliced, count = dict(zip(used, slices, strict=True)), len(slices[0])
            cells: list[Row] = [{} for _ in range(count)]
            for name in others:
                for row, value in zip(cells, _values(sliced[name]), strict=True):
                    row[name] = value
            yield Rows(
                RowPlaces(path, start, count),
                {feature: as_float32(sliced[each.name]) for feature, each in features.items()},
                cells,
            )

    def column(name: str) -> Iterator[Any]:
        return (value for each in arrays[name].slices(CHUNK_ROWS) for value in _values(each))

    metadata = [name for name in others if name != id_name]
    ignored = [name for name in arrays if name not in used]
    return Contents(
        Layout(id_name, features, metadata, ignored), rows, read, hashing(column, id_name)
    )


def _values(array: NDArray[Any]) -> list[Any]:
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8")
    elif array.dtype.kind == "M" and np.datetime_data(array.dtype)[0] == "ns":
        array = array.astype("datetime64[us]")  # tolist would give bare integers
    elif array.dtype.kind == "f" and array.dtype.itemsize < 8:
        array = array.astype(str).astype(float)  # 0.1, not 0.10000000149
    return list(array.tolist())
