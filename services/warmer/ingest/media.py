"""Routes that take media files, and the one that serves them."""

import re
from functools import partial
from typing import Annotated, Any

from fastapi import Form, Header, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import FailFast, TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from warmer.engine.access import links
from warmer.engine.files.downloads import Download
from warmer.engine.files.uploads import Upload
from warmer.engine.use_cases import Engine
from warmer.http.bodies import ITEMS, parse_json
from warmer.http.calls import Call
from warmer.http.lanes import Lanes
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.media.decoders import table
from warmer.scheduling import accounts
from warmer.schemas import limits
from warmer.schemas.base import Metadata
from warmer.schemas.items import FileDetails, Formats, ItemIds, LocalFiles, Sources, Written
from warmer.schemas.jobs import Job, MediaJob
from warmer.schemas.problems import Invalid

reads, writes, signed = router("Media", "search"), router("Media", "write"), router("Media", None)
_METADATA, _IDS = TypeAdapter(Metadata), TypeAdapter(Annotated[list[str], FailFast()])
_DETAILS = TypeAdapter(Annotated[dict[str, FileDetails], FailFast()])
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII)
_FORM: Any = {"max_files": limits.FILES_PER_UPLOAD, "max_part_size": limits.FORM_FIELD_BYTES}


def _uploads(files: list[UploadFile], metadata: str, ids: str, details: str) -> list[Upload]:
    shared = parse_json(_METADATA, "metadata", metadata)
    own = parse_json(_DETAILS, "details", details, ITEMS)
    names = parse_json(_IDS, "ids", ids) or [file.filename or "" for file in files]
    if len(names) != len(files):
        raise Invalid(f"there are {len(names)} ids for {len(files)} files")
    if strangers := own.keys() - set(names):
        raise Invalid(f"details names {min(strangers)!r}, which is not among the files")
    sent = []
    for name, file in zip(names, files, strict=True):
        each = own.get(name, FileDetails())
        each.metadata = shared | each.metadata
        sent.append(Upload(name, file.file, each))
    return sent


@writes.post(
    "/collections/{collection}/media", status_code=202, response_model=MediaJob, form_limits=_FORM
)
async def upload_media(
    call: Call,
    collection: str,
    files: list[UploadFile],
    metadata: Annotated[str, Form(description="A JSON object, given to every file.")] = "{}",
    ids: Annotated[str, Form(description="A JSON list of ids, in place of the names.")] = "[]",
    details: Annotated[
        str,
        Form(description="A JSON object: by id, a file's `metadata`, `step`, `speech` and more."),
    ] = "{}",
) -> Job:
    """A file's id is its name as sent. A file that cannot be read fails alone."""
    sent = await call.run("bodies", partial(_uploads, files, metadata, ids, details))
    return await call("writes", call.engine.uploads.accept, collection, sent)


@writes.post("/collections/{collection}/media/local", status_code=202, response_model=MediaJob)
async def index_local_media(call: Call, collection: str, body: LocalFiles) -> Job:
    return await call("writes", call.engine.uploads.accept_in_place, collection, body)


@writes.get("/collections/{collection}/sources")
async def list_sources(
    call: Call, collection: str, limit: Limit = 100, cursor: Cursor = None, missing: bool = False
) -> Sources:
    """The files that have been ingested: those that are there, or else the `missing` ones."""
    return await call(
        "quick", call.engine.browsing.list_sources, collection, limit, cursor, missing
    )


@writes.post("/collections/{collection}/sources/missing")
async def mark_files_missing(call: Call, collection: str, body: ItemIds) -> Written:
    """They leave rankings, and return with their labels and edits when they are sent again."""
    return await call("writes", call.engine.items.mark_missing, collection, body)


@writes.post("/collections/{collection}/sources/missing/delete")
async def delete_missing_files(call: Call, collection: str, body: ItemIds) -> Written:
    """For good. Ids that name no missing file are passed over."""
    return await call("writes", call.engine.items.delete_missing, collection, body)


@reads.get("/formats")
async def list_formats() -> Formats:
    return Formats(
        suffixes=sorted(table.MEDIA_SUFFIXES),
        raw_suffixes=sorted(table.RAW_SUFFIXES),
        developed_suffixes=sorted(table.DEVELOPED_SUFFIXES),
    )


def _span(header: str, size: int) -> tuple[int, int] | None:
    """One range of bytes. Anything else is ignored, as RFC 9110 allows."""
    match = _RANGE.fullmatch(header)
    if not (match and any(match.groups())):
        return None
    first, last = match.groups()
    start = int(first) if first else max(0, size - int(last))
    stop = min(int(last) + 1, size) if first and last else size
    if start >= stop:
        outside = f"the range lies outside the file's {size} bytes"
        raise HTTPException(416, outside, {"Content-Range": f"bytes */{size}"})
    return start, stop


def _headers(file: Download, length: int) -> dict[str, str]:
    headers = {
        "Accept-Ranges": "bytes",
        "Cache-Control": f"private, max-age={links.LINK_SECONDS}",
        "Content-Length": str(length),
    }
    if file.name:
        headers["Content-Disposition"] = f'attachment; filename="{file.name}"'
    return headers


async def _resolve(request: Request, token: str) -> Download:
    """Previews and copies may take seconds to make, so they wait apart from stored files."""
    engine: Engine = request.app.state.engine
    if stored := await run_in_threadpool(engine.downloads.stored, token):
        return stored
    lanes: Lanes = request.app.state.lanes
    account = accounts.of_link(links.group_of(engine.downloads.signer, token), token)
    return await lanes.run("previews", account, partial(engine.downloads.resolve, token))


@signed.head("/media/{token}", response_class=Response)
async def describe_download(request: Request, token: str) -> Response:
    """The headers of the whole download, without its body."""
    file = await _resolve(request, token)
    return Response(headers=_headers(file, file.size), media_type=file.content_type)


@signed.get(
    "/media/{token}",
    response_class=Response,
    responses={code: {"content": {"*/*": {}}} for code in (200, 206)},
)
async def download(
    request: Request, token: str, wanted: Annotated[str, Header(alias="range")] = ""
) -> Response:
    """A thumbnail, a preview, an original, its copy or an export, by a signed URL of a reply."""
    file = await _resolve(request, token)
    span = _span(wanted, file.size)
    start, stop = span or (0, file.size)
    headers = _headers(file, stop - start)
    if span:
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{file.size}"
    return StreamingResponse(
        file.read(start, stop), 206 if span else 200, headers, file.content_type
    )


ROUTES = routes_of(reads, writes, signed)
