"""Settings, read from WARMER_* variables. docs/reference/settings.md explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal

import limits
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import NoDecode

from warmer.engine.settings import MEBIBYTE, Commas, EngineSettings, Folder
from warmer.schemas.problems import Invalid


def _check_rate(rate: str) -> str:
    limits.parse(rate)
    return rate


class Settings(EngineSettings):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    no_keys: bool = False
    metrics_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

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
    index: Literal["faiss", "milvus"] = "faiss"
    milvus_url: str | None = None
    milvus_token: SecretStr | None = None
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
    request_timeout_seconds: PositiveFloat = 120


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
