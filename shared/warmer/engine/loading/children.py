"""What an import does in child processes: opening its files, and reading them into batches."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from warmer.engine import documents
from warmer.engine.loading.inputs import Piece, Plan
from warmer.engine.loading.locations import Files, Locations, Stamps, changed
from warmer.media.errors import MediaError
from warmer.readers import intake
from warmer.readers.columns import listed
from warmer.readers.reading import Note, Reading
from warmer.readers.shards import Shard, shards_in
from warmer.readers.tables.opening import SUFFIXES
from warmer.readers.vector_files import VectorFile, open_chosen, open_one_shard
from warmer.readers.vector_formats.column_choice import ColumnChoice
from warmer.readers.vector_formats.opening import BY_SUFFIX, opened_shards
from warmer.schemas import limits
from warmer.schemas.imports import NewImport, VectorFiles, VectorLayout
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.features import Feature

BATCH_BYTES = 8 * 2**20  # other writers wait while a batch is committed


@dataclass
class Batch:
    """The rows of one commit. `vectors` has each row's stored bytes, by feature id.

    A shard's last batch, which may be empty, has what was noted while the shard was read.
    """

    ids: list[str] = field(default_factory=list)
    parents: list[str | None] = field(default_factory=list)
    documents: list[bytes] = field(default_factory=list)
    vectors: dict[int, list[bytes]] = field(default_factory=dict)
    size_bytes: int = 0
    is_numbered: bool = False
    is_last: bool = False
    noted: dict[str, Note] = field(default_factory=dict)
    refusal: str | None = None  # why the rows that follow cannot be loaded

    @property
    def is_full(self) -> bool:
        return len(self.ids) >= limits.ITEMS_PER_WRITE or self.size_bytes >= BATCH_BYTES

    def add(self, chunk: intake.Chunk, features: Sequence[Feature], skip: int) -> None:
        """The chunk's rows after the first `skip`."""
        rows = list(zip(chunk.ids, chunk.metadata, chunk.fields, strict=True))[skip:]
        made = [documents.dump(id=name, metadata=metadata, **own) for name, metadata, own in rows]
        self.ids += chunk.ids[skip:]
        self.parents += (fields.get("parent") for fields in chunk.fields[skip:])
        self.documents += made
        self.size_bytes += sum(map(len, made))
        for feature in features:
            stored = feature.to_rows(chunk.vectors[feature.name][skip:])
            self.vectors.setdefault(feature.id, []).extend(stored)
            self.size_bytes += len(stored) * feature.vector_bytes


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
def _whole(
    files: Files, request: VectorFiles, columns: ColumnChoice, read_ids: bool = False
) -> Iterator[VectorFile]:
    single = [] if columns.path.is_dir() else [columns.path]
    with files.fetched([*dict.fromkeys([*single, *_tables(files, request)])]):
        table = files.local(request.metadata) if request.metadata else None
        yield open_chosen(columns, table, request.metadata_key, read_ids)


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
    """Opens every shard, so that a misfit or a repeated id is found before any row is in."""
    stamps = _all_stamps(locations, request)
    files = Files(locations, stamps, mirror)
    with _whole(files, request, _choice(files, request), read_ids=True) as file:
        return Plan(
            **dict(_layout_of(file)),
            pieces=list(_pieces(request, file, stamps)),
            notes=[*_passed_over(files, request, stamps), *intake.check_ids(file)],
            is_numbered=file.is_numbered(),
        )


def layout(locations: Locations, request: VectorFiles, mirror: Path) -> VectorLayout:
    files = Files(locations, _all_stamps(locations, request), mirror)
    columns = _choice(files, request)
    if columns.path.is_dir() and not request.metadata:
        for _, contents in opened_shards(columns.path, columns):
            return _layout_of(VectorFile(contents, columns, {}))
    with _whole(files, request, columns) as file:
        return _layout_of(file)


@contextmanager
def _opened(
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


def batches(
    locations: Locations,
    request: NewImport,
    piece: Piece,
    features: Sequence[Feature],
    skip: int,
    mirror: Path,
) -> Generator[Batch]:
    """The rows after the first `skip`. Those are read too, so that the notes are complete."""
    batch, noted = Batch(), {}
    try:
        with _opened(locations, request, piece, mirror) as (file, reading):
            noted, batch.is_numbered = reading.noted, file.is_numbered()
            for chunk in intake.checked(file, features, request.id_prefix):
                if skip < len(chunk.ids):
                    if batch.is_full:
                        yield batch
                        batch = Batch(is_numbered=batch.is_numbered)
                    batch.add(chunk, features, skip)
                skip = max(0, skip - len(chunk.ids))
    except (MediaError, Invalid, Forbidden) as error:
        batch.refusal = str(error)
    batch.is_last, batch.noted = True, noted
    yield batch


def all_batches(
    locations: Locations,
    request: NewImport,
    pieces: Sequence[Piece],
    features: Sequence[Feature],
    mirror: Path,
) -> Generator[Batch]:
    """Those of each piece in turn. Only the very last `is_last`, or the one with a refusal."""
    rows = 0
    for piece in pieces:
        placed = piece.model_copy(update={"first_row": rows})
        for batch in batches(locations, request, placed, features, 0, mirror):
            rows += len(batch.ids)
            batch.is_last &= piece is pieces[-1] or bool(batch.refusal)
            yield batch
