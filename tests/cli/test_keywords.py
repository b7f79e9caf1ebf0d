"""`warmer export --xmp`."""

import re
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.client.samples import blobs

LISTS = {
    "subject": "http://purl.org/dc/elements/1.1/",
    "hierarchicalSubject": "http://ns.adobe.com/lightroom/1.0/",
    "TagsList": "http://www.digikam.org/ns/1.0/",
}
NOTE = '<!-- kept --><rdf:Description xmlns:n="urn:n" n:note="one&#10;two"/>'


def packet(**lists):
    properties = "".join(
        f'<rdf:Description xmlns:p="{LISTS[name]}"><p:{name}><rdf:Bag>'
        + "".join(f"<rdf:li>{word}</rdf:li>" for word in words)
        + f"</rdf:Bag></p:{name}></rdf:Description>"
        for name, words in lists.items()
    )
    rdf = 'rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><{rdf}>{NOTE}{properties}</rdf:RDF></x:xmpmeta>'


def keywords(sidecar):
    root = ElementTree.parse(sidecar)
    found = ([e.text for e in root.iterfind(f".//{{{ns}}}{n}/*/*")] for n, ns in LISTS.items())
    return [words for words in found if words]


@pytest.fixture
def tag(run, warmer, tmp_path):
    """Makes these files into items, and gives a session and a call that exports it."""

    def tag(*names):
        for name in names:
            (tmp_path / name).touch()
        collection = warmer.create_collection("c", dim=8)
        collection.upsert(names, blobs(len(names)))
        session = collection.start(names, name="R&B")
        options = "--labels", "--xmp", "--originals", tmp_path
        return session, lambda code=0: run("export", session.id, *options, code=code)

    return tag


def test_a_keyword_joins_every_list_and_nothing_is_lost(tag, tmp_path):
    (tmp_path / "a.XMP").write_text(packet(subject=["Ann"], TagsList=["People/Ann"]))
    Image.new("RGB", (8, 8)).save(tmp_path / "b.jpg", xmp=packet(subject=["été"]).encode())
    original = (tmp_path / "b.jpg").read_bytes()
    _, export = tag("a.jpg", "b.jpg")
    export()
    assert keywords(tmp_path / "a.XMP") == [["Ann", "R&B"], ["Ann", "R&B"], ["People/Ann", "R&B"]]
    assert NOTE in (tmp_path / "a.XMP").read_text()
    assert keywords(tmp_path / "b.jpg.xmp") == [["été", "R&B"]] * 2
    assert (tmp_path / "b.jpg").read_bytes() == original
    assert "into 0 sidecars" in export() and len(list(tmp_path.iterdir())) == 4


def test_each_file_gets_the_sidecar_that_programs_take_for_its_own(tag, tmp_path):
    (tmp_path / "pair.cr2").touch()
    (tmp_path / "other.xmp").write_text(untouched := packet(subject=["Ann"]))
    session, export = tag("raw.nef", "pair.jpg", "other.jpg", "other.dng")
    session.label(negative=["other.dng"])
    export()
    tagged = {each.name for each in tmp_path.glob("*.xmp") if keywords(each)[0] == ["R&B"]}
    assert tagged == {"raw.xmp", "pair.xmp", "pair.jpg.xmp", "other.jpg.xmp"}
    assert (tmp_path / "other.xmp").read_text() == untouched


def test_only_what_an_export_added_is_taken_back(tag, tmp_path):
    (tmp_path / "own.jpg.xmp").write_text(packet(subject=["R&amp;B"]))
    session, export = tag("own.jpg", "wrong.jpg", "right.jpg")
    export()
    session.label(negative=["own.jpg", "wrong.jpg"])
    (tmp_path / "right.jpg").rename(tmp_path / "away")
    assert "Took back" not in export(code=1)
    (tmp_path / "away").rename(tmp_path / "right.jpg")
    assert "keywords of 1 file" in export()
    found = [keywords(tmp_path / f"{name}.jpg.xmp")[:1] for name in ("own", "wrong", "right")]
    assert found == [[["R&B"]], [], [["R&B"]]]


@pytest.mark.parametrize("content", [packet()[:-5], "<html/>"])
def test_a_sidecar_that_cannot_be_read_is_left_alone(tag, tmp_path, content):
    (tmp_path / "a.jpg.xmp").write_text(content)
    assert re.search("a.jpg: its sidecar is (damaged|not XMP)", tag("a.jpg", "b.jpg")[1](code=1))
    assert (tmp_path / "a.jpg.xmp").read_text() == content and (tmp_path / "b.jpg.xmp").exists()
