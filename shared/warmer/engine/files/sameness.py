"""Whether new bytes under a used id are an edit of the file that has it, or another thing.

The new file is sampled at the moments that the old one's thumbnails show. When in doubt it is
another thing, since the old one is then kept as missing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from warmer.engine.documents import Document
from warmer.engine.files.found_metadata import with_details
from warmer.engine.files.originals import Originals
from warmer.engine.files.uploads import QueuedFile
from warmer.media import likeness
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.records import EncodedFile, Failure, Sampling, Span
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.features import Feature

MOMENTS = 6  # at which two recordings or videos are compared
SAME_SECONDS = 0.25  # by which codecs pad a file
RELATED = 0.5  # the least likeness of an edit, where the tags agree or no area has changed
# Only the thumbnails are wanted, so no model need run.
CHEAPEST = {"image": EncoderSpec("rgb_histogram"), "audio": EncoderSpec("sound_texture")}

Found = Mapping[str, Any]


def cheapest(features: Iterable[Feature]) -> dict[str, EncoderSpec]:
    """An encoder for each of their senses, under a name that no feature can have."""
    return {f"#{each.sense}": CHEAPEST[each.sense] for each in features if each.sense}


class Earlier(NamedTuple):
    """The file that has an id: its found metadata, and its items without their regions."""

    found: Found
    parts: Sequence[Document]

    @property
    def spans(self) -> list[Span]:
        return [(each.get("time"), each.get("end")) for each in self.parts]


class Verdict(NamedTuple):
    is_same: bool
    is_as_long: bool = False


def _tags_agree(old: Found, new: Found) -> bool | None:
    """Whether they name one moment and one camera. None if they do not say."""
    both = [name for name in ("captured", "camera") if name in old and name in new]
    if any(old[name] != new[name] for name in both):
        return False
    return True if len(both) == 2 else None


def judge(
    read: Callable[[str], bytes], sense: str, old: Earlier, pieces: Sequence[EncodedFile]
) -> Verdict:
    """`old` and `pieces` are as `sampled` asks for them, and `read` gives a stored thumbnail."""
    new, seen = pieces[0].metadata, {p.time: p.thumbnail for each in pieces for p in each.parts}
    if sense == "image" and new["kind"] != old.found["kind"]:
        return Verdict(False)
    seconds = new.get("duration", 0)
    is_as_long = abs(seconds - old.found.get("duration", 0)) <= SAME_SECONDS
    agree = _tags_agree(old.found, new)
    # Another time may be a corrected date, or another view of a camera that stands still.
    may_stand_still = sense == "image" and (not agree if new["kind"] == "video" else agree is False)
    least = RELATED if agree or may_stand_still else likeness.ALIKE
    compare = likeness.of_pictures if sense == "image" else likeness.of_sounds

    def is_alike(part: Document) -> bool:
        try:
            before = read(part["thumbnail"])
        except FileNotFoundError:
            return False
        after = seen.get(part.get("time"))
        if after is None or (may_stand_still and likeness.differ_somewhere(before, after)):
            return False
        return any(each >= least for each in compare(before, after))

    # Of a file that has been cut short, what is left must be at least half.
    shared = [each for each in old.parts if is_as_long or each.get("end", 0) <= seconds]
    is_same = 2 * len(shared) >= len(old.parts) > 0 and all(map(is_alike, shared))
    return Verdict(is_same, is_as_long)


def sampled(old: Earlier) -> tuple[Earlier, Sampling]:
    """A few of its parts, and how to get the same moments of another file."""
    count = min(len(old.parts), MOMENTS)
    middles = ((2 * at + 1) * len(old.parts) // (2 * count) for at in range(count))
    few = old._replace(parts=[old.parts[at] for at in middles])
    is_short_sound = "duration" in old.found and all(time is None for time, _ in few.spans)
    return few, Sampling(most_parts=1) if is_short_sound else Sampling(spans=few.spans)


def verdicts(
    originals: Originals, collection: Collection, pairs: Sequence[tuple[Earlier, QueuedFile]]
) -> Iterator[Verdict]:
    if not pairs:
        return
    encoders = cheapest(collection.features)
    samples = [sampled(old) for old, _ in pairs]
    wanted = [(file, sampling) for (_, file), (_, sampling) in zip(pairs, samples, strict=True)]

    def read(key: str) -> bytes:
        return b"".join(originals.blobs.read(key, 0, originals.blobs.size(key)))

    with closing(originals.encode(collection.tenant, wanted, encoders)) as encodings:
        for (old, _), (_, file), encoding in zip(samples, pairs, encodings, strict=True):
            given = [] if isinstance(encoding, Failure) else encoding[1]
            pieces = [each for each in given if isinstance(each, EncodedFile)]
            if pieces and pieces[0].metadata.get("captured") != old.found.get("captured"):
                noted = with_details(pieces[0].metadata, file, location=False)  # as the old may be
                pieces[0] = replace(pieces[0], metadata=noted)
            sense = "image" if "#image" in encoders and old.found["kind"] != "audio" else "audio"
            yield judge(read, sense, old, pieces) if pieces else Verdict(False)
