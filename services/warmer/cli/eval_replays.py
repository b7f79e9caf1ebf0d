"""`warmer eval --replay`: how well each setting foresees what people went on to label.

The server ranks, in searches that store nothing, so a replay has the collection's own index,
learned space and encoders.
"""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, NonNegativeFloat, ValidationError

from warmer.cli.labelled_data import tracked
from warmer.cli.terminal import counted, print_table, say, warn
from warmer.client import Collection
from warmer.engine.exports.formats.csv import as_cell
from warmer.engine.labels.state import State
from warmer.learning.arrays import Floats
from warmer.learning.evaluation.metrics import mean_and_error
from warmer.readers.labels.entries import unescaped
from warmer.readers.reading import Reading
from warmer.readers.tables.opening import open_table
from warmer.schemas import limits
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import SessionSettings
from warmer.storage.catalog.event_table import Label, LabelChanges, Settings

PAGE = 20
MEASURES = "found", "ordered"
SETTINGS = "ranker", "parameters", "half_life", "boost", "filter", "group_by", "collapse", "reorder"
LEAST_WEIGHT = 1e-30  # a label may have faded to 0, which a request may not say
LIMITS = f"""\
found: of the items that were next marked right, the share that is among the first {PAGE} results.
ordered: how often such an item comes before one that was next marked wrong. Chance gives 0.5.
People judged only what they were shown, so neither is a precision or a recall. `found` favours
the settings that were in use, since another's good results were never seen. `ordered` may count
against them, since the wrong items are their own mistakes. Take a gain in both as a reason to try
a setting on real users, not as proof. Searches are replayed without their filters and boosts."""


class Logged(BaseModel):
    """A row of `warmer export-labels`. A project's has no session."""

    session: str | None = None
    text: str | None = None
    round: int
    id: str
    label: Literal["positive", "negative", "skip", "clear"]
    weight: NonNegativeFloat | None = None
    rank: int | None = None
    gone: bool = False

    def as_label(self) -> Label | None:
        if self.label == "clear":
            return None
        return Label(kind=self.label, weight=1 if self.weight is None else self.weight)


class Moment(NamedTuple):
    """What a search had been told, and what was marked next. Labels go by their index in `ids`."""

    ids: list[str]
    rounds: list[LabelChanges]
    text: str | None
    right: set[str]
    wrong: set[str]


@dataclass(frozen=True, eq=False)
class Replay:
    """`values` holds, by setting, (sessions, len(MEASURES)), with NaN for what cannot be told."""

    sessions: list[str]
    values: dict[str, Floats]


def checked(setting: Any) -> dict[str, Any]:
    if not isinstance(setting, dict) or not setting.keys() <= set(SETTINGS):
        raise Invalid(f"--setting takes a JSON object with some of: {', '.join(SETTINGS)}")
    try:
        SessionSettings.model_validate(setting)
    except ValidationError as error:
        raise Invalid(f"--setting: {_cause(error)}") from None
    return setting


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def _read(path: Path) -> Iterator[Logged]:
    table = open_table(path, Reading())
    if lacking := [name for name in ("session", "round", "id", "label") if name not in table.names]:
        raise Invalid(f"{path.name} has no column {lacking[0]!r}; `warmer export-labels` writes it")
    is_csv = path.suffix.lower() == ".csv"
    for place, row in table.rows(as_written=table.names):
        cells = {name: row[name] for name in Logged.model_fields if row.get(name) not in (None, "")}
        if is_csv:
            cells = {name: unescaped(cell) for name, cell in cells.items()}
        try:
            yield Logged.model_validate(cells)
        except ValidationError as error:
            raise Invalid(f"{place}: {_cause(error)}") from None


def _sessions(collection: Collection, path: Path) -> dict[str, list[Logged]]:
    """Says what cannot be replayed."""
    rows, sessions = list(_read(path)), defaultdict(list)
    own = [row for row in rows if row.session]
    present = collection.lookup({row.id for row in own if not row.gone})
    for row in sorted(own, key=lambda row: row.round):
        if row.id in present and not row.gone:
            sessions[row.session or ""].append(row.model_copy(update={"id": present[row.id]}))
    if answers := len(rows) - len(own):
        warn(f"Left out {counted(answers, 'row')} of projects, which are no searches.")
    if lost := len(own) - sum(map(len, sessions.values())):
        warn(f"Left out {counted(lost, 'label')} of items that {collection.name!r} does not have.")
    return sessions


def moments_of(rows: Sequence[Logged], most: int, ahead: int, reads_text: bool) -> list[Moment]:
    """Up to `most`, spread evenly. Each looks at the next rounds, until they hold `ahead` labels.

    Where several people have judged an item, the latest label counts.
    """
    rounds = [list(each) for _, each in groupby(rows, lambda row: row.round)]
    ids = list(dict.fromkeys(row.id for row in rows))
    keys = {item_id: key for key, item_id in enumerate(ids)}
    changes: list[LabelChanges] = [
        {keys[row.id]: row.as_label() for row in each} for each in rounds
    ]
    told: set[str] = set()
    positives: set[str] = set()
    found = []
    for done in range(1, len(rounds)):
        for row in rounds[done - 1]:
            (told.discard if row.label == "clear" else told.add)(row.id)
            (positives.add if row.label == "positive" else positives.discard)(row.id)
        coming: dict[str, str] = {}
        for later in range(done, len(rounds)):
            coming |= {row.id: row.label for row in rounds[later] if row.id not in told}
            if len(coming) >= ahead:
                break
        right, wrong = ({i for i in coming if coming[i] == k} for k in ("positive", "negative"))
        text = rounds[done][0].text if reads_text else None
        if right and (positives or text):
            found.append((done, text, right, wrong))
    chosen = np.linspace(0, len(found) - 1, min(most, len(found))).round().astype(int)
    return [Moment(ids, changes[: found[at][0]], *found[at][1:]) for at in chosen]


def _measure(collection: Collection, moment: Moment, setting: Mapping[str, Any]) -> list[float]:
    # A search's labels are all one round, and equally old, so their ages go into their weights.
    state = State(0, Settings(half_life=setting.get("half_life")), moment.rounds)
    labels = [[moment.ids[key] for key in state.keys(kind)] for kind in ("positive", "negative")]
    weights = {moment.ids[key]: max(x, LEAST_WEIGHT) for key, x in state.weights.items()}
    asked: Any = {**setting, "half_life": None, "text": moment.text, "weights": weights}
    first = collection.search(*labels, page_size=PAGE, **asked).head(PAGE)
    shown = {name for hit in first for name in (hit.id, hit.parent)}  # a part stands for its file
    found = len(moment.right & shown) / len(moment.right)
    if not moment.wrong:
        return [found, np.nan]
    judged = sorted(moment.right | moment.wrong)[: limits.CANDIDATES]
    hits = collection.search(*labels, page_size=limits.PAGE, candidates=judged, **asked).head(None)
    is_right = np.array([hit.id in moment.right for hit in hits], bool)
    pairs = is_right.sum() * (~is_right).sum()
    return [found, np.cumsum(is_right)[~is_right].sum() / pairs if pairs else np.nan]


def _mean(values: Floats) -> Floats:
    """Over axis 0, of those that are no NaN."""
    counts = (~np.isnan(values)).sum(axis=0)
    return np.where(counts, np.nansum(values, axis=0) / np.maximum(counts, 1), np.nan)


def run(
    collection: Collection,
    path: Path,
    settings: Sequence[Mapping[str, Any]],
    searches: int,
    rounds: int,
    ahead: int,
    seed: int,
) -> Replay:
    """The defaults come first. Every setting meets the same moments of the same sessions."""
    info, sessions = collection.info(), _sessions(collection, path)
    reads_text = any(feature.reads_text for feature in info.features.values())
    chosen: dict[str, list[Moment]] = {}
    for name in np.random.default_rng(seed).permutation(sorted(sessions)).tolist():
        if some := moments_of(sessions[name], rounds, ahead, reads_text):
            chosen[name] = some
        if len(chosen) == searches:
            break
    if not chosen:
        raise Invalid(
            f"{path.name} has no session to replay. One needs a right item or a sentence, and "
            "another item that was marked right in a later round"
        )
    if info.tuned_on:
        warn(f"{info.name!r} is tuned, perhaps on these very labels, which would flatter `auto`.")
    named = {json.dumps(each) if each else "default": each for each in [{}, *settings]}
    values = {
        name: np.array(
            [
                _mean(np.array([_measure(collection, moment, setting) for moment in moments]))
                for moments in tracked(list(chosen.values()), name)
            ]
        )
        for name, setting in named.items()
    }
    count = counted(sum(map(len, chosen.values())), "moment")
    say(f"Replayed {len(chosen):,} of {counted(len(sessions), 'session')}, at {count}.")
    right = [row for rows in sessions.values() for row in rows if row.label == "positive"]
    if ranks := [row.rank for row in right if row.rank]:
        known = f"{len(ranks):,} of the {len(right):,} right items"
        say(f"As they were shown, {known} have a rank, with a median of {np.median(ranks):g}.")
    return Replay(list(chosen), values)


def _cell(values: Floats, sign: str = "") -> str:
    if len(known := values[~np.isnan(values)]) < 2:
        return f"{known[0]:{sign}.3f}" if len(known) else "-"
    mean, error = mean_and_error(known)
    return f"{mean:{sign}.3f} ± {error:.3f}"


def report(replay: Replay) -> None:
    runs, default = list(replay.values.values()), replay.values["default"]
    say("Mean ± standard error over sessions, and the gain over the default:")
    columns = (
        {
            name: [_cell(run[:, at]) for run in runs],
            "gain": ["", *(_cell((run - default)[:, at], "+") for run in runs[1:])],
        }
        for at, name in enumerate(MEASURES)
    )
    print_table({"setting": list(replay.values)}, *columns)
    for line in ["", *LIMITS.splitlines()]:
        say(line)


def write_csv(replay: Replay, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["setting", "session", *MEASURES])
        for name, values in replay.values.items():
            for session, row in zip(replay.sessions, values.round(5).tolist(), strict=True):
                writer.writerow([name, as_cell(session), *("" if np.isnan(x) else x for x in row)])
