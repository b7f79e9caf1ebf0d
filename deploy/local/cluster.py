"""Warmer's own services, with the compose file's addresses turned into local ones."""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from deploy.local import compose
from deploy.local.backing import S3, Postgres, Redis, Server
from deploy.local.processes import HOST, LaunchError, Process, answers, free_port

SERVICES = ("gateway", "ingest", "query", "worker")


class Replica(Process):
    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.environment['WARMER_PORT']}"

    def is_ready(self) -> bool:
        return answers(f"{self.url}/readyz")

    def wait_until_ready(self) -> None:
        self.wait_for(self.is_ready)


class Cluster:
    """Runs inside a `with` block. `settings` are Warmer's, in lower case, for every service."""

    def __init__(
        self,
        services: Mapping[str, compose.Service],
        backing: Sequence[Server],
        folder: Path,
        counts: Mapping[str, int] | None = None,
        port: int | None = None,
        **settings: object,
    ) -> None:
        wanted = {name: services[name].get("deploy", {}).get("replicas", 1) for name in SERVICES}
        wanted |= counts or {}
        ports = {name: [free_port() for _ in range(wanted[name])] for name in SERVICES}
        if port:
            ports["gateway"][0] = port
        moved = {f"{s.name}:{s.inner_port}": f"{HOST}:{s.port}" for s in backing}
        for name in SERVICES:
            inner = f"http://{name}:{services[name]['environment']['WARMER_PORT']}"
            moved[inner] = ",".join(f"http://{HOST}:{number}" for number in ports[name])

        def replica(name: str, label: str, number: int) -> Replica:
            environment = dict(services[name]["environment"])
            for old, new in moved.items():
                environment = {key: text.replace(old, new) for key, text in environment.items()}
            local = {"host": HOST, "port": number, "scratch": folder / "scratch" / label}
            if "WARMER_METRICS_PORT" in environment:
                local["metrics_port"] = free_port()
            environment |= {f"WARMER_{k.upper()}": str(v) for k, v in (settings | local).items()}
            environment["PGAPPNAME"] = label  # how pg_stat_activity names it
            program, *arguments = services[name]["command"]
            command = [str(Path(sys.executable).with_name(program)), *arguments]
            return Replica(command, environment, folder / "logs" / f"{label}.log")

        self.backing = {server.name: server for server in backing}
        self.replicas = {
            name: [replica(name, f"{name}-{i}", number) for i, number in enumerate(ports[name], 1)]
            for name in SERVICES
        }
        self.all = [each for replicas in self.replicas.values() for each in replicas]
        self.url = self.replicas["gateway"][0].url
        self.catalog_url = self.replicas["gateway"][0].environment["WARMER_DATABASE_URL"]

    def start(self) -> None:
        """Start, side by side, the replicas that are not running."""
        for replica in self.all:
            replica.start()
        for replica in self.all:
            replica.wait_until_ready()

    def stop(self) -> None:
        with ThreadPoolExecutor(len(self.all)) as threads:
            list(threads.map(Replica.stop, self.all))

    def run(self, *arguments: str, service: str = "ingest") -> str:
        """What a `warmer` command prints, as under `docker compose exec SERVICE`."""
        replica = self.replicas[service][0]
        command = [replica.command[0], *arguments]
        done = subprocess.run(command, env=replica.variables, capture_output=True, text=True)
        if done.returncode:
            raise LaunchError(done.stderr.strip())
        return done.stdout.strip()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


@contextmanager
def launch(folder: Path, s3: bool = True, **options: Any) -> Iterator[Cluster]:
    """A whole cluster that keeps its data in `folder`. Without `s3`, blobs go in a subfolder."""
    folder = folder.resolve()
    services = compose.services(compose.secrets_in(folder))
    postgres = Postgres(services, folder)
    backing = [postgres, Redis(services, folder), *([S3(services, folder)] if s3 else [])]
    if not s3:
        options["blob_url"] = folder / "blobs"
    with ExitStack() as stack:
        for server in backing:
            stack.callback(server.stop)
            server.start()
        postgres.new_database(postgres.environment["POSTGRES_USER"])  # as its image does
        yield stack.enter_context(Cluster(services, backing, folder, **options))
