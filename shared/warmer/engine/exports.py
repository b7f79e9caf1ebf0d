"""Export jobs. A worker streams the items from the catalog, so it needs no index."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from warmer.engine import finishing, jobs, recipes, sessions
from warmer.engine.attempts import Attempt
from warmer.engine.export_files import FORMATS, Record
from warmer.engine.receipts import once
from warmer.engine.recipes import Recipe
from warmer.engine.resources import Resources
from warmer.engine.scoring import stable_scores
from warmer.learning.arrays import Bools, Ints
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import NewExport
from warmer.schemas.problems import Conflict
from warmer.storage.parts import Part, read_parts
from warmer.storage.records import Feature, keys_of, load_collection

_PLACE = {"parent": "string", "time": "float64"}
MATCH_COLUMNS = {"id": "string", "score": "float64", "confirmed": "bool", **_PLACE}
LABEL_COLUMNS = {"id": "string", "label": "string", **_PLACE}


def export_prefix(collection_id: int, job_id: str) -> str:
    return f"exports/{collection_id}/{job_id}"


def request_export(
    resources: Resources, caller: Caller, session_id: str, request: NewExport
) -> Job:
    view = sessions.open_session(resources, caller, session_id).view
    work = request.model_dump() | {
        "version": view.state.version,
        "generation": view.snapshot.collection.generation,
        "labels": view.state.labels,
        "key_filter": caller.filter,
        "filter": view.state.settings["filter"],
        "candidates": view.state.settings["candidates"],
        "cutoff": None,
    }
    if request.content == "matches":
        work["cutoff"] = finishing.cutoff_of(view, request.cutoff)
        work["recipe"] = view.recipe.model_dump()
    collection_id = view.snapshot.collection.id
    with resources.catalog.write() as tx:
        job_id = once(
            tx,
            caller,
            lambda: jobs.enqueue(resources, tx, "export", collection_id, work, caller=caller),
        )
    return jobs.get(resources, caller, job_id)


def _visible(
    resources: Resources, attempt: Attempt, features: Sequence[Feature]
) -> Iterator[tuple[Part, Bools]]:
    """The collection at one moment, and which of its items the caller's key may read."""
    work, done = attempt.job.input, 0
    with resources.catalog.frozen() as connection:
        collection = load_collection(connection, attempt.job.collection_id)
        if collection is None or collection.generation != work["generation"]:
            raise Conflict("the collection's features have changed; ask for the export again")
        for part in read_parts(connection, collection.id, features, 0, collection.revision):
            yield part, _passing(part, work["key_filter"])
            done += len(part)
            attempt.report(0.95 * done / collection.item_count)


def _passing(part: Part, clause: dict[str, Any] | None) -> Bools:
    return part.passing(clause) if clause else np.ones(len(part), bool)


def _records(part: Part, positions: Ints) -> list[Record]:
    return [{"metadata": {}} | orjson.loads(each) for each in part.documents.take(positions)]


def _labels(resources: Resources, attempt: Attempt) -> list[Record]:
    """In the order of labelling."""
    labels = attempt.job.input["labels"]
    keys = keys_of(list(labels))
    found: dict[str, Record] = {}
    for part, visible in _visible(resources, attempt, []):
        positions = np.flatnonzero(visible & np.isin(part.columns["key"], keys))
        found |= {record["id"]: record for record in _records(part, positions)}
    return [found[key] | {"label": label} for key, label in labels.items() if key in found]


def _matches(resources: Resources, attempt: Attempt) -> list[Record]:
    """The confirmed items, then the others; each best first."""
    work = attempt.job.input
    recipe = Recipe(**work["recipe"])
    model = recipes.fit(resources, recipe, recipes.cached_reader(resources, recipe.features)).model
    labelled, named = keys_of(list(work["labels"])), keys_of(work["candidates"] or [])
    positive = labelled[[label == "positive" for label in work["labels"].values()]]
    records = []
    for part, visible in _visible(resources, attempt, recipe.features):
        keys = part.columns["key"]
        confirmed = np.isin(keys, positive)
        undecided = _passing(part, work["filter"]) & ~np.isin(keys, labelled)
        if work["candidates"] is not None:
            undecided &= np.isin(keys, named)
        positions = np.flatnonzero(visible & (confirmed | undecided))
        scores = stable_scores(model, part.vectors, positions)
        kept = confirmed[positions] | (scores >= work["cutoff"])
        facts = zip(scores[kept].tolist(), confirmed[positions[kept]].tolist(), strict=True)
        for record, (score, sure) in zip(_records(part, positions[kept]), facts, strict=True):
            records.append(record | {"score": score, "confirmed": sure})
    return sorted(records, key=lambda each: (not each["confirmed"], -each["score"], each["id"]))


def run(resources: Resources, attempt: Attempt) -> None:
    job, work = attempt.job, attempt.job.input
    if work["content"] == "matches":
        columns, records = MATCH_COLUMNS, _matches(resources, attempt)
    else:
        columns, records = LABEL_COLUMNS, _labels(resources, attempt)
    blob = f"{export_prefix(job.collection_id, job.id)}/{work['content']}.{work['format']}"
    with resources.workspace() as folder:
        _, write = FORMATS[work["format"]]
        write(folder / "export", columns, records)
        resources.blobs.put(blob, folder / "export")
    result = {name: work[name] for name in ("format", "version", "cutoff")}
    with resources.catalog.write() as tx:
        attempt.succeed(tx, result | {"blob": blob, "rows": len(records)})
