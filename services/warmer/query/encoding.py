"""Asking the ingest service to encode a query, which keeps models out of query replicas."""

from collections.abc import Sequence

import httpx

from warmer.engine import tracing
from warmer.http.replicas import Replicas
from warmer.http.trust import credentials
from warmer.scheduling import accounts
from warmer.schemas.encoding import PATH, Encoded, Encoding
from warmer.schemas.problems import Invalid, Unavailable


class RemoteEncoder:
    def __init__(self, urls: Sequence[str], secret: str, timeout_seconds: float) -> None:
        self._replicas = Replicas(urls)
        timeout = httpx.Timeout(timeout_seconds, connect=1)
        self._http = httpx.Client(headers=credentials(secret), timeout=timeout, trust_env=False)

    def __call__(self, request: Encoding) -> Encoded:
        request = request.model_copy(update={"account": accounts.current()})
        outage = Unavailable("no ingest service is available to encode the query")
        for url in self._replicas.in_turn():
            try:
                reply = self._http.post(
                    url + PATH, json=request.model_dump(), headers=tracing.headers()
                )
            except httpx.TransportError:
                self._replicas.failed(url)
                continue
            if reply.status_code == Invalid.status:
                raise Invalid(reply.json()["detail"])
            if reply.is_success:
                return Encoded.model_validate_json(reply.content)
            if reply.status_code == Unavailable.status and "retry-after" in reply.headers:
                outage = Unavailable(reply.json()["detail"])  # such as of an encoder service
                outage.retry_after_seconds = int(reply.headers["retry-after"])
        raise outage
