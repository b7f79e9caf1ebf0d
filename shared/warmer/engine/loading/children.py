"""The calls that an import makes to its child processes.

Each loads the readers when it runs, so that the server's own process does without them.
"""

from collections.abc import Generator, Sequence
from pathlib import Path

from warmer.engine.loading.batches import BATCH_BYTES, Batch
from warmer.engine.loading.locations import Locations
from warmer.engine.loading.plans import Piece, Plan
from warmer.media.errors import MediaError
from warmer.schemas.imports import NewImport, VectorFiles, VectorLayout
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.features import Feature, item_bytes

CHUNK_ROWS = 1000


def layout(locations: Locations, request: VectorFiles, mirror: Path) -> VectorLayout:
    from warmer.engine.loading import reading

    return reading.layout(locations, request, mirror)


def plan(locations: Locations, request: VectorFiles, mirror: Path) -> Plan:
    from warmer.engine.loading import reading

    return reading.plan(locations, request, mirror)


def batches(
    locations: Locations,
    request: NewImport,
    piece: Piece,
    features: Sequence[Feature],
    skip: int,
    mirror: Path,
) -> Generator[Batch]:
    """The rows after the first `skip`. Those are read too, so that the notes are complete."""
    from warmer.engine.loading import reading
    from warmer.readers.metadata_files import unjoined_sentence

    batch, noted = Batch(), {}
    chunk_rows = min(CHUNK_ROWS, BATCH_BYTES // item_bytes(features))
    try:
        with reading.opened(locations, request, piece, mirror) as (file, read):
            noted, batch.is_numbered = read.noted, file.is_numbered()
            for chunk in file.chunks(chunk_rows):
                if skip < len(chunk.ids):
                    if batch.is_full:
                        yield batch
                        batch = Batch(is_numbered=batch.is_numbered)
                    batch.add(chunk.prefixed(request.id_prefix), features, skip)
                skip = max(0, skip - len(chunk.ids))
            batch.notes = [unjoined_sentence(file.unjoined)] if file.unjoined else []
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
