"""Small pictures, each one different."""

import io
import uuid

import numpy as np
from PIL import Image


def picture(seed, side=32):
    content = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(content, "PNG")
    return content.getvalue()


def local_files(folder, count, prefix=""):
    """The body of a long import, which is quick to make."""
    folder.mkdir(exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}.png"
    path.write_bytes(picture(0, side=128))
    return [{"id": f"{prefix}{i}.png", "path": str(path)} for i in range(count)]
