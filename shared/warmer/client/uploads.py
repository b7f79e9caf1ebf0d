"""Any number of files, as jobs that stay within the server's limits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from warmer.client.bulk import BODY_BYTES
from warmer.client.jobs import Job
from warmer.client.packing import File, content_of
from warmer.client.progress import progress
from warmer.schemas.jobs import FailedFile, MediaResult
from warmer.schemas.problems import Invalid

FILES_PER_JOB = 100
JOBS_AHEAD = 2  # so that the server has the next files when it ends a job

Row = tuple[str, File, dict[str, Any]]
"""An id, a file and its metadata."""


def _groups(rows: Iterable[Row], failed: list[FailedFile]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for name, file, metadata in rows:
        try:
            content = content_of(file)
        except (Invalid, OSError) as error:
            failed.append(FailedFile(id=name, reason=f"The file cannot be sent: {error}."))
            continue
        if group and (len(group) == FILES_PER_JOB or size + len(content) > BODY_BYTES):
            yield group
            group, size = [], 0
        group.append((name, content, metadata))
        size += len(content)
    if group:
        yield group


def upload_all(
    upload: Callable[..., Job[MediaResult]], rows: Iterable[Row], count: int
) -> MediaResult:
    total = MediaResult(ingested=0, unchanged=0, superseded=0, failed=[])
    jobs: deque[Job[MediaResult]] = deque()
    with progress("Uploading", count) as show:

        def finish_jobs(leaving: int) -> None:
            while len(jobs) > leaving:
                for field, value in jobs.popleft().wait():
                    setattr(total, field, getattr(total, field) + value)
                show(total.ingested + total.unchanged + total.superseded + len(total.failed))

        for group in _groups(rows, unsent := list[FailedFile]()):
            contents = {name: content for name, content, _ in group}
            jobs.append(upload(contents, {name: {"metadata": each} for name, _, each in group}))
            finish_jobs(leaving=JOBS_AHEAD)
        finish_jobs(leaving=0)
    total.failed += unsent
    return total
