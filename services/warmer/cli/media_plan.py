"""Which of a folder's files the server still needs, and with what details."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warmer.cli.media_metadata import Rows
from warmer.cli.media_options import MediaLoad, short_digest
from warmer.cli.media_stamps import MOVED, Stamp, folder_stamp
from warmer.cli.media_survey import Present, Survey
from warmer.cli.terminal import warn
from warmer.client.packing import dumps
from warmer.readers.folders import Listing, Why
from warmer.readers.sidecars import Sidecars
from warmer.schemas.items import LeftOut, Source


@dataclass(frozen=True)
class File:
    id: str
    path: Path
    size: int
    details: dict[str, Any]


@dataclass
class Plan:
    """`foreign` counts the files to send whose ids were last ingested from somewhere else."""

    files: list[File] = field(default_factory=list)
    unchanged: int = 0
    foreign: int = 0
    gone: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)  # of the unchanged files


def _digest(fields: Mapping[str, Any]) -> str:
    return short_digest(dumps(fields)) if fields else ""


def _photos(
    load: MediaLoad, listing: Listing, survey: Survey, sources: Mapping[str, Source]
) -> Iterator[tuple[str, list[str]]]:
    """Each id to ingest, with the names of the files that are this one photo; the JPEG is first.

    A raw file that was ingested before it had a JPEG goes on standing for the two.
    """
    raw_files = defaultdict(list)
    for raw, developed in listing.twins.items():
        raw_files[developed].append(raw)
    for name, _ in listing.files:
        names = [name, *raw_files.get(name, ())]
        ids = [load.id_prefix + each for each in names]
        for file_id in [each for each in ids if each in sources] or ids[:1]:
            if file_id in survey.files:
                yield file_id, names


def _metadata(
    load: MediaLoad, file: Present, row: dict[str, Any], old: Stamp
) -> tuple[dict[str, Any], str]:
    """What to send of the file's row, and the row's stamp. A row replaces users' edits."""
    has_same_bytes = old.file.removesuffix(MOVED) == file.stamp
    if has_same_bytes and (old.row == _digest(row) or not load.metadata):
        return {}, old.row
    if load.metadata and old.row and not row:
        return {"bytes": file.size}, ""  # empty metadata would leave the deleted row's values
    return row, _digest(row)


def make_plan(
    load: MediaLoad, listing: Listing, survey: Survey, rows: Rows, sources: Mapping[str, Source]
) -> Plan:
    plan, origin, here = Plan(), load.origin, folder_stamp(load)
    sidecars = Sidecars(load.folder, listing.named(Why.SIDECAR) or listing.neighbours)
    for file_id, names in _photos(load, listing, survey, sources):
        file, source = survey.files[file_id], sources.get(file_id)
        old = Stamp.parse(source.stamp if source else None)
        if source and source.origin != origin:
            plan.foreign, source, old = plan.foreign + 1, None, Stamp()
        row, row_stamp = _metadata(load, file, rows.get(names[0], {}), old)
        sidecar = {k: v for k, v in sidecars.read(*names).items() if k != "gps" or load.location}
        stamp = here._replace(file=file.stamp, row=row_stamp, sidecar=_digest(sidecar))
        if source and stamp[:3] == old[:3] and source.complete and load.step in (None, source.step):
            plan.unchanged += 1
            plan.left_out += source.left_out
            continue
        details = {"metadata": row, "stamp": str(stamp), "origin": origin}
        extras = {"step": load.step, "sidecar": sidecar or None}
        wanted = {key: value for key, value in extras.items() if value is not None}
        plan.files.append(File(file_id, file.path, file.size, details | wanted))
    for name, reason in sorted(sidecars.failed.items()):
        warn(f"the sidecar {name} cannot be read: {reason}")
    plan.gone = [
        key for key, each in sources.items() if each.origin == origin and survey.lacks(key)
    ]
    return plan
