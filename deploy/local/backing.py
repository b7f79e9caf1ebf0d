"""PostgreSQL, Redis and S3, each run as the compose file says."""

import os
import shutil
import signal
import subprocess
import uuid
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import psycopg
import redis

from deploy.local.compose import Service
from deploy.local.processes import HOST, LaunchError, Process, answers, free_port
from warmer.schemas.problems import Unavailable
from warmer.server import stores
from warmer.server.settings import Settings


class MissingProgram(LaunchError):
    pass


class Runnable(Protocol):
    def start(self) -> None: ...
    def wait_for(self, ready: Callable[[], bool]) -> None: ...
    def kill(self) -> None: ...
    def frozen(self) -> AbstractContextManager[None]: ...
    def stop(self) -> object: ...


def program(name: str) -> str:
    """Debian keeps PostgreSQL's programs off the PATH."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *debian])):
        return found
    raise MissingProgram(f"{name} is not installed; docs/contributing.md says where to get it")


class Server:
    name: str
    inner_port: int

    def __init__(
        self,
        services: Mapping[str, Service],
        folder: Path,
        container: Callable[["Server"], Runnable] | None = None,
    ) -> None:
        self.service, self.port = services[self.name], free_port()
        self.environment: dict[str, str] = self.service.get("environment", {})
        self._data, self._log = folder / self.name, folder / "logs" / f"{self.name}.log"
        self._data.mkdir(parents=True, exist_ok=True)
        self.process = container(self) if container else self._binary()

    def _binary(self) -> Process:
        raise NotImplementedError

    def _ready(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        """Unless it is running."""
        self.process.start()
        self.process.wait_for(self._ready)

    def kill(self) -> None:
        self.process.kill()

    def stop(self) -> None:
        self.process.stop()


class Postgres(Server):
    name, inner_port = "postgres", 5432

    @property
    def _login(self) -> tuple[str, str]:
        return self.environment["POSTGRES_USER"], self.environment["POSTGRES_PASSWORD"]

    def url(self, database: str) -> str:
        return f"postgresql://{':'.join(self._login)}@{HOST}:{self.port}/{database}"

    def new_database(self, name: str = "") -> str:
        """The URL of a new database, or of the one that has this name already."""
        name = name or f"warmer_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            if not connection.execute("SELECT FROM pg_database WHERE datname=%s", [name]).rowcount:
                connection.execute(f'CREATE DATABASE "{name}"')
        return self.url(name)

    def _binary(self) -> Process:
        initdb, (name, *arguments) = program("initdb"), self.service["command"]
        options: dict[str, Any] = {"cwd": "/"}
        if os.geteuid() == 0:  # as which it refuses to run
            options["user"] = "nobody"
            shutil.chown(self._data, "nobody")
        data, password = self._data / "data", self._data / "password"
        if not data.exists():
            password.touch(0o600)
            password.write_text(self._login[1])
            shutil.chown(password, options.get("user", os.geteuid()))
            login = ["-U", self._login[0], f"--pwfile={password}", "--auth=scram-sha-256"]
            command = [initdb, "-D", str(data), "-E", "UTF8", "--no-locale", "--no-sync", *login]
            made = subprocess.run(command, capture_output=True, text=True, **options)
            password.unlink()
            if made.returncode:
                raise LaunchError(made.stderr)
        local = ["-D", str(data), "-h", HOST, "-p", str(self.port), "-k", ""]
        command = [str(Path(initdb).with_name(name)), *arguments, *local]
        return Process(command, {}, self._log, signal.SIGINT, **options)

    def _ready(self) -> bool:
        try:
            psycopg.connect(self.url("postgres"), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Server):
    name, inner_port = "redis", 6379

    def url(self, database: int = 0) -> str:
        command = self.service["command"]
        password = command[command.index("--requirepass") + 1]
        return f"redis://:{password}@{HOST}:{self.port}/{database}"

    def _binary(self) -> Process:
        name, *arguments = self.service["command"]
        command = [program(name), *arguments, "--bind", HOST, "--port", str(self.port)]
        return Process(command, {}, self._log, cwd=self._data)

    def _ready(self) -> bool:
        try:
            with redis.Redis.from_url(self.url()) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False


class S3(Server):
    name, inner_port = "s3", 8333

    def settings(self, prefix: str) -> dict[str, str]:
        """Warmer's settings for a folder of the bucket."""
        return {
            "blob_url": f"s3://warmer/{prefix}",
            "s3_endpoint": f"http://{HOST}:{self.port}",
            "s3_access_key_id": self.environment["AWS_ACCESS_KEY_ID"],
            "s3_secret_access_key": self.environment["AWS_SECRET_ACCESS_KEY"],
        }

    def _binary(self) -> Process:
        parts = ("master", "volume", "filer")
        ports = [f"-{part}.port{kind}={free_port()}" for part in parts for kind in ("", ".grpc")]
        ports += [f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}"]
        local = [f"-dir={self._data}", f"-s3.ip.bind={HOST}", "-volume.preStopSeconds=0"]
        command = [program("weed"), *self.service["command"], *local, *ports]
        return Process(command, self.environment, self._log, cwd=self._data)

    def _ready(self) -> bool:
        if not answers(f"http://{HOST}:{self.port}/status"):
            return False
        # A first write makes the bucket, and shows that the volume server is there too.
        try:
            stores.shared_blobs(Settings.model_validate(self.settings(""))).put("ready", b"yes")
        except Unavailable:
            return False
        return True
