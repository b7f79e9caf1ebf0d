"""How services of a cluster prove themselves to each other, and pass on who is calling."""

import hmac
from base64 import b64decode, b64encode

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from warmer.http import problems
from warmer.http.observing import PROBES
from warmer.schemas.keys import Caller

SECRET_HEADER = "x-warmer-secret"
CALLER_HEADER = "x-warmer-caller"


def _proof(secret: str) -> bytes:
    return b64encode(secret.encode())


def credentials(secret: str, caller: Caller | None = None) -> dict[str, str]:
    headers = {SECRET_HEADER: _proof(secret).decode()}
    if caller:
        headers[CALLER_HEADER] = b64encode(caller.model_dump_json().encode()).decode()
    return headers


class Guarded:
    """Answers nothing but the probes to those who lack the cluster's secret."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._proof = app, _proof(secret)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._app
        if hmac.compare_digest(headers.get(SECRET_HEADER, "").encode(), self._proof):
            if caller := headers.get(CALLER_HEADER):
                scope["state"]["caller"] = Caller.model_validate_json(b64decode(caller))
        elif scope["path"] not in PROBES:
            app = problems.response(403, "this is an inner service; call the gateway")
        await app(scope, receive, send)
