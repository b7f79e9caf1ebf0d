"""What a job is given. Each kind of job has a model, which names the kind and its queue.

The models here are of jobs that several use cases queue. The others lie beside their use case.
"""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

Queue = Literal["batches", "imports", "exports", "upkeep"]

PART_KIND = "shard"
"""A job may have its work done by other jobs, its parts, so that several workers can share it.

The whole job stays `running`, though no worker holds it. Its parts record its progress, the last
one ends it, and one that fails makes it fail. A part that finds it ended does nothing.
"""


class JobInput(BaseModel):
    """Stored as JSON. A job may wait through an upgrade, so a new field needs a default."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: ClassVar[str]
    queue: ClassVar[Queue] = "upkeep"


class IndexInput(JobInput):
    """`writes` is the collection's count when the job before this one ended.

    `follows_import` says that an import was under way when that job began.
    """

    kind = "index"
    writes: int | None = None
    follows_import: bool = False


class SpaceInput(JobInput):
    """`profile_revision` is the collection's when the job was queued."""

    kind = "space"
    profile_revision: int = 0


class SwitchInput(JobInput):
    kind = "switch"
    activate: list[str] = []
    drop: list[str] = []


class PurgeInput(JobInput):
    kind = "purge"


class DropFeatureInput(JobInput):
    kind = "drop_feature"
    features: list[int] = []


class SweepInput(JobInput):
    kind = "sweep"


def part_id(whole: str, number: int) -> str:
    return f"{whole}.{number}"


def whole_id(part: str) -> str:
    return part.rpartition(".")[0]
