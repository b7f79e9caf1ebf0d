"""Reading docker-compose.yml, and making the secrets that it needs."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

FILE = Path(__file__).parents[2] / "docker-compose.yml"
Service = dict[str, Any]

_SECRET = re.compile(r"\$\{(\w+):\?[^}]*\}")
_OPTION = re.compile(r"\$\{\w+:-([^}]*)\}")


def _parse(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))


def secrets_in(folder: Path) -> dict[str, str]:
    """The secrets in the folder's `.env`, which is written on first use. Blobs go to SeaweedFS."""
    path = folder / ".env"
    if not path.exists():
        names = sorted(set(_SECRET.findall(FILE.read_text())))
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text("".join(f"{name}={secrets.token_hex(24)}\n" for name in names))
    return {"BLOB_URL": "s3://warmer"} | _parse(path.read_text())


def services(variables: Mapping[str, str]) -> dict[str, Service]:
    """Each with its default variables in `environment`. warmer.env is for Compose alone."""

    def read(path: Path) -> str:
        return _OPTION.sub(r"\1", _SECRET.sub(lambda match: variables[match[1]], path.read_text()))

    found: dict[str, Service] = yaml.safe_load(read(FILE))["services"]
    for service in found.values():
        for name in service.get("env_file", ()):
            if isinstance(name, str):
                service["environment"] = _parse(read(FILE.parent / name)) | service["environment"]
    return found
