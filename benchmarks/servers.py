"""Either form of Warmer on this machine, and the process of it that answers rankings."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psycopg

from deploy.local.cluster import Replica, launch
from deploy.local.processes import free_port

WARMER = str(Path(sys.executable).with_name("warmer"))
ONE_OF_EACH = {"ingest": 1, "query": 1, "worker": 1}


@dataclass(frozen=True)
class Server:
    url: str
    key: str
    replica: Replica
    postgres_url: str | None = None

    def connect(self) -> httpx.Client:
        """A client for the routes under /v1, which raises at any error."""
        hooks: Any = {"response": [lambda reply: reply.raise_for_status()]}
        return httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=300,
            event_hooks=hooks,
            trust_env=False,
            verify=False,
        )

    def restart(self, cold: Iterable[Path] = ()) -> float:
        """Seconds from the process's start until it is ready. `cold` files leave the page cache."""
        self.replica.stop()
        for path in cold:
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        start = time.perf_counter()
        self.replica.start()
        self.replica.wait_until_ready()
        return time.perf_counter() - start

    def memory(self) -> tuple[float, float]:
        """Private and mapped resident gigabytes. Linux only."""
        assert self.replica.child
        status = Path(f"/proc/{self.replica.child.pid}/status").read_text()
        fields = dict(line.split(":", 1) for line in status.splitlines())
        private, mapped = (int(fields[n].split()[0]) * 1024 / 1e9 for n in ("RssAnon", "RssFile"))
        return private, mapped

    def postgres_gigabytes(self) -> float:
        """The size of the cluster's database, with all its collections."""
        assert self.postgres_url
        with psycopg.connect(self.postgres_url) as database:
            ((size,),) = database.execute("SELECT pg_database_size(current_database())")
        return size / 1e9


@contextmanager
def running(folder: Path, cluster: bool, workers: int = 1, **more: object) -> Iterator[Server]:
    """`more` has Warmer's settings, in lower case."""
    create = ["keys", "create", "--scope", "admin"]
    if cluster:
        counts = ONE_OF_EACH | {"worker": workers}
        with launch(folder, s3=False, counts=counts, **more) as made:
            yield Server(made.url, made.run(*create), made.replicas["query"][0], made.catalog_url)
        return
    key = subprocess.check_output([WARMER, *create, "--data", folder], text=True).strip()
    settings = {"WARMER_DATA": str(folder), "WARMER_PORT": str(free_port())}
    settings |= {f"WARMER_{name.upper()}": str(value) for name, value in more.items()}
    replica = Replica([WARMER, "serve"], settings, folder / "server.log")
    replica.start()
    try:
        replica.wait_until_ready()
        yield Server(replica.url, key, replica)
    finally:
        replica.stop()
