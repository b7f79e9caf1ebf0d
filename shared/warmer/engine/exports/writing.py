"""From an export's items to its file: classes, ends, events, links, and the format's limits."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.parse import quote

import orjson

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.lookup import living_collection
from warmer.engine.access.signing import Signer
from warmer.engine.exports import splitting
from warmer.engine.exports.formats import FORMATS
from warmer.engine.exports.formats.rows import VECTORS, Columns, Row, by_file, is_match
from warmer.engine.exports.merging import merged
from warmer.engine.jobs.results import StoredExport
from warmer.engine.outcomes.spans import end_of, is_stored, number_in, start_of
from warmer.engine.stamps import timestamp
from warmer.engine.workspaces import workspace
from warmer.schemas.filters import Filter
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import ExportExtra, ExportOptions
from warmer.schemas.problems import Invalid
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import item_table, source_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.job_table import JobRecord
from warmer.storage.features import Feature

DAY_SECONDS = 86400
NO_ROWS = "No row went into {}: there are too few that are unlike each other."
NO_PATHS = (
    "Raven will not find the files by their ids. Name their folder with --originals "
    "(`files_folder` in the API)."
)
NO_DURATIONS = (
    "Some files have no `duration` in their metadata, so Begin Time may be off after them."
)
EXTRA_COLUMNS: dict[ExportExtra, Columns] = {
    "ends": {"end": "float64"},
    "regions": {"region": "float64[]"},
    "links": {"media_url": "string", "thumbnail_url": "string", "preview_url": "string"},
    "authors": {"author": "string", "labelled_at": "string"},
}


def with_class(row: Row, name: str) -> Row:
    """Of a session's row: its class, the opposite one, or none for a skipped item."""
    if row.get("label") == "skip":
        return row | {"class": None}
    return row | {"class": name if is_match(row) else f"not {name}"}


def check_may_ask(caller: Caller, options: ExportOptions) -> None:
    if options.link_days > 1:  # a link outlives a change of what the key may see
        caller.require("write")


@dataclass(frozen=True)
class ExportWriter:
    """For one job, whose key has `key_filter`. It gets the server's paths if it `may_write`."""

    catalog: Catalog
    blobs: Blobs
    signer: Signer
    scratch: Path
    job: JobRecord
    key_filter: Filter | None
    may_write: bool

    def write(
        self,
        stem: str,
        name: str,
        options: ExportOptions,
        columns: Columns,
        rows: Sequence[Row],
        features: Sequence[Feature],
        left_out: Mapping[str, int],
    ) -> StoredExport:
        """Stores the rows, which come best first, in a blob. The result's `version` stays 0.

        If the options need vectors, the rows have those of `features`. `left_out` counts the rows
        that are already missing, by the reason.
        """
        form, left_out = FORMATS[name], dict(left_out)
        extras = {*options.include, *form.includes, *(["ends", "regions"] if options.merge else [])}
        for extra, more in EXTRA_COLUMNS.items():
            columns = columns | more if extra in extras else columns
        if options.split:
            splitting.assign(rows, features, options.split.model_dump())
            columns = columns | {"split": "string"}
        if "ends" in extras:
            self._add_ends(rows)
        if options.merge:
            self._widen_frames(rows)
            rows, columns = merged(rows, options.merge_gap), columns | {"parts": "string[]"}
        result = StoredExport(blob=stem + form.suffix, format=name, rows=len(rows), version=0)
        if "links" in extras:
            result.links_expire_at = self._add_links(rows, options)
        if form.takes:
            rows = list(filter(form.takes, rows))
            if result.rows and not rows:
                raise Invalid(f"none of the {result.rows} rows fits the format: {form.limit}")
            result.rows, left_out[form.limit] = len(rows), result.rows - len(rows)
            if "confirmed" in columns:  # so that an import can tell what a reviewer has changed
                columns = columns | {"predicted": "string"}
                rows = [
                    row if row["confirmed"] else row | {"predicted": row["class"]} for row in rows
                ]
        if form.needs_files:
            result.warnings += self._add_files(rows, options.files_folder)
        if options.split:
            counts = Counter(row["split"] for row in rows)
            result.splits = {name: counts[name] for name, share in options.split if share}
            if empty := [name for name, count in result.splits.items() if not count]:
                result.warnings.append(NO_ROWS.format(" or ".join(empty)))
        result.left_out = sum(left_out.values())
        result.note = "; ".join(f"{why} ({n:,})" for why, n in left_out.items() if n) or None
        if "vectors" in extras:
            columns = columns | {VECTORS + each.name: "float32[]" for each in features}
        with workspace(self.scratch) as folder:
            form.write(folder / "export", columns, rows)
            self.blobs.put(result.blob, folder / "export")
        return result

    def _add_ends(self, rows: Sequence[Row]) -> None:
        lacking = [row for row in rows if "time" in row and "end" not in row]
        starts = self._seconds("time", lacking)
        for row in lacking:
            row["end"] = end_of(row, starts.get(row.get("parent", ""), []))

    def _widen_frames(self, rows: Sequence[Row]) -> None:
        frames = [row for row in rows if is_stored(row, "video") and "time" in row]
        ends = self._seconds("end", frames)
        for row in frames:
            row["time"] = start_of(row, ends[row["parent"]])

    def _add_files(self, rows: Sequence[Row], folder: str | None) -> list[str]:
        """Where each row's file lies, and how long it is. Gives warnings."""
        files, paths = by_file(rows), {}
        if folder:
            root = (
                PureWindowsPath(folder) if PureWindowsPath(folder).drive else PurePosixPath(folder)
            )
            paths = {name: str(root / name) for name in files}
        elif self.may_write:
            with self.catalog.read() as connection:
                sources = source_table.by_ids(connection, self.job.collection_id, list(files))
            paths = {each.id: each.path for each in sources if each.path}
        unmeasured = [row for row in rows if not number_in(row, "duration")]
        ends, starts = self._seconds("end", unmeasured), self._seconds("time", unmeasured)
        for name, parts in files.items():
            # As in `_add_ends`, the last part lasts as long as the one before.
            last = [2 * b - a for a, b in pairwise(starts.get(name, [])[-2:])]
            known = [*(ends.get(name) or last), *(row.get("end", 0) for row in parts)]
            seconds = number_in(parts[0], "duration") or max(known)
            for row in parts:
                row.update(path=paths.get(name, name), file_seconds=seconds)
        is_lost = any(not PureWindowsPath(paths.get(name, name)).root for name in files)
        return [NO_PATHS] * is_lost + [NO_DURATIONS] * (bool(unmeasured) and len(files) > 1)

    def _seconds(self, field: str, rows: Sequence[Row]) -> dict[str, list[float]]:
        """For the file of each row, the `time` or the `end` of all its parts, in order."""
        found = {}
        with self.catalog.read() as connection:
            collection = living_collection(connection, self.job.collection_id)
            for file_id in {row["parent"] for row in rows if "parent" in row}:
                items = item_table.with_children(connection, collection, [file_id])
                seen = (i.document for i in items if documents.passes(i.document, self.key_filter))
                found[file_id] = sorted({e[field] for e in map(orjson.loads, seen) if field in e})
        return found

    def _add_links(self, rows: Sequence[Row], options: ExportOptions) -> str | None:
        """Gives the time at which the server's own links expire, if there are any."""
        expiry = int(time.time()) + options.link_days * DAY_SECONDS
        links = Links(self.signer, Caller(key_id=self.job.owner), self.job.collection_id, expiry)
        base, signed = (options.base_url or "").rstrip("/"), False
        for row in rows:
            if options.files_url:
                row["media_url"] = options.files_url + quote(documents.file_id(row))
            elif "file" in row:
                own = links.of_stored(row)
                row.update({field: base + link for field, link in own.items()})
                signed = True
        return timestamp(expiry) if signed else None
