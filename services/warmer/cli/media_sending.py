"""Files go to the server as a stream of jobs, a few of them under way at any time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from warmer.cli.media_folders import File
from warmer.cli.terminal import counted, say
from warmer.client import Collection, Forbidden, Invalid, Job, Problem, TooLarge
from warmer.media.spreading import spread
from warmer.readers.tars import Unpacker
from warmer.schemas.jobs import FailedFile, MediaResult

FILES_PER_JOB = 128  # an upload holds them all open, and macOS allows a process 256
BYTES_PER_JOB = 256 * 2**20
JOBS_UNDER_WAY = 3
POLL_SECONDS = 1.0


def _batches(files: Iterable[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    size = 0
    for file in files:
        if batch and (len(batch) == FILES_PER_JOB or size + int(file.stamp.size) > BYTES_PER_JOB):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += int(file.stamp.size)
    if batch:
        yield batch


def _count(result: MediaResult) -> int:
    return result.ingested + result.unchanged + result.superseded + len(result.failed)


class Sender:
    """`result` sums up the jobs that have ended."""

    def __init__(self, collection: Collection, upload: bool, show: Callable[[float], None]) -> None:
        self._collection, self._upload, self._show = collection, upload, show
        self._jobs: deque[Job[MediaResult]] = deque()
        self._unpacker = Unpacker()
        self._sizes: dict[str, int] = {}  # files in each job
        self.result = MediaResult(ingested=0, unchanged=0, superseded=0, failed=[])

    def send(self, files: Sequence[File]) -> None:
        loose = spread([file for file in files if not file.member], lambda file: file.id)
        # Links go last: one that leads out of the media roots must not get the rest uploaded.
        links = {file.id: file for file in loose if file.path.is_symlink()}
        places = {f.id: (f.member.shard, f.member.info.offset) for f in files if f.member}
        if packed := sorted((file for file in files if file.member), key=lambda f: places[f.id]):
            say(f"Uploading {counted(len(packed), 'file')} from tars, which are not read in place.")
        groups = (file for file in loose if file.id not in links), packed, links.values()
        waiting = deque(batch for group in groups for batch in _batches(group))
        try:
            while waiting or self._jobs:
                if waiting and len(self._jobs) < JOBS_UNDER_WAY:
                    waiting.extendleft(reversed(self._submit(waiting.popleft())))
                else:
                    self._poll()
        except KeyboardInterrupt:
            with suppress(Problem):
                for job in self._jobs:
                    job.cancel()
            say("Stopped. The same command goes on from here.", err=True)
            raise
        finally:
            self._unpacker.close()

    def _submit(self, batch: list[File]) -> list[list[File]]:
        """Returns the halves of a batch that was refused, so that a bad file fails alone."""
        try:
            self._jobs.append(self._start(batch))
            self._sizes[self._jobs[-1].id] = len(batch)
        except (Invalid, TooLarge, OSError) as error:
            if len(batch) > 1:
                return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            cause = error.strerror if isinstance(error, OSError) else error
            reason = f"The file cannot be sent: {cause}."
            self.result.failed.append(FailedFile(id=batch[0].id, reason=reason))
        return []

    def _start(self, batch: list[File]) -> Job[MediaResult]:
        paths = {file.id: file.path for file in batch}
        details = {file.id: file.details for file in batch}
        if batch[0].member:
            with TemporaryDirectory() as folder:
                for number, file in enumerate(batch):
                    paths[file.id] = Path(folder, str(number))
                    with file.open(self._unpacker) as content, paths[file.id].open("wb") as copy:
                        copyfileobj(content, copy)
                return self._collection.upload(paths, details)
        if not self._upload:
            with suppress(Forbidden):
                return self._collection.index_in_place(paths, details)
            self._upload = True
            say(
                f"Uploading, since {batch[0].path} is not under one of your media roots. "
                "`warmer serve --media-root FOLDER` indexes in place."
            )
        return self._collection.upload(paths, details)

    def _poll(self) -> None:
        for place, job in enumerate(list(self._jobs)):
            job.refresh(0 if place else POLL_SECONDS)
            if job.ended:
                result = job.wait()
                self._jobs.remove(job)
                for name, value in result:
                    setattr(self.result, name, getattr(self.result, name) + value)
        under_way = sum(job.state.progress * self._sizes[job.id] for job in self._jobs)
        self._show(round(_count(self.result) + under_way, 2))
