"""JSON Lines: one object for each row."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from warmer.engine.exports.formats.rows import VECTORS, Columns, Row

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    features = {name.removeprefix(VECTORS): name for name in columns if name.startswith(VECTORS)}
    names = [name for name in columns if not name.startswith(VECTORS)]
    with path.open("wb") as file:
        for row in rows:
            shown = {name: row.get(name) for name in names}
            if features:
                shown["vectors"] = {feature: row[name] for feature, name in features.items()}
            file.write(orjson.dumps(shown, option=_OPTIONS))
