"""How a client finds the key of a server that the same user runs on this machine.

While it runs, such a server keeps a note of where its key file is, in the user's own folder.
"""

import os
import socket
from pathlib import Path
from urllib.parse import quote

import httpx
from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError


class ServerNote(BaseModel):
    pid: int
    key_file: Path


def note_path(url: httpx.URL) -> Path:
    """It names the machine too, since several may share a home folder."""
    address = f"{socket.gethostname()} {url.scheme} {url.host} {url.port}"
    return user_state_path("warmer") / "servers" / quote(address, safe=" ")


def with_local_key(request: httpx.Request) -> httpx.Request:
    """The key goes only to the very address at which its server is listening now.

    Another user may listen there once it has ended, or at localhost's other address meanwhile.
    """
    url = request.url
    url = url.copy_with(host="127.0.0.1") if url.host == "localhost" else url
    try:
        note = ServerNote.model_validate_json(note_path(url).read_bytes())
        os.kill(note.pid, 0)  # raises unless this user has such a process
        key = note.key_file.read_text().strip()
    except (OSError, ValidationError):
        return request
    request.url, request.headers["Authorization"] = url, f"Bearer {key}"
    return request
