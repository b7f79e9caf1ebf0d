"""A stream of values from a child process, which works ahead of its reader through files."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from warmer.engine.workspaces import workspace
from warmer.media.child_process import ChildPool

T = TypeVar("T")
AHEAD_BYTES = 256 * 2**20
POLL_SECONDS = 0.02
LONGEST_SECONDS = 7 * 86400

Producer = Callable[[Path], Generator[T]]
"""It is given a folder for its own use, and must survive pickling."""


def _write(produce: Producer[T], folder: Path) -> None:
    """In the child. The reader removes each file that it has read, and the folder to stop this."""
    unread: deque[tuple[Path, int]] = deque()
    with closing(produce(folder / "own")) as values:
        for number, value in enumerate(values):
            with (folder / "draft").open("wb") as draft:
                pickle.dump(value, draft, pickle.HIGHEST_PROTOCOL)
                size = draft.tell()
            unread.append(((folder / "draft").rename(folder / str(number)), size))
            while sum(size for _, size in unread) > AHEAD_BYTES:
                if unread[0][0].exists():
                    time.sleep(POLL_SECONDS)
                else:
                    unread.popleft()
            if not (folder / "wanted").exists():
                return


@dataclass
class Spool(Generic[T]):
    folder: Path
    writing: Future[None]
    taken: int = 0

    def take(self) -> T | None:
        """The next value, or None while the child is making it. Raises what ended the child."""
        has_ended, path = self.writing.done(), self.folder / str(self.taken)
        with suppress(FileNotFoundError):
            with path.open("rb") as file:
                value: T = pickle.load(file)
            path.unlink()
            self.taken += 1
            return value
        if has_ended:
            self.writing.result()
            raise EOFError("the files in the worker's scratch folder have been removed")
        return None


@contextmanager
def spooled(children: ChildPool, scratch: Path, produce: Producer[T]) -> Iterator[Spool[T]]:
    with workspace(scratch) as folder:
        (folder / "wanted").touch()
        thread, call = ThreadPoolExecutor(1, "spool"), (LONGEST_SECONDS, _write, produce, folder)
        writing = thread.submit(copy_context().run, lambda: children.run(*call))
        thread.shutdown(wait=False)
        try:
            yield Spool(folder, writing)
        finally:
            (folder / "wanted").unlink(missing_ok=True)
