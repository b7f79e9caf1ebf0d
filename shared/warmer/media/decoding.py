"""Decodes a file, or a stretch of one, and runs the built-in encoders. Runs in a child process."""

import errno
import io
import math
import os
import stat
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from warmer.media.decoders import animations, pictures, sound_tracks
from warmer.media.decoders.colours import on_white
from warmer.media.decoders.decoder import Decode, FileInfo, Moment, Stretch, Timeline
from warmer.media.decoders.picture_sizes import reduced_size
from warmer.media.decoders.table import find_for_senses
from warmer.media.encoders.neural.messages import ModelInfo, ModelInput, WithCalls
from warmer.media.encoders.sound_calls import calls_alone
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.encoders.table import find_encoder
from warmer.media.errors import MediaError
from warmer.media.records import Box, EncodedFile, Failure, Gap, Part, Sampling, Sense
from warmer.media.signals import AS_RECORDED, PICTURE_SIDE, WINDOW_SECONDS, Signal, Sound
from warmer.media.thumbnails import resolution_for_thumbnail, thumbnail

T = TypeVar("T")

LARGEST_SIDE = 3000  # at which a picture is decoded, for a box to be cut out of it
USUAL_RATE = 48_000  # a higher one was probably chosen to hold ultrasound


@dataclass(frozen=True)
class Needs:
    """What a collection's encoders take. Both mappings are by feature name."""

    built_in: Mapping[str, EncoderSpec]
    models: Mapping[str, ModelInfo] = field(default_factory=dict)
    box: Box | None = None

    @property
    def senses(self) -> list[Sense]:
        """A box is part of a picture, so with one no sound is read."""
        found = {find_encoder(spec).sense for spec in self.built_in.values()}
        found |= {model.encoder.sense for model in self.models.values()}
        return ["image"] if self.box and "image" in found else sorted(found)

    @property
    def window(self) -> float:
        own = [WINDOW_SECONDS for s in self.built_in.values() if find_encoder(s).sense == "audio"]
        own += [model.window for model in self.models.values() if model.encoder.sense == "audio"]
        return round(min(own, default=WINDOW_SECONDS), 2)


@dataclass(frozen=True)
class DecodedFile:
    """`encoded` still lacks the neural features. `model_inputs` has what each must encode.

    The `windows` of a video's sound `track` are encoded apart, and then joined with the parts.

    A long file at first has all its `stretches` and no parts. A piece of it has its own stretch.
    """

    encoded: EncodedFile
    model_inputs: dict[str, list[tuple[Part, ModelInput]]]
    stretches: Sequence[Stretch] = ()
    track: Stretch | None = None
    windows: Sequence[Part] = ()


def decode(path: Path, needs: Needs, sampling: Sampling) -> DecodedFile | Failure:
    return read_file(path, partial(_decode, needs, sampling))


def decode_all(files: Iterable[tuple[Path, Sampling]], needs: Needs) -> list[DecodedFile | Failure]:
    return [decode(path, needs, sampling) for path, sampling in files]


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
    """Gathers one sense's parts of a file or of a stretch, and what the models need of each."""

    def __init__(self, needs: Needs, sense: Sense) -> None:
        self._needs = needs
        built_in = ((name, find_encoder(spec)) for name, spec in needs.built_in.items())
        self._encoders = {name: each for name, each in built_in if each.sense == sense}
        self._models = {n: each for n, each in needs.models.items() if each.encoder.sense == sense}
        self._shown = PICTURE_SIDE if sense == "image" else AS_RECORDED  # for thumbnails
        if sense == "image" and not self._encoders:  # any size will do for a thumbnail
            self._shown = min(model.resolution for model in self._models.values())
        self.parts: list[Part] = []
        self.inputs: dict[str, list[tuple[Part, ModelInput]]] = {n: [] for n in self._models}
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
        self.parts.append(part := Part(moment.time, vectors, thumbnail(shown), moment.end))
        given = cache(lambda side: _model_input(signal(side), is_whole_file=moment.time is None))
        for name, model in self._models.items():
            entry = given(model.resolution)
            if model.takes_calls:
                assert isinstance(entry, np.ndarray) and isinstance(shown, Sound)
                entry = WithCalls(entry, calls_alone(shown))
            self.inputs[name].append((part, entry))

    def add_all(self, found: Iterable[Moment | Gap]) -> None:
        for each in found:
            if isinstance(each, Gap):
                self.gaps.append(each)
            else:
                self.add(each)

    def ultrasound(self, rate: int) -> list[Gap]:
        """What a recording at this rate holds beyond the reach of every encoder."""
        reach = [e.resolution or rate for e in self._encoders.values()]
        reach += [model.resolution for model in self._models.values()]
        if rate <= max(USUAL_RATE, *reach):
            return []
        if any(model.takes_calls for model in self._models.values()):
            return [Gap("Calls in ultrasound are found by an example, but not by a sentence.")]
        return [Gap(f"Sound above {max(reach) / 2000:g} kHz is not indexed.")]


def _as_file(file: DecodedFile, info: FileInfo, gaps: Sequence[Gap] = ()) -> DecodedFile:
    metadata = {key: value for key, value in info.metadata.items() if value is not None}
    all_gaps = [*gaps, *file.encoded.gaps, *info.gaps]
    encoded = EncodedFile(
        info.content_type, metadata, file.encoded.parts, all_gaps, subtitles=info.subtitles
    )
    return replace(file, encoded=encoded)


def _decode(needs: Needs, sampling: Sampling, file: BinaryIO) -> DecodedFile:
    sense, decoder = find_for_senses(file, needs.senses)
    parts = _Parts(needs, sense)
    if decoder is animations.TIMELINE and sampling.spans == [(None, None)]:
        decoder = pictures.decode  # it is stored as one item, which shows its first frame
    if not isinstance(decoder, Timeline):
        return _decode_at_once(file, decoder, parts)
    survey = decoder.survey(file, sampling, needs.window)
    gaps = survey.gaps + parts.ultrasound(survey.info.metadata.get("sample_rate", 0))
    match survey.stretches:
        case [only] if only.start == 0 and only.effort == 1:
            return _as_file(_read(file, needs, sense, decoder, only), survey.info, gaps)
    return _as_file(DecodedFile(EncodedFile("", {}, []), {}, survey.stretches), survey.info, gaps)


def _decode_stretch(needs: Needs, stretch: Stretch, file: BinaryIO) -> DecodedFile:
    sense, decoder = find_for_senses(file, needs.senses)
    if not isinstance(decoder, Timeline):
        raise MediaError("The file has changed while it was being read.")
    return _read(file, needs, sense, decoder, stretch)


def _read(
    file: BinaryIO, needs: Needs, sense: Sense, timeline: Timeline, stretch: Stretch
) -> DecodedFile:
    parts, track = _Parts(needs, sense), stretch.track
    parts.add_all(timeline.read(file, replace(stretch, may_be_blank=False) if track else stretch))
    if not track:
        return DecodedFile(EncodedFile("", {}, parts.parts, parts.gaps), parts.inputs)
    heard = _Parts(needs, "audio")
    times = [*(part.time or 0 for part in parts.parts), *sound_tracks.steps(track)]
    heard.add_all(sound_tracks.read(file, track, times))
    if stretch.may_be_blank and not (parts.parts or heard.parts):
        return _read(file, needs, sense, timeline, replace(stretch, track=None))
    encoded = EncodedFile("", {}, parts.parts, parts.gaps + heard.gaps)
    return DecodedFile(encoded, parts.inputs | heard.inputs, track=track, windows=heard.parts)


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
    return _as_file(DecodedFile(EncodedFile("", {}, parts.parts), parts.inputs), info)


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
