"""Tasks for Label Studio, one for each file: https://labelstud.io/guide/tasks

The results name the tags of the labelling interfaces in docs/reference/formats.md.
"""

import mimetypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson

from warmer.engine.exports.formats.rows import Columns, Row, by_file, is_match
from warmer.engine.outcomes.spans import number_in

LIMIT = (
    "a Label Studio task needs a media_url, or a files_url for the ids; "
    "skips and the negative parts of an animation are left out"
)
# A video's stretches are marked on its sound track, which plays along with it.
_FIELDS = {"image": ["image"], "audio": ["audio"], "video": ["video", "audio"]}


def takes(row: Row) -> bool:
    """A negative part says nothing of the rest of its animation."""
    if not (row["class"] and row.get("media_url")):
        return False
    return is_match(row) or row.get("time") is None or not _is_animation(row)


def _is_animation(row: Row) -> bool:
    """A browser plays it only as a picture, on which no stretch or frame can be marked."""
    return row["metadata"].get("kind") == "video" and _kind(row) == "image"


def _as_whole(parts: Sequence[Row]) -> list[Row]:
    """An animation is of each class that some part is of. The surest part speaks for it."""
    surest: dict[str, Row] = {}
    for row in sorted([*filter(is_match, parts)] or parts, key=lambda row: -row.get("weight", 1)):
        surest.setdefault(row["class"], row | {"region": None})
    return list(surest.values())


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    """What a person has judged is an annotation, and the rest a prediction."""
    tasks, remarks = [], [name for name in ("weight", "disputed") if name in columns]
    files = by_file(rows)
    kinds = {file_id: _kind(parts[0]) for file_id, parts in files.items()}
    # Every task must have each field that the interface shows.
    blanks = {field: "" for kind in kinds.values() for field in _FIELDS[kind]}
    has_pictures = "image" in blanks
    for file_id, own in files.items():
        kind, parts = kinds[file_id], _as_whole(own) if _is_animation(own[0]) else own
        # Only a picture that browsers cannot show, such as a raw file, has a preview.
        link = (kind == "image" and parts[0].get("preview_url")) or parts[0]["media_url"]
        links = blanks | dict.fromkeys(_FIELDS[kind], link)
        task: dict[str, Any] = {
            "data": {**links, "file": file_id, "metadata": parts[0]["metadata"]}
        }
        if judged := [row for row in parts if row.get("confirmed", True)]:
            results = [_result(row, kind, has_pictures) | _meta(row, remarks) for row in judged]
            task["annotations"] = [{"result": results}]
        if found := [row for row in parts if not row.get("confirmed", True)]:
            results = [
                _result(row, kind, has_pictures) | {"score": row["probability"]} for row in found
            ]
            best = max(row["probability"] for row in found)
            task["predictions"] = [{"model_version": "warmer", "score": best, "result": results}]
        tasks.append(task)
    path.write_bytes(orjson.dumps(tasks))


def _meta(row: Row, names: Sequence[str]) -> dict[str, Any]:
    return {"meta": {name: row[name] for name in names}} if names else {}


def _kind(row: Row) -> str:
    """The user's own items have no media type, so their names are asked."""
    names = urlsplit(row["media_url"]).path, row.get("parent") or row["id"]
    guesses = (mimetypes.guess_type(name)[0] for name in names)
    kinds = ((each or "").partition("/")[0] for each in (row.get("media_type"), *guesses))
    otherwise = "image" if row.get("time") is None else "audio"
    return next((kind for kind in kinds if kind in _FIELDS), otherwise)


def _result(row: Row, kind: str, has_pictures: bool) -> dict[str, Any]:
    """Among pictures, the tag of a stretch needs a name of its own."""
    target, classes = "image" if has_pictures else "audio", [row["class"]]
    if kind == "image" and row.get("region"):
        percents = (round(100 * share, 4) for share in row["region"])
        box = dict(zip(("x", "y", "width", "height"), percents, strict=True))
        size = {f"original_{side}": number_in(row, side) for side in ("width", "height")}
        return {
            "from_name": "label",
            "to_name": target,
            "type": "rectanglelabels",
            "value": box | {"rotation": 0, "rectanglelabels": classes},
        } | (size if all(size.values()) else {})
    if kind != "image" and row.get("time") is not None:
        value = {"start": row["time"], "end": row["end"], "labels": classes}
        tag = "stretch" if has_pictures else "label"
        return {"from_name": tag, "to_name": "audio", "type": "labels", "value": value}
    value = {"choices": classes}
    return {"from_name": "choice", "to_name": target, "type": "choices", "value": value}
