"""Serving the web page."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

FOLDER = Path(__file__).with_name("web")
HEADERS = {
    "Cache-Control": "no-cache",
    # Items may have media URLs of their own, on any host.
    "Content-Security-Policy": (
        "default-src 'self'; img-src * data: blob:; media-src * blob:; "
        "object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def install(app: FastAPI) -> None:
    # Browsers refuse a module of another type, and Windows' registry often says text/plain.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/assets", _Assets(directory=FOLDER))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(FOLDER / "index.html", headers=HEADERS)
