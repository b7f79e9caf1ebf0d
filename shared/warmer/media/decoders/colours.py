"""A picture's colours as a viewer shows them."""

import io
from contextlib import suppress

from PIL import Image, ImageCms


def to_srgb(picture: Image.Image, profile: bytes | None = None) -> Image.Image:
    """A new image without the file's tags, in mode RGB, or RGBA if it was in that mode."""
    alpha = picture.getchannel("A") if picture.mode == "RGBA" else None
    if alpha is not None:
        picture = picture.convert("RGB")
    if profile:
        # Viewers ignore a profile that is damaged or does not fit the picture's mode.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            picture = converted or picture
    seen = Image.new("RGB", picture.size)
    seen.paste(picture.convert("RGB"))
    if alpha is not None:
        seen.putalpha(alpha)
    return seen


def on_white(picture: Image.Image) -> Image.Image:
    """What `to_srgb` gave, in mode RGB."""
    if picture.mode != "RGBA":
        return picture
    seen = Image.new("RGB", picture.size, "white")
    seen.paste(picture.convert("RGB"), mask=picture.getchannel("A"))
    return seen
