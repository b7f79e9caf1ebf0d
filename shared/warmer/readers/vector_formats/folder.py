"""A folder of shards, read as one file of vectors."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from warmer.media.errors import MediaError
from warmer.readers.columns import find_column, listed, require_column
from warmer.readers.reading import Reading, explained, suffix_of
from warmer.readers.shards import Shard, partition_of, shards_in
from warmer.readers.tables.cell_types import number
from warmer.readers.tables.opening import open_table
from warmer.readers.vector_formats.arrays import contents_of_arrays
from warmer.readers.vector_formats.column_choice import ID_COLUMNS, ColumnChoice
from warmer.readers.vector_formats.format import Contents, Rows
from warmer.readers.vector_formats.npy import stored_matrix
from warmer.readers.vector_formats.pairing import paired
from warmer.readers.vector_formats.table import BY_SUFFIX, open_file

Opened = tuple[Shard, Contents]


def open_folder(folder: Path, columns: ColumnChoice) -> Contents | None:
    shards = list(opened_shards(folder, columns))
    return _in_sequence(folder, shards, columns.reading) if shards else None


def opened_shards(folder: Path, columns: ColumnChoice) -> Iterator[Opened]:
    """Those that have rows, one by one. The first table's columns are taken from all."""
    files = [each.relative_to(folder) for each in shards_in(folder, BY_SUFFIX)]
    matrices = [each for each in files if suffix_of(each) == ".npy"]
    tables = [each for each in files if suffix_of(each) != ".npy"]
    names = None
    for shard in _of_matrices(folder, matrices, tables) if matrices else _of_tables(folder, tables):
        shard = replace(shard, vector_columns=names)
        with columns.reading.fetched([folder / name for name in shard.files]):
            contents = _open(folder, shard, columns)
        if contents:
            yield replace(shard, rows=contents.length), contents
            if not matrices:
                names = [each.name for each in contents.layout.vectors.values()]


def open_shard(folder: Path, shard: Shard, columns: ColumnChoice) -> Contents | None:
    """One of the `shards` that `open_folder` has found, alone. The caller has fetched it."""
    contents = _open(folder, shard, columns)
    return contents and _with_partition(folder, shard, contents)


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
        wanted = columns.id_column and require_column(table.path, table.names, columns.id_column)
        id_name = wanted or find_column(table.names, [*ID_COLUMNS, "image path"])
        contents = paired(contents, table, id_name)
    return contents if contents.length else None


def _with_partition(folder: Path, shard: Shard, contents: Contents) -> Contents:
    def rows(size: int, skip: int) -> Iterator[Rows]:
        with explained(folder / shard.files[0]):
            for each in contents.rows(size, skip):
                if shard.partition:
                    each = replace(each, others=[shard.partition | row for row in each.others])
                yield each

    layout = replace(contents.layout, metadata=[*contents.layout.metadata, *shard.partition])
    return Contents(layout, contents.length, rows)


def _partitioned(folder: Path, shards: list[Shard]) -> list[Shard]:
    """A column of the folders' names holds numbers only if it does so in every shard."""
    partitions = [partition_of(folder / shard.files[0], folder) for shard in shards]
    for name in {name for each in partitions for name in each}:
        having = [each for each in partitions if name in each]
        if all(number(each[name]) is not None for each in having):
            for each in having:
                each[name] = number(each[name])
    return [replace(shard, partition=each) for shard, each in zip(shards, partitions, strict=True)]


def _in_sequence(folder: Path, opened: list[Opened], reading: Reading) -> Contents:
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
    parts = [_with_partition(folder, s, c) for s, (_, c) in zip(shards, opened, strict=True)]

    def rows(size: int, skip: int) -> Iterator[Rows]:
        for shard, contents in zip(shards, parts, strict=True):
            with reading.fetched([folder / name for name in shard.files]):
                if skip and skip >= (count := contents.count()):
                    skip -= count
                    continue
                yield from contents.rows(size, skip)
            skip = 0

    def united(names: Iterator[list[str]]) -> list[str]:
        return list(dict.fromkeys(name for each in names for name in each))

    layout = replace(
        leading.layout,
        metadata=united(contents.layout.metadata for contents in parts),
        ignored=united(contents.layout.ignored for contents in parts),
    )
    lengths = [contents.length for contents in parts]
    return Contents(layout, None if None in lengths else sum(filter(None, lengths)), rows, shards)
