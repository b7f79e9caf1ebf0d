"""Items as HTML for a notebook. Warmer's own media are embedded, so they need no server."""

import mimetypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from warmer.client.connection import MEDIA_PATH, Connection
from warmer.client.packing import File, content_of, pack
from warmer.schemas.items import Item
from warmer.schemas.problems import Invalid, NotFound

Picture = Callable[[Any], File]
"""Gives an item's picture, where the collection has only its vectors."""

GRID_CHARACTERS = 16 * 2**20  # after these, no more players: a notebook's file keeps all it shows
STYLE = files(__package__).joinpath("notebook.css").read_text()


@dataclass(frozen=True)
class Html:
    text: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.text


def _source(connection: Connection, link: str | None) -> str | None:
    """Any other path is one on the user's own site, which a notebook does not know."""
    if link and link.startswith(MEDIA_PATH):
        kind, content = connection.read(link)
        return f"data:{kind};base64,{pack(content)}"
    return link if link and link.startswith(("http://", "https://")) else None


def _image(source: str | None, item: Item) -> str:
    if not source:
        return ""
    image = f'<img src="{escape(source)}" alt="{escape(item.id)}" referrerpolicy="no-referrer">'
    if not item.region:
        return image
    box = "left:{:.1%};top:{:.1%};width:{:.1%};height:{:.1%}".format(*item.region)
    return f'<div class="warmer-region">{image}<span style="{box}"></span></div>'


def _media(connection: Connection, item: Item, may_play: bool) -> str:
    media_type = item.media_type or mimetypes.guess_type(urlsplit(item.media_url or "").path)[0]
    kind = (media_type or "").partition("/")[0]
    still = _source(connection, item.thumbnail_url or (item.media_url if kind == "image" else None))
    if kind not in ("audio", "video"):
        return _image(still, item)
    if not may_play:
        return _image(still, item) + "<small>Show fewer items to play this one.</small>"
    if not (source := _source(connection, item.preview_url or item.media_url)):
        return _image(still, item)
    if not item.preview_url and item.time is not None:
        source += f"#t={item.time}" + (f",{item.end}" if item.end else "")
    player = f'controls preload="metadata" src="{escape(source)}"'
    if kind == "video":
        outlined = _image(still, item) if item.region else ""
        return f'{outlined}<video {player} poster="{escape(still or "")}"></video>'
    return f"{_image(still, item)}<audio {player}></audio>"


def figure(
    connection: Connection, item: Item, picture: Picture | None = None, may_play: bool = True
) -> str:
    try:
        if picture:  # browsers tell a picture's format by its bytes
            media = _image(f"data:image/png;base64,{pack(content_of(picture(item)))}", item)
        else:
            media = _media(connection, item, may_play)
    except (Invalid, NotFound, ValueError) as error:
        media = f"<small>{escape(str(error))}</small>"
    fields = "\n".join(f"{name}: {value}" for name, value in item.metadata.items())
    chance = getattr(item, "probability", None)
    matched = getattr(item, "matched", None)
    return (
        f'<figure title="{escape(fields)}">{media or f"<small>{escape(fields)}</small>"}'
        f"<figcaption><span>{escape(item.id)}</span>"
        f"{f'<i>{escape(matched)}</i>' if matched else ''}"
        f"{'' if chance is None else f'<b>{chance:.0%}</b>'}</figcaption></figure>"
    )


def grid(connection: Connection, items: Sequence[Item], picture: Picture | None) -> str:
    figures, room = [], GRID_CHARACTERS
    for item in items:
        figures.append(figure(connection, item, picture, room > 0))
        room -= len(figures[-1])
    return f'<div class="warmer-grid">{"".join(figures) or "No items."}</div>'


def gallery(connection: Connection, items: Sequence[Item], picture: Picture | None) -> Html:
    return Html(f"<style>{STYLE}</style>{grid(connection, items, picture)}")
