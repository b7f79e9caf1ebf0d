"""The client for asyncio. Each call runs the blocking call of the same name.

`greenback` runs that in a greenlet, which gives way to other tasks wherever the connection would
wait. So it needs no threads, and a call can be cancelled.

A new public method of the client needs a line here, or a test fails.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import partial, wraps
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

import httpx
from greenback import await_, with_portal_run_sync

from warmer.client.collections import Collection
from warmer.client.concepts import Concept
from warmer.client.connection import Connection
from warmer.client.jobs import Job
from warmer.client.projects import Project
from warmer.client.server import Warmer
from warmer.client.sessions import Session
from warmer.schemas import jobs

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
_Call: TypeAlias = Callable[Concatenate[Any, P], T]
_Later: TypeAlias = Coroutine[Any, Any, T]
_END: Any = object()


class _Body(httpx.SyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        chunks = self._response.aiter_raw()
        while (chunk := await_(anext(chunks, None))) is not None:
            yield chunk

    def close(self) -> None:
        await_(self._response.aclose())


class _Transport(httpx.BaseTransport):
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = await_(self._http.send(request, stream=True))
        return httpx.Response(
            response.status_code, headers=response.headers, stream=_Body(response)
        )

    def close(self) -> None:
        await_(self._http.aclose())


class _LoopConnection(Connection):
    def _open(self, trust_env: bool, **options: Any) -> httpx.Client:
        transport = _Transport(httpx.AsyncClient(trust_env=trust_env))
        return httpx.Client(transport=transport, trust_env=False, **options)

    def sleep(self, seconds: float) -> None:
        await_(asyncio.sleep(seconds))


class _Method(Protocol[P, T_co]):
    def __call__(_, self: Any, *args: P.args, **options: P.kwargs) -> T_co: ...


class _Wrapper(Generic[T]):
    def __init__(self, blocking: T) -> None:
        self._blocking = blocking

    def __repr__(self) -> str:
        return f"Async{self._blocking!r}"


def _wrapped(result: Any) -> Any:
    wrapper = WRAPPERS.get(type(result))
    return wrapper(result) if wrapper else result


@overload
def _awaited(method: _Method[P, Collection]) -> _Call[P, _Later["AsyncCollection"]]: ...
@overload
def _awaited(method: _Method[P, Session]) -> _Call[P, _Later["AsyncSession"]]: ...
@overload
def _awaited(method: _Method[P, Concept]) -> _Call[P, _Later["AsyncConcept"]]: ...
@overload
def _awaited(method: _Method[P, Job[T]]) -> _Call[P, _Later["AsyncJob[T]"]]: ...
@overload
def _awaited(method: _Method[P, Project]) -> _Call[P, _Later["AsyncProject"]]: ...
@overload
def _awaited(method: _Method[P, T]) -> _Call[P, _Later[T]]: ...
def _awaited(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    async def call(self: _Wrapper[Any], /, *args: Any, **options: Any) -> Any:
        return _wrapped(
            await with_portal_run_sync(partial(method, self._blocking, *args, **options))
        )

    return call


def _iterated(method: _Method[P, Iterator[T]]) -> _Call[P, AsyncIterator[T]]:
    @wraps(method)
    async def call(self: Any, /, *args: P.args, **options: P.kwargs) -> AsyncIterator[T]:
        values = await with_portal_run_sync(partial(method, self._blocking, *args, **options))
        while (value := await with_portal_run_sync(partial(next, values, _END))) is not _END:
            yield value

    return call


class AsyncJob(_Wrapper[Job[T]]):
    @property
    def id(self) -> str:
        return self._blocking.id

    @property
    def state(self) -> jobs.Job:
        return self._blocking.state

    @property
    def ended(self) -> bool:
        return self._blocking.ended

    async def wait(self, timeout_seconds: float = math.inf) -> T:
        return await with_portal_run_sync(self._blocking.wait, timeout_seconds)

    refresh = _awaited(Job.refresh)
    cancel = _awaited(Job.cancel)


class AsyncConcept(_Wrapper[Concept]):
    @property
    def name(self) -> str:
        return self._blocking.name

    info = _awaited(Concept.info)
    versions = _awaited(Concept.versions)
    delete = _awaited(Concept.delete)
    score = _awaited(Concept.score)
    score_file = _awaited(Concept.score_file)
    matches = _iterated(Concept.matches)
    save_onnx = _awaited(Concept.save_onnx)


class AsyncSession(_Wrapper[Session]):
    @property
    def rounds(self) -> list[int]:
        return self._blocking.rounds

    @property
    def id(self) -> str:
        return self._blocking.id

    info = _awaited(Session.info)
    change = _awaited(Session.change)
    delete = _awaited(Session.delete)
    label = _awaited(Session.label)
    import_labels = _awaited(Session.import_labels)
    undo = _awaited(Session.undo)
    labelled = _awaited(Session.labelled)
    doubts = _awaited(Session.doubts)
    disagreements = _awaited(Session.disagreements)
    ranking = _iterated(Session.ranking)
    request_batch = _awaited(Session.request_batch)
    batch = _awaited(Session.batch)
    release = _awaited(Session.release)
    fields = _awaited(Session.fields)
    progress = _awaited(Session.progress)
    timeline = _awaited(Session.timeline)
    cutoff = _awaited(Session.cutoff)
    audit = _awaited(Session.audit)
    audits = _iterated(Session.audits)
    export = _awaited(Session.export)
    save_concept = _awaited(Session.save_concept)


class AsyncProject(_Wrapper[Project]):
    @property
    def rounds(self) -> list[int]:
        return self._blocking.rounds

    @property
    def id(self) -> str:
        return self._blocking.id

    info = _awaited(Project.info)
    session = _awaited(Project.session)
    change = _awaited(Project.change)
    delete = _awaited(Project.delete)
    add_classes = _awaited(Project.add_classes)
    batch = _awaited(Project.batch)
    release = _awaited(Project.release)
    answer = _awaited(Project.answer)
    import_answers = _awaited(Project.import_answers)
    undo = _awaited(Project.undo)
    disagreements = _awaited(Project.disagreements)
    progress = _awaited(Project.progress)
    export = _awaited(Project.export)


class AsyncCollection(_Wrapper[Collection]):
    @property
    def name(self) -> str:
        return self._blocking.name

    def concept(self, name: str, version: int | None = None) -> AsyncConcept:
        return AsyncConcept(self._blocking.concept(name, version))

    info = _awaited(Collection.info)
    delete = _awaited(Collection.delete)
    wait_until_indexed = _awaited(Collection.wait_until_indexed)
    tune = _awaited(Collection.tune)
    change = _awaited(Collection.change)
    undo_tuning = _awaited(Collection.undo_tuning)
    upsert = _awaited(Collection.upsert)
    upsert_stream = _iterated(Collection.upsert_stream)
    import_vectors = _awaited(Collection.import_vectors)
    change_metadata = _awaited(Collection.change_metadata)
    delete_items = _awaited(Collection.delete_items)
    rename_items = _awaited(Collection.rename_items)
    labelled = _awaited(Collection.labelled)
    delete_matching = _awaited(Collection.delete_matching)
    item = _awaited(Collection.item)
    lookup = _awaited(Collection.lookup)
    items = _iterated(Collection.items)
    fields = _awaited(Collection.fields)
    upload = _awaited(Collection.upload)
    index_in_place = _awaited(Collection.index_in_place)
    index_in_bucket = _awaited(Collection.index_in_bucket)
    sources = _iterated(Collection.sources)
    mark_missing = _awaited(Collection.mark_missing)
    withdraw_items = _awaited(Collection.withdraw_items)
    stamps = _awaited(Collection.stamps)
    delete_missing = _awaited(Collection.delete_missing)
    add_feature = _awaited(Collection.add_feature)
    put_feature_vectors = _awaited(Collection.put_feature_vectors)
    fill_feature = _awaited(Collection.fill_feature)
    switch_features = _awaited(Collection.switch_features)
    abandon_feature = _awaited(Collection.abandon_feature)
    search = _iterated(Collection.search)
    start = _awaited(Collection.start)
    reopen = _awaited(Collection.reopen)
    sessions = _iterated(Collection.sessions)
    start_project = _awaited(Collection.start_project)
    import_project = _awaited(Collection.import_project)
    projects = _awaited(Collection.projects)
    concepts = _awaited(Collection.concepts)


class _WarmerOnLoop(Warmer):
    _connect = _LoopConnection


class AsyncWarmer(_Wrapper[Warmer]):
    """Takes the arguments of `Warmer`. The tasks of one event loop may share it."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, **seconds: float
    ) -> None:
        super().__init__(_WarmerOnLoop(url, api_key, **seconds))
        self.url = self._blocking.url

    def __repr__(self) -> str:
        return f"AsyncWarmer({self.url!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def collection(self, name: str) -> AsyncCollection:
        return AsyncCollection(self._blocking.collection(name))

    def session(self, session_id: str) -> AsyncSession:
        return AsyncSession(self._blocking.session(session_id))

    def project(self, project_id: str) -> AsyncProject:
        return AsyncProject(self._blocking.project(project_id))

    close = _awaited(Warmer.close)
    create_collection = _awaited(Warmer.create_collection)
    collections = _awaited(Warmer.collections)
    job = _awaited(Warmer.job)
    audit = _awaited(Warmer.audit)
    answer_audit = _awaited(Warmer.answer_audit)
    download = _awaited(Warmer.download)
    whoami = _awaited(Warmer.whoami)
    formats = _awaited(Warmer.formats)
    inspect_vectors = _awaited(Warmer.inspect_vectors)
    create_key = _awaited(Warmer.create_key)
    keys = _awaited(Warmer.keys)
    revoke_key = _awaited(Warmer.revoke_key)
    create_token = _awaited(Warmer.create_token)
    erase_user = _awaited(Warmer.erase_user)


WRAPPERS: dict[type, type[_Wrapper[Any]]] = {
    Collection: AsyncCollection,
    Concept: AsyncConcept,
    Job: AsyncJob,
    Project: AsyncProject,
    Session: AsyncSession,
}
