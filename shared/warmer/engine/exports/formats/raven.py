"""A selection table of Raven, the Cornell Lab of Ornithology's program for analysing sound.

Raven opens a table in two ways. As a sound selection table, it opens the files by `Begin Path` and
places a selection by `File Offset`. Over files that are open already, it goes by `Begin Time`,
which counts from the start of the first file.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from warmer.engine.exports.formats.csv import as_cell
from warmer.engine.exports.formats.rows import Columns, Row, by_file
from warmer.engine.outcomes.spans import number_in

LIMIT = "a Raven table holds items with a time or a duration, and no skipped item"
USUAL_SAMPLE_RATE = 48_000
_MORE = {
    "probability": "Probability",
    "predicted": "Predicted",
    "weight": "Weight",
    "disputed": "Disputed",
    "author": "Author",
    "media_url": "URL",
}


def takes(row: Row) -> bool:
    return bool(row["class"]) and (row.get("time") is not None or bool(number_in(row, "duration")))


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    """File by file, in the order of time. Warmer finds no pitches, so selections span them all."""
    more = [name for name in _MORE if name in columns]
    lines: list[list[object]] = [
        [
            *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
            *("Low Freq (Hz)", "High Freq (Hz)", "Begin File", "Begin Path", "File Offset (s)"),
            *("Annotation", *map(_MORE.get, more)),
        ]
    ]
    before = 0.0
    for file_id, parts in sorted(by_file(rows).items()):
        highest = (number_in(parts[0], "sample_rate") or USUAL_SAMPLE_RATE) / 2
        for row in sorted(parts, key=lambda row: row.get("time") or 0):
            start = float(row.get("time") or 0)
            end = float(row["metadata"]["duration"] if row.get("time") is None else row["end"])
            lines.append(
                [
                    *(len(lines), "Spectrogram 1", 1),
                    *(round(before + start, 6), round(before + end, 6), 0.0, highest),
                    *(file_id.rpartition("/")[2], row["path"], start),
                    *(row["class"], *map(row.get, more)),
                ]
            )
        before += parts[0]["file_seconds"]
    text = "".join("\t".join(map(_cell, line)) + "\n" for line in lines)
    path.write_text(text, "utf-8", newline="")


def _cell(value: object) -> str:
    """The format has no quoting. A leading quote would start one for readers of CSV."""
    text = "" if value is None else str(as_cell(value))
    return re.sub(r'^(?=")', "'", re.sub(r"[\t\r\n]", " ", text))
