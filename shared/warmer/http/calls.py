"""How a route reaches the engine: with its caller, in a thread of the fitting lane."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Request
from starlette.datastructures import UploadFile
from xxhash import xxh3_128

from warmer.engine.access.fields import hide_in
from warmer.engine.use_cases import Engine
from warmer.http.lanes import Lane, Lanes
from warmer.scheduling import accounts
from warmer.schemas import limits
from warmer.schemas.keys import Caller, Retry
from warmer.schemas.problems import Invalid

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class _Call:
    request: Request
    caller: Caller

    @property
    def engine(self) -> Engine:
        engine: Engine = self.request.app.state.engine
        return engine

    async def __call__(
        self,
        lane: Lane,
        use_case: Callable[Concatenate[Caller, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        def work() -> T:
            reply = use_case(self.caller, *args, **kwargs)
            if self.caller.user is not None:
                hide_in(reply, self.caller)
            return reply

        return await self.run(lane, work)

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        lanes: Lanes = self.request.app.state.lanes
        return await lanes.run(lane, accounts.of_caller(self.caller), work)


def _identity(upload: UploadFile) -> str:
    digest = xxh3_128()
    while chunk := upload.file.read(2**20):
        digest.update(chunk)
    upload.file.seek(0)
    return f"{upload.filename} {digest.hexdigest()}"


async def _fingerprint(call: _Call) -> str:
    request = call.request
    digest = xxh3_128(f"{request.method} {request.scope['path']}\0".encode())
    if request.scope["route"].form_fields:
        # The boundary differs from one try to the next, so the raw bytes will not do.
        for name, value in (await request.form()).multi_items():
            part = value
            if isinstance(value, UploadFile):
                part = await call.run("slow", partial(_identity, value))
            digest.update(ascii((name, part)).encode())
    else:
        digest.update(await request.body())
    return digest.hexdigest()


async def _call(request: Request) -> _Call:
    caller: Caller = request.state.caller
    known = request.scope["route"].form_fields
    if known and (unknown := (await request.form()).keys() - known):
        raise Invalid(f"unknown form field {min(unknown)[:80]!r}")
    key = request.headers.get("idempotency-key")
    if key and request.method in ("POST", "PATCH"):
        if len(key) > (most := limits.IDEMPOTENCY_KEY_CHARACTERS):
            raise Invalid(f"an Idempotency-Key may have at most {most} characters")
        retry = Retry(key=key, fingerprint=await _fingerprint(_Call(request, caller)))
        caller = caller.model_copy(update={"retry": retry})
    return _Call(request, caller)


Call = Annotated[_Call, Depends(_call)]
