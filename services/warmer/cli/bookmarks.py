"""How far the load of a file has come, kept between runs of `warmer ingest`."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import typer
from pydantic import BaseModel, ValidationError


class Place(BaseModel):
    """`rows` have been acknowledged, and left the collection at `revision`."""

    inputs: str  # the files as they were, and the options
    items_before: int
    rows: int = 0
    revision: int = 0


class Bookmark:
    """Losing one only means sending the rows again, so no failure here stops a load."""

    def __init__(self, url: str, collection: str, file: Path) -> None:
        name = sha256(ascii((url, collection, file.resolve())).encode()).hexdigest()[:32]
        self._path = Path(typer.get_app_dir("warmer"), "loads", f"{name}.json")

    def read(self) -> Place | None:
        with suppress(OSError, ValidationError):
            return Place.model_validate_json(self._path.read_bytes())
        return None

    def write(self, place: Place) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_suffix(".draft")
            draft.write_text(place.model_dump_json())
            draft.replace(self._path)

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
