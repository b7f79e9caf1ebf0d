"""Each file gets a secret wherever its format has room for one. No copy may hold it."""

import io
import struct

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin
from PIL.ExifTags import Base

from tests.media.samples import (
    BLUE,
    GREEN,
    RED,
    UPRIGHT,
    assert_shows,
    quarters,
    write_heic,
    write_sound,
    write_video,
)
from tests.media.stills import exif, write_dng
from warmer.media.copies import COPY_TYPES, make_copy
from warmer.media.decoders.containers import open_container
from warmer.media.previews import make_preview
from warmer.media.records import Failure

SECRET = b"12 Secret Street"
TAGS = dict.fromkeys(("title", "comment", "artist"), SECRET.decode())
TAGS["location"] = "+48.8577+002.2950/"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">' + SECRET + b"</x:xmpmeta>"
# Frame i is flat, of grey level 8 i.
RAMP = [Image.new("RGB", (64, 48), (8 * at,) * 3) for at in range(30)]
RATE = 48_000
LOSSLESS = ["png", "gif", "bmp", "ppm"]
OTHERS = ["jpg", "mpo", "webp", "avif", "tif", "tiff", "jxl", "heic", "dng", "jp2"]


def copy_of(path, content_type):
    """Its content type and its bytes."""
    secrets = SECRET, SECRET.decode().encode("utf-16-le"), b"48.85"
    assert any(each in path.read_bytes() for each in secrets)
    made = []
    for name in ("copy", "again"):
        suffix = make_copy(path, content_type, target := path.with_name(name))
        assert isinstance(suffix, str), suffix
        made.append(target.read_bytes())
    assert made[0] == made[1]
    assert not any(each in made[0] for each in secrets)
    return COPY_TYPES[suffix], io.BytesIO(made[0])


def tagged(orientation=1):
    tags = exif()
    tags.update({Base.ImageDescription: SECRET.decode(), Base.Orientation: orientation})
    return tags.tobytes()


def middles(picture):
    width, height = picture.size
    return [picture.getpixel((width * x // 4, height * y // 4)) for y in (1, 3) for x in (1, 3)]


def assert_bare(picture):
    assert not picture.getexif()
    assert all(key.startswith("jfif") for key in picture.info)


def write_picture(path):
    """Stored on its side, where the format has a tag for that."""
    stored, notes = quarters().transpose(Image.Transpose.ROTATE_90), PngImagePlugin.PngInfo()
    notes.add_text("Comment", SECRET.decode())
    tags = {"exif": tagged(6), "xmp": XMP}
    match path.suffix:
        case ".jpg":
            stored.save(path, comment=SECRET, **tags)
        case ".mpo":
            stored.save(path, save_all=True, append_images=[stored], **tags)
        case ".png":
            stored.save(path, pnginfo=notes, **tags)
        case ".webp" | ".avif" | ".tif":
            stored.save(path, **tags)
        case ".tiff":
            tifffile.imwrite(path, np.float32(quarters()) / 255, photometric="rgb")
        case ".jxl":
            stored.save(jpeg := io.BytesIO(), "JPEG", comment=SECRET, **tags)
            path.write_bytes(imagecodecs.jpegxl_encode_jpeg(jpeg.getvalue()))
        case ".heic":
            write_heic(path, stored, 3)
        case ".dng":
            write_dng(path, stored, stored, 6)
        case _:
            quarters().save(path, comment=SECRET)
    trailer = struct.pack(">I4s", 8 + len(SECRET), b"free") + SECRET  # as a motion photo has
    path.write_bytes(path.read_bytes() + trailer)
    return path


@pytest.mark.parametrize("suffix", LOSSLESS + OTHERS)
def test_all_that_shows_a_picture_is_upright_and_bare(tmp_path, see, suffix):
    (ingested,) = see(path := write_picture(tmp_path / f"a.{suffix}"))
    content_type, copy = copy_of(path, ingested.content_type)
    assert content_type == ("image/png" if suffix in LOSSLESS else "image/jpeg")
    for content in (copy.getvalue(), make_preview(path, None).content, ingested.parts[0].thumbnail):
        assert SECRET not in content
        with Image.open(io.BytesIO(content)) as picture:
            assert_bare(picture)
            assert picture.size == (128, 64)
            np.testing.assert_allclose(middles(picture), UPRIGHT, atol=12)


def test_a_colour_profile_is_applied_and_not_passed_on(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    path = tmp_path / "a.jpg"
    quarters([RED] * 4, (2000, 1500)).save(path, icc_profile=swapped + SECRET)
    with Image.open(copy_of(path, "image/jpeg")[1]) as picture:
        assert_bare(picture)
        assert picture.size == (2000, 1500)
        np.testing.assert_allclose(picture.getpixel((9, 9)), BLUE, atol=4)


def test_an_hdr_picture_is_tone_mapped(tmp_path, see):
    # By ITU-R BT.2408, 38% in PQ is 26 nits. Against a white of 203 nits, sRGB codes that as 100.
    Image.new("RGB", (64, 64), (97,) * 3).save(path := tmp_path / "a.avif", xmp=XMP)
    data = path.read_bytes()
    at = data.index(b"colrnclx") + 8
    path.write_bytes(data[:at] + struct.pack(">HH", 9, 16) + data[at + 4 :])
    with Image.open(copy_of(path, "image/avif")[1]) as picture:
        np.testing.assert_allclose(picture.getpixel((9, 9)), (100,) * 3, atol=4)
    assert_shows(see(path)[0].parts[0], [(100,) * 3] * 4, 4)


@pytest.mark.parametrize("suffix", ["png", "webp", "tif", "jxl"])
def test_transparency_is_kept(tmp_path, suffix):
    picture = quarters([(*RED, 255), (*GREEN, 128), (*BLUE, 0), (*BLUE, 255)])
    path = tmp_path / f"a.{suffix}"
    if suffix == "jxl":
        path.write_bytes(imagecodecs.jpegxl_encode(np.asarray(picture)) + SECRET)
    else:
        picture.save(path, exif=tagged(), lossless=True)
    with Image.open(copy_of(path, f"image/{suffix}")[1]) as copy:
        assert_bare(copy)
        assert middles(copy.getchannel("A")) == [255, 128, 0, 255]
        np.testing.assert_allclose(middles(copy)[1][:3], GREEN, atol=2)


@pytest.mark.parametrize(("suffix", "plays"), [("gif", 3), ("png", 2), ("webp", 2), ("avif", 0)])
def test_an_animation_keeps_its_frames_and_their_times(tmp_path, suffix, plays):
    first, *others = (Image.new("RGB", (32, 32), colour) for colour in (RED, GREEN, BLUE))
    path, tags = tmp_path / f"a.{suffix}", {"exif": tagged(), "xmp": XMP, "comment": SECRET}
    first.save(path, save_all=True, append_images=others, duration=[50, 300, 80], loop=2, **tags)
    with Image.open(copy_of(path, f"image/{suffix}")[1]) as copy:
        assert copy.info["loop"] == plays and not copy.getexif()
        seen = [(*f.getpixel((9, 9))[:3], f.info["duration"]) for f in ImageSequence.Iterator(copy)]
    np.testing.assert_allclose(seen, [(*RED, 50), (*GREEN, 300), (*BLUE, 80)], atol=4)


def tone(seconds=3, since=2):
    time = np.arange(seconds * RATE) / RATE
    return (0.5 * np.sin(2 * np.pi * 440 * time) * (time > since)).astype(np.float32)


def starts_of_tones(file):
    """On a player's clock, with how long the sound is."""
    starts, last, due = [], -1.0, 0.0
    with open_container(file) as container:
        for frame in container.decode(audio=0):
            origin = (container.start_time or 0) / av.time_base
            time = due if frame.time is None else frame.time - origin
            due = time + frame.samples / frame.rate
            (mono,) = av.AudioResampler("flt", "mono").resample(frame)
            if len(loud := time + np.flatnonzero(abs(mono.to_ndarray()[0]) > 0.2) / frame.rate):
                starts += [loud[0]] * int(loud[0] > last + 0.5)
                last = loud[-1]
    return [*starts, due]


def codecs_of(file):
    """Also checks that FFmpeg finds no tag, but for those that each of its files has."""
    with open_container(file) as container:
        assert not container.chapters()
        for tags in (container.metadata, *(stream.metadata for stream in container.streams)):
            assert {key.lower() for key in tags} <= {
                *("major_brand", "minor_version", "compatible_brands", "encoder", "duration"),
                *("language", "handler_name", "vendor_id"),
            }
        return " ".join(stream.codec_context.codec.canonical_name for stream in container.streams)


def id3(content=SECRET):
    frame = b"TIT2" + struct.pack(">IH", len(content) + 1, 0) + b"\0" + content
    return b"ID3\3\0\0" + struct.pack(">I", len(frame)) + frame


@pytest.mark.parametrize(
    ("name", "codec", "copied"),
    [
        ("a.mp3", "libmp3lame", "mp3"),
        ("a.m4a", "aac", "aac"),
        ("a.aac", "aac", "aac"),
        ("a.opus", "libopus", "opus"),
        ("a.ogg", "vorbis", "vorbis"),
        ("a.mka", "vorbis", "vorbis"),
        ("a.flac", "flac", "flac"),
        ("a.wav", "pcm_u8", "flac"),
        ("a.wav", "adpcm_ms", "flac"),
        ("a.aiff", "pcm_s24be", "flac"),
        ("a.caf", "alac", "flac"),
        ("a.au", "pcm_mulaw", "flac"),
        ("a.w64", "pcm_f32le", "pcm_f32le"),
        ("a.wv", "wavpack", "flac"),
        ("a.ac3", "ac3", "opus"),
    ],
)
def test_a_recording_keeps_its_sound_and_its_times(tmp_path, name, codec, copied):
    path = write_sound(tmp_path / name, [tone()] * 2, RATE, codec, TAGS)
    with path.open("rb") as file:
        heard = starts_of_tones(file)
    if path.suffix in (".mp3", ".aac", ".flac", ".ac3", ".w64"):
        path.write_bytes(path.read_bytes() + b"TAG" + SECRET.ljust(125, b"\0"))
    _, copy = copy_of(path, "audio/any")
    assert codecs_of(copy) == copied
    np.testing.assert_allclose(starts_of_tones(copy), heard, atol=0.04)
    assert SECRET not in make_preview(path, (0, 3)).content


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("aac", "aac"), ("opus", "libopus")]
)
def test_joined_recordings_lose_the_tags_between_them(tmp_path, suffix, codec):
    one = write_sound(tmp_path / f"a.{suffix}", tone(), RATE, codec, TAGS).read_bytes()
    (path := tmp_path / "joined").write_bytes(one + id3() * (suffix == "aac") + one)
    heard = starts_of_tones(copy_of(path, "audio/any")[1])
    np.testing.assert_allclose(heard, [2, 5, 6], atol=0.1)


def test_a_recording_whose_rate_changes_keeps_its_times(tmp_path):
    halves = [
        write_sound(tmp_path / f"{step}.aac", tone()[::step], RATE // step, "aac")
        for step in (1, 2)
    ]
    (path := tmp_path / "a.aac").write_bytes(id3() + b"".join(half.read_bytes() for half in halves))
    np.testing.assert_allclose(starts_of_tones(copy_of(path, "audio/aac")[1]), [2, 5, 6], atol=0.15)


def test_silence_stands_for_missing_sound(tmp_path):
    whole = write_sound(tmp_path / "whole.mka", tone(), RATE, "flac")
    with av.open(whole) as source, av.open(path := tmp_path / "a.mka", "w") as holed:
        holed.metadata.update(TAGS)
        stream = holed.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size and not 300 < packet.pts < 1500:
                packet.stream = stream
                holed.mux(packet)
    np.testing.assert_allclose(starts_of_tones(copy_of(path, "audio/any")[1]), [2, 3], atol=0.01)


def test_a_field_recording_keeps_every_sample(tmp_path):
    levels = np.random.default_rng(0).integers(-(2**22), 2**22, (2, 25_000))
    path = write_sound(tmp_path / "a.wav", levels / 2**23, 250_000, "pcm_s24le")
    notes = b"GUANO|Version:1.0\nNote:".ljust(24) + SECRET
    chunks = [kind + struct.pack("<I", len(notes)) + notes for kind in (b"guan", b"iXML", b"wamd")]
    body = path.read_bytes()[8:] + b"".join(chunks)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body + bytes(5000))  # as allocated
    with av.open(copy_of(path, "audio/wav")[1]) as container:
        assert container.streams.audio[0].rate == 250_000
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    np.testing.assert_equal(samples.reshape(-1, 2).T >> 8, levels)


def with_note(codec, packet):
    """The packet's bytes with the secret where that codec has room for a camera's notes."""
    data, size = bytes(packet), bytes([16 + len(SECRET)])
    sei = b"\5" + size + b"\x11" * 16 + SECRET + b"\x80"
    if codec in ("libx264", "libx265"):
        unit = (b"\6" if codec == "libx264" else b"\x4e\1") + sei
        is_delimited = data.startswith((b"\0\0\0\1", b"\0\0\1"))
        return (b"\0\0\0\1" if is_delimited else struct.pack(">I", len(unit))) + unit + data
    if codec == "libsvtav1":  # a metadata unit, after the delimiter
        return data[:2] + bytes([0x2A, len(SECRET) + 2, 6]) + SECRET + b"\x80" + data[2:]
    if codec in ("mpeg4", "mpeg2video"):
        start = b"\0\0\1\xb6" if codec == "mpeg4" else b"\0\0\1\1"
        return data.replace(start, b"\0\0\1\xb2" + SECRET + start, 1)
    if codec == "mjpeg":
        return data[:2] + b"\xff\xfe" + struct.pack(">H", 2 + len(SECRET)) + SECRET + data[2:]
    return data


def write_film(path, picture_codec, sound_codec):
    with av.open(path, "w") as container:
        container.metadata.update(TAGS)
        video = container.add_stream(picture_codec, 10, width=64, height=48)
        video.pix_fmt = "yuvj420p" if picture_codec == "mjpeg" else "yuv420p"
        video.options = {"x265-params": "log-level=none"}
        audio = container.add_stream(sound_codec, RATE, {"strict": "experimental"})
        for stream in (video, audio):
            stream.metadata.update(TAGS | {"handler_name": SECRET.decode()})
        packets = []
        if path.suffix in (".mp4", ".mov", ".mkv"):
            chapter = {"id": 1, "start": 0, "end": 9, "time_base": 1 / video.average_rate}
            container.set_chapters([chapter | {"metadata": TAGS}])
        if path.suffix == ".ts":
            packets.append(telemetry := av.Packet(SECRET))
            telemetry.stream = container.add_data_stream("klv")
            telemetry.pts = telemetry.dts = 0
        if path.suffix == ".mkv":
            container.add_attachment("route.gpx", "text/xml", SECRET)
        frames = [*map(av.VideoFrame.from_image, RAMP), None]
        for packet in (packet for frame in frames for packet in video.encode(frame)):
            packets.append(noted := av.Packet(with_note(picture_codec, packet)))
            for name in ("stream", "time_base", "pts", "dts", "duration", "is_keyframe"):
                setattr(noted, name, getattr(packet, name))
        sound = av.AudioFrame.from_ndarray(np.array([tone()] * 2), "fltp", "stereo")
        sound.sample_rate, sound.pts = RATE, 0
        container.mux(packets + audio.encode(sound) + audio.encode(None))
    return path


def greys_of(file):
    """Each frame's time on a player's clock, and its level."""
    with open_container(file) as container:
        origin, frames = (container.start_time or 0) / av.time_base, list(container.decode(video=0))
    times = sorted(frame.time - origin for frame in frames)
    return times, [frame.to_ndarray(format="rgb24").mean() for frame in frames]


@pytest.mark.parametrize(
    ("name", "codecs", "copied"),
    [
        ("a.mp4", "libx264 aac", "h264 aac"),
        ("a.mp4", "libsvtav1 libopus", "av1 opus"),
        ("a.mov", "libx265 pcm_s16le", "hevc aac"),
        ("a.mkv", "libx264 vorbis", "h264 aac"),
        ("a.webm", "libvpx-vp9 libopus", "vp9 opus"),
        ("a.webm", "libvpx vorbis", "vp8 opus"),
        ("a.ts", "libx264 ac3", "h264 ac3"),
        ("a.mpg", "mpeg2video mp2", "mpeg2video aac"),
        ("a.flv", "libx264 aac", "h264 aac"),
        ("a.avi", "mpeg4 libmp3lame", "mpeg4 mp3"),
        ("a.avi", "libx264 pcm_s16le", "vp9 opus"),
        ("a.avi", "mjpeg pcm_u8", "vp9 opus"),
        ("a.wmv", "wmv2 pcm_s16le", "vp9 opus"),
    ],
)
def test_a_video_keeps_its_frames_and_sound_at_their_times(tmp_path, name, codecs, copied):
    path = write_film(tmp_path / name, *codecs.split())
    _, copy = copy_of(path, "video/any")
    assert codecs_of(copy) == copied
    with path.open("rb") as file:
        (times, greys), heard = greys_of(file), starts_of_tones(file)
    copied_times, copied_greys = greys_of(copy)
    is_remuxed = codecs.startswith("libvpx") or not copied.startswith("vp9")
    np.testing.assert_allclose(copied_greys, greys, atol=0 if is_remuxed else 2.5)
    np.testing.assert_allclose(copied_times[1:], times[1:], atol=0.03)
    np.testing.assert_allclose(starts_of_tones(copy), heard, atol=0.05)
    assert SECRET not in make_preview(path, (0, 3)).content


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libvpx-vp9", "mpeg2video"])
def test_a_video_stays_upright(tmp_path, see, codec):
    stored = [quarters().transpose(Image.Transpose.ROTATE_90)] * 3
    path = write_video(tmp_path / "a.mp4", stored, codec, tags=TAGS, rotation=-90)
    copy_of(path, "video/mp4")
    assert_shows(see(tmp_path / "copy")[0].parts[0], UPRIGHT)


def test_joined_videos_run_on(tmp_path):
    halves = [write_video(tmp_path / f"{at}.ts", RAMP[at : at + 15], tags=TAGS) for at in (0, 15)]
    (tmp_path / "a.ts").write_bytes(b"".join(path.read_bytes() for path in halves))
    times, greys = greys_of(copy_of(tmp_path / "a.ts", "video/mp2t")[1])
    np.testing.assert_allclose(times, np.arange(30) / 10, atol=0.002)
    np.testing.assert_allclose(greys, np.arange(30) * 8, atol=3)


def test_cover_art_is_left_out(tmp_path):
    quarters().save(cover := io.BytesIO(), "JPEG", exif=tagged())
    picture = b"\0image/jpeg\0\3\0" + cover.getvalue()
    frame = b"APIC" + struct.pack(">IH", len(picture), 0) + picture
    size = bytes(len(frame) >> shift & 127 for shift in (21, 14, 7, 0))
    path = write_sound(tmp_path / "a.mp3", tone(), RATE, "libmp3lame")
    path.write_bytes(b"ID3\3\0\0" + size + frame + path.read_bytes())
    assert codecs_of(copy_of(path, "audio/mpeg")[1]) == "mp3"


@pytest.mark.parametrize("content_type", ["image/jpeg", "video/mp4"])
def test_what_has_no_copy(tmp_path, content_type):
    (tmp_path / "a").write_bytes(SECRET)
    made = make_copy(tmp_path / "a", content_type, tmp_path / "copy")
    assert isinstance(made, Failure) and "in a supported format" in made.reason
