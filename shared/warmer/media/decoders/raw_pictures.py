"""Camera raw files, through LibRaw."""

import io
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, BinaryIO

from PIL import Image
from PIL.ExifTags import Base
from threadpoolctl import threadpool_limits
from tifffile import PHOTOMETRIC

from warmer.media.decoders.colours import to_srgb
from warmer.media.decoders.decoder import AddPart, Decoder, FileInfo
from warmer.media.decoders.deep_tiffs import open_tiff
from warmer.media.decoders.exif import Tags, parse_exif, picture_metadata, read_tags, upright
from warmer.media.decoders.picture_sizes import check_pixels, reduced_size
from warmer.media.decoders.places import clock
from warmer.media.errors import MediaError

# Olympus, Panasonic, Fujifilm, Minolta, Canon's three, and Phase One.
_SIGNATURE = re.compile(
    rb"IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|\0MRM|.{4}ftypcrx |II.{4}HEAPCCDR|II\*\0.{4}(CR|IIII)",
    re.DOTALL,
)
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_MAKERS_COMPRESSIONS = (32766, 32767, 32769, 32770, 32772, 34713, 65000, 65535)
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's
_HEAD_BYTES = 1 << 20


def accepts(file: BinaryIO) -> bool:
    """Most raw files are TIFFs, in which other readers would find only a tiny preview."""
    if _SIGNATURE.match(head := file.read(16)):
        return True
    if head[:2] in (b"II", b"MM"):
        with suppress(Exception), open_tiff(file) as tiff:
            first = tiff.pages.first
            if first.is_dng:
                return True
            pages = [*tiff.pages[:4], *(first.pages or [])[:8]]
            return "Make" in first.tags and any(_holds_sensor_data(p.aspage()) for p in pages)
    return False


def _holds_sensor_data(page: Any) -> bool:
    return page.photometric in _SENSOR_DATA or page.compression in _MAKERS_COMPRESSIONS


def decode(file: BinaryIO, side: int, add_part: AddPart) -> FileInfo:
    """The camera's own JPEG is used if it is large enough. Otherwise the file is developed."""
    try:
        import rawpy  # only here, since its OpenMP must not share a process with that of FAISS
    except ImportError:
        raise MediaError(
            "Camera raw files need rawpy, which has no build for Intel Macs."
        ) from None
    data = file.read()
    try:
        with threadpool_limits(1), rawpy.imread(io.BytesIO(data)) as raw:
            sizes, preview = raw.sizes, None
            size, orientation = (sizes.width, sizes.height), _ORIENTATIONS[sizes.flip % 8]
            with suppress(rawpy.LibRawError, OSError, TypeError):  # it has none, or it is no JPEG
                preview = Image.open(io.BytesIO(bytes(raw.extract_thumb().data)), formats=["JPEG"])
            tags = _tags(data, preview)
            noted = _libraw_time(raw.other.timestamp, data)
            picture = _from_preview(preview, size, side) or _developed(raw, size, side)
    except rawpy.LibRawError:
        raise MediaError(
            "The raw file is damaged or truncated, or LibRaw does not know its camera."
        ) from None
    reduced = picture.resize(reduced_size(*picture.size, side), reducing_gap=2)
    add_part(None, upright(to_srgb(reduced, picture.info.get("icc_profile")), orientation))
    metadata = picture_metadata(size, orientation, tags)
    return FileInfo("image/x-dcraw", metadata | {"captured": metadata["captured"] or noted})


def _libraw_time(time: datetime | None, data: bytes) -> str | None:
    """For files whose tags are not EXIF, or lie where only LibRaw finds them."""
    if time is None or time.year <= 1970:  # it has found none
        return None
    # Canon's CRW counts seconds, which rawpy has moved into this machine's zone.
    return clock(time.astimezone(UTC) if data[6:14] == b"HEAPCCDR" else time)


def _from_preview(
    preview: Image.Image | None, size: tuple[int, int], side: int
) -> Image.Image | None:
    if preview is None or min(preview.size) < min(side, 0.9 * min(size)):
        return None
    if (preview.width > preview.height) != (size[0] > size[1]):  # it has been turned already
        return None
    preview.draft(None, reduced_size(*preview.size, side))
    check_pixels(*preview.size)
    with suppress(OSError):
        preview.load()
        return preview
    return None


def _developed(raw: Any, size: tuple[int, int], side: int) -> Image.Image:
    check_pixels(*size)
    half = min(size) >= 2 * side
    srgb_curve = (2.4, 12.92)
    return Image.fromarray(
        raw.postprocess(half_size=half, use_camera_wb=True, user_flip=0, gamma=srgb_curve)
    )


def cr3_tags(head: bytes) -> Tags:
    """A CR3 has a box for each of EXIF's directories."""
    main, exif, gps = (
        read_tags(partial(parse_exif, head.partition(box)[2])).main
        for box in (b"CMT1", b"CMT2", b"CMT4")
    )
    return Tags(main | exif, gps)


def _tags(data: bytes, preview: Image.Image | None) -> Tags:
    if data[4:8] == b"ftyp":
        return cr3_tags(data[:_HEAD_BYTES])
    # Some makers change nothing of a TIFF but the number at its start.
    start = b"II*\0" if data[:2] == b"II" else b"MM\0*"
    tags = read_tags(lambda: parse_exif(start + data[4:]))
    if preview and Base.DateTimeOriginal not in tags.main:
        shown = read_tags(preview.getexif)
        return Tags(shown.main | tags.main, tags.gps or shown.gps)
    return tags


DECODER = Decoder(
    noun="picture",
    suffixes=[
        *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".orf", ".rw2"),
        *(".rwl", ".raf", ".pef", ".srw", ".mrw", ".3fr", ".iiq", ".erf", ".mef", ".dcr", ".kdc"),
    ],
    signature=_SIGNATURE.pattern,
    accepts=accepts,
    decode={"image": decode},
)
