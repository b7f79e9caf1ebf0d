"""Captions, keywords, ratings and place names in EXIF, IPTC and XMP."""

import struct

import pytest
from PIL import Image
from PIL.ExifTags import Base

from tests.media.samples import quarters
from warmer.media.decoders.descriptions import description
from warmer.media.decoders.xmp import read_xmp
from warmer.schemas.items import Sidecar

FIELDS = ("caption", "keywords", "rating", "place")


def xmp(attributes="", **lists):
    """A list named `dc_title` is the property dc:title."""
    body = "".join(
        f"<{tag}><rdf:Bag>{''.join(f'<rdf:li>{x}</rdf:li>' for x in values)}</rdf:Bag></{tag}>"
        for name, values in lists.items()
        if (tag := name.replace("_", ":"))
    )
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:warmer="urn:warmer:xmp:1/"
  xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
  xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:mm="http://ns.adobe.com/xap/1.0/mm/"
  xmlns:ext="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" {attributes}>{body}
</rdf:Description></rdf:RDF></x:xmpmeta>"""


LIGHTROOM = xmp(
    'xmp:Rating="4" photoshop:City="Köln" photoshop:Country="Germany"',
    dc_title=["Rex"],
    dc_description=["Am  Rhein\nim Mai"],
    dc_subject=["Hund", "犬"],
)
DESCRIBED = {
    "caption": "Rex\nAm Rhein im Mai",
    "keywords": ["Hund", "犬"],
    "rating": 4,
    "place": "Köln, Germany",
}


def described(result):
    return {name: result.metadata[name] for name in FIELDS if name in result.metadata}


def iptc(encoding):
    texts = [(120, "„Été“"), (25, "Hund"), (25, "Straße"), (101, "Norge"), (90, "Tromsø")]
    records = [(number, text.encode(encoding)) for number, text in texts]
    return b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(x)) + x for number, x in records)


def with_iptc(path, data, **options):
    resource = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(data)) + data + b"\0"
    extra = b"\xff\xed" + struct.pack(">H", len(resource) + 2) + resource
    quarters().save(path, "jpeg", extra=extra, **options)
    return path


@pytest.mark.parametrize("kind", ["jpeg", "webp", "tiff", "avif"])
def test_xmp_inside_a_picture(see, tmp_path, kind):
    packet = LIGHTROOM.encode()
    quarters().save(tmp_path / "a", kind, xmp=packet, tiffinfo={Base.XMLPacket: packet + b"\0"})
    assert described(see(tmp_path / "a")[0]) == DESCRIBED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_iptc_and_exif_in_either_encoding(see, tmp_path, encoding):
    with_iptc(tmp_path / "iptc.jpg", iptc(encoding))
    quarters().save(tmp_path / "iptc.tif", tiffinfo={Base.IPTCNAA: iptc(encoding)})
    tags = Image.Exif()
    tags[Base.ImageDescription], tags[Base.Rating] = "„Été“".encode(encoding), 3
    tags[Base.XPKeywords] = "Hund; 犬\0".encode("utf-16-le")
    quarters().save(tmp_path / "exif.jpg", exif=tags)
    with_iptc(tmp_path / "all.jpg", iptc(encoding), exif=tags, xmp=xmp(dc_title=["Rex"]).encode())
    with_iptc(tmp_path / "damaged.jpg", b"\x1c\x02\x78\xff\xff")
    of_iptc = {"caption": "„Été“", "keywords": ["Hund", "Straße"], "place": "Tromsø, Norge"}
    assert list(map(described, see(*sorted(tmp_path.iterdir())))) == [
        of_iptc | {"caption": "Rex", "rating": 3},
        {},
        {"caption": "„Été“", "keywords": ["Hund", "犬"], "rating": 3},
        of_iptc,
        of_iptc,
    ]


def test_a_camera_s_own_name_is_no_caption(see, tmp_path):
    tags = Image.Exif()
    tags.update({Base.Make: "Acme", Base.Model: "Z 1", Base.ImageDescription: "ACME Z 1  "})
    quarters().save(tmp_path / "a.jpg", exif=tags)
    assert described(see(tmp_path / "a.jpg")[0]) == {}


def test_what_cameras_write_by_themselves_is_no_caption():
    made = [
        *("OLYMPUS DIGITAL CAMERA   ", "KONICA MINOLTA DIGITAL CAMERA", "SONY DSC", "\0\0 "),
        *("<KENOX S630  / Samsung S630>", "DCIM\\100GOPRO\\G0012.JPG", "default", "dav", "oznor"),
        *("Exif_JPEG_420", "IMG_20240501_1200", "DSC01234", "scan.tif", '{"shape": [4, 4]}'),
    ]
    assert description(made) == {}
    for written in ("My first digital camera broke here", "Dave", "P51", "🐕"):
        assert description([*made, written]) == {"caption": written}


@pytest.mark.parametrize(
    ("packet", "expected"),
    [
        (xmp(lr_hierarchicalSubject=["Animals|Dog", "Sea"]), {"keywords": ["Dog", "Sea"]}),
        (xmp(dc_subject=["own", "sea dog"], warmer_Added=["1 sea dog"]), {"keywords": ["own"]}),
        (xmp(ext_LocationShown=["<ext:City>Bonn</ext:City>"]), {"place": "Bonn"}),
        (xmp(mm_Pantry=['<rdf:Description dc:title="pasted" xmp:Rating="5"/>']), {}),
        (xmp('xmp:Rating="-1"'), {"rating": -1}),
        (xmp('xmp:Rating="99"'), {}),
        (xmp('xmp:Rating="nan"'), {}),
    ],
)
def test_xmp_as_editors_write_it(packet, expected):
    assert read_xmp(packet) == expected


def test_very_long_tags_are_cut_to_what_the_api_takes():
    many = [f"{number}{'𝄞' * 3000}" for number in range(500)]
    facts = description(many, many, places=many)
    assert facts["caption"].endswith("…") and len(facts["keywords"]) == 100
    assert Sidecar(**facts).model_dump(exclude_none=True) == facts
