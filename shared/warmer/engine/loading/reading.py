"""Opening an import's files. It runs in a child process, and only that loads the readers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from warmer.engine.loading.locations import Files, Locations, Stamps, changed
from warmer.engine.loading.plans import Piece, Plan
from warmer.media.errors import MediaError
from warmer.readers.columns import listed
from warmer.readers.reading import Reading
from warmer.readers.shards import Shard, shards_in
from warmer.readers.tables.opening import SUFFIXES
from warmer.readers.vector_files import VectorFile, open_chosen, open_one_shard
from warmer.readers.vector_formats.column_choice import ColumnChoice
from warmer.readers.vector_formats.folder import opened_shards
from warmer.readers.vector_formats.table import BY_SUFFIX
from warmer.schemas.imports import VectorFiles, VectorLayout


def _check_unicode(names: Iterable[str]) -> None:
    """They are stored as JSON."""
    for name in names:
        if name.encode(errors="replace").decode() != name:
            raise MediaError(f"The name {name!a} is not UTF-8. Rename it.")


def _all_stamps(locations: Locations, request: VectorFiles) -> dict[str, str]:
    stamps = locations.stamps(request.path)
    stamps |= locations.stamps(request.metadata) if request.metadata else {}
    _check_unicode(stamps)
    return stamps


def _layout_of(file: VectorFile) -> VectorLayout:
    _check_unicode(file.features)
    return VectorLayout(features=file.features, columns=file.columns())


def _choice(files: Files, request: VectorFiles) -> ColumnChoice:
    reading = Reading(request.encoding, request.delimiter, files.fetched)
    path = files.local(request.path)
    return ColumnChoice(path, request.id_column, request.vector_columns, reading)


def _tables(files: Files, request: VectorFiles) -> list[Path]:
    """The files of the table of metadata."""
    table = files.local(request.metadata) if request.metadata else None
    return [] if table is None else shards_in(table, SUFFIXES) if table.is_dir() else [table]


@contextmanager
def _whole(files: Files, request: VectorFiles, columns: ColumnChoice) -> Iterator[VectorFile]:
    single = [] if columns.path.is_dir() else [columns.path]
    with files.fetched([*dict.fromkeys([*single, *_tables(files, request)])]):
        table = files.local(request.metadata) if request.metadata else None
        yield open_chosen(columns, table, request.metadata_key)


def _names(request: VectorFiles, shard: Shard) -> list[str]:
    return [str(PurePosixPath(request.path, name)) for name in shard.files]


def _pieces(request: VectorFiles, file: VectorFile, stamps: Stamps) -> Iterator[Piece]:
    # A table of metadata belongs to all the shards together, and is too costly to read for each.
    if request.metadata or not file.shards:
        yield Piece(stamps=dict(stamps), rows=file.rows)
        return
    before: int | None = 0
    for shard in file.shards:
        own = {name: stamps[name] for name in _names(request, shard)}
        yield Piece(shard=shard, stamps=own, first_row=before, rows=shard.rows)
        if not file.has_ids:
            before = None if before is None or shard.rows is None else before + shard.rows


def _passed_over(files: Files, request: VectorFiles, stamps: Stamps) -> list[str]:
    path = files.local(request.path)
    read = {*(shards_in(path, BY_SUFFIX) if path.is_dir() else [path]), *_tables(files, request)}
    others = sorted(PurePosixPath(name).name for name in stamps if files.local(name) not in read)
    # Spark leaves these beside every table.
    others = [name for name in others if name != "_SUCCESS" and not name.endswith(".crc")]
    return [f"Not read, since they are hidden or no shards: {listed(others)}."] if others else []


def plan(locations: Locations, request: VectorFiles, mirror: Path) -> Plan:
    """Opens every shard, so that one which does not fit stops the import before any row is in."""
    stamps = _all_stamps(locations, request)
    files = Files(locations, stamps, mirror)
    with _whole(files, request, _choice(files, request)) as file:
        return Plan(
            **dict(_layout_of(file)),
            pieces=list(_pieces(request, file, stamps)),
            notes=_passed_over(files, request, stamps),
            is_numbered=file.is_numbered(),
        )


def layout(locations: Locations, request: VectorFiles, mirror: Path) -> VectorLayout:
    files = Files(locations, _all_stamps(locations, request), mirror)
    columns = _choice(files, request)
    if columns.path.is_dir() and not request.metadata:
        for _, contents in opened_shards(columns.path, columns):
            return _layout_of(VectorFile(contents, {}, columns.reading))
    with _whole(files, request, columns) as file:
        return _layout_of(file)


@contextmanager
def opened(
    locations: Locations, request: VectorFiles, piece: Piece, mirror: Path
) -> Iterator[tuple[VectorFile, Reading]]:
    """The piece's `first_row` must be known."""
    files = Files(locations, piece.stamps, mirror)
    columns = _choice(files, request)
    if piece.shard:
        assert piece.first_row is not None
        with files.fetched([files.local(name) for name in piece.stamps]):
            yield open_one_shard(columns, piece.shard, piece.first_row), columns.reading
        return
    if piece.stamps.keys() - _all_stamps(locations, request).keys():
        raise changed(request.path)
    with _whole(files, request, columns) as file:
        yield file, columns.reading
