"""The inputs of an import's jobs."""

from warmer.engine.jobs.inputs import PART_KIND, JobInput
from warmer.engine.loading.plans import Piece
from warmer.schemas.imports import NewImport

SHARDS_QUEUED = 8  # of one import at a time, and so the most that are read side by side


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
