"""What `warmer ingest` takes from sidecars."""

import json
from unicodedata import normalize

import pytest

from tests.media.samples import quarters, scene, write_video
from tests.media.stills import SYDNEY, exif, write_dng
from tests.media.test_descriptions import DESCRIBED, FIELDS, LIGHTROOM, xmp
from tests.media.test_times_and_places import XMP, dated
from warmer.readers.sidecars import Sidecars

UTC, LOCAL = "2024-01-15T07:30:05", "2024-01-15T18:30:05"
LONG = "Screenshot_2024-01-15-18-30-05-123_com.example.gallery"


def takeout(path, lat=SYDNEY["lat"], lon=SYDNEY["lon"]):
    place = {"latitude": lat, "longitude": lon}
    path.write_text(json.dumps({"photoTakenTime": {"timestamp": "1705303805"}, "geoData": place}))


@pytest.mark.parametrize(
    ("name", "sidecar", "stranger"),
    [
        ("a.JPG", "a.JPG.json", "a.png"),
        ("a.jpg", "a.json", "b.jpg"),
        ("a.jpg", "a.jpg.supplemental-metadata.json", "a(1).jpg"),
        ("a.jpg", "a.jpg.suppl.json", "aa.jpg"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json", "a.jpg"),
        ("a (1).jpg", "a (1).jpg.json", "a .jpg"),
        ("a(1).jpg", "a(1).json", "a.jpg"),
        ("a-edited.jpg", "a.jpg.json", "a-other.jpg"),
        ("a-edytowane(1).jpg", "a.jpg(1).json", "a-edytowane.jpg"),
        (normalize("NFD", "é-modifié.jpg"), "é.jpg.json", "é-2.jpg"),
        ("a-編集済み.jpg", "a.jpg.supplemental-metadata.json", "b-編集済み.jpg"),
        ("PXL_1.MP", "PXL_1.MP.jpg.supplemental-met.json", "PXL_1.mp4"),
        ("PXL_1(1).MP", "PXL_1.MP.jpg(1).json", "PXL_1.MP"),
        ("a.MP4", "a.HEIC.json", "a.wav"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json", f"{LONG[:45]}.jpg"),
    ],
)
def test_the_names_that_takeout_gives(tmp_path, name, sidecar, stranger):
    takeout(tmp_path / sidecar)
    sidecars = Sidecars(tmp_path, [sidecar])
    assert sidecars.read(name) == {"captured": f"{LOCAL}+11:00", "gps": SYDNEY}
    assert sidecars.read(stranger) == {}


def test_files_of_one_moment_get_one_time(run, warmer, folder):
    def ingest(*options):
        output = run("ingest", "c", folder, "--preset", "classic", *options)
        found = {item.parent or item.id: item.metadata for item in warmer.collection("c").items()}
        return output, {name: (m.get("captured"), m.get("gps")) for name, m in found.items()}

    quarters().save(folder / "bare.jpg")
    quarters().save(folder / "own.jpg", exif=exif())
    quarters().save(folder / "scan.jpg", exif=exif("2020:02:02 12:00:00"))
    quarters().save(folder / "edited.jpg", exif=exif("2024:01:15 17:30:05"))
    write_video(folder / "clip.mp4", [quarters()], tags={"creation_time": f"{UTC}Z"})
    takeout(folder / "own.jpg.json", 0, 0)
    for name in ("scan.jpg", "clip.mp4"):
        takeout(folder / f"{name}.json")
    (folder / "edited.xmp").write_text(XMP)
    (folder / "bare.jpg.xmp").write_text(XMP[:99])
    output, facts = ingest()
    assert "the sidecar bare.jpg.xmp cannot be read" in output
    assert facts.pop("bare.jpg") == (None, None)
    assert list(facts.values()) == [(LOCAL, SYDNEY)] * 4

    warmer.collection("c").change_metadata({"bare.jpg": {"pet": "cat"}})
    takeout(folder / "bare.jpg.json", 0, 0)
    output, facts = ingest()
    assert "0 ingested" in output and facts["bare.jpg"] == (UTC, None)
    assert warmer.collection("c").item("bare.jpg").metadata["pet"] == "cat"

    quarters().save(folder / "new.jpg", exif=exif())
    for options in (["--no-location"], []):
        _, facts = ingest(*options)
        assert [place for _, place in facts.values()] == [None] * 6
        assert facts["clip.mp4"][0] == facts["new.jpg"][0] == LOCAL
    quarters().save(folder / "later.jpg", exif=exif())
    warmer.collection("c").upload({"sent.jpg": folder / "later.jpg"}).wait()
    facts = ingest()[1]
    assert facts["later.jpg"] == facts["sent.jpg"] == (LOCAL, None)


def test_whose_sidecar_it_is_and_a_year_alone(run, warmer, folder):
    for name, seed in {"a.jpg": 0, "a-golygwyd.jpg": 0, "a-party.jpg": 1, "print.jpg": 2}.items():
        scene(seed).save(folder / name)
    takeout(folder / "a.jpg.json")
    for name in ("exact.jpg", "namesake.jpg"):
        scene(3).save(folder / name, exif=exif())
    write_dng(folder / "namesake.dng", scene(4), scene(4), taken="2019:01:01 10:00:00")
    for stem, text in {"print": "1987", "exact": "2024-01", "namesake": "2018-06"}.items():
        (folder / f"{stem}.xmp").write_text(dated(text))
    run("ingest", "c", folder, "--preset", "classic")
    photos = warmer.collection("c")
    assert {item.id: item.metadata.get("captured") for item in photos.items()} == {
        **dict.fromkeys(["a.jpg", "a-golygwyd.jpg", "exact.jpg", "namesake.jpg"], LOCAL),
        "a-party.jpg": None,
        "print.jpg": "1987",
        "namesake.dng": "2018-06",
    }
    assert [item.id for item in photos.items(filter={"captured": {"$lt": "1990"}})] == ["print.jpg"]


def test_a_new_collection_without_location(run, warmer, folder):
    quarters().save(folder / "a.jpg", exif=exif())
    run("ingest", "c", folder, "--preset", "classic", "--no-location")
    collection = warmer.collection("c")
    assert not collection.info().location and "gps" not in collection.item("a.jpg").metadata


def test_one_file_has_its_sidecar_too(run, warmer, tmp_path):
    quarters().save(tmp_path / "a.jpg")
    takeout(tmp_path / "a.jpg.json")
    run("ingest", "c", tmp_path / "a.jpg", "--preset", "classic")
    assert warmer.collection("c").item("a.jpg").metadata["captured"] == LOCAL


def test_words_are_found_by_sentence_and_place_names_go_with_the_location(run, warmer, folder):
    def ingest(*options):
        run("ingest", "c", folder, "--preset", "classic", *options)
        items = warmer.collection("c").items()
        return {x.id: {k: v for k, v in x.metadata.items() if k in FIELDS} for x in items}

    def found(text):
        with pytest.warns(Warning, match="only the items whose words match|nothing seems"):
            results = warmer.collection("c").search(text=text).head()
        return {hit.id for hit in results if hit.matched == "words"}

    scene(0).save(folder / "inside.jpg", xmp=LIGHTROOM.encode())
    scene(1).save(folder / "beside.jpg", xmp=xmp(dc_subject=["old"]).encode())
    scene(2).save(folder / "google.jpg")
    (folder / "beside.xmp").write_text(LIGHTROOM)
    noted = {"photoTakenTime": {"timestamp": "0"}, "description": "Oma"}
    (folder / "google.jpg.json").write_text(json.dumps(noted))
    both = ["inside.jpg", "beside.jpg"]
    assert ingest() == dict.fromkeys(both, DESCRIBED) | {"google.jpg": {"caption": "Oma"}}
    assert found("koln") == found("犬") == set(both)

    scene(3).save(folder / "later.jpg", xmp=LIGHTROOM.encode())
    private = {name: value for name, value in DESCRIBED.items() if name != "place"}
    facts = ingest("--no-location")
    assert [facts[name] for name in [*both, "later.jpg"]] == [private] * 3
    assert found("koln") == set()
