"""TIFFs of microscopes, satellites and scanners: deep samples, many bands, missing values."""

import json
import logging
import math
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from warmer.media.decoders.colours import on_white, to_srgb
from warmer.media.decoders.decoder import AddPart, Decoder, FileInfo
from warmer.media.decoders.exif import picture_metadata, read_tags, upright
from warmer.media.decoders.levels import WHITES, visible_picture
from warmer.media.decoders.picture_sizes import MAX_PIXELS, check_pixels
from warmer.media.records import Gap

MOST_LEVELS = 16
OPAQUE_SHARE = 0.02
MOST_BANDS_AS_COLUMNS = 16

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_NOT_IN_PILLOW = {
    *(COMPRESSION.LERC, COMPRESSION.WEBP, COMPRESSION.PNG, COMPRESSION.JPEG2000),
    *(COMPRESSION.JPEGXL, COMPRESSION.JPEGXR, COMPRESSION.APERIO_JP2000_RGB),
    COMPRESSION.APERIO_JP2000_YCBC,
}


def open_tiff(file: BinaryIO) -> TiffFile:
    """Use only its pages: its series may open other files that this one names."""
    logging.getLogger("tifffile").disabled = True  # it logs each odd tag, without naming the file
    file.seek(0)
    return TiffFile(file, name="file")


def accepts(file: BinaryIO) -> bool:
    """Ordinary pictures are left to Pillow, which knows their colour models."""
    if file.read(2) in (b"II", b"MM"):
        with suppress(Exception), open_tiff(file) as tiff:  # Pillow says what is wrong with it
            return _needs_tifffile(tiff.pages.first) or _bands_as_columns(tiff.pages.first) > 0
    return False


def _needs_tifffile(page: TiffPage) -> bool:
    if page.photometric not in (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        return False
    if page.compression in _NOT_IN_PILLOW or page.imagewidth * page.imagelength > MAX_PIXELS:
        return True
    if page.sampleformat != 1 or page.bitspersample not in (1, 2, 4, 8):
        # A profile says what each value looks like, so that nothing is left to choose.
        return not (page.dtype == np.uint16 and page.iccprofile and _alpha_or_no_extra(page))
    return not _alpha_or_no_extra(page) or "GDAL_NODATA" in page.tags


def _alpha_or_no_extra(page: TiffPage) -> bool:
    extra = page.samplesperpixel - (1 if page.photometric in _GREY else 3)
    return extra == 0 or (extra == 1 and page.photometric not in _GREY) or _has_alpha(page)


def _has_alpha(page: TiffPage) -> bool:
    bands = 2 if page.photometric in _GREY else 4
    return page.samplesperpixel == bands and any(each in _ALPHAS for each in page.extrasamples)


def _is_mask(band: NDArray[Any]) -> bool:
    """Programs call any fourth band alpha, also infrared. A true one is opaque in places."""
    return bool(band.max() in WHITES and np.mean(band == band.max()) > OPAQUE_SHARE)


def _bands_as_columns(page: TiffPage) -> int:
    """Given an array of shape (height, width, bands), tifffile may write a page for each row.

    Returns the height if it has, or else 0.
    """
    with suppress(ValueError, KeyError, TypeError):
        height, width, bands = json.loads(page.shaped_description or "")["shape"]
        if page.shape == (width, bands) and bands <= MOST_BANDS_AS_COLUMNS < min(height, width):
            return int(height)
    return 0


def _smallest_level(tiff: TiffFile, side: int) -> Any:
    """Slides and maps hold reduced copies of their first page."""
    first = tiff.pages.first
    shape, levels = first.imagewidth / first.imagelength, [first]
    for page in [*(first.pages or [])[:MOST_LEVELS], *tiff.pages[1:MOST_LEVELS]]:
        page = page.aspage()
        is_copy = page.is_reduced or (page.is_tiled and first.is_svs)
        if is_copy and (page.dtype, page.samplesperpixel) == (first.dtype, first.samplesperpixel):
            width, height = page.imagewidth, page.imagelength
            if min(width, height) >= side and math.isclose(width / height, shape, rel_tol=0.02):
                levels.append(page)
    return min(levels, key=lambda page: page.imagewidth)


def other_pages(file: BinaryIO) -> list[Gap]:
    """Only the first is indexed. Reduced copies, masks and a slide's labels are no pages."""
    try:
        with open_tiff(file) as tiff:
            if tiff.pages.first.is_svs or _bands_as_columns(tiff.pages.first):
                return []
            others = (page.aspage() for page in islice(tiff.pages, 1, None))
            count = 1 + sum(not (page.is_reduced or page.is_mask) for page in others)
    except Exception:  # tifffile raises almost anything on damaged input
        return [Gap("Only the first page is indexed. Any others cannot be read.")]
    pages = "Page 2 is" if count == 2 else f"Pages 2 to {count} are"
    return [Gap(f"{pages} not indexed, only the first.")] if count > 1 else []


def _samples(tiff: TiffFile, side: int) -> tuple[NDArray[Any], tuple[int, int]]:
    """Of shape (height, width, bands), and the size of the whole picture."""
    first = tiff.pages.first
    if height := _bands_as_columns(first):
        check_pixels(first.imagelength, height)
        return tiff.asarray(range(height), maxworkers=1), (first.imagelength, height)
    page = _smallest_level(tiff, side)
    check_pixels(page.imagewidth, page.imagelength)
    # The axes are bands that are stored apart, depth, height, width, and interleaved bands.
    samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    bands = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, 2)
    return bands, (first.imagewidth, first.imagelength)


def decode(file: BinaryIO, side: int, add_part: AddPart) -> FileInfo:
    """The first three bands are red, green and blue. With fewer, the first is grey."""
    with open_tiff(file) as tiff:
        page, (samples, size) = tiff.pages.first, _samples(tiff, side)
        alpha = samples[..., -1] if _has_alpha(page) and _is_mask(samples[..., -1]) else None
        no_data = page.nodata if "GDAL_NODATA" in page.tags else math.nan
        profile, is_inverted = page.iccprofile, page.photometric == PHOTOMETRIC.MINISWHITE
    shown = samples[..., : 3 if samples.shape[2] >= 3 else 1]
    picture = to_srgb(visible_picture(shown, side, alpha, no_data), profile)
    if is_inverted:
        picture = ImageOps.invert(on_white(picture))
    tags = read_tags(lambda: _exif(file))
    add_part(None, upright(picture, tags.orientation))
    return FileInfo("image/tiff", picture_metadata(size, tags.orientation, tags), other_pages(file))


def _exif(file: BinaryIO) -> Image.Exif:
    exif = Image.Exif()
    file.seek(0)
    exif.load_from_fp(file)
    return exif


DECODER = Decoder(
    noun="picture",
    suffixes=[".tif", ".tiff", ".btf", ".tf8", ".svs"],
    signature=rb"II[*+]\0|MM\0[*+]",
    accepts=accepts,
    decode={"image": decode},
)
