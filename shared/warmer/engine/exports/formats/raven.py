"""A selection table of Raven, the Cornell Lab of Ornithology's program for analysing sound."""

import re
from collections.abc import Sequence
from pathlib import Path

from warmer.engine.exports.formats.csv import as_cell
from warmer.engine.exports.formats.rows import Columns, Row, by_file, number_in

LIMIT = "a Raven table holds items with a time or a duration, and no skipped item"
HIGHEST_HZ = 24_000  # Warmer finds times and no pitches, so a selection spans all that is audible
_MORE = {
    "probability": "Probability",
    "weight": "Weight",
    "disputed": "Disputed",
    "author": "Author",
    "media_url": "URL",
}


def takes(row: Row) -> bool:
    return bool(row["class"]) and (row.get("time") is not None or bool(number_in(row, "duration")))


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    """File by file, in the order of time. Times count from the start of each file."""
    more = [name for name in _MORE if name in columns]
    lines: list[list[object]] = [
        [
            *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
            *("Low Freq (Hz)", "High Freq (Hz)", "Begin File", "Begin Path", "File Offset (s)"),
            *("Annotation", *map(_MORE.get, more)),
        ]
    ]
    for file_id, parts in sorted(by_file(rows).items()):
        for row in sorted(parts, key=lambda row: row.get("time") or 0):
            start = float(row.get("time") or 0)
            end = float(row["metadata"]["duration"] if row.get("time") is None else row["end"])
            lines.append(
                [
                    *(len(lines), "Spectrogram 1", 1, start, end, 0.0, float(HIGHEST_HZ)),
                    *(file_id.rpartition("/")[2], file_id, start),
                    *(row["class"], *map(row.get, more)),
                ]
            )
    text = "".join("\t".join(map(_cell, line)) + "\n" for line in lines)
    path.write_text(text, "utf-8", newline="")


def _cell(value: object) -> str:
    """The format has no quoting. A leading quote would start one for readers of CSV."""
    text = "" if value is None else str(as_cell(value))
    return re.sub(r'^(?=")', "'", re.sub(r"[\t\r\n]", " ", text))
