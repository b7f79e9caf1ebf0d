"""A video's frame as a player shows it."""

import struct
from typing import Any

import av
from av.sidedata.sidedata import SideDataContainer
from numpy.typing import NDArray
from PIL import Image

from warmer.media.decoders.picture_sizes import reduced_size
from warmer.media.decoders.tone_mapping import HLG, PQ, to_srgb


def as_picture(stream: av.VideoStream, frame: av.VideoFrame, side: int) -> Image.Image:
    """Upright, in sRGB, and reduced to `side`."""
    width, height = reduced_size(*_unturned_size(stream, frame), side)
    if frame.interlaced_frame:  # its even and odd lines show different moments
        field = Image.fromarray(_rgb(frame, width, frame.height)[::2])
        picture = field.resize((width, height), Image.Resampling.BICUBIC)
    else:
        picture = Image.fromarray(_rgb(frame, width, height))
    if frame.color_trc in (PQ, HLG):
        picture = picture.filter(to_srgb(frame.color_trc, frame.color_primaries))
    if _is_mirrored(frame):
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture.rotate(frame.rotation, expand=True)


def shown_size(stream: av.VideoStream, frame: av.VideoFrame) -> tuple[int, int]:
    width, height = _unturned_size(stream, frame)
    return (height, width) if frame.rotation % 180 == 90 else (width, height)


def _rgb(frame: av.VideoFrame, width: int, height: int) -> NDArray[Any]:
    return frame.reformat(width, height, "rgb24", interpolation="AREA", threads=1).to_ndarray()


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    """How a player turns and mirrors it, as FFmpeg's nine numbers."""
    # `frame.side_data` would make a cycle, which keeps the frame until garbage is collected.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    return None if matrix is None else struct.unpack_from("9i", bytes(matrix))


def _is_mirrored(frame: av.VideoFrame) -> bool:
    """If so, the frame's rotation is that which is left after turning it upside down."""
    if (matrix := display_matrix(frame)) is None:
        return False
    a, b, _, c, d = matrix[:5]
    return a * d < b * c


def _unturned_size(stream: av.VideoStream, frame: av.VideoFrame) -> tuple[int, int]:
    return max(1, round(frame.width * (stream.sample_aspect_ratio or 1))), frame.height
