"""Whether two thumbnails show one picture or sound, before and after an edit.

Likeness is the correlation of their details, which are what remains when a blurred copy is taken
away. Things of one kind share their layout and colours, but not their details. No encoder has a
say, since a good one gives things of one kind nearly the same vector.
"""

import io
from collections.abc import Iterator

import numpy as np
import scipy  # it loads `signal` on first use, which would add a quarter to every start
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d

Plane = NDArray[np.float64]

ALIKE = 0.7  # the least likeness of an edit, where nothing else speaks for it
LARGEST = 320  # pixels; stored thumbnails of long pictures may be no larger
SIDE = 64  # pixels, at which details are compared
BLURS = (0.7, 2.5)  # pixels; details lie between the two
LINE = 4  # pixels; a level or upright line that is much longer is no detail
FLAT = 0.3  # levels of grey; weaker details are the noise of compression
SAME_LEVEL = 4  # levels, within which two flat pictures are the same
CHANGED = 12  # levels, by which compression changes no area
TINTED = 20  # levels of chroma, from which a picture has a hue
CROPS = np.geomspace(1, 0.6, 18)  # shares of a side that a crop keeps
TILTS = (-4, -2.5, -1, 1, 2.5, 4)  # degrees, by which a horizon is straightened
BANDS = np.linspace(1, 0.5, 26)  # shares of the mel scale that a lower sample rate keeps


def _open(thumbnail: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(thumbnail), formats=["JPEG"]).convert("RGB")
    picture.thumbnail((LARGEST, LARGEST))
    return picture


def _details(grey: Image.Image, size: tuple[int, int] = (SIDE, SIDE)) -> Plane:
    levels = np.asarray(grey.resize(size, Image.Resampling.BILINEAR), float)
    fine, coarse = (gaussian_filter(levels, blur) for blur in BLURS)
    details = fine - coarse
    for axis in (0, 1):  # horizons and borders, or steady tones and the start of a sound
        details -= gaussian_filter1d(details, LINE, axis)
    return np.asarray(details)


def _evened(details: Plane) -> Plane:
    """Each area counts alike, or one strong edge that two things share would decide."""
    strength = np.sqrt(gaussian_filter(details**2, 2 * BLURS[1]))
    return np.asarray(details / (strength + 3 * FLAT))


def _correlation(whole: Plane, piece: Plane) -> float:
    """At the place in the whole where the piece fits best."""
    products = scipy.signal.correlate(whole, piece, "valid")
    energies = scipy.signal.correlate(whole**2, np.ones_like(piece), "valid") * (piece**2).sum()
    return float((products / np.sqrt(np.maximum(energies, 1e-6))).max())


def _of_flat(one: Image.Image, other: Image.Image) -> float:
    first, second = (np.asarray(each.resize((16, 16)), float) for each in (one, other))
    return float(np.abs(first - second).max() <= SAME_LEVEL)


def _differ_in_hue(one: Image.Image, other: Image.Image) -> bool:
    """As a product does that was photographed in two colours."""
    first, second = (
        np.asarray(each.convert("YCbCr"), float)[..., 1:].mean(axis=(0, 1)) - 128
        for each in (one, other)
    )
    lengths = np.linalg.norm([first, second], axis=1)
    return bool(lengths.min() > TINTED and first @ second < lengths.prod() / 2)


def _crops(whole: Image.Image, piece: Image.Image) -> Iterator[float]:
    scale = SIDE / np.sqrt(whole.width * whole.height)
    width, height = (max(1, round(side * scale)) for side in whole.size)
    around = _evened(_details(whole, (width, height)))
    largest = min(width / piece.width, height / piece.height)
    for share in CROPS:
        across, down = (max(1, round(side * largest * share)) for side in piece.size)
        if across * down >= width * height / 3:
            yield _correlation(around, _evened(_details(piece, (across, down))))


def of_pictures(before: bytes, after: bytes) -> Iterator[float]:
    """A likeness of at most 1 for each way in which the picture may have been turned or cropped."""
    old, new = _open(before), _open(after)
    if _differ_in_hue(old, new):
        return
    old_grey, new_grey = old.convert("L"), new.convert("L")
    first, second = _details(old_grey), _details(new_grey)
    if min(first.std(), second.std()) < FLAT:
        yield _of_flat(old, new)
        return
    first, second = _evened(first), _evened(second)
    yield from (_correlation(first, each) for each in _turned(second))
    yield from _crops(old_grey, new_grey)
    yield from _crops(new_grey, old_grey)
    for degrees in TILTS:
        level = _details(new_grey.rotate(degrees, Image.Resampling.BILINEAR))
        inner = slice(SIDE // 10, -SIDE // 10)
        yield _correlation(first, _evened(level[inner, inner]))


def _turned(plane: Plane) -> Iterator[Plane]:
    return (np.rot90(each, turns) for each in (plane, plane.T) for turns in range(4))


def differ_somewhere(before: bytes, after: bytes) -> bool:
    """Whether an area has changed by more than a change of tones explains, however they are turned.

    The views of a camera that stands still share nearly all their details, and differ only so.
    """
    old, new = (
        gaussian_filter(np.asarray(_open(each).convert("L").resize((SIDE, SIDE)), float), 1)
        for each in (before, after)
    )
    tones = np.vander(old.ravel() / 255, 4)  # a cubic curve takes old tones to new ones
    views = np.stack([each.ravel() for each in _turned(new)], axis=1)
    rest = views - tones @ np.linalg.lstsq(tones, views)[0]
    return bool(np.abs(rest).max(axis=0).min() > CHANGED)


def _changes(spectrogram: Image.Image, share: float) -> Plane:
    """The details of the lower bands, which compression spares."""
    width, height = spectrogram.size
    return _details(spectrogram.crop((0, round(height * (1 - 0.75 * share)), width, height)))


def of_sounds(before: bytes, after: bytes) -> Iterator[float]:
    """Of two spectrograms, a likeness for each sample rate that one may have been reduced to."""
    old, new = _open(before), _open(after)
    greys = old.convert("L"), new.convert("L")
    if min(_changes(each, 1).std() for each in greys) < FLAT:
        yield _of_flat(old, new)
        return
    for full, reduced in (greys, greys[::-1]):
        whole = _evened(_changes(reduced, 1))
        for share in BANDS:
            yield _correlation(_evened(_changes(full, share)), whole)
