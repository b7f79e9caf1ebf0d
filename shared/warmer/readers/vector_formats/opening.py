"""Opens a file of vectors by its suffix, or a folder of shards as one file."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from warmer.media.errors import MediaError
from warmer.readers.columns import find_column, listed
from warmer.readers.intake import Hashes
from warmer.readers.reading import explained, require_regular_file, suffix_of
from warmer.readers.shards import Shard, partition_of, shards_in
from warmer.readers.tables.cell_types import number
from warmer.readers.tables.opening import ARROW, CSV, JSON, open_table
from warmer.readers.vector_formats.arrays import (
    contents_of_arrays,
    open_npy,
    open_npz,
    stored_matrix,
)
from warmer.readers.vector_formats.column_choice import ID_COLUMNS, ColumnChoice
from warmer.readers.vector_formats.contents import Contents, Rows, paired
from warmer.readers.vector_formats.records import open_csv, open_json

Opener = Callable[[Path, ColumnChoice], Contents | None]
"""Gives None for a file without rows."""
Opened = tuple[Shard, Contents]


def _open_arrow(path: Path, columns: ColumnChoice) -> Contents | None:
    from warmer.readers.vector_formats.arrow import open_arrow  # loading Arrow takes a while

    return open_arrow(path, columns)


BY_SUFFIX: dict[str, Opener] = {
    ".npy": open_npy,
    ".npz": open_npz,
    **dict.fromkeys(ARROW, _open_arrow),
    **dict.fromkeys(JSON, open_json),
    **dict.fromkeys(CSV, open_csv),
}


def _within(context: Callable[[], AbstractContextManager[object]], contents: Contents) -> Contents:
    """The same contents, read only inside a new such context."""

    def rows(size: int) -> Iterator[Rows]:
        with context():
            yield from contents.rows(size)

    def id_hashes() -> Hashes:
        with context():
            return contents.id_hashes()

    return replace(contents, rows=rows, id_hashes=id_hashes)


def open_file(path: Path, columns: ColumnChoice) -> Contents | None:
    """Whatever goes wrong, now or while it is read, is a MediaError that names the file."""
    with explained(path):
        require_regular_file(path)
        contents = BY_SUFFIX[suffix_of(path)](path, replace(columns, path=path))
    if contents is None or contents.length == 0:
        return None
    return _within(partial(explained, path), contents)


def open_folder(folder: Path, columns: ColumnChoice, read_ids: bool) -> Contents | None:
    """With `read_ids`, each shard's ids are read at once, which saves fetching it again."""
    shards = []
    for shard, contents in opened_shards(folder, columns):
        shards.append((shard, replace(contents, id_hashes=cache(contents.id_hashes))))
        if read_ids:
            shards[-1][1].id_hashes()
    return _in_sequence(folder, shards) if shards else None


def opened_shards(folder: Path, columns: ColumnChoice) -> Iterator[Opened]:
    """Those that have rows, each while it is fetched. All are read by the first one's columns."""
    files = [each.relative_to(folder) for each in shards_in(folder, BY_SUFFIX)]
    matrices = [each for each in files if suffix_of(each) == ".npy"]
    tables = [each for each in files if suffix_of(each) != ".npy"]
    names = None
    for shard in _of_matrices(folder, matrices, tables) if matrices else _of_tables(folder, tables):
        shard = replace(shard, vector_columns=names)
        fetched = partial(columns.reading.fetched, [folder / name for name in shard.files])
        with fetched():
            if contents := _open(folder, shard, columns):
                yield replace(shard, rows=contents.length), _within(fetched, contents)
                if not matrices:
                    names = [each.name for each in contents.layout.vectors.values()]


def open_shard(folder: Path, shard: Shard, columns: ColumnChoice) -> Contents | None:
    """One of the `shards` that `open_folder` has found, alone. The caller has fetched it."""
    contents = _open(folder, shard, columns)
    return contents and _with_partition(shard, contents)


def _of_tables(folder: Path, files: list[Path]) -> list[Shard]:
    if len(kinds := {BY_SUFFIX[suffix_of(each)]: each.name for each in files}) > 1:
        raise MediaError(
            f"{folder.name} holds tables of several formats, such as {listed([*kinds.values()])}. "
            "Name one file, or a folder with the shards of one table."
        )
    return [Shard(file.as_posix()) for file in files]


def _of_matrices(folder: Path, matrices: list[Path], tables: list[Path]) -> list[Shard]:
    """As from clip-retrieval: img_emb_0.npy goes with text_emb_0.npy and metadata_0.parquet."""
    series: dict[str, list[Path]] = {}
    for file in matrices:
        series.setdefault(re.sub(r"[-_.]?[0-9]+(-of-[0-9]+)?$", "", file.stem), []).append(file)
    counts = {len(each) for each in [*series.values(), tables] if each}
    if len(counts) > 1:
        names = listed([each[0].name for each in [*series.values(), tables] if each])
        raise MediaError(
            f"{folder.name} holds different numbers of files like {names}, so they cannot be "
            "paired. Add the missing shards, or name one file."
        )
    return [
        Shard(
            tables[at].as_posix() if tables else None,
            {name or "default": files[at].as_posix() for name, files in series.items()},
        )
        for at in range(counts.pop())
    ]


def _open(folder: Path, shard: Shard, columns: ColumnChoice) -> Contents | None:
    first = folder / shard.files[0]
    if not shard.matrices:
        names = shard.vector_columns or columns.vector_columns
        return open_file(first, replace(columns, vector_columns=names))
    arrays = {name: stored_matrix(folder / file) for name, file in shard.matrices.items()}
    if len({array.shape[0] for array in arrays.values()}) > 1:
        files = listed([Path(file).name for file in shard.matrices.values()])
        raise MediaError(f"{files} differ in their numbers of rows. Name one file.")
    choice = replace(columns, path=first, id_column=None) if shard.table else columns
    with explained(first):
        contents = contents_of_arrays(first, arrays, choice)
    if contents.length and shard.table:
        table = open_table(folder / shard.table, columns.reading)
        if columns.id_column is None:
            id_name = find_column(table.names, [*ID_COLUMNS, "image path"])
        else:
            id_name = replace(columns, path=table.path).id_among(table.names)
        contents = paired(contents, table, id_name)
    return _within(partial(explained, first), contents) if contents.length else None


def _with_partition(shard: Shard, contents: Contents) -> Contents:
    def rows(size: int) -> Iterator[Rows]:
        for each in contents.rows(size):
            yield replace(each, others=[shard.partition | row for row in each.others])

    layout = contents.layout.with_metadata(shard.partition)
    return replace(contents, layout=layout, rows=rows) if shard.partition else contents


def _partitioned(folder: Path, shards: list[Shard]) -> list[Shard]:
    """A column of the folders' names holds numbers only if it does so in every shard."""
    partitions = [partition_of(folder / shard.files[0], folder) for shard in shards]
    for name in {name for each in partitions for name in each}:
        having = [each for each in partitions if name in each]
        if all(number(each[name]) is not None for each in having):
            for each in having:
                each[name] = number(each[name])
    return [replace(shard, partition=each) for shard, each in zip(shards, partitions, strict=True)]


def _in_sequence(folder: Path, opened: list[Opened]) -> Contents:
    (first, leading), *_ = opened
    for shard, contents in opened:
        found, expected = (
            ", ".join([f"ids in {each.id!r}", *map(str, each.vectors.values())])
            for each in (contents.layout, leading.layout)
        )
        if found != expected:
            name, first_name = (Path(each.files[0]).name for each in (shard, first))
            raise MediaError(f"{name} has {found}, but {first_name} has {expected}.")
    shards = _partitioned(folder, [shard for shard, _ in opened])
    parts = [_with_partition(s, c) for s, (_, c) in zip(shards, opened, strict=True)]
    layout = leading.layout.with_metadata(name for part in parts for name in part.layout.metadata)
    ignored = dict.fromkeys(name for part in parts for name in part.layout.ignored)
    lengths = [part.length for part in parts]
    return Contents(
        replace(layout, ignored=list(ignored)),
        None if None in lengths else sum(filter(None, lengths)),
        lambda size: (rows for part in parts for rows in part.rows(size)),
        lambda: np.concatenate([part.id_hashes() for part in parts]),
        shards,
    )
