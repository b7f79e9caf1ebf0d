"""COCO's JSON for object detection: https://cocodataset.org/#format-data"""

from collections.abc import Sequence
from pathlib import Path

import orjson

from warmer.engine.exports.formats.rows import Columns, Row, by_file, is_match
from warmer.engine.outcomes.spans import number_in

LIMIT = (
    "COCO holds pictures whose metadata has a width and a height, "
    "and no video, animation, sound, skipped item or negative region"
)
_WHOLE = (0, 0, 1, 1)
_KEPT = ("confirmed", "predicted", "weight", "disputed", "author", "labelled_at")


def takes(row: Row) -> bool:
    """A negative region says nothing of the rest of its picture."""
    is_picture = row.get("time") is None and row["metadata"].get("kind") != "video"
    is_judged = is_match(row) or (row["class"] and tuple(row.get("region") or _WHOLE) == _WHOLE)
    return bool(is_picture and is_judged and number_in(row, "width") and number_in(row, "height"))


def _is_doubted(row: Row) -> bool:
    return bool(row.get("disputed") or row.get("weight", 1) < 1)


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    """A match without a region is a box around its whole picture. A negative has no box."""
    names = sorted({row["class"] for row in rows if is_match(row)})
    categories = {name: number for number, name in enumerate(names, 1)}
    images, annotations = [], []
    for number, (file_id, parts) in enumerate(by_file(rows).items(), 1):
        width, height = (round(parts[0]["metadata"][side]) for side in ("width", "height"))
        link = {"coco_url": parts[0].get("media_url")} if "media_url" in columns else {}
        more = link | ({"split": parts[0]["split"]} if "split" in columns else {})
        more |= {} if any(map(is_match, parts)) else {"negative": not _is_doubted(parts[0])}
        images.append({"id": number, "file_name": file_id, "width": width, "height": height} | more)
        for row in filter(is_match, parts):
            x, y, w, h = row.get("region") or _WHOLE
            shares = x * width, y * height, min(w, 1 - x) * width, min(h, 1 - y) * height
            box = [round(each, 2) for each in shares]
            annotations.append(
                {
                    "image_id": number,
                    "category_id": categories[row["class"]],
                    "bbox": box,
                    "area": round(box[2] * box[3], 2),
                    "iscrowd": 0,
                    "segmentation": [],
                    "item_id": row["id"],
                }
                | ({"score": row["probability"]} if "probability" in row else {})
                | {name: row.get(name) for name in _KEPT if name in columns}
            )
    document = {
        "info": {"description": "Exported from Warmer"},
        "licenses": [],
        "images": images,
        "annotations": [{"id": number} | each for number, each in enumerate(annotations, 1)],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
    }
    path.write_bytes(orjson.dumps(document))
