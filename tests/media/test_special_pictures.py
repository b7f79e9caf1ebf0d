"""Camera raw files, JPEG XL and scientific TIFFs."""

import io
import os
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import IFD

from tests.media.samples import BLUE, GREEN, RED, UPRIGHT, WHITE, YELLOW, assert_shows, quarters
from tests.media.stills import SYDNEY, exif, write_dng
from warmer.media.decoders import deep_tiffs, raw_pictures
from warmer.media.decoders.exif import picture_metadata

SCENE = [WHITE, GREEN, BLUE, RED]  # with white in it, so that developing does not brighten it


def test_a_raw_file_is_developed_if_its_preview_is_tiny(see, tmp_path):
    stored = quarters(SCENE, (320, 200)).transpose(Image.Transpose.ROTATE_90)
    (result,) = see(write_dng(tmp_path / "a", stored, quarters(size=(32, 48)), orientation=6))
    assert_shows(result.parts[0], SCENE)
    assert result.metadata == {
        "kind": "image",
        "width": 320,
        "height": 200,
        "camera": "Leica Q",
        "captured": "2024-01-15T18:30:05",
    }


def test_a_large_preview_stands_for_its_raw_file(see, tmp_path):
    scene, preview = (
        quarters(colours, size).transpose(Image.Transpose.ROTATE_270)
        for colours, size in [(SCENE, (900, 600)), (UPRIGHT, (600, 400))]
    )
    (result,) = see(write_dng(tmp_path / "a", scene, preview, orientation=8))
    assert_shows(result.parts[0], UPRIGHT)
    assert (result.metadata["width"], result.metadata["height"]) == (900, 600)


def test_a_truncated_raw_file_is_not_indexed_from_its_preview(see, tmp_path):
    path = write_dng(tmp_path / "a", quarters(size=(320, 200)), quarters(size=(48, 32)))
    os.truncate(path, path.stat().st_size // 2)
    assert "truncated" in see(path)[0].reason


def test_the_tags_of_raw_files_that_are_no_plain_tiff():
    def directory(tags):
        (flat := Image.Exif()).update(tags)
        return flat.tobytes()[6:]

    whole = exif()
    parts = {b"CMT2": whole.get_ifd(IFD.Exif), b"CMT4": whole.get_ifd(IFD.GPSInfo)}
    cr3 = box(b"ftyp", b"crx ") + b"".join(box(k, directory(v)) for k, v in parts.items())
    for data in (cr3, b"MMOR" + whole.tobytes()[10:]):
        found = picture_metadata((1, 1), 1, raw_pictures._tags(data, None))
        assert (found["captured"], found["gps"]) == ("2024-01-15T18:30:05", SYDNEY)


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def test_jpeg_xl(see, tmp_path):
    pixels = np.asarray(quarters())
    quarters().save(jpeg := io.BytesIO(), "JPEG", exif=exif())
    tags = b"Exif" + imagecodecs.brotli_encode(bytes(4) + exif().tobytes()[6:])
    files = {
        "lossy": imagecodecs.jpegxl_encode(pixels, distance=1.0),
        "deep": imagecodecs.jpegxl_encode(pixels.astype(np.uint16) * 257),
        "moving": imagecodecs.jpegxl_encode(np.stack([pixels, pixels[::-1]])),
        "from a JPEG": imagecodecs.jpegxl_encode_jpeg(jpeg.getvalue()),
        "tagged": imagecodecs.jpegxl_encode(pixels, usecontainer=True) + box(b"brob", tags),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        (result,) = see(tmp_path / name)
        assert result.content_type == "image/jxl"
        assert_shows(result.parts[0], UPRIGHT)
        assert result.metadata.get("gps") == (SYDNEY if name in ("tagged", "from a JPEG") else None)
    (tmp_path / "dusk").write_bytes(imagecodecs.jpegxl_encode(pixels.astype(np.uint16) * 128))
    assert_shows(see(tmp_path / "dusk")[0].parts[0], np.array(UPRIGHT) / 2)
    os.truncate(tmp_path / "lossy", len(files["lossy"]) // 2)
    assert "truncated" in see(tmp_path / "lossy")[0].reason
    clear = quarters([(*RED, 255), (*GREEN, 0), (*BLUE, 255), (*YELLOW, 255)])
    (tmp_path / "clear").write_bytes(imagecodecs.jpegxl_encode(np.asarray(clear)))
    assert_shows(see(tmp_path / "clear")[0].parts[0], [RED, WHITE, BLUE, YELLOW])


FULL = [(0, 0, 0), (255, 255, 255), (200, 50, 50), (50, 100, 200)]
COLOUR = np.asarray(quarters(FULL)) / 255
GREY = COLOUR[..., 0]
BANDS = np.dstack([COLOUR, 9 * COLOUR[::-1, :, :2]])
LAYERED = {"photometric": "minisblack", "planarconfig": "contig"}


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        ((GREY * 700 + 100).astype("u2"), {"compression": "lzw", "predictor": True}),
        ((GREY * 900 + 29_000).astype(">u2"), {"byteorder": ">"}),
        ((GREY * 4095).astype("u2"), {"bitspersample": 12}),
        ((GREY * 3000 - 1000).astype("i2"), {"tile": (16, 16), "bigtiff": True}),
        ((GREY * 1e-4).astype("f4"), {"compression": "zstd", "predictor": True}),
        (GREY * 30 + 270, {"compression": "lerc"}),
        ((COLOUR * 4095).astype("u2"), {}),
        ((COLOUR * 0.2).astype("f2"), {"photometric": "rgb"}),
        ((BANDS * 5000 + 7000).astype("u2"), LAYERED),
        (np.dstack([COLOUR * 255] * 2).astype("u1"), LAYERED),
        (np.moveaxis(BANDS, 2, 0).astype("f4"), LAYERED | {"planarconfig": "separate"}),
        (BANDS.astype("f4"), {}),
        (np.dstack([COLOUR, GREY / 9]).astype("f4"), {"photometric": "rgb", "extrasamples": [2]}),
    ],
)
def test_a_scientific_tiff_shows_its_scene(see, tmp_path, samples, options):
    tifffile.imwrite(tmp_path / "a", samples, **options)
    (result,) = see(tmp_path / "a")
    assert (result.metadata["width"], result.metadata["height"]) == (128, 64)
    assert_shows(result.parts[0], FULL if samples.ndim == 3 else [(c[0],) * 3 for c in FULL])


@pytest.mark.parametrize(
    ("missing", "tagged"), [(np.nan, False), (-9999, False), (-3.4e38, False), (0, True)]
)
def test_missing_values_are_white_and_hot_pixels_count_for_little(see, tmp_path, missing, tagged):
    samples = (GREY * 50 + 400).astype("f4")
    samples[32:, :64], samples[0, :5] = missing, 60_000
    tags = [(42113, "s", 0, str(missing))] if tagged else []
    tifffile.imwrite(tmp_path / "a", samples, extratags=tags)
    assert_shows(see(tmp_path / "a")[0].parts[0], [(0,) * 3, WHITE, WHITE, (50,) * 3])


def test_a_deep_tiff_can_be_transparent(see, tmp_path):
    samples = np.dstack([COLOUR * 4095, np.where(GREY[-1, -1] == GREY, 0, 65_535)]).astype("u2")
    tifffile.imwrite(tmp_path / "a", samples, photometric="rgb", extrasamples=[2])
    assert_shows(see(tmp_path / "a")[0].parts[0], [*FULL[:3], WHITE])


def test_a_pyramid_is_read_at_its_smallest_sufficient_level(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a") as tiff:
        for step, rows in [(1, GREY), (2, GREY[::-1]), (8, GREY)]:
            tiff.write(rows[::step, ::step], subfiletype=step > 1, metadata=None)
    seen = []
    with (tmp_path / "a").open("rb") as file:
        info = deep_tiffs.decode(file, 32, lambda time, picture: seen.append(picture))
    assert (info.metadata["width"], seen[0].getpixel((5, 5))[:3]) == (128, (200,) * 3)
