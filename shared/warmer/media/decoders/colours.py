"""A picture's colours as a viewer shows them."""

import io
import re
from contextlib import suppress

from PIL import Image, ImageCms

from warmer.media.decoders import tone_mapping
from warmer.media.decoders.tone_mapping import HLG, PQ

CodePoints = tuple[int, int]
"""The primaries and the transfer function, as ITU-T H.273 numbers them."""

_PROFILES_CODE_POINTS = re.compile(rb"cicp\0\0\0\0(.)(.)\0", re.DOTALL)  # ICC's tag


def to_srgb(
    picture: Image.Image, profile: bytes | None = None, stated: CodePoints | None = None
) -> Image.Image:
    """A new image without the file's tags, in mode RGB, or RGBA if it was in that mode.

    HDR is tone-mapped. A profile that comes with it is only for viewers that cannot do that.
    """
    own = _PROFILES_CODE_POINTS.search(profile or b"")
    primaries, transfer = (own[1][0], own[2][0]) if own else (0, 0)
    if stated and stated[1] in (PQ, HLG):
        primaries, transfer = stated
    alpha = picture.getchannel("A") if picture.mode == "RGBA" else None
    if alpha is not None:
        picture = picture.convert("RGB")
    if transfer in (PQ, HLG):
        picture = picture.convert("RGB").filter(tone_mapping.to_srgb(transfer, primaries))
    elif profile:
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
