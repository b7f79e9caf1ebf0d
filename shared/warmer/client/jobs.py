"""Work that the server does in the background."""

import math
import time
from typing import Any, Generic, TypeVar, cast

from typing_extensions import Self

from warmer.client.connection import Connection, segment
from warmer.client.progress import is_watched, progress
from warmer.schemas import jobs
from warmer.schemas.problems import Problem

T = TypeVar("T")
POLL_SECONDS = 20.0
WATCHED_POLL_SECONDS = 1.0


class JobFailed(Problem):
    """The job failed or was cancelled."""

    def __init__(self, job: jobs.Job) -> None:
        ending = "failed" if job.status == "failed" else "was cancelled"
        super().__init__(f"the {job.kind} job {ending}" + (f": {job.error}" if job.error else ""))
        self.job = job


class Job(Generic[T]):
    """`state` is what the server last said of it."""

    def __init__(self, connection: Connection, state: jobs.Job) -> None:
        self._connection, self._path = connection, f"/jobs/{segment(state.id)}"
        self.id, self.state = state.id, state

    @classmethod
    def start(cls, connection: Connection, path: str, body: Any = None, **parts: Any) -> Self:
        return cls(connection, connection.call(jobs.AnyJob, "POST", path, body, **parts).root)

    @property
    def ended(self) -> bool:
        return self.state.status not in jobs.ACTIVE

    def refresh(self, wait_seconds: float = 0) -> jobs.Job:
        """Returns when the job ends, or after `wait_seconds`."""
        self.state = self._connection.get(jobs.AnyJob, self._path, wait=wait_seconds).root
        return self.state

    def wait(self, timeout_seconds: float = math.inf) -> T:
        """The result. Raises JobFailed, or TimeoutError while the job goes on."""
        deadline = time.monotonic() + timeout_seconds
        poll_seconds = WATCHED_POLL_SECONDS if is_watched() else POLL_SECONDS
        with progress(f"The {self.state.kind} job", 1) as show:
            while not self.ended:
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"job {self.id} is still {self.state.status}")
                show(self.refresh(round(min(left, poll_seconds), 3)).progress)
        if self.state.status != "succeeded":
            raise JobFailed(self.state)
        return cast(T, self.state.result)

    def cancel(self) -> jobs.Job:
        self.state = self._connection.call(jobs.AnyJob, "POST", f"{self._path}/cancel").root
        return self.state
