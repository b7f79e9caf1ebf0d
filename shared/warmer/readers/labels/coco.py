"""COCO's JSON for object detection: https://cocodataset.org/#format-data"""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, FiniteFloat, PositiveFloat

from warmer.media.errors import MediaError
from warmer.readers.labels.entries import NONE, Entry, box_of, in_shares, name_of


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: PositiveFloat | None = None
    height: PositiveFloat | None = None
    negative: bool = False


class _Category(BaseModel, coerce_numbers_to_str=True):
    id: int | str
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | tuple[()] | None = None
    weight: float = 1
    disputed: bool = False
    predicted: str | None = None


class _Document(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read(fields: dict[str, Any]) -> Iterator[Entry]:
    """Tools also list the pictures that nobody has looked at, so a lack of boxes proves nothing."""
    document = _Document.model_validate(fields)
    images = {each.id: each for each in document.images}
    classes = {each.id: each.name for each in document.categories}
    for number, each in enumerate(document.annotations):
        image, answer = images.get(each.image_id), classes.get(each.category_id)
        if image is None or answer is None:
            raise MediaError(f"The file lacks the image or the category of annotation {number}.")
        box = None
        if each.bbox and image.width and image.height:
            box = in_shares(box_of(*each.bbox), image.width, image.height)
        is_unsure = each.predicted == answer or each.disputed
        yield Entry(
            name_of(image.file_name, True), answer, each.weight, box=box, is_unsure=is_unsure
        )
    marked = {each.image_id for each in document.annotations}
    for image in document.images:
        if image.id not in marked:
            yield Entry(name_of(image.file_name, True), NONE, is_unsure=not image.negative)
