"""Settings, read from WARMER_* variables. docs/reference/settings.md explains each."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import joblib
import limits
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from warmer.engine.access.roots import EACH_TENANT, Root
from warmer.engine.jobs.inputs import Queue
from warmer.media.encoders.service import ServiceSettings
from warmer.schemas.base import Name
from warmer.schemas.keys import DEFAULT_TENANT
from warmer.schemas.problems import Invalid
from warmer.storage.media_buckets import BucketSettings, Prefix

MEBIBYTE = 2**20
DAY_SECONDS = 86400


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _check_rate(rate: str) -> str:
    limits.parse(rate)
    return rate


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


Commas = BeforeValidator(_split)
FromJson = BeforeValidator(_from_json)
RootList = Annotated[list[Root], NoDecode, BeforeValidator(_roots)]
Folder = Annotated[Path, AfterValidator(_at_home)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WARMER_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    no_keys: bool = False
    metrics_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    shutdown_seconds: PositiveInt = 20

    # The embedded form keeps everything in `data`; the cluster needs the rest.
    data: Folder = Path("warmer-data")
    database_url: SecretStr | None = None
    # An export holds two at once, and must leave some for the other jobs and their leases.
    database_connections: Annotated[int, Field(ge=5)] = 15
    redis_url: SecretStr | None = None
    cache_url: SecretStr | None = None
    blob_url: str | None = None
    s3_endpoint: str | None = None
    s3_region: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    s3_timeout_seconds: PositiveFloat = 10
    scratch: Folder = Path(tempfile.gettempdir()) / f"warmer-{os.geteuid()}"
    cluster_secret: Annotated[SecretStr, Field(min_length=16)] | None = None
    ingest_urls: Annotated[list[str], NoDecode, Commas] = []
    query_urls: Annotated[list[str], NoDecode, Commas] = []

    cors_origins: Annotated[list[str], NoDecode, Commas] = []
    rate_limit: Annotated[str, AfterValidator(_check_rate)] = "1000/second"
    max_body_bytes: PositiveInt = 64 * MEBIBYTE
    max_upload_bytes: PositiveInt = 2048 * MEBIBYTE
    max_in_flight: PositiveInt = 64
    max_waits: PositiveInt = 128
    max_downloads: PositiveInt = 256
    max_queued_jobs: PositiveInt = 200
    request_timeout_seconds: PositiveFloat = 120

    # Unlike os.cpu_count, joblib's heeds a container's CPU limit.
    threads: PositiveInt = Field(default_factory=lambda: min(joblib.cpu_count(), 8))
    ranking_processes: NonNegativeInt | None = None
    index: Literal["faiss", "milvus"] = "faiss"
    milvus_url: str | None = None
    milvus_token: SecretStr | None = None
    exact_items: PositiveInt = 20_000
    segment_items: PositiveInt = 2_500_000
    tail_bytes: PositiveInt = 128 * MEBIBYTE

    media_roots: RootList = []
    media_buckets: Annotated[dict[Prefix, BucketSettings], NoDecode, FromJson] = {}
    photos_model: str | None = None
    model_roots: RootList = []
    encoders: Annotated[dict[Name, ServiceSettings], NoDecode, FromJson] = {}
    device: Annotated[str, Field(pattern=r"^(auto|cpu|(cuda|mps|xpu)(:[0-9]+)?)$")] = "auto"
    seconds_per_file: PositiveFloat = 120
    decoder_memory_bytes: PositiveInt = 2048 * MEBIBYTE
    preview_bytes: PositiveInt = 64 * MEBIBYTE

    queues: Annotated[list[Queue], NoDecode, Commas] = ["batches", "imports", "exports", "upkeep"]
    lease_seconds: PositiveFloat = 8
    job_attempts: PositiveInt = 4
    job_retention_seconds: PositiveFloat = DAY_SECONDS
    session_idle_seconds: PositiveFloat = 30 * DAY_SECONDS
    labelled_session_idle_seconds: PositiveFloat | None = None
    upkeep_seconds: PositiveFloat = 60

    @property
    def most_ranking_processes(self) -> int:
        by_default = self.threads if self.threads > 1 else 0
        return by_default if self.ranking_processes is None else self.ranking_processes


def _cause(error: Any) -> str:
    name, *inner = error["loc"]
    return ": ".join(
        [f"WARMER_{name.upper()}", *(x for x in inner if isinstance(x, str)), error["msg"]]
    )


def load(**options: Any) -> Settings:
    """The environment's settings, overridden by the command's options that were given."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise Invalid("; ".join(map(_cause, error.errors()))) from None


def required(settings: Settings, name: str) -> Any:
    """A setting that this command cannot do without, a secret in the clear."""
    value = getattr(settings, name)
    if not value:
        raise Invalid(f"WARMER_{name.upper()} must be set")
    return value.get_secret_value() if isinstance(value, SecretStr) else value
