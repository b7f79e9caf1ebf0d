"""Searches in a collection of several senses, beside the same searches in one of a single sense.

PHOTOS and SOUNDS have a folder for each key of corel_themes.json and of sound_kinds.json, or are
.npz files of their vectors. VECTORS is an .npz file that keeps what has been encoded.
A video is a photo with a random one of the sounds. Each cell is a mean average precision, and the
last is the share of searches with a match among the first ten results.
"""

import argparse
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tables import decimals, print_heading, print_row
from warmer.cli.labelled_data import read_folder
from warmer.learning.arrays import Bools, Ints, Vectors, stack, take
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import Answers, SearchState, SimulatedUser, simulate
from warmer.learning.gp import clauses
from warmer.media.encoders.presets import LEAST_FITS, PRESETS
from warmer.media.pool import MediaPool
from warmer.server.settings import Settings

SENSES = ("image", "audio")
LEAST = {sense: LEAST_FITS[str(spec.model)][0] for sense, spec in PRESETS["media"].items()}
ROUNDS = (0, 1, 3)
EXAMPLES = 2  # searches for each kind that start from a file or an item
SENTENCE, LONGER, FILE, ITEM = "a sentence", "a longer one", "a file", "an item"
TEMPLATES = (  # the last two had no part in choosing how sentences are cut
    "{a_sight}, with the sound of {a_sound}",
    "{a_sound} in {a_sight}",
    "{sound}, {sight}",
    "video of {a_sight} where you can hear {a_sound} in the background",
    "{a_sight} and {a_sound}",
    "{sight} {sound}",
)


def _read(name: str) -> Any:
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())


SENTENCES = {
    SENTENCE: {
        sense: [words for _, words in sorted(_read(name).items())]
        for sense, name in zip(SENSES, ("corel_themes", "sound_kinds"), strict=True)
    },
    LONGER: _read("longer_sentences"),
}
Texts = Mapping[str, clauses.Text]


@dataclass(frozen=True)
class Archive:
    """`kinds` has each item's class in each sense, or -1."""

    vectors: Vectors
    kinds: Mapping[str, Ints]

    def only(self, rows: Ints | Bools, *senses: str) -> "Archive":
        """Some of the items, with zeros for any other sense."""
        vectors = {s: x[rows] * (s in senses) for s, x in self.vectors.items()}
        kinds = {s: np.where(s in senses, x[rows], -1) for s, x in self.kinds.items()}
        return Archive(vectors, kinds)

    def __add__(self, other: "Archive") -> "Archive":
        kinds = {s: np.append(x, other.kinds[s]) for s, x in self.kinds.items()}
        return Archive(stack([self.vectors, other.vectors]), kinds)

    def dataset(self, *senses: str) -> Dataset:
        """In a collection that has only these features."""
        vectors, distances = {s: self.vectors[s] for s in senses}, dict.fromkeys(senses, "cosine")
        named = {sense: sense for sense in senses} if len(senses) > 1 else {}
        return Dataset.of(vectors, distances, 0, named, LEAST)


def pairs(themes: int, sounds: int) -> list[tuple[int, int]]:
    """Two sounds for each theme."""
    return [(t, s % sounds) for t in range(themes) for s in (t, 3 * t + 5)]


def for_pair(template: str, pair: tuple[int, int]) -> str:
    sight, sound = (SENTENCES[SENTENCE][s][kind] for s, kind in zip(SENSES, pair, strict=True))
    bare = [re.sub("^an? ", "", each) for each in (sight, sound)]
    return template.format(a_sight=sight, a_sound=sound, sight=bare[0], sound=bare[1])


def all_texts(themes: int, sounds: int) -> list[str]:
    """Every sentence that is searched for, and its clauses."""
    typed = [text for each in SENTENCES.values() for texts in each.values() for text in texts]
    typed += [for_pair(*each) for each in product(TEMPLATES, pairs(themes, sounds))]
    return sorted({piece for text in typed for piece in (text, *clauses.cuts(text))})


def encode(photos: Path, sounds: Path) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for sense, path, preset in ("image", photos, "photos"), ("audio", sounds, "audio"):
        if path.is_dir():
            data = read_folder(path, preset)
            known[sense], known[f"{sense}_classes"] = data.vectors[sense], data.classes
        else:
            with np.load(path) as file:
                known[sense], known[f"{sense}_classes"] = file["vectors"], file["classes"]
    known["texts"] = all_texts(*map(len, SENTENCES[SENTENCE].values()))
    settings = Settings()
    pool = MediaPool(
        settings.threads, settings.seconds_per_file, settings.decoder_memory_bytes, settings.device
    )
    with closing(pool):
        specs = {s: pool.describe(x.for_new_feature()).spec for s, x in PRESETS["media"].items()}
        texts = [pool.encode_text(words, specs) for words in known["texts"]]
    return known | {f"{sense}_texts": [each[sense] for each in texts] for sense in SENSES}


def search(
    dataset: Dataset, wanted: Bools, start: str, given: Any, texts: Texts
) -> list[SearchState[Any]]:
    """After each of the `ROUNDS`. `given` is a sentence, a file's vectors, or an item's row."""
    text, examples = {}, []
    if isinstance(given, str):
        pieces = [texts[each] for each in clauses.cuts(given)]
        shared = clauses.shared_out(dataset.profile, texts[given], pieces)
        text = {name: shared[name] for name in dataset.vectors}
    elif start == FILE:
        examples, wanted = [len(wanted)], np.append(wanted, True)
        dataset = Dataset(stack([dataset.vectors, given]), dataset.profile)
    else:
        examples = [given]
    user = SimulatedUser(wanted, Answers(np.array(examples, int), np.arange(0)), 0, text=text)
    states = simulate(user, LocalSearcher(dataset, Method(), user.searcher_rng()))
    return [each for at, each in enumerate(islice(states, ROUNDS[-1] + 1)) if at in ROUNDS]


def for_each_kind(
    archive: Archive, features: Sequence[str], sense: str, texts: Texts, start: str
) -> Iterator[list[SearchState[Any]]]:
    dataset = archive.dataset(*features)
    for kind in range(archive.kinds[sense].max() + 1):
        wanted = archive.kinds[sense] == kind
        if start in SENTENCES:
            yield search(dataset, wanted, start, SENTENCES[start][sense][kind], texts)
            continue
        for row in np.flatnonzero(wanted)[:EXAMPLES]:
            file = archive.only(np.array([row]), sense).vectors
            yield search(dataset, wanted, start, file if start == FILE else row, texts)


def for_each_pair(videos: Archive, texts: Texts, start: str) -> Iterator[list[SearchState[Any]]]:
    """From a template, or a file with one unwanted video's picture and another's sound."""
    dataset = videos.dataset(*SENSES)
    for pair in pairs(*(int(videos.kinds[s].max()) + 1 for s in SENSES)):
        has = {s: videos.kinds[s] == kind for s, kind in zip(SENSES, pair, strict=True)}
        if (wanted := has["image"] & has["audio"]).any():
            file = {s: videos.vectors[s][has[s] & ~wanted][:1] for s in SENSES}
            given = file if start == FILE else for_pair(start, pair)
            yield search(dataset, wanted, start, given, texts)


def report(*names: str, searches: Iterable[list[SearchState[Any]]]) -> None:
    figures = [
        [
            *(each.average_precision for each in states),
            states[0].relevant[states[0].ranking.rows[:10]].any(),
        ]
        for states in searches
    ]
    *precisions, found = np.mean(figures, axis=0)
    print_row(*names, *decimals(precisions), f"{found:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "sounds", "vectors"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    if not args.vectors.exists():
        np.savez(args.vectors, **encode(args.photos, args.sounds))
    with np.load(args.vectors) as file:
        known = dict(file)

    rng, size = np.random.default_rng(0), max(len(known[s]) for s in SENSES)
    rows = {s: rng.permutation(np.arange(size) % len(known[s])) for s in SENSES}
    videos = Archive(
        {s: known[s][rows[s]] for s in SENSES}, {s: known[f"{s}_classes"][rows[s]] for s in SENSES}
    )
    alone = {s: videos.only(np.sort(np.unique(rows[s], return_index=True)[1]), s) for s in SENSES}
    encoded = {s: known[f"{s}_texts"] for s in SENSES}
    texts = {str(text): take(encoded, at) for at, text in enumerate(known["texts"])}
    is_odd = np.arange(size) % 2 == 1

    print_heading("Wanted", "From", "Among", *(f"{10 * x} labels" for x in ROUNDS), "First page")
    for sense, noun in zip(SENSES, ("photos", "sounds"), strict=True):
        halves = videos.only(is_odd, *SENSES) + videos.only(~is_odd, sense)
        cases = {
            f"{noun}, with one feature": (alone[sense], [sense]),
            noun: (alone[sense], SENSES),
            "photos and sounds": (alone["image"] + alone["audio"], SENSES),
            "videos, with one feature": (videos, [sense]),
            "videos": (videos, SENSES),
            f"videos and {noun}": (halves, SENSES),
        }
        for start, (name, case) in product((SENTENCE, LONGER, FILE, ITEM), cases.items()):
            if start in (SENTENCE, FILE) or case[0] is videos:
                report(noun, start, name, searches=for_each_kind(*case, sense, texts, start))
    for start in *TEMPLATES, FILE:
        report("a pair", start, "videos", searches=for_each_pair(videos, texts, start))


if __name__ == "__main__":
    main()
