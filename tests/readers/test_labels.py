"""What the words, the folders and the places of labels mean."""

import pytest

from warmer.media.errors import MediaError
from warmer.readers.labels.answers import classes_of, kinds_of, split_cells
from warmer.readers.labels.entries import Entry, box_of, name_of
from warmer.readers.labels.folders import class_folders
from warmer.readers.labels.opening import read_labels
from warmer.readers.labels.placing import Placing
from warmer.schemas.items import Item


@pytest.mark.parametrize(
    "cell",
    [
        *("owl|wren", "owl; wren", "owl, wren", "owl wren", "owl+wren", "owl and wren"),
        *("['owl', 'wren']", '["owl","wren"]', "['owl' 'wren']", "{owl,wren}", 'c("owl", "wren")'),
    ],
)
def test_the_usual_forms_of_several_classes(cell):
    assert split_cells([cell, "wren"], ["owl"])[cell] == ["owl", "wren"]


def test_a_name_with_signs_stays_whole():
    names = ["tench, Tinca tinca", "barn owl", "black and white", "a|b", "not a|b"]
    assert split_cells([*names, "owl"], ["A|B"]) == {name: [name] for name in [*names, "owl"]}


@pytest.mark.parametrize(
    "label", ["owl.", "Owls", "olw", "owll", "ówl", "owl?", "barn owl", "owl/wren", "yes"]
)
def test_a_near_miss_stops_until_it_is_named(label):
    labels = ["owl", "wren", label]
    with pytest.raises(MediaError, match="may or may not") as error:
        kinds_of(labels, "owl", None, False, {})
    assert repr(label) in str(error.value) and "wren" not in str(error.value).replace(label, "")
    assert kinds_of(labels, "owl", None, False, {label: "positive"})[label] == "positive"


@pytest.mark.parametrize(
    ("labels", "wanted", "kinds"),
    [
        ("1 0 -1", None, "positive negative -"),
        ("1 -1", None, "positive negative"),
        ("yes no None", None, "positive negative -"),
        ("2 1 0 -1", "2", "positive other other -"),
        ("class1 class2", "class1", "positive other"),
        ("owl not_owl unknown none", "owl", "positive negative - other"),
        ("none", None, "negative"),
        ("mouse house " * 3, "mouse", "positive other " * 3),
    ],
)
def test_what_is_a_negative(labels, wanted, kinds):
    found = kinds_of(labels.split(), wanted, None, False, {})
    assert [found.get(label, "-") for label in labels.split()] == kinds.split()


def test_another_class_alone_is_no_match_for_a_session_in_use():
    assert kinds_of(["owl"], None, "Tawny owls", True, {}) == {"owl": "positive"}
    with pytest.raises(MediaError, match="none is 'Tawny owls'"):
        kinds_of(["frog"], None, "Tawny owls", True, {})


def test_a_project_gets_no_class_twice():
    assert classes_of(["Owl", "-1", "None"], ["owl"]) == {"Owl": "owl", "None": None}
    assert classes_of(["C", "C++"], ["C", "C++"]) == {"C": "C", "C++": "C++"}
    for labels in (["owl", "owl."], ["owl", "wren", "owl/wren"]):
        with pytest.raises(MediaError, match=repr(labels[-1])):
            classes_of(labels, [])


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("train/cat/1 train/dog/2 test/3", "cat dog -"),
        ("set/train2017/cat/1 set/val2017/dog/2", "cat dog"),
        ("train/1 test/2", "- -"),
        ("images/train/1 images/val/2", "- -"),
        ("train/cat/1 extra/2", "cat -"),
        ("train/1 bus/2 3", "train bus -"),
        ("cat/train/1 dog/test/2", "cat dog"),
    ],
)
def test_splits_are_no_classes(names, classes):
    depths = zip(names.split(), class_folders(names.split()), strict=True)
    assert ["-" if at is None else name.split("/")[at] for name, at in depths] == classes.split()


@pytest.mark.parametrize(
    "text",
    [
        "file,start_time,end_time,label\na.wav,70.5,75,owl",
        "File;Start (s);End (s);Common name;Confidence\na.wav;70,5;75;owl;0,9",
        "file,onset,offset,event\na.wav,1:10.5,0:01:15,owl",
        "file,start_ms,end_ms,label\na.wav,70500,75000,owl",
        "file,offset,duration,label\na.wav,70.5,4.5,owl",
        "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t70.5\t75\towl",
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n"
        "1\t170.5\t175\ta.wav\t70.5\towl",
    ],
)
def test_the_columns_of_times(tmp_path, text):
    (path := tmp_path / "a.wav.Table.1.selections.txt").write_text(text)
    ((entry,), _) = read_labels(path)
    assert (entry.name.ids, entry.answer, entry.span) == (("a.wav",), "owl", ((70.5, 75),))


def placed(items, *labels, sees_pictures=False):
    kinds = {"owl": "positive", "not owl": "negative", "frog": "other"}
    placing = Placing({"not owl"}, sees_pictures, "session")
    entries = [
        Entry(name_of("a"), answer, **{"span": (at,)} if len(at) == 2 else {"box": box_of(*at)})
        for answer, *at in labels
    ]
    placing.add("a", entries, items)
    found = {name: said.kind(name, kinds) for name, said in placing.said.items()}
    return " ".join("+-"[kind == "negative"] + name for name, kind in sorted(found.items()) if kind)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([("owl", 5, 10)], "+2"),
        ([("owl", 5, 15)], "+2 +3 +4"),
        ([("owl", 6, 7)], "+1 +2"),
        ([("owl", 5.4, 10.4)], "+2"),
        ([("owl", 0, 20)], "+a"),
        ([("owl", 30, 35)], ""),
        ([("not owl", 6, 7)], ""),
        ([("frog", 0, 10), ("owl", 9.5, 14.5)], "-0 -1 +4"),
        ([("frog", 5, 10), ("owl", 8, 9)], "+2 +3"),
        ([("owl", 5, 15), ("not owl", 7.5, 12.5)], "+2 -3 +4"),
    ],
)
def test_seconds_go_to_windows(labels, expected):
    windows = [Item(id=str(at), time=2.5 * at, end=2.5 * at + 5) for at in range(7)]
    assert placed(windows, *labels) == expected


def test_seconds_go_to_the_frames_that_show_them():
    stretches = [(1, 2), (3, 4), (5, 60)]
    frames = [Item(id=str(t), time=t, end=end, media_type="video/mp4") for t, end in stretches]
    assert placed(frames, ("owl", 0.5, 3.5), sees_pictures=True) == "+1 +3"
    assert placed(frames, ("owl", 20, 30), ("frog", 0, 2), sees_pictures=True) == "-1 +5"


@pytest.mark.parametrize(
    ("label", "with_regions", "without"),
    [
        (("owl", 0.5, 0, 0.5, 1), "+1 +3", "+a"),
        (("owl", 10, 10, 20, 20), "+0", "+a"),
        (("owl", 0.4, 0.4, 0.2, 0.2), "+a", "+a"),
        (("not owl", 0, 0, 0.5, 0.5), "-0", ""),
        (("not owl", 0, 0, 200, 100), "-a", "-a"),
    ],
)
def test_a_box_goes_to_regions(label, with_regions, without):
    picture = Item(id="a", metadata={"width": 200, "height": 100})
    cells = [Item(id=str(at), region=[at % 2 / 2, at // 2 / 2, 0.5, 0.5]) for at in range(4)]
    assert (placed([picture, *cells], label), placed([picture], label)) == (with_regions, without)
