import struct

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from tests.media.samples import quarters, write_sound, write_video
from tests.media.stills import SYDNEY, exif, write_dng
from warmer.media.decoders.places import iso_6709_position
from warmer.media.decoders.recording_tags import time_in_name

HERE = "-33.8575+151.2150/"
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" e:GPSLatitude="33,51.45S"
  e:GPSLongitude="151,12,54E"><e:DateTimeOriginal>2024-01-15T18:30:05.2+11:00</e:DateTimeOriginal>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def facts(result):
    return result.metadata.get("captured"), result.metadata.get("gps")


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "tiff", "avif"])
def test_a_photo(see, tmp_path, kind):
    quarters().save(tmp_path / "a", kind, exif=exif().tobytes())
    assert facts(see(tmp_path / "a")[0]) == ("2024-01-15T18:30:05", SYDNEY)


def test_a_photo_that_has_only_xmp(see, tmp_path):
    quarters().save(tmp_path / "a.jpg", xmp=XMP.encode())
    quarters().save(tmp_path / "damaged.jpg", xmp=XMP.encode()[:99])
    assert facts(see(tmp_path / "a.jpg")[0]) == ("2024-01-15T18:30:05", SYDNEY)
    assert facts(see(tmp_path / "damaged.jpg")[0]) == (None, None)


def dated(text):
    return XMP.replace("2024-01-15T18:30:05.2+11:00", text)


TAKEN, SAVED = "2024-01-15T18:30:05", "2025:06:07 08:09:10"


@pytest.mark.parametrize(
    ("start", "at", "numbers"),
    [
        (b"\x01\xf1\x03\0", 22, struct.pack("<6H", 5, 30, 18, 1, 15, 2024)),
        (b"\x01\xf1\x03\0", 22, struct.pack(">6H", 5, 30, 18, 1, 15, 2024)),
        (b"RECONYXUF", 59, struct.pack("<5BH", 5, 30, 18, 15, 1, 2024)),
        (b"RECONYXH2", 62, struct.pack("<6H", 5, 30, 18, 15, 1, 2024)),
        (b"RECONYXMF", 78, struct.pack("<6H", 5, 30, 18, 1, 15, 2024)),
        (b"RECONYXHF4K", 47, struct.pack("<5BH", 5, 30, 18, 15, 1, 2024)),
    ],
)
def test_a_trail_camera_has_the_time_only_in_its_maker_note(see, tmp_path, start, at, numbers):
    for name, note in {"whole": numbers + bytes(99), "short": numbers[:3]}.items():
        tags = Image.Exif()
        tags.get_ifd(IFD.Exif)[Base.MakerNote] = start.ljust(at, b"\0") + note
        quarters().save(tmp_path / name, "jpeg", exif=tags)
    assert [facts(each)[0] for each in see(tmp_path / "whole", tmp_path / "short")] == [TAKEN, None]


@pytest.mark.parametrize(
    ("main", "noted", "expected"),
    [
        ({Base.DateTime: "2024:01:15 18:30:05"}, None, TAKEN),
        ({Base.DateTime: "2024:01:15 18:30:05", Base.Software: "1", Base.Make: "A"}, None, TAKEN),
        ({Base.DateTime: SAVED, Base.Software: "GIMP 2.10"}, None, None),
        ({Base.DateTime: SAVED}, TAKEN, TAKEN),
        ({Base.DateTimeDigitized: SAVED}, "1987", "1987"),
        ({}, "1987-06", "1987-06"),
        ({}, "1987:06", "1987-06"),
        ({}, "1987-13", None),
        ({}, "0000", None),
    ],
)
def test_lesser_times(see, tmp_path, main, noted, expected):
    (tags := Image.Exif()).update(main)
    quarters().save(tmp_path / "a.jpg", exif=tags, xmp=dated(noted).encode() if noted else b"")
    assert facts(see(tmp_path / "a.jpg")[0])[0] == expected


def test_a_time_that_only_libraw_finds(see, tmp_path):
    scene = quarters(size=(64, 64))
    write_dng(tmp_path / "a", scene, scene, sensor_time="2024:01:15 18:30:05", taken="")
    write_dng(tmp_path / "b", scene, scene, taken="")
    assert [facts(each)[0] for each in see(tmp_path / "a", tmp_path / "b")] == [TAKEN, None]


@pytest.mark.parametrize(
    ("tags", "hour", "place"),
    [
        ({"location": HERE}, 18, SYDNEY),  # Sydney's summer time is 11 hours ahead of UTC
        ({"com.samsung.android.utc_offset": "+1100"}, 18, None),
        ({"date": "2024-01-15T18:30:05+1100"}, 18, None),
        (
            {
                "com.apple.quicktime.creationdate": "2024-01-15T18:30:05+1100",
                "com.apple.quicktime.location.ISO6709": "-33.8575+151.2150+012.000/",
            },
            18,
            SYDNEY,
        ),
        ({"location": "+00.0000+000.0000/", "date": "2024"}, 7, None),
    ],
)
def test_a_video_of_the_same_moment(see, tmp_path, tags, hour, place):
    tags = tags | {"creation_time": "2024-01-15T07:30:05Z"}
    options = {} if "location" in tags else {"movflags": "use_metadata_tags"}
    (result,) = see(write_video(tmp_path / "a.mp4", [quarters()], tags=tags, **options))
    assert result.metadata["captured"] == f"2024-01-15T{hour:02}:30:05"
    assert result.metadata.get("gps") == (place and pytest.approx(place, abs=1e-4))


@pytest.mark.parametrize("text", [HERE, "-3351.45+15112.9/", "-335127+1511254.0+5/"])
def test_the_forms_of_iso_6709(text):
    assert iso_6709_position(text) == SYDNEY


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wamd(fields):
    return b"".join(struct.pack("<HI", key, len(text)) + text for key, text in fields.items())


GUANO = b"GUANO|Version: 1.0\nTimestamp: 2024-05-01T04:30:00.5Z\nLoc Position: -33.8575 151.215\n"
MOTH = b"Recorded at 04:30:00 01/05/2024 (UTC+1) by AudioMoth 24A at medium gain"


@pytest.mark.parametrize(
    ("extra", "place"),
    [
        (chunk(b"odd ", b"x") + chunk(b"guan", GUANO), SYDNEY),
        (chunk(b"odd ", b"x")[:-1] + chunk(b"guan", GUANO), SYDNEY),
        (chunk(b"bext", bytes(320) + b"2024:05:0104-30-00" + bytes(264)), None),
        (chunk(b"LIST", b"INFO" + chunk(b"ICMT", MOTH)), None),
        (
            chunk(
                b"wamd", wamd({5: b"2024-05-01 04:30:00+10:00", 20: b"WGS84,33.8575,S,151.215,E"})
            ),
            SYDNEY,
        ),
        *(
            (chunk(b"wamd", wamd({5: b"2024-05-01 04:30:00", 6: start, 20: last})), SYDNEY)
            for start, last in [
                (b"WGS84,33.8575,S,151.215,E,12\0", b"WGS84,1,N,2,E"),
                (b"WGS84, -33.8575, 151.215, 12.5", b""),
                (b",33.8575,S,151.215,E", b""),
                (b"WGS84,0.00000,N,0.00000,W", b"WGS84,-33.8575,151.215"),
            ]
        ),
    ],
    ids=[
        *("GUANO", "unpadded", "Broadcast WAV", "AudioMoth", "Wildlife Acoustics"),
        *("at the start", "signed", "no datum", "no fix"),
    ],
)
def test_a_field_recorder_keeps_its_own_clock(hear, tmp_path, extra, place):
    path = write_sound(tmp_path / "a.wav", np.zeros(8000), 8000)
    path.write_bytes(chunk(b"RIFF", path.read_bytes()[8:] + extra))
    assert facts(hear(path)[0]) == ("2024-05-01T04:30:00", place)


@pytest.mark.parametrize(
    "name",
    [
        "20260501_040530.WAV",
        "20250101_000000/24F319055FDF2F5B_20260501_040530_123.WAV",
        "S4A01234_0+1_20260501$040530.wav",
        "SwiftOne_20260501_040530(-0400).wav",
        "20260501T040530+1000_REC.flac",
        "20260501-040530 amphibians.wav",
        "2026-05-01 04-05-30.wav",
        "M500-2026-05-01_04_05_30.wav",
        "2026-05-01T04_05_30.120Z.mp3",
        "2026-05-01-birdnet-04:05:30.wav",
    ],
)
def test_a_recorder_names_a_file_by_its_time(name):
    assert time_in_name(name) == "2026-05-01T04:05:30"


@pytest.mark.parametrize(
    "name",
    [
        "12345678_123456.wav",
        "20260230_040530.wav",
        "20260501_240530.wav",
        "120260501_040530.wav",
        "20260501_0405301.wav",
        "20260501040530.wav",
        "260501_040530.wav",
        "2026-0501_040530.wav",
        "19700101_000000.WAV",
        "20260501_040530/a.wav",
        "20260501_040530-20260501_050530.wav",
        "2026-05-01 04-05-30 PM.m4a",
        "20260501_040530.WAV_5-15.wav",
        "0.91_1_20260501_040530_3.0s_6.0s.wav",
    ],
)
def test_a_name_that_only_looks_like_a_start_gives_none(name):
    assert time_in_name(name) is None
