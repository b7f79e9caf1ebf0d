"""Turns files and text into vectors, in child processes, so that a bad file fails alone."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from warmer.media import speech
from warmer.media.child_process import ChildLostError, ChildPool, ChildProcess
from warmer.media.decoders.decoder import Stretch
from warmer.media.decoding import DecodedFile, Needs, decode_all, decode_stretch
from warmer.media.encoders.neural.host import ModelHost
from warmer.media.encoders.own.model import ask as ask_own
from warmer.media.encoders.service import Service, Services, ServiceSettings
from warmer.media.encoders.specs import (
    NEURAL,
    NO_REGIONS,
    SERVICE,
    WITH_MODEL,
    EncoderInfo,
    EncoderSpec,
)
from warmer.media.encoders.table import describe_built_in
from warmer.media.errors import MediaError, PoolClosedError
from warmer.media.records import (
    Box,
    Cue,
    EncodedFile,
    Failure,
    Gap,
    Sampling,
    Span,
    nothing_decoded,
)
from warmer.media.regions import with_regions
from warmer.media.senses import with_sound, with_zeros
from warmer.scheduling.turns import Capacity

A = TypeVar("A")
B = TypeVar("B")
Files = Sequence[tuple[Path, Sampling]]

MODELS_IN_MEMORY = 4
MOST_PARTS = 240
WAITING_BATCHES = 4  # of sounds, that wait for enough pictures to fill a batch
USUAL_BYTES = 2**27  # opening a larger file may take longer, in proportion
# A call to a child costs as much as decoding a small picture, so small files share one.
FILES_PER_CALL, BYTES_PER_CALL = 16, 2**18


class MediaPool:
    """Thread-safe. Children start when they are first needed.

    `processes` decoders work on one call, each with `seconds_per_file` and `memory_bytes` for a
    file or a stretch of a long one. Every neural model has one more child, and runs on `device`:
    a device as PyTorch names it, or "auto" for a GPU if there is one.
    """

    def __init__(
        self,
        processes: int,
        seconds_per_file: float,
        memory_bytes: int,
        device: str = "auto",
        services: Mapping[str, ServiceSettings] = {},
    ) -> None:
        self.services = Services(services)
        self._device = device
        self._processes = processes
        self._seconds_per_file = seconds_per_file
        # One more than an import can use, so that an uploaded query need not wait for a video.
        self._decoders = ChildPool(Capacity(processes + 1, spare=2), memory_bytes)
        self._hosts: dict[EncoderSpec, ModelHost] = {}  # least recently used first
        self._transcriber = ChildProcess()
        self._lock = threading.Lock()
        self._closed = False

    def describe(self, spec: EncoderSpec) -> EncoderInfo:
        """What `spec` produces. A model is downloaded, loaded and pinned to a revision."""
        if spec.regions and spec.name != NEURAL:
            raise MediaError(f"{NO_REGIONS}; the encoder {spec.name!r} gives none.")
        if spec.precision and spec.name != NEURAL:
            raise MediaError(f"A precision is for a Hugging Face model, not for {spec.name!r}.")
        if spec.name not in WITH_MODEL:
            return describe_built_in(spec)
        return self._host(spec).model.encoder

    def encode_files(
        self,
        paths: Sequence[Path],
        encoders: Mapping[str, EncoderSpec],
        spans: Sequence[Span] | None = None,
        box: Box | None = None,
    ) -> Iterator[EncodedFile | Failure]:
        """One result per path, in order. Of a long file it has `MOST_PARTS`, spread evenly."""
        sampling = Sampling(spans=spans) if spans else Sampling(most_parts=MOST_PARTS)
        with closing(
            self.stream_files([(path, sampling) for path in paths], encoders, box)
        ) as stream:
            while pieces := list(pieces_of_next(stream)):
                yield _joined(pieces)

    def stream_files(
        self,
        files: Files,
        encoders: Mapping[str, EncoderSpec],
        box: Box | None = None,
        halvings: int = 0,
    ) -> Generator[EncodedFile | Failure]:
        """The pieces of each file, in order. An encoder that cannot be used raises MediaError.

        Only a few pieces are under way at a time, so memory does not grow with a file's length.
        With a `box`, the encoders see only that much of each picture or frame. For `halvings`, see
        `ModelHost.encode`.
        """
        described = {name: self.describe(spec) for name, spec in encoders.items()}
        hosts = {n: self._host(e.spec) for n, e in described.items() if e.spec.name in WITH_MODEL}
        needs = Needs(
            built_in={name: spec for name, spec in encoders.items() if name not in hosts},
            models={name: host.model for name, host in hosts.items()},
            box=box,
        )
        # A stretch of sound takes up to 60 MB while it waits for its model, so few may wait.
        ahead = 1 if hosts and "audio" in needs.senses else 4 * self._processes
        encode = partial(_encode, hosts, {n: each.dim for n, each in described.items()}, halvings)
        with _threads(self._processes) as decoding, _threads(1) as encoding:
            decoded = self._decoded(files, needs, decoding, ahead)
            groups = _grouped(decoded, {n: model.batch_size for n, model in needs.models.items()})
            for group in _map_ahead(encode, groups, encoding, ahead=2):
                yield from group

    def encode_text(
        self, text: str, encoders: Mapping[str, EncoderSpec]
    ) -> dict[str, NDArray[np.float32]]:
        """The text's vector for each feature whose model reads text."""
        if not text.strip():
            raise MediaError("The text to search for is empty.")
        vectors = {
            name: self._host(spec).encode_text(text)
            for name, spec in encoders.items()
            if self.describe(spec).reads_text
        }
        if not vectors:
            raise MediaError(
                "No feature of this collection reads text. Search by example, or add a feature "
                "with a model that does, as in the audio or photos preset."
            )
        return vectors

    def transcribe(self, path: Path, model: str) -> Iterator[list[Cue] | Failure]:
        """What is said, half a minute at a time. A model that cannot be used raises MediaError."""
        effort = effort_of(path)

        def decode(least: float, function: Callable[..., A], *given: object) -> A | Failure:
            return self._run(max(least, effort), function, *given)

        return speech.transcribe(path.absolute(), decode, self._transcriber, model, self._device)

    def close(self) -> None:
        """End every child. Calls in progress raise PoolClosedError."""
        with self._lock:
            self._closed = True
            hosts = set(self._hosts.values())
        self._decoders.close()
        self._transcriber.close()
        self.services.close()
        for host in hosts:
            host.child.close()

    def _decoded(
        self, files: Files, needs: Needs, threads: Executor, ahead: int
    ) -> Iterator[DecodedFile | Failure]:
        most = 1 if ahead == 1 else min(FILES_PER_CALL, len(files) // self._processes)
        opened = _map_ahead(partial(self._open, needs), _in_runs(files, most), threads, ahead)
        for (path, _), file in zip(files, chain.from_iterable(opened), strict=True):
            if isinstance(file, Failure) or not file.stretches:
                yield file
            else:
                read = partial(self._read, needs, path, file)
                pieces = _map_ahead(read, file.stretches, threads, min(ahead, self._processes))
                is_blank = "image" in needs.senses and file.stretches[0].start == 0
                for piece in pieces:
                    is_blank = is_blank and not (piece.encoded.parts or piece.windows)
                    if is_blank and piece.encoded.until is None:  # one frame then stands for it
                        piece = read(replace(file.stretches[-1], may_be_blank=True))
                    yield piece

    def _open(self, needs: Needs, files: Files) -> list[DecodedFile | Failure]:
        """If a call for several files is lost, each is tried alone."""
        decoded = self._run(effort_of(files[0][0]), decode_all, files, needs)
        if not isinstance(decoded, Failure):
            return decoded
        if len(files) == 1:
            return [decoded]
        return [each for file in files for each in self._open(needs, [file])]

    def _read(self, needs: Needs, path: Path, file: DecodedFile, stretch: Stretch) -> DecodedFile:
        """A stretch that fails becomes a gap, and the others go on."""
        read = self._run(stretch.effort, decode_stretch, path.absolute(), needs, stretch)
        is_last = stretch.start == file.stretches[-1].start
        piece = replace(
            file.encoded,
            gaps=file.encoded.gaps if is_last else [],
            until=None if is_last else stretch.stop,
        )
        if isinstance(read, Failure):
            return DecodedFile(_failed(piece, read.reason, stretch), {})
        piece = replace(piece, parts=read.encoded.parts, gaps=read.encoded.gaps + piece.gaps)
        return replace(read, encoded=piece, stretches=[stretch])

    def _run(self, effort: float, function: Callable[..., A], *arguments: object) -> A | Failure:
        try:
            return self._decoders.run(self._seconds_per_file * effort, function, *arguments)
        except ChildLostError as error:
            return Failure(f"Decoding the file {error}.")

    def _new_host(self, spec: EncoderSpec) -> ModelHost:
        if spec.name == NEURAL:
            return ModelHost(spec, self._device)
        # An entry point may choose a GPU by itself.
        return ModelHost(spec, "cpu", partial(ask_own, threads=self._processes))

    def _host(self, spec: EncoderSpec) -> ModelHost | Service:
        if spec.name == SERVICE:
            return self.services.for_pictures(spec)
        with self._lock:
            if self._closed:
                raise PoolClosedError
            host = self._hosts.setdefault(spec, self._new_host(spec))
        try:
            pinned = host.model.encoder.spec
        except MediaError:
            host.child.stop_idle()
            raise
        with self._lock:
            if spec != pinned and spec.name != NEURAL:
                self._hosts.pop(spec, None)  # its author may change it before the next feature
            # Later calls name the pinned revision, and must find the model that is already loaded.
            kept = self._hosts[pinned] = self._hosts.pop(pinned, host)
            unused = list(dict.fromkeys(reversed(self._hosts.values())))[MODELS_IN_MEMORY:]
        for other in unused if kept is host else [*unused, host]:
            other.child.stop_idle()
        return kept


def _size_of(path: Path) -> int:
    with suppress(OSError):  # the child says why
        return path.stat().st_size
    return 0


def effort_of(path: Path) -> float:
    """How many times the usual time limit it may take to read a file through."""
    return max(1, _size_of(path) / USUAL_BYTES)


def _in_runs(files: Files, most: int) -> Iterator[Files]:
    """Each has one file, or up to `most` that have `BYTES_PER_CALL` in all."""
    run, size = list[tuple[Path, Sampling]](), 0
    for path, sampling in files:
        size += (own := _size_of(path))
        if run and (len(run) >= most or size > BYTES_PER_CALL):
            yield run
            run, size = [], own
        run.append((path.absolute(), sampling))
    if run:
        yield run


def pieces_of_next(stream: Iterator[EncodedFile | Failure]) -> Iterator[EncodedFile | Failure]:
    """Takes the pieces of one file from what `stream_files` gives."""
    for piece in stream:
        yield piece
        if isinstance(piece, Failure) or piece.until is None:
            return


def _joined(pieces: Sequence[EncodedFile | Failure]) -> EncodedFile | Failure:
    if isinstance(last := pieces[-1], Failure):
        return last
    encoded = [piece for piece in pieces if isinstance(piece, EncodedFile)]
    parts = [part for piece in encoded for part in piece.parts]
    gaps = [gap for piece in encoded for gap in piece.gaps]
    return replace(last, parts=parts, gaps=gaps) if parts else nothing_decoded(gaps)


@contextmanager
def _threads(count: int) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(count, thread_name_prefix="media")
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _map_ahead(
    function: Callable[[A], B], items: Iterable[A], threads: Executor, ahead: int
) -> Iterator[B]:
    """`map`, in threads, with a bounded number of results under way. They work for this account."""
    pending: deque[Future[B]] = deque()
    for item in items:
        pending.append(threads.submit(copy_context().run, function, item))
        while pending and (len(pending) > ahead or pending[0].done()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _grouped(
    files: Iterable[DecodedFile | Failure], batch_sizes: Mapping[str, int]
) -> Iterator[list[DecodedFile | Failure]]:
    """Runs of files that fill the largest of the models' batches, or hold a few times as much."""
    name, size = max(batch_sizes.items(), key=lambda pair: pair[1], default=("", 0))
    group: list[DecodedFile | Failure] = []
    inputs = parts = 0
    for file in files:
        group.append(file)
        inputs += len(file.model_inputs.get(name, ())) if isinstance(file, DecodedFile) else 0
        parts += (
            max(1, len(file.encoded.parts) + len(file.windows))
            if isinstance(file, DecodedFile)
            else 1
        )
        if inputs >= size or parts >= WAITING_BATCHES * size:
            yield group
            group, inputs, parts = [], 0, 0
    if group:
        yield group


def _encode(
    hosts: Mapping[str, ModelHost | Service],
    dims: Mapping[str, int],
    halvings: int,
    group: list[DecodedFile | Failure],
) -> list[EncodedFile | Failure]:
    """Add the neural features to a group of decoded files."""
    files = [file for file in group if isinstance(file, DecodedFile)]
    try:
        for name, host in hosts.items():
            wanted = [pair for file in files for pair in file.model_inputs.get(name, ())]
            inputs = [entry for _, entry in wanted]
            vectors = (
                host.encode(inputs) if isinstance(host, Service) else host.encode(inputs, halvings)
            )
            for (part, _), vector in zip(wanted, vectors, strict=True):
                part.vectors[name] = vector
    except ChildLostError as error:
        if len(group) == 1:
            return [_lost(files[0], f"Encoding the file {error}.")]
        return [result for file in group for result in _encode(hosts, dims, halvings, [file])]
    return [_finished(file, dims) if isinstance(file, DecodedFile) else file for file in group]


def _finished(file: DecodedFile, dims: Mapping[str, int]) -> EncodedFile | Failure:
    parts = file.encoded.parts
    if file.track:
        parts = with_sound(parts, file.windows, file.track)
    for part in parts:
        for name, vector in part.vectors.items():
            if not np.isfinite(vector).all():
                return _lost(file, f"The encoder of feature {name!r} gave no usable vector.")
    parts = [each for part in parts for each in with_regions(with_zeros(part, dims))]
    return replace(file.encoded, parts=parts)


def _lost(file: DecodedFile, reason: str) -> EncodedFile | Failure:
    """A whole file fails, and a piece of a long one becomes a gap."""
    if not file.stretches:
        return Failure(reason)
    return _failed(file.encoded, reason, file.stretches[0])


def _failed(piece: EncodedFile, reason: str, stretch: Stretch) -> EncodedFile:
    gap = Gap(reason, stretch.start, round(min(stretch.stop, stretch.duration), 3), may_mend=True)
    return replace(piece, parts=[], gaps=[gap, *piece.gaps])
