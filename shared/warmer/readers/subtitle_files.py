"""The subtitles that lie beside a video or recording."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import chardet

from warmer.media.decoders import subtitles
from warmer.media.errors import MediaError
from warmer.media.records import Cue
from warmer.readers.reading import require_regular_file

SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
MAX_BYTES = 16 << 20
_FOLDERS = ("subs", "subtitles")


def _key(name: str) -> PurePosixPath:
    return PurePosixPath(normalize("NFC", name).lower())


def _shorter(path: PurePosixPath) -> Iterator[PurePosixPath]:
    """For a.mp4.en.srt: a.mp4.en, a.mp4 and a. Then the same above a folder of subtitles."""
    for folder in (path.parent, path.parent.parent)[: 1 + (path.parent.name in _FOLDERS)]:
        stem = path.stem
        while stem:
            yield folder / stem
            stem = stem.rpartition(".")[0]


class SubtitleFiles:
    """`names` and `media` are paths from `root`. `notes` gathers what the user should know.

    A file of subtitles belongs to the media whose name is the longest start of its own.
    """

    def __init__(
        self, root: Path, names: Iterable[str], media: Iterable[str], encoding: str | None = None
    ) -> None:
        self._root, self._encoding = root, encoding
        self._beside: dict[str, list[str]] = defaultdict(list)
        self.notes: list[str] = []
        named = defaultdict(list)
        for name in media:
            for key in {_key(name), _key(name).with_suffix("")}:
                named[key].append(name)
        for name in (each for each in names if each.lower().endswith(SUFFIXES)):
            if ".forced" not in _key(name).suffixes:  # as inside a video
                for owner in next(filter(None, map(named.get, _shorter(_key(name)))), ()):
                    self._beside[owner].append(name)

    def read(self, media: str) -> list[Cue]:
        cues = set()
        for name in self._beside.get(media, ()):
            try:
                cues.update(subtitles.parse(self._text(name)))
            except (OSError, MediaError) as error:
                cause = getattr(error, "strerror", None) or str(error).rstrip(".")
                self.notes.append(f"the subtitles {name} cannot be read: {cause}")
        return sorted(cues)

    def _text(self, name: str) -> str:
        require_regular_file(path := self._root / name)
        if path.stat().st_size > MAX_BYTES:
            raise MediaError(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        content = path.read_bytes()
        for encoding in filter(None, (json.detect_encoding(content), self._encoding)):
            try:
                return content.decode(encoding)
            except (UnicodeError, LookupError):
                continue
        if not (guess := chardet.detect(content)["encoding"]):
            raise MediaError("it is not text")
        self.notes.append(f"{name} is not UTF-8, and is read as {guess}; see --encoding")
        return content.decode(guess, errors="replace")
