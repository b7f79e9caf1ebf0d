"""Decodes a file, or a stretch of one, and runs the built-in encoders. Runs in a child process."""

import errno
import io
import math
import os
import stat
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from PIL import Image
from threadpoolctl import threadpool_limits

from warmer.media.decoders import animations, pictures
from warmer.media.decoders.colours import on_white
from warmer.media.decoders.decoder import Decode, FileInfo, Moment, Stretch, Timeline
from warmer.media.decoders.picture_sizes import reduced_size
from warmer.media.decoders.table import find_decode
from warmer.media.encoders.neural.messages import ModelInput
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.encoders.table import find_encoder
from warmer.media.errors import MediaError
from warmer.media.records import Box, EncodedFile, Failure, Gap, Part, Sampling, Sense
from warmer.media.signals import AS_RECORDED, PICTURE_SIDE, WINDOW_SECONDS, Signal, Sound
from warmer.media.thumbnails import resolution_for_thumbnail, thumbnail

T = TypeVar("T")

LARGEST_SIDE = 3000  # at which a picture is decoded, for a box to be cut out of it


@dataclass(frozen=True)
class Needs:
    """What a collection's encoders take. Both mappings are by feature name."""

    sense: Sense
    built_in: Mapping[str, EncoderSpec]
    model_resolutions: Mapping[str, int]
    window: float = WINDOW_SECONDS
    box: Box | None = None


@dataclass(frozen=True)
class DecodedFile:
    """`encoded` still lacks the neural features. For each, `model_inputs` has an input per part.

    A long file at first has all its `stretches` and no parts. A piece of it has its own stretch.
    """

    encoded: EncodedFile
    model_inputs: dict[str, list[ModelInput]]
    stretches: Sequence[Stretch] = ()


def decode(path: Path, needs: Needs, sampling: Sampling) -> DecodedFile | Failure:
    return read_file(path, partial(_decode, needs, sampling))


def decode_stretch(path: Path, needs: Needs, stretch: Stretch) -> DecodedFile | Failure:
    """The result has the stretch's parts and gaps, and nothing of the file as a whole."""
    return read_file(path, partial(_decode_stretch, needs, stretch))


def read_file(path: Path, read: Callable[[BinaryIO], T]) -> T | Failure:
    """Whatever goes wrong in `read`, except a full disk, becomes a reason for the user."""
    _configure_process()
    try:
        with _open_regular(path) as file:
            return read(file)
    except MediaError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure("Decoding the file needs more memory than the limit allows.")
    except Exception as error:  # decoders raise almost anything on damaged input
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):  # not the file's fault
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        # They are given a descriptor, never a path, so their messages cannot hold one.
        detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return Failure(f"The file is damaged or truncated: {detail.strip()[:200].rstrip('.')}.")


@cache
def _configure_process() -> None:
    threadpool_limits(1)  # the pool has a process per core
    warnings.simplefilter("ignore")  # decoders warn of odd files without saying which


def _open_regular(path: Path) -> BinaryIO:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise MediaError("It is a folder, pipe or device, not a regular file.")
        # Opened by descriptor, so that no decoder can take a hint from the name.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise MediaError(f"The file cannot be read: {error.strerror}.") from None
    if os.fstat(descriptor).st_size == 0:
        os.close(descriptor)
        raise MediaError("The file is empty.")
    return os.fdopen(descriptor, "rb")


class _Parts:
    """Gathers the parts of a file or of a stretch, and what the models need of each."""

    def __init__(self, needs: Needs) -> None:
        self._needs = needs
        self._encoders = {name: find_encoder(spec) for name, spec in needs.built_in.items()}
        self._shown = PICTURE_SIDE if needs.sense == "image" else AS_RECORDED  # for thumbnails
        if needs.sense == "image" and not needs.built_in:  # any size will do for a thumbnail
            self._shown = min(needs.model_resolutions.values())
        self._parts: list[Part] = []
        self._inputs: dict[int, list[ModelInput]] = {
            each: [] for each in needs.model_resolutions.values()
        }
        self.gaps: list[Gap] = []

    @property
    def usual_resolution(self) -> int:
        return _side_around(self._needs.box, self._shown)

    def add(self, moment: Moment) -> None:
        """Each resolution comes straight from the file, so that no feature depends on another."""
        signal = cache(partial(_cut_out, moment.signal, self._needs.box))
        vectors = {name: e.encode(signal(e.resolution)) for name, e in self._encoders.items()}
        shown = signal(self._shown)
        if isinstance(shown, Image.Image):
            shown = signal(max(self._shown, resolution_for_thumbnail(*shown.size)))
        self._parts.append(Part(moment.time, vectors, thumbnail(shown), moment.end))
        for resolution, inputs in self._inputs.items():
            inputs.append(_model_input(signal(resolution), is_whole_file=moment.time is None))

    def read(self, file: BinaryIO, timeline: Timeline, stretch: Stretch) -> None:
        for found in timeline.read(file, stretch):
            if isinstance(found, Gap):
                self.gaps.append(found)
            else:
                self.add(found)

    def as_file(self, info: FileInfo, stretches: Sequence[Stretch] = ()) -> DecodedFile:
        metadata = {key: value for key, value in info.metadata.items() if value is not None}
        inputs = {name: self._inputs[each] for name, each in self._needs.model_resolutions.items()}
        encoded = EncodedFile(info.content_type, metadata, self._parts, [*self.gaps, *info.gaps])
        return DecodedFile(encoded, inputs, stretches)


def _decode(needs: Needs, sampling: Sampling, file: BinaryIO) -> DecodedFile:
    decoder, parts = find_decode(file, needs.sense), _Parts(needs)
    if decoder is animations.TIMELINE and sampling.spans == [(None, None)]:
        decoder = pictures.decode  # it is stored as one item, which shows its first frame
    if not isinstance(decoder, Timeline):
        return _decode_at_once(file, decoder, parts)
    survey = decoder.survey(file, sampling, needs.window)
    parts.gaps += survey.gaps
    match survey.stretches:
        case [only] if only.start == 0 and only.effort == 1:
            parts.read(file, decoder, only)
            return parts.as_file(survey.info)
    return parts.as_file(survey.info, survey.stretches)


def _decode_stretch(needs: Needs, stretch: Stretch, file: BinaryIO) -> DecodedFile:
    decoder, parts = find_decode(file, needs.sense), _Parts(needs)
    if not isinstance(decoder, Timeline):
        raise MediaError("The file has changed while it was being read.")
    parts.read(file, decoder, stretch)
    return parts.as_file(FileInfo("", {}))


def _decode_at_once(file: BinaryIO, decode_parts: Decode, parts: _Parts) -> DecodedFile:
    @cache
    def read(resolution: int) -> tuple[FileInfo, dict[float | None, Signal]]:
        signals: dict[float | None, Signal] = {}
        file.seek(0)
        return decode_parts(file, resolution, signals.__setitem__), signals

    def seen(time: float | None, resolution: int) -> Signal:
        signal = read(resolution)[1][time]
        return on_white(signal) if isinstance(signal, Image.Image) else signal

    info, times = read(parts.usual_resolution)
    for time in times:
        parts.add(Moment(time, None, partial(seen, time)))
    return parts.as_file(info)


def _model_input(signal: Signal, is_whole_file: bool) -> ModelInput:
    assert not isinstance(signal, Sound)  # every model states a rate
    if not isinstance(signal, Image.Image):
        return signal
    buffer = io.BytesIO()
    if is_whole_file:
        signal.save(buffer, "PPM")
    else:  # compressed, since many of a video's frames may wait for the model
        signal.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def _side_around(box: Box | None, side: int) -> int:
    """The resolution at which to decode a picture, for its box to have this one."""
    return side if box is None else math.ceil(min(side / min(box[2:]), max(side, LARGEST_SIDE)))


def _cut_out(signal: Callable[[int], Signal], box: Box | None, side: int) -> Signal:
    """`signal` gives the whole at a resolution. Without a box, that is the result."""
    whole = signal(_side_around(box, side))
    if box is None:
        return whole
    assert isinstance(whole, Image.Image)
    (x, y, width, height), (across, down) = box, whole.size
    left, top = min(int(x * across), across - 1), min(int(y * down), down - 1)
    right = min(max(math.ceil((x + width) * across), left + 1), across)
    bottom = min(max(math.ceil((y + height) * down), top + 1), down)
    cut = whole.crop((left, top, right, bottom))
    return cut.resize(reduced_size(*cut.size, side), Image.Resampling.LANCZOS)
