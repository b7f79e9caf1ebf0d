"""The metadata that Warmer gives a file's items, as opposed to what users write on them."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any

from warmer.engine.collections.positions import without_position
from warmer.engine.files.uploads import QueuedFile
from warmer.media.decoders.places import YEAR_OR_MONTH, clock

Found = Mapping[str, Any]

# Zones lie up to 26 hours apart, so a larger difference means that someone corrected the date.
CORRECTION = timedelta(hours=26)
SAME_MOMENT = timedelta(minutes=2)


def folder_of(file_id: str) -> str:
    folder = str(PurePosixPath(file_id).parent)
    return "" if folder == "." else folder


def _captured(noted: str, found: Found) -> str | None:
    """A sidecar's time, unless the file's own is better.

    One with a zone was worked out from the file's own, often by guessing the zone.
    """
    own: str = found.get("captured", "")
    if YEAR_OR_MONTH.fullmatch(noted):
        return own if own.startswith(noted) else noted
    time = datetime.fromisoformat(noted)
    if (offset := time.utcoffset()) is None or not own:
        return clock(time)
    if YEAR_OR_MONTH.fullmatch(own):
        return clock(time) if noted.startswith(own) else own
    ahead = time.replace(tzinfo=None) - datetime.fromisoformat(own)
    knew_only_utc = found["kind"] == "video" and abs(ahead - offset) < SAME_MOMENT
    return clock(time) if knew_only_utc or abs(ahead) > CORRECTION else own


def with_details(found: Found, file: QueuedFile, location: bool) -> dict[str, Any]:
    """With what the file's sidecar says, and without its position if that is not wanted."""
    known = dict(found)
    if sidecar := file.sidecar:
        known |= sidecar.model_dump(exclude_none=True)
        if sidecar.captured:
            known["captured"] = _captured(sidecar.captured, found)
    return known if location else without_position(known)
