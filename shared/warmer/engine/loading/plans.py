"""What an import has found in its files before it writes anything."""

from pydantic import BaseModel

from warmer.readers.shards import Shard


class Piece(BaseModel):
    """What one job reads: a `shard` of a folder, or else all the files of the import.

    `first_row` is None where its ids are row numbers, and only reading all before it would tell.
    """

    shard: Shard | None = None
    stamps: dict[str, str]
    first_row: int | None = 0
    rows: int | None


class Plan(BaseModel):
    features: dict[str, int]
    pieces: list[Piece]
    columns: list[str]
    notes: list[str]
    is_numbered: bool

    @property
    def total_rows(self) -> int | None:
        counts = [piece.rows for piece in self.pieces]
        return None if None in counts else sum(filter(None, counts))
