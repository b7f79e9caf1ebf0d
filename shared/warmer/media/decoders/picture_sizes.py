"""How large a picture or frame may be, and the size to which it is reduced."""

from warmer.media.errors import MediaError
from warmer.media.signals import LONGER_SIDES

MAX_PIXELS = 128_000_000  # a JPEG is decoded at a reduced size, so far larger ones pass


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(
            f"The picture is too large: decoding it takes {width} x {height} pixels, and the "
            f"limit is {MAX_PIXELS // 1_000_000} megapixels."
        )


def reduced_size(width: int, height: int, side: int) -> tuple[int, int]:
    """At most `side` pixels on the shorter side, and `LONGER_SIDES` times that on the longer."""
    scale = min(1, side / min(width, height), LONGER_SIDES * side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
