"""Where a program starts: a server or an engine in this process, its collections and its keys."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from typing_extensions import Self, Unpack

from warmer.client.collections import Collection
from warmer.client.connection import Connection, segment
from warmer.client.extras import WHOLE, collecting_rarely, require
from warmer.client.jobs import Job
from warmer.client.packing import FilePath, Filter, Ids, texts
from warmer.client.projects import Project
from warmer.client.results import with_listings
from warmer.client.sessions import Session
from warmer.client.vector_imports import VectorOptions, files_body
from warmer.schemas import collections, jobs
from warmer.schemas.collections import DistanceName, NumberType, PresetName
from warmer.schemas.imports import VectorLayout
from warmer.schemas.items import Formats, Item
from warmer.schemas.jobs import Jobs, JobSummary
from warmer.schemas.keys import CreatedKey, Identity, Key, Keys, Scope
from warmer.schemas.outcomes import Audit
from warmer.schemas.problems import Invalid
from warmer.schemas.tokens import ErasedUser, Token
from warmer.schemas.webhooks import (
    CreatedWebhook,
    FailedDeliveries,
    FailedDelivery,
    Webhook,
    Webhooks,
)

DEFAULT_URL = "http://127.0.0.1:8000"
MEMORY = ":memory:"
SINGLE_FEATURE = "default"


class Warmer:
    """`url` and `api_key` default to WARMER_URL and WARMER_API_KEY. Threads may share a client.

    Without either key, it uses that of a server which the same user runs on this machine.
    A request is sent again for up to `retry_seconds` while the server is down or answers 503,
    and for up to `busy_seconds` while it answers 429.

    With ":memory:" as `url`, or with the `path` of a data folder, Warmer runs in this process.
    """

    _connect = Connection

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        path: FilePath | None = None,
        timeout_seconds: float = 600,
        retry_seconds: float = 60,
        busy_seconds: float = 3600,
    ) -> None:
        if url and path is not None:
            raise Invalid("give a url or a path, not both")
        engine, own_key = None, os.environ.get("WARMER_API_KEY") or None
        address = url or os.environ.get("WARMER_URL") or DEFAULT_URL
        if url == MEMORY or path is not None:
            require("running Warmer in this process", WHOLE, "warmer.server")
            with collecting_rarely():
                from warmer.server import in_process
            engine = in_process.Transport(None if path is None else Path(path))
            address, own_key = in_process.URL, engine.key
        key = own_key if api_key is None else api_key
        seconds = timeout_seconds, retry_seconds, busy_seconds
        self._connection = self._connect(address, key and key.strip(), *seconds, engine)
        self.url = str(url or path) if engine else self._connection.url

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def create_collection(
        self,
        name: str,
        *,
        dim: int | None = None,
        distance: DistanceName | None = None,
        features: Mapping[str, Mapping[str, Any]] | None = None,
        preset: PresetName | None = None,
        model: str | None = None,
        regions: bool = False,
        dtype: NumberType | None = None,
        precision: collections.Precision | None = None,
        location: bool = True,
        text_encoder: str | None = None,
    ) -> Collection:
        """Give `dim` for one feature of your own vectors, `features` for several, or a `preset`."""
        if [dim, features, preset].count(None) != 2 or (distance and dim is None):
            raise Invalid("give one of: dim (and a distance), features, or a preset")
        if dim is not None:
            features = {SINGLE_FEATURE: {"dim": dim, "distance": distance or "cosine"}}
        if text_encoder and not features:
            raise Invalid("text_encoder is for your own vectors, not for a preset")
        if text_encoder and features:
            features = {key: {"text_encoder": text_encoder, **f} for key, f in features.items()}
        if dtype and features:
            features = {key: {"dtype": dtype, **each} for key, each in features.items()}
        body: dict[str, Any] = {
            "name": name,
            "features": features,
            "preset": preset,
            "model": model,
            "location": location,
        }
        body |= {"regions": True} if regions else {}
        body |= {"dtype": dtype} if dtype and preset else {}
        body |= {"precision": precision} if precision else {}
        self._connection.call(collections.Collection, "POST", "/collections", body)
        return self.collection(name)

    def collection(self, name: str) -> Collection:
        return Collection(self._connection, name)

    def collections(self) -> list[collections.ListedCollection]:
        return self._connection.get(collections.Collections, "/collections").collections

    def session(self, session_id: str) -> Session:
        return Session(self._connection, session_id)

    def project(self, project_id: str) -> Project:
        return Project(self._connection, project_id)

    def job(self, job_id: str) -> Job[Any]:
        found = self._connection.get(jobs.AnyJob, f"/jobs/{segment(job_id)}")
        return Job(self._connection, found.root)

    def audit(self, audit_id: str) -> Audit:
        audit = self._connection.get(Audit, f"/audits/{segment(audit_id)}")
        return with_listings(self._connection, audit, Item, "items")

    def answer_audit(self, audit_id: str, positive: Ids = (), negative: Ids = ()) -> Audit:
        body = {"positive": texts(positive), "negative": texts(negative)}
        audit = self._connection.call(Audit, "POST", f"/audits/{segment(audit_id)}/labels", body)
        return with_listings(self._connection, audit, Item, "items")

    def download(self, link: str, path: FilePath) -> None:
        """Save an item's link, such as its `media_url`. A failure leaves no partial file."""
        self._connection.download(link, Path(path))

    def formats(self) -> Formats:
        """The extensions of the media files that this server reads."""
        return self._connection.get(Formats, "/formats")

    def inspect_vectors(self, path: FilePath, **options: Unpack[VectorOptions]) -> VectorLayout:
        """The features and columns that `Collection.import_vectors` would find."""
        body = files_body(path, options)
        return self._connection.call(VectorLayout, "POST", "/imports/inspect", body)

    def whoami(self) -> Identity:
        return self._connection.get(Identity, "/whoami")

    def create_key(
        self, scope: Scope = "search", name: str | None = None, filter: Filter | None = None
    ) -> CreatedKey:
        """Never retried: the server keeps no copy of a key with which to answer a repeat."""
        body = {"scope": scope, "name": name, "filter": filter}
        return self._connection.call(CreatedKey, "POST", "/keys", body, repeatable=False)

    def keys(self) -> list[Key]:
        return self._connection.get(Keys, "/keys").keys

    def revoke_key(self, key_id: str) -> None:
        self._connection.send("DELETE", f"/keys/{segment(key_id)}")

    def create_token(
        self,
        user: str,
        *,
        collections: Sequence[str] | Literal["*"],
        fields: Sequence[str] | Literal["*"],
        filter: Filter | None = None,
        originals: bool = False,
        expires_in: int = 900,
    ) -> Token:
        """For one user of your product, who sends it in place of a key. "*" stands for all."""
        body = {"user": user, "collections": collections, "filter": filter, "fields": fields}
        more = {"originals": originals, "expires_in": expires_in}
        return self._connection.call(Token, "POST", "/tokens", body | more)

    def erase_user(self, user: str) -> int:
        """Delete a user's sessions and labels. Returns how many sessions there were."""
        return self._connection.call(ErasedUser, "DELETE", "/users", params={"id": user}).sessions

    def jobs(
        self, collection: str | None = None, status: str | None = None
    ) -> Iterator[JobSummary]:
        """Newest first. `job` gives one's progress and result."""
        query = {"collection": collection, "status": status}
        for page in self._connection.pages(Jobs, "/jobs", query):
            yield from page.jobs

    def create_webhook(self, url: str, events: Sequence[str]) -> CreatedWebhook:
        """`events` are "job.ended" and "concept.matched". Keep the reply's `secret`."""
        body = {"url": url, "events": events}
        return self._connection.call(CreatedWebhook, "POST", "/webhooks", body)

    def webhooks(self) -> list[Webhook]:
        return self._connection.get(Webhooks, "/webhooks").webhooks

    def webhook_failures(self, webhook_id: str) -> Iterator[FailedDelivery]:
        """The events whose last attempt has failed, newest first."""
        path = f"/webhooks/{segment(webhook_id)}/failures"
        for page in self._connection.pages(FailedDeliveries, path, {}):
            yield from page.failures

    def delete_webhook(self, webhook_id: str) -> None:
        self._connection.send("DELETE", f"/webhooks/{segment(webhook_id)}")
