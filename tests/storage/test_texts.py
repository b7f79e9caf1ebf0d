"""Finding the pieces of a sentence in items' texts."""

import orjson
import pytest

from warmer.storage.segments.filters import Postings
from warmer.storage.segments.texts import holders, pieces
from warmer.storage.strings import Strings


def found(sentence, *values):
    """For each piece, the values that hold it, and those that hold another form of it."""
    documents = [orjson.dumps({"id": "x", "metadata": {"a": v, "b": sentence}}) for v in values]
    postings = Postings.of(Strings.of(documents))
    return {
        piece: tuple(sorted(set(each.tolist())) for each in holders(postings, "a", piece))
        for piece in pieces(sentence)
    }


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("L'Été à KÖLN", ["ete", "l", "a", "koln"]),
        ("海滩的狗", ["海", "滩", "海滩", "的", "狗", "狗"]),
        ("東京のラーメン2杯", ["東", "京", "東京", "の", "ラーメ", "ーメン", "2", "杯", "杯"]),
        ("แมวดำ", ["แมว", "มวด", "วดำ"]),
        ("?!", []),
    ],
)
def test_the_pieces_of_a_sentence(sentence, expected):
    assert list(pieces(sentence)) == expected


@pytest.mark.parametrize(
    ("word", "same", "forms", "others"),
    [
        ("dog", ["A DOG!", ["cat", "dog"]], ["dogs"], ["dogma", "do", "hotdog", 7, {"x": "dog"}]),
        ("barking", ["barking"], ["bark"], ["bar", "barn"]),
        ("Straße", ["STRASSE"], ["Straßen"], ["Straßenbahn"]),
        ("собака", ["Собака"], ["собаки", "собаками"], ["собор"]),
        ("서울", ["서울 역"], ["서울에서"], ["서울대학교", "서산"]),
        ("2024", ["in 2024"], [], ["20245", "202"]),
        ("ox", ["an ox"], [], ["oxen", "o"]),
        ("แมว", ["ฉันรักแมวดำ", ["หมา", "แมว"]], [], ["วันแม่", None]),
    ],
)
def test_a_word_and_its_forms(word, same, forms, others):
    numbers = list(range(len(same) + len(forms)))
    (held,) = found(word, *same, *forms, *others).values()
    assert held == (numbers[: len(same)], numbers[len(same) :])


def test_characters_count_as_a_pair_only_side_by_side():
    held = found("東京", "京都の東", "東京タワー", "東", "京")
    assert held == {"東": ([0, 1, 2], []), "京": ([0, 1, 3], []), "東京": ([1], [])}
    assert found("東 dog", 1) == {"東": ([], []), "dog": ([], [])}
