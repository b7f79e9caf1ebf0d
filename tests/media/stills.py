"""Writes camera raw files, and the tags that cameras put into pictures."""

import struct

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

SYDNEY = {"lat": -33.8575, "lon": 151.215}
XYZ_TO_SRGB = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570]


def exif(taken="2024:01:15 18:30:05"):
    """Of a photo in Sydney."""
    tags = Image.Exif()
    tags.update({Base.Make: "Apple", Base.Model: "iPhone 15"})
    if taken:
        tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = taken
    tags.get_ifd(IFD.GPSInfo).update(
        {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: (33.0, 51.0, 27.0)}
        | {GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (151.0, 12.0, 54.0)}
    )
    return tags


def live_exif(identifier):
    """Apple's maker note is a directory of two tags, whose offsets count from the note's start."""
    text, tags = identifier.encode() + b"\0", exif()
    entries = struct.pack(">H HHII HHII I", 2, 1, 9, 1, 14, 0x11, 2, len(text), 44, 0)
    tags.get_ifd(IFD.Exif)[Base.MakerNote] = b"Apple iOS\0\0\1MM" + entries + text
    return tags


def write_dng(path, scene, preview, orientation=1, taken="2024:01:15 18:30:05", sensor_time=""):
    """The sensor sees `scene` through a Bayer filter. The first page is a JPEG of `preview`."""
    levels = np.asarray(scene) / 255
    light = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    rows, columns = np.indices(light.shape[:2])
    mosaic = (4095 * light[rows, columns, rows % 2 + columns % 2]).astype(np.uint16)
    matrix = [part for value in XYZ_TO_SRGB for part in (round(value * 10_000), 10_000)]
    tags = [
        (Base.Make, "s", 0, "Leica"),
        (Base.Model, "s", 0, "Q"),
        (Base.Orientation, "H", 1, orientation),
        (Base.DateTimeOriginal, "s", 0, taken),
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (Base.ColorMatrix1, "2i", 9, matrix),
        (Base.AsShotNeutral, "2I", 3, (1,) * 6),
    ]
    sensor = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (Base.WhiteLevel, "H", 1, 4095),
    ]
    sensor += [(Base.DateTime, "s", 0, sensor_time)] if sensor_time else []
    with tifffile.TiffWriter(path) as tiff:
        first = {"compression": "jpeg", "rowsperstrip": preview.height, "subfiletype": 1}
        tiff.write(np.asarray(preview), subifds=1, extratags=tags, metadata=None, **first)
        tiff.write(mosaic, photometric="cfa", extratags=sensor, metadata=None)
    return path
