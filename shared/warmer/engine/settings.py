"""The settings that the use cases read. `warmer.server.settings` adds those of a process."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Any

import joblib
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from warmer.engine.access.roots import EACH_TENANT, Root
from warmer.engine.jobs.inputs import Queue
from warmer.media.encoders.presets import SPEECH_MODEL
from warmer.media.encoders.service import ServiceSettings
from warmer.schemas.base import Name
from warmer.schemas.keys import DEFAULT_TENANT
from warmer.storage.media_buckets import BucketSettings, Prefix

MEBIBYTE = 2**20
DAY_SECONDS = 86400


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _at_home(path: Path) -> Path:
    """No shell expands `~` in an env file or after a comma. A folder of that very name wins."""
    try:
        return path if not str(path).startswith("~") or path.exists() else path.expanduser()
    except RuntimeError:
        raise ValueError(f"there is no home folder for {path.parts[0]}") from None


def _root(entry: str | Path) -> Root:
    """`PATH`, `TENANT=PATH` or `PATH/{tenant}`. No tenant's name holds a slash, as `./a=b` does."""
    named = re.fullmatch(r"(\w[\w .+-]*)=(.*)", entry, re.S) if isinstance(entry, str) else None
    tenant, text = named.groups() if named else (DEFAULT_TENANT, str(entry))
    path = _at_home(Path(text))
    if path.name == EACH_TENANT and not named:
        tenant, path = EACH_TENANT, path.parent
    if not text or EACH_TENANT in str(path):
        raise ValueError(f"{entry!r} must be PATH, TENANT=PATH or PATH/{EACH_TENANT}")
    return Root(tenant, path)


def _roots(value: Any) -> list[Root]:
    return [each if isinstance(each, Root) else _root(each) for each in _split(value)]


def _host(entry: str) -> str:
    if not re.fullmatch(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", entry.lower()):
        raise ValueError(f"{entry!r} must be HOST or HOST:PORT, with no scheme, path or wildcard")
    return entry.lower()


Host = Annotated[str, AfterValidator(_host)]
Commas = BeforeValidator(_split)
FromJson = BeforeValidator(_from_json)
RootList = Annotated[list[Root], NoDecode, BeforeValidator(_roots)]
Folder = Annotated[Path, AfterValidator(_at_home)]


class EngineSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WARMER_", env_ignore_empty=True)

    scratch: Folder = Path(tempfile.gettempdir()) / f"warmer-{os.geteuid()}"
    # Unlike os.cpu_count, joblib's heeds a container's CPU limit.
    threads: PositiveInt = Field(default_factory=lambda: min(joblib.cpu_count(), 8))
    exact_items: PositiveInt = 20_000
    segment_items: PositiveInt = 2_500_000
    tail_bytes: PositiveInt = 128 * MEBIBYTE

    media_roots: RootList = []
    media_buckets: Annotated[dict[Prefix, BucketSettings], NoDecode, FromJson] = {}
    s3_timeout_seconds: PositiveFloat = 10
    photos_model: str | None = None
    speech_model: str = SPEECH_MODEL
    model_roots: RootList = []
    encoders: Annotated[dict[Name, ServiceSettings], NoDecode, FromJson] = {}
    device: Annotated[str, Field(pattern=r"^(auto|cpu|(cuda|mps|xpu)(:[0-9]+)?)$")] = "auto"
    seconds_per_file: PositiveFloat = 120
    decoder_memory_bytes: PositiveInt = 2048 * MEBIBYTE
    preview_bytes: PositiveInt = 64 * MEBIBYTE

    queues: Annotated[list[Queue], NoDecode, Commas] = ["batches", "imports", "exports", "upkeep"]
    max_queued_jobs: PositiveInt = 200
    shutdown_seconds: PositiveInt = 20
    lease_seconds: PositiveFloat = 8
    job_attempts: PositiveInt = 4
    job_retention_seconds: PositiveFloat = DAY_SECONDS
    session_idle_seconds: PositiveFloat = 30 * DAY_SECONDS
    labelled_session_idle_seconds: PositiveFloat | None = None
    upkeep_seconds: PositiveFloat = 60
    webhook_hosts: Annotated[list[Host], NoDecode, Commas] = []
