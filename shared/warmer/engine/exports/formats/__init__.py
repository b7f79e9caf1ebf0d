"""The formats of an export, by name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from warmer.engine.exports.formats import coco, csv, jsonl, label_studio, parquet, raven
from warmer.engine.exports.formats.rows import Columns, Row
from warmer.schemas.outcomes import ExportExtra


class Format(NamedTuple):
    """A format that holds only some rows says which with `takes`, and in words with `limit`."""

    suffix: str
    media_type: str
    write: Callable[[Path, Columns, Sequence[Row]], None]
    includes: Sequence[ExportExtra] = ()
    takes: Callable[[Row], bool] | None = None
    limit: str = ""
    needs_files: bool = False  # each row then has its file's `path` and `file_seconds`


_JSON = "application/json"
FORMATS = {
    "csv": Format(".csv", "text/csv; charset=utf-8", csv.write),
    "jsonl": Format(".jsonl", "application/jsonl", jsonl.write),
    "parquet": Format(".parquet", "application/vnd.apache.parquet", parquet.write),
    "coco": Format(".json", _JSON, coco.write, ["regions"], coco.takes, coco.LIMIT),
    "raven": Format(
        ".txt",
        "text/plain; charset=utf-8",
        raven.write,
        ["ends"],
        raven.takes,
        raven.LIMIT,
        needs_files=True,
    ),
    "label_studio": Format(
        ".json",
        _JSON,
        label_studio.write,
        ["links", "regions", "ends"],
        label_studio.takes,
        label_studio.LIMIT,
    ),
}
MEDIA_TYPES = {each.suffix: each.media_type for each in FORMATS.values()}
