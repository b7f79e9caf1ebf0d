"""The default candidate index: a FAISS inverted file, mapped from the segment's files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from warmer.learning.arrays import Floats, Ints
from warmer.storage.indexes.interface import Fetch
from warmer.storage.strings import offsets_of
from warmer.storage.subsets import Subset

# Up to this many dimensions, neighbours lie too close together for 8-bit codes.
UNCOMPRESSED_DIM = 64
FOUR_BIT_DIM = 256  # from here on, the errors of 4-bit codes average out
TRAINING_POINTS_PER_LIST = 40
MOST_THREADS = 8
LISTS_AT_ONCE = 32
FEWER, MORE = 3, 5  # a search may scan so many times fewer points than its effort, or more
PROMISING = 0.4


def _nearest(points: Floats, centroids: Floats) -> Ints:
    closeness = points @ centroids.T
    closeness -= 0.5 * np.einsum("ij,ij->i", centroids, centroids)
    return np.asarray(closeness.argmax(1))


def _with_nearest(chunks: Iterable[Floats], centroids: Floats) -> Iterator[tuple[Floats, Ints]]:
    """In order, and on all cores: this is most of a large build's arithmetic."""
    rest, cores = iter(chunks), os.cpu_count() or 1
    with ThreadPoolExecutor(min(cores, MOST_THREADS)) as threads:
        while group := list(islice(rest, MOST_THREADS)):
            found = threads.map(partial(_nearest, centroids=centroids), group)
            yield from zip(group, found, strict=True)


@dataclass(frozen=True)
class FaissIndex:
    kind = "faiss"
    is_remote = False

    def build(
        self,
        segment_id: str,
        folder: Path,
        size: int,
        sample: Floats,
        points: Iterable[Floats],
        compact: bool = False,
        columns: Mapping[str, Ints] | None = None,
    ) -> None:
        faiss.omp_set_num_threads(1)  # more would spin against the server's own threads
        dim = sample.shape[1]
        lists = max(1, min(int(size**0.5), len(sample) // TRAINING_POINTS_PER_LIST))
        clustering = faiss.Kmeans(
            dim,
            lists,
            niter=8,
            min_points_per_centroid=1,
            max_points_per_centroid=TRAINING_POINTS_PER_LIST,
        )
        clustering.train(sample)
        centroids = np.asarray(clustering.centroids)
        quantizer = faiss.IndexFlatL2(dim)
        quantizer.add(centroids)
        metric, codes = faiss.METRIC_INNER_PRODUCT, faiss.ScalarQuantizer.QT_8bit
        if compact and dim >= FOUR_BIT_DIM:
            codes = faiss.ScalarQuantizer.QT_4bit
        index = (
            faiss.IndexIVFFlat(quantizer, dim, lists, metric)
            if dim <= UNCOMPRESSED_DIM
            else faiss.IndexIVFScalarQuantizer(quantizer, dim, lists, codes, metric, False)
        )
        index.train(sample)
        assigned = []
        for chunk, nearest in _with_nearest(points, centroids):
            add_preassigned(index, chunk, nearest)
            assigned.append(nearest)
        list_of = np.concatenate(assigned)
        faiss.write_index(index, str(folder / "index.faiss"))
        np.save(folder / "centroids.npy", centroids)
        np.save(folder / "members.npy", np.argsort(list_of, kind="stable").astype(np.int32))
        np.save(folder / "member_offsets.npy", offsets_of(np.bincount(list_of, minlength=lists)))

    def open(self, segment_id: str, fetch: Fetch) -> "FaissSearcher":
        flags = faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY
        arrays = (
            np.asarray(np.load(fetch(f"{name}.npy"), mmap_mode="r"))
            for name in ("centroids", "members", "member_offsets")
        )
        return FaissSearcher(faiss.read_index(str(fetch("index.faiss")), flags), *arrays)

    def drop(self, segment_id: str) -> None:
        """Everything lies in the segment's files."""


@dataclass(frozen=True, eq=False)
class FaissSearcher:
    """List i holds the positions `members[offsets[i]:offsets[i + 1]]`."""

    index: Any
    centroids: Floats
    members: Ints
    offsets: Ints

    def _lists_to_scan(self, query: Floats, count: int, allowed: Subset, effort: int) -> Ints:
        """The most promising lists: few if they stand out, and more if many are close.

        A list is promising while it lies above the average by the share `PROMISING` of the lead of
        the one that completed `count`. Only points that pass the filter count towards the effort.
        """
        values, sizes = self.centroids @ query, np.diff(self.offsets)
        lists = np.argsort(-values)
        if allowed.count <= effort:
            return lists
        seen = np.cumsum(self._allowed_in(lists, allowed, effort * MORE))
        completing = lists[min(int(seen.searchsorted(count)), len(lists) - 1)]
        average = values @ sizes / len(self.members)
        bar = average + PROMISING * (values[completing] - average)
        fewest, most = seen.searchsorted([max(count, effort / FEWER), effort * MORE]) + 1
        return lists[: min(max(int(np.count_nonzero(values >= bar)), fewest), most)]

    def _allowed_in(self, lists: Ints, allowed: Subset, enough: int) -> Ints:
        """How many points of each list have their bit set, until there are `enough` in all."""
        if allowed.bits is None:
            return np.diff(self.offsets)[lists]
        set_bits, counts = replace(allowed, left_out=allowed.left_out[:0]), [self.offsets[:0]]
        for start in range(0, len(lists), LISTS_AT_ONCE):
            some = lists[start : start + LISTS_AT_ONCE]
            runs = [self.members[self.offsets[i] : self.offsets[i + 1]] for i in some.tolist()]
            passed = np.flatnonzero(set_bits.has(np.concatenate(runs)))
            counts.append(np.diff(passed.searchsorted(offsets_of([len(run) for run in runs]))))
            if (enough := enough - len(passed)) <= 0:
                break
        return np.concatenate(counts)

    def search(
        self, query: Floats, count: int, allowed: Subset, effort: int
    ) -> tuple[Ints, Floats]:
        faiss.omp_set_num_threads(1)
        query = np.ascontiguousarray(query, np.float32)
        # The few that are left out are found too, and then dropped.
        wanted, count = count, count + len(allowed.left_out)
        lists = self._lists_to_scan(query, count, allowed, max(effort, count)).astype(np.int64)
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = len(lists)
        if allowed.bits is not None:
            selector = faiss.IDSelectorBitmap(len(allowed.bits), faiss.swig_ptr(allowed.bits))
            parameters.sel = selector
        values, positions = np.empty(count, np.float32), np.empty(count, np.int64)
        no_residuals = np.zeros(len(lists), np.float32)
        arrays: list[Any] = [lists, no_residuals, values, positions]
        # The Python wrapper of this call takes no parameters, and so no selector.
        self.index.search_preassigned_c(
            1,
            faiss.swig_ptr(query),
            count,
            *(faiss.swig_ptr(each) for each in arrays),
            False,
            parameters,
        )
        kept = np.flatnonzero(allowed.has(positions[positions >= 0]))[:wanted]  # the best are first
        return positions[kept], values[kept]
