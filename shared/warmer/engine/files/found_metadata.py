"""The metadata that Warmer gives a file's items, as opposed to what users write on them."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any

from warmer.engine.collections.positions import without_position
from warmer.engine.files.uploads import QueuedFile
from warmer.media.decoders.places import clock

Found = Mapping[str, Any]

# Zones lie up to 26 hours apart, so a larger difference means that someone corrected the date.
CORRECTION = timedelta(hours=26)
SAME_MOMENT = timedelta(minutes=2)


def folder_of(file_id: str) -> str:
    folder = str(PurePosixPath(file_id).parent)
    return "" if folder == "." else folder


def _overrules(noted: datetime, found: Found) -> bool:
    """A time with a zone was worked out from the file's own, often by guessing the zone."""
    if "captured" not in found or (offset := noted.utcoffset()) is None:
        return True
    ahead = noted.replace(tzinfo=None) - datetime.fromisoformat(found["captured"])
    knew_only_utc = found["kind"] == "video" and abs(ahead - offset) < SAME_MOMENT
    return knew_only_utc or abs(ahead) > CORRECTION


def with_details(found: Found, file: QueuedFile, location: bool) -> dict[str, Any]:
    """With what the file's sidecar says, and without its position if that is not wanted."""
    known = dict(found)
    if sidecar := file.sidecar:
        if sidecar.captured and _overrules(
            noted := datetime.fromisoformat(sidecar.captured), found
        ):
            known["captured"] = clock(noted)
        if sidecar.gps:
            known["gps"] = sidecar.gps.model_dump()
    return known if location else without_position(known)
