"""Real photographs, for tests of real models."""

import io

from PIL import Image
from sklearn.datasets import load_sample_image


def as_file(picture):
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=0)
    return file.getvalue()


def lake_and_flower():
    """Files by id. In `mixed`, the flower is small, at the top right of the lake."""
    lake, flower = (Image.fromarray(load_sample_image(f"{x}.jpg")) for x in ("china", "flower"))
    mixed = lake.copy()
    mixed.paste(flower.crop((160, 70, 470, 380)).resize((90, 90)), (520, 40))
    grey = Image.new("RGB", (280, 140), (128,) * 3)
    pictures = {"lake": lake, "flower": flower, "mixed": mixed, "grey": grey}
    return {name: as_file(picture) for name, picture in pictures.items()}
