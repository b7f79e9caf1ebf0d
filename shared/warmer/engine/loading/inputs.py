"""The plan of an import, and the inputs of its jobs."""

from pydantic import BaseModel

from warmer.engine.jobs.inputs import PART_KIND, JobInput
from warmer.readers.shards import Shard
from warmer.schemas.imports import NewImport

SHARDS_QUEUED = 8  # of one import at a time, and so the most that are read side by side


class Piece(BaseModel):
    """What one job reads: a `shard` of a folder, or else all the files of the import.

    `first_row` is None where its ids are row numbers, and only reading all before it would tell.
    """

    shard: Shard | None = None
    stamps: dict[str, str]
    first_row: int | None = 0
    rows: int | None


class Plan(BaseModel):
    """What an import has found in its files before it writes anything."""

    features: dict[str, int]
    pieces: list[Piece]
    columns: list[str]
    notes: list[str]
    is_numbered: bool

    @property
    def total_rows(self) -> int | None:
        counts = [piece.rows for piece in self.pieces]
        return None if None in counts else sum(filter(None, counts))


class ImportInput(JobInput):
    """The plan fills in the pieces, and the id of the feature that takes each of their vectors."""

    kind = "import"
    queue = "imports"
    request: NewImport
    pieces: list[Piece] = []
    features: list[int] = []


class ShardInput(JobInput):
    kind = PART_KIND
    queue = "imports"
    number: int
