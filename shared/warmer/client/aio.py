"""The client for asyncio. Each call runs the blocking call of the same name.

`greenback` runs that in a greenlet, which gives way to other tasks wherever the connection would
wait. So it needs no threads, and a call can be cancelled.

A new public method of the client needs a line here, or a test fails.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import cache, partial, wraps
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    cast,
    overload,
)

import httpx
from greenback import await_, with_portal_run_sync
from typing_extensions import Self

from warmer.client.collections import Collection
from warmer.client.concepts import Concept
from warmer.client.connection import Connection
from warmer.client.jobs import Job
from warmer.client.packing import FilePath
from warmer.client.projects import Project
from warmer.client.results import Listing, Matches, Results
from warmer.client.server import Warmer
from warmer.client.sessions import Session
from warmer.schemas import jobs
from warmer.schemas.items import Item
from warmer.schemas.outcomes import Match

P = ParamSpec("P")
T = TypeVar("T")
ItemT = TypeVar("ItemT", bound=Item)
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
    _twin: Connection | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._open_twin = partial(Connection, *arguments, **options)

    def _open(self, **options: Any) -> httpx.Client:
        http = httpx.AsyncClient(trust_env=options["trust_env"], transport=options["transport"])
        options.update(transport=_Transport(http), trust_env=False)
        return httpx.Client(**options)

    @property
    def blocking(self) -> Connection:
        self._twin = self._twin or self._open_twin()
        return self._twin

    def close(self) -> None:
        super().close()
        if self._twin:
            self._twin.close()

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


class AsyncResults(AsyncIterator[ItemT]):
    def __init__(self, start: Callable[[], Results[ItemT]]) -> None:
        self._started = cache(start)  # starting may ask the server, so it waits for the first use

    async def __anext__(self) -> ItemT:
        if (item := await with_portal_run_sync(lambda: next(self._started(), None))) is None:
            raise StopAsyncIteration
        return item

    async def head(self, count: int | None = 20) -> Listing[ItemT]:
        return await with_portal_run_sync(lambda: self._started().head(count))

    async def to_pandas(self, limit: int | None = None) -> Any:
        return (await self.head(limit)).to_pandas()


class AsyncMatches(AsyncResults[Match]):
    @property
    async def revision(self) -> int:
        return await with_portal_run_sync(lambda: cast(Matches, self._started()).revision)


@overload
def _paged(method: _Method[P, Matches]) -> _Call[P, AsyncMatches]: ...
@overload
def _paged(method: _Method[P, Results[ItemT]]) -> _Call[P, AsyncResults[ItemT]]: ...
def _paged(method: Callable[..., Any]) -> Callable[..., Any]:
    face = AsyncMatches if method is Concept.matches else AsyncResults

    @wraps(method)
    def call(self: _Wrapper[Any], /, *args: Any, **options: Any) -> Any:
        return face(partial(method, self._blocking, *args, **options))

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
    matches = _paged(Concept.matches)
    count_events = _awaited(Concept.count_events)
    save_onnx = _awaited(Concept.save_onnx)
    to_sklearn = _awaited(Concept.to_sklearn)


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
    ranking = _paged(Session.ranking)
    request_batch = _awaited(Session.request_batch)
    batch = _awaited(Session.batch)
    widget = _awaited(Session.widget)
    release = _awaited(Session.release)
    fields = _awaited(Session.fields)
    progress = _awaited(Session.progress)
    timeline = _awaited(Session.timeline)
    cutoff = _awaited(Session.cutoff)
    count_events = _awaited(Session.count_events)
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
    upsert_table = _awaited(Collection.upsert_table)
    upsert_stream = _iterated(Collection.upsert_stream)
    import_vectors = _awaited(Collection.import_vectors)
    change_metadata = _awaited(Collection.change_metadata)
    delete_items = _awaited(Collection.delete_items)
    rename_items = _awaited(Collection.rename_items)
    labelled = _awaited(Collection.labelled)
    delete_matching = _awaited(Collection.delete_matching)
    item = _awaited(Collection.item)
    lookup = _awaited(Collection.lookup)
    items = _paged(Collection.items)
    fields = _awaited(Collection.fields)
    upload = _awaited(Collection.upload)
    upload_table = _awaited(Collection.upload_table)
    index_in_place = _awaited(Collection.index_in_place)
    index_in_bucket = _awaited(Collection.index_in_bucket)
    sources = _iterated(Collection.sources)
    mark_missing = _awaited(Collection.mark_missing)
    withdraw_items = _awaited(Collection.withdraw_items)
    stamps = _awaited(Collection.stamps)
    delete_missing = _awaited(Collection.delete_missing)
    add_feature = _awaited(Collection.add_feature)
    change_feature = _awaited(Collection.change_feature)
    put_feature_vectors = _awaited(Collection.put_feature_vectors)
    fill_feature = _awaited(Collection.fill_feature)
    switch_features = _awaited(Collection.switch_features)
    abandon_feature = _awaited(Collection.abandon_feature)
    search = _paged(Collection.search)
    start = _awaited(Collection.start)
    reopen = _awaited(Collection.reopen)
    sessions = _iterated(Collection.sessions)
    export_labels = _awaited(Collection.export_labels)
    start_project = _awaited(Collection.start_project)
    import_project = _awaited(Collection.import_project)
    projects = _awaited(Collection.projects)
    concepts = _awaited(Collection.concepts)


class _WarmerOnLoop(Warmer):
    _connect = _LoopConnection


class AsyncWarmer(_Wrapper[Warmer]):
    """Takes the arguments of `Warmer`. The tasks of one event loop may share it."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        path: FilePath | None = None,
        **seconds: float,
    ) -> None:
        super().__init__(_WarmerOnLoop(url, api_key, path=path, **seconds))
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
    jobs = _iterated(Warmer.jobs)
    create_webhook = _awaited(Warmer.create_webhook)
    webhooks = _awaited(Warmer.webhooks)
    webhook_failures = _iterated(Warmer.webhook_failures)
    delete_webhook = _awaited(Warmer.delete_webhook)


WRAPPERS: dict[type, type[_Wrapper[Any]]] = {
    Collection: AsyncCollection,
    Concept: AsyncConcept,
    Job: AsyncJob,
    Project: AsyncProject,
    Session: AsyncSession,
}
