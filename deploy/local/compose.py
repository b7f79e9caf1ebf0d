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


def secrets_in(folder: Path) -> dict[str, str]:
    """The secrets in the folder's `.env`, which is written on first use."""
    path = folder / ".env"
    if not path.exists():
        names = sorted(set(_SECRET.findall(FILE.read_text())))
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text("".join(f"{name}={secrets.token_hex(24)}\n" for name in names))
    return dict(line.split("=", 1) for line in path.read_text().split())


def services(variables: Mapping[str, str]) -> dict[str, Service]:
    text = _SECRET.sub(lambda match: variables[match[1]], FILE.read_text())
    return dict(yaml.safe_load(_OPTION.sub(r"\1", text))["services"])
