"""Whether counts of events are right, how often their ranges hold, and when material is unlike.

    python -m benchmarks.event_counts nights ESC10_FOLDER
    python -m benchmarks.event_counts pictures VECTORS.npz ...

A simulated user starts from one example, answers batches, and saves a concept. That then meets new
material, both like and unlike what it was taught on.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

import numpy as np
import typer

from benchmarks import nights
from benchmarks.nights import CALL_SECONDS, Night
from benchmarks.protocol import BATCH
from benchmarks.tables import print_heading, print_row
from warmer.client import Collection, Concept, Session, Warmer
from warmer.schemas.outcomes import EventCount

HEARD_SECONDS = 0.3  # of a call, in a window that the user marks right
MISSED = 0.7  # a concept that finds less than this share of a night's calls has failed there
LABELS, LOUDER_DB = (20, 60), 9
TAUGHT_PICTURES, NEW_PICTURES = 600, 100
KEPT = Path(gettempdir()) / "warmer-nights"
SEARCH = "The night taught on"

app = typer.Typer()


class Trial(NamedTuple):
    """`found` is how many of the `truth` calls lie in a match."""

    case: str
    is_night: bool
    count: EventCount
    truth: int
    found: int = 0


def _taught(collection: Collection, right: Container[str], first: str, labels: int) -> Session:
    session = collection.start([first])
    for _ in range(labels // BATCH):
        asked = [each.id for each in session.batch(BATCH)]
        session.label([x for x in asked if x in right], [x for x in asked if x not in right])
    return session


def _add(collection: Collection, night: Night) -> None:
    columns = {name: [part[name] for part in night.parts] for name in night.parts[0]}
    collection.upsert(columns.pop("id"), night.vectors, **columns)


def _windows(night: Night, kind: str, seconds: float) -> list[list[str]]:
    """For each call of this kind, the windows that hold so many seconds of it."""
    return [
        [
            part["id"]
            for part in night.parts
            if part["parent"] == file
            and min(part["end"], time + CALL_SECONDS) - max(part["time"], time) >= seconds
        ]
        for called, file, time in night.calls
        if called == kind
    ]


def _trials(case: str, source: Session | Concept, night: Night, kind: str) -> Iterator[Trial]:
    truths = Counter(call.file for call in night.calls if call.kind == kind)
    files = sorted({part["parent"] for part in night.parts})
    counts = source.count_events("file", filter={"$parent": {"$in": files}})
    matches = (
        {each.id for each in source.matches(page_size=1000)}
        if isinstance(source, Concept)
        else set()
    )
    found = sum(bool(matches & {*each}) for each in _windows(night, kind, HEARD_SECONDS))
    yield Trial(case, True, counts.total, truths.total(), found)
    yield from (Trial(case, False, group, truths[group.value]) for group in counts.groups)


def _study(
    warmer: Warmer,
    new: Sequence[tuple[str, Night]],
    first: Night,
    kind: str,
    labels: int,
    seed: int,
) -> Iterator[Trial]:
    dim = first.vectors.shape[1]
    collection = warmer.create_collection("nights", dim=dim, distance=first.distance)
    _add(collection, first)
    right = {each for call in _windows(first, kind, HEARD_SECONDS) for each in call}
    whole = [each for call in _windows(first, kind, CALL_SECONDS - 0.01) for each in call]
    session = _taught(collection, right, str(np.random.default_rng(seed).choice(whole)), labels)
    yield from _trials(SEARCH, session, first, kind)
    concept = session.save_concept(kind)
    for _, night in new:
        _add(collection, night)
    for case, night in new:
        yield from _trials(case, concept, night, kind)
    collection.delete()


def _share(values: Sequence[bool]) -> str:
    return f"{np.mean(values):.0%} of {len(values)}" if values else "none"


def _by_size(trials: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
    return [x for x in trials if x.is_night], [x for x in trials if not x.is_night]


def _held(trials: Sequence[Trial]) -> list[str]:
    ranged = [(x.truth, *x.count.range) for x in trials if x.count.range]
    widths = [high - low for _, low, high in ranged]
    held = _share([low <= truth <= high for truth, low, high in ranged])
    return [held, f"{np.median(widths):.0f}" if widths else ""]


def _print_nights(trials: Mapping[tuple[str, int], Sequence[Trial]]) -> None:
    print_heading(
        *("Counted in", "Labels", "Calls", "Events", "Error"),
        *("A night's range held", "Width", "A file's range held", "Width"),
    )
    for (case, labels), found in sorted(trials.items()):
        whole, files = _by_size(found)
        truths, counted = np.transpose([(x.truth, x.count.events) for x in whole])
        error = np.median(np.abs(counted / truths - 1))
        sizes = f"{np.median(truths):.0f}", f"{np.median(counted):.0f}", f"{error:.0%}"
        print_row(case, labels, *sizes, *_held(whole), *_held(files))
    print_heading("New night", "Nights flagged", "Of those with calls missed", "Files flagged")
    for case in sorted({case for case, _ in trials if not case.startswith(SEARCH)}):
        whole, files = _by_size([x for key, some in trials.items() if key[0] == case for x in some])
        failed = [x for x in whole if x.found < MISSED * x.truth]
        print_row(case, *(_share([x.count.unlike for x in xs]) for xs in (whole, failed, files)))


@app.command("nights")
def measure_nights(
    esc10: Path, preset: str = "sounds", noises: int = 4, louder: bool = True, kept: Path = KEPT
) -> None:
    """Each noise has two nights, and two louder ones. A concept is taught on each night in turn."""
    kinds = list(product((0, LOUDER_DB)[: 1 + louder], (0, 1), nights.NOISES))
    every = {
        (db, twin, noise): nights.encoded(esc10, noise, db, day, preset, kept)
        for day, (db, twin, noise) in enumerate(kinds, 1)
        if noise in nights.NOISES[:noises]
    }
    trials: dict[tuple[str, int], list[Trial]] = defaultdict(list)
    with Warmer(":memory:") as warmer:
        for seed, (taught, kind, labels) in enumerate(product(every, nights.CALLS, LABELS)):
            db, twin, noise = taught
            new = [
                ("Like noise" if other == noise else "Other noise", night)
                for (level, which, other), night in every.items()
                if (level, which) == (db, 1 - twin)
            ]
            if louder and not db:
                new.append(("Louder noise", every[LOUDER_DB, twin, noise]))
            for trial in _study(warmer, new, every[taught], kind, labels, seed):
                trials[trial.case + ", faint calls" * bool(db), labels].append(trial)
    _print_nights(trials)


@app.command("pictures")
def measure_pictures(paths: list[Path], users: int = 20) -> None:
    """A concept is taught among half of a file's classes. All files need the same encoder."""
    files = [dict(np.load(path)) for path in paths]
    cases = "The same classes", "One of them", "The other classes", "Other data"
    print_heading("Taught on", *cases)
    with Warmer(":memory:") as warmer:
        for at, (path, file) in enumerate(zip(paths, files, strict=True)):
            vectors, classes, flags = file["vectors"], file["classes"], []
            for rng in map(np.random.default_rng, range(users)):
                kinds, order = rng.permutation(np.unique(classes)), rng.permutation(len(classes))
                is_known = np.isin(classes[order], kinds[: (len(kinds) + 1) // 2])
                taught, like = np.split(order[is_known], [TAUGHT_PICTURES])
                collection = warmer.create_collection("pictures", dim=vectors.shape[1])
                collection.upsert(taught, vectors[taught])
                concept = collection.start([taught[0]]).save_concept("first")
                rows = like, like[classes[like] == classes[like[0]]], order[~is_known]
                other = files[(at + rng.integers(1, len(files))) % len(files)]["vectors"]
                batches = [vectors[each] for each in rows] + [rng.permutation(other)]
                for case, batch in enumerate(each[:NEW_PICTURES] for each in batches):
                    ids = [f"{case}/{row}" for row in range(len(batch))]
                    collection.upsert(ids, batch, [{"case": case}] * len(ids))
                flags.append([x.unlike for x in concept.count_events("case").groups[: len(cases)]])
                collection.delete()
            print_row(path.stem, *(f"{each:.0%}" for each in np.mean(flags, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # the server's own, which name what is unlike
    app()
