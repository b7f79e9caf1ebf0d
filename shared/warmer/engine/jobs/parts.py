"""A job whose work is done by other jobs, its parts, so that several workers can share it.

The whole job stays `running`, though no worker holds it. Its parts record its progress, the last
one ends it, and one that fails makes it fail. A part that finds it ended does nothing.
"""

PART_KIND = "shard"


def part_id(whole: str, number: int) -> str:
    return f"{whole}.{number}"


def whole_id(part: str) -> str:
    return part.rpartition(".")[0]
