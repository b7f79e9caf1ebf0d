"""What a picture's tags say: which way is up, how it was taken, and what it shows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from warmer.media.decoders.descriptions import Facts, decoded, description
from warmer.media.decoders.maker_notes import trail_camera_time
from warmer.media.decoders.places import Position, clock, degrees, position
from warmer.media.decoders.tags import camera_name, tag_text
from warmer.media.decoders.xmp import read_xmp

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass
class Tags:
    """By their numbers. Those of GPS are numbered apart."""

    main: dict[int, Any] = field(default_factory=dict)
    gps: dict[int, Any] = field(default_factory=dict)
    xmp: bytes | str | None = None
    iptc: Facts = field(default_factory=dict)

    @property
    def orientation(self) -> int:
        value = self.main.get(Base.Orientation)
        return value if isinstance(value, int) and value in _TURNS else 1

    @property
    def camera(self) -> str | None:
        return camera_name(self.main.get(Base.Make), self.main.get(Base.Model))

    @property
    def taken(self) -> str | None:
        """When the shutter opened, as the field `captured` has it."""
        stated = _time(self.main.get(Base.DateTimeOriginal))
        return stated or clock(trail_camera_time(self.main.get(Base.MakerNote)))


def read_tags(load: Callable[[], Image.Exif], xmp: bytes | str | None = None) -> Tags:
    """Editors damage EXIF in many ways, and the picture is still good."""
    tags = Tags(xmp=xmp)
    with suppress(Exception):
        exif = load()
        tags.main.update(exif)
        with suppress(Exception):
            tags.gps.update(exif.get_ifd(IFD.GPSInfo))
        tags.main.update(exif.get_ifd(IFD.Exif))
    return tags


def parse_exif(data: bytes) -> Image.Exif:
    """EXIF is laid out as a TIFF file is."""
    exif = Image.Exif()
    exif.load(data)
    return exif


def upright(picture: Image.Image, orientation: int) -> Image.Image:
    return picture.transpose(_TURNS[orientation]) if orientation in _TURNS else picture


def picture_metadata(size: tuple[int, int], orientation: int, tags: Tags) -> dict[str, Any]:
    """`size` is that of the whole picture, before it is turned upright."""
    width, height = size[::-1] if orientation >= 5 else size
    noted: Facts = {}
    if xmp := tags.xmp or _bytes(tags.main.get(Base.XMLPacket)):
        with suppress(ValueError, TypeError):
            noted = read_xmp(xmp, with_file_date=False)
    return {
        **_description(tags),
        **tags.iptc,
        **noted,
        "kind": "image",
        "width": width,
        "height": height,
        "captured": tags.taken or noted.get("captured") or _stored_time(tags),
        "camera": tags.camera,
        "gps": _position(tags) or noted.get("gps"),
    }


def _bytes(value: object) -> bytes:
    """Of a tag, whichever type its writer has declared. Pillow reads text as Latin-1."""
    if isinstance(value, str):
        return value.encode("latin-1", errors="ignore")
    with suppress(TypeError, ValueError):
        return bytes(value) if isinstance(value, bytes | tuple) else b""
    return b""


def _description(tags: Tags) -> Facts:
    """`UserComment` is left alone, since phones fill it with their settings."""
    title, subject, comment, keywords = (
        _bytes(tags.main.get(tag)).decode("utf-16-le", errors="ignore").partition("\0")[0]
        for tag in (Base.XPTitle, Base.XPSubject, Base.XPComment, Base.XPKeywords)
    )
    caption = decoded(_bytes(tags.main.get(Base.ImageDescription)))
    names = tags.camera, tag_text(tags.main.get(Base.Make)), tag_text(tags.main.get(Base.Model))
    is_camera = tag_text(caption).lower() in {name.lower() for name in names if name}
    captions = [title, subject, "" if is_camera else caption, comment]
    return description(captions, keywords.split(";"), tags.main.get(Base.Rating))


def _time(value: object) -> str | None:
    with suppress(ValueError):  # cameras with an unset clock write zeros or blanks
        text = tag_text(value)[:19].translate(str.maketrans("-/T", ":: "))
        return clock(datetime.strptime(text, "%Y:%m:%d %H:%M:%S"))
    return None


def _stored_time(tags: Tags) -> str | None:
    """When the file was made, which is all that some cameras note."""
    only_saved = Base.Software in tags.main and not tags.camera  # by an editor, on any later day
    written = None if only_saved else tags.main.get(Base.DateTime)
    return _time(tags.main.get(Base.DateTimeDigitized)) or _time(written)


def _position(tags: Tags) -> Position | None:
    gps = tags.gps
    return position(
        degrees(gps.get(GPS.GPSLatitude), tag_text(gps.get(GPS.GPSLatitudeRef))),
        degrees(gps.get(GPS.GPSLongitude), tag_text(gps.get(GPS.GPSLongitudeRef))),
    )
