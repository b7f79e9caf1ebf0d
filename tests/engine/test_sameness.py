"""Which new bytes count as an edit of a file."""

import io

import pytest
from PIL import Image, ImageDraw, ImageOps

from tests.media.samples import scene
from warmer.engine.files import sameness
from warmer.media.records import EncodedFile, Part
from warmer.media.thumbnails import thumbnail

TAGS = {"captured": "2024-01-15T18:30:05", "camera": "Trail 1"}
LATER = TAGS | {"captured": "2024-03-01T06:00:00"}


def is_same(before, after, old_tags=(), new_tags=()):
    old = sameness.Earlier({"kind": "image", **dict(old_tags)}, [{"thumbnail": thumbnail(before)}])
    new = EncodedFile("", {"kind": "image", **dict(new_tags)}, [Part(None, {}, thumbnail(after))])
    return sameness.judge(bytes, "image", old, [new]).is_same


def covered(picture, share):
    copy = picture.copy()
    ImageDraw.Draw(copy).rectangle((0, 0, share * picture.width, picture.height), "grey")
    return copy


def compressed(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=75)
    return Image.open(file)


@pytest.mark.parametrize(
    "edit",
    [
        compressed,
        ImageOps.mirror,
        ImageOps.equalize,
        lambda picture: picture.rotate(90, expand=True),
        lambda picture: picture.rotate(3, Image.Resampling.BICUBIC),
        lambda picture: picture.crop((30, 10, 150, 110)),
        lambda picture: covered(picture, 0.1),
    ],
)
def test_an_edit_is_the_same_picture_and_that_of_another_is_not(edit):
    assert is_same(scene(0), edit(scene(0))) and is_same(edit(scene(0)), scene(0))
    assert not is_same(scene(0), edit(scene(1)))


def test_tags_say_how_alike_two_pictures_must_be():
    assert is_same(scene(0), covered(scene(0), 0.6), TAGS, TAGS)
    assert not is_same(scene(0), covered(scene(0), 0.6))
    assert not is_same(scene(0), scene(1), TAGS, TAGS)  # a camera whose clock stands still
    assert not is_same(scene(0), covered(scene(0), 0.03), TAGS, LATER)  # one that stands still
    assert is_same(scene(0), compressed(scene(0)), TAGS, LATER)  # a date that was corrected


def test_colour_counts_where_details_do_not_tell():
    red, blue = (ImageOps.colorize(scene(0).convert("L"), "black", c) for c in ("red", "blue"))
    assert not is_same(red, blue)
    flat = [Image.new("RGB", (24, 16), colour) for colour in ("red", "darkred")]
    assert is_same(flat[0], compressed(flat[0])) and not is_same(*flat)
