"""Which columns of a file hold its ids, its vectors and its metadata."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warmer.media.errors import MediaError
from warmer.readers.columns import (
    LONGEST_METADATA_LIST,
    PANDAS_INDEXES,
    find_column,
    listed,
    require_column,
)
from warmer.readers.reading import Reading
from warmer.readers.tables.opening import Table
from warmer.readers.vector_formats.cells import has_fraction, is_number, is_vector, listed_values

ID_COLUMNS = ("id", "ids", "item id", "key", "path", "paths", "file name", "file names", "file")
ROW_NUMBERS = "#"  # in place of a column of ids
VECTOR_COLUMNS = ("vector", "vectors", "embedding", "embeddings")
BOX_COLUMNS = ("box", "bbox")
SINGLE_FEATURE = "default"
NAMED_FEATURE = "vectors."  # before a feature's name, as exports write it


@dataclass(frozen=True)
class Candidate:
    """A column of lists, or a run of numbered columns: `v*` is the name of v0, v1 and so on."""

    name: str
    dim: int
    has_fractions: bool
    run: Sequence[str] = ()
    is_text: bool = False

    @property
    def columns(self) -> Sequence[str]:
        return self.run or [self.name]

    @property
    def is_embedding(self) -> bool:
        return self.has_fractions and self.dim > LONGEST_METADATA_LIST

    def __str__(self) -> str:
        name = f"{self.run[0]!r} to {self.run[-1]!r}" if self.run else repr(self.name)
        return f"{name} of length {self.dim}"


@dataclass(frozen=True)
class Layout:
    """`vectors` is by feature name. Without an `id`, rows are numbered."""

    id: str | None
    vectors: dict[str, Candidate]
    metadata: list[str]
    ignored: list[str]

    def with_metadata(self, names: Iterable[str]) -> "Layout":
        added = (name for name in names if name not in PANDAS_INDEXES)
        return replace(self, metadata=list(dict.fromkeys([*self.metadata, *added])))


@dataclass(frozen=True)
class ColumnChoice:
    """The user's choice of columns, and the rules for those not chosen."""

    path: Path
    id_column: str | None
    vector_columns: Sequence[str] | None
    reading: Reading

    def asks_for_numbers(self, names: list[str]) -> bool:
        return self.id_column == ROW_NUMBERS and ROW_NUMBERS not in names

    def id_among(self, names: list[str]) -> str | None:
        if self.asks_for_numbers(names):
            return None
        if self.id_column is not None:
            return require_column(self.path, names, self.id_column)
        found = find_column(names, ID_COLUMNS)
        return found or next((name for name in PANDAS_INDEXES if name in names), None)

    def layout_of(self, table: Table, unusable: Collection[str] = ()) -> Layout:
        first = table.sample[0]
        id_name = self.id_among([name for name in table.names if name or first.get(name)])
        names = [name for name in table.names if name not in (id_name, *PANDAS_INDEXES)]
        usable = [name for name in names if name not in unusable]
        candidates = [*self._lists(table, usable), *_runs(table, usable)]
        features = self.features_among(candidates, names)
        taken = {name for each in features.values() for name in each.columns}
        long = (each.name for each in candidates if each.is_embedding and not each.run)
        left_out = {*unusable, *long} - taken
        others = [name for name in names if name not in taken and name not in left_out]
        return Layout(id_name, features, others, [name for name in names if name in left_out])

    def _lists(self, table: Table, names: list[str]) -> Iterator[Candidate]:
        """A column that is named as the vector is one, so that a bad value in it is pointed out."""
        usual = find_column(names, VECTOR_COLUMNS)
        for name in names:
            cells = [row[name] for row in table.sample if row.get(name) not in (None, "", [])]
            if not (cells and (first := listed_values(cells[0]))):
                continue
            is_named = name in (self.vector_columns or ()) or name.startswith(NAMED_FEATURE)
            is_named |= name == usual and (str(cells[0])[0] == "[" or any(map(is_number, first)))
            if is_named or is_vector(cells[0]):
                lists = [listed_values(cell) or () for cell in cells]
                fractions = any(has_fraction(value) for each in lists for value in each)
                yield Candidate(name, len(lists[0]), fractions, is_text=isinstance(cells[0], str))

    def features_among(self, candidates: list[Candidate], names: list[str]) -> dict[str, Candidate]:
        if self.vector_columns:
            chosen = [self._named(candidates, name) for name in self.vector_columns]
        elif candidates := [
            each for each in candidates if not find_column([each.name], ["region"])
        ]:
            chosen = self._likeliest(candidates)
            if rivals := [str(each) for each in candidates if each not in chosen]:
                self.reading.note(
                    f"Not taken as vectors, unless --vector-column names them: {', '.join(rivals)}"
                )
        else:
            raise MediaError(
                f"{self.path.name} holds no vectors in {listed(names) or 'any column'}. Put each "
                "in a column called 'vector', as [0.1, 0.2], or in columns v0, v1 and so on."
            )
        if len(chosen) == 1 and not chosen[0].name.startswith(NAMED_FEATURE):
            return {SINGLE_FEATURE: chosen[0]}
        return {
            each.name.removeprefix(NAMED_FEATURE).rstrip("*") or SINGLE_FEATURE: each
            for each in chosen
        }

    def _named(self, candidates: list[Candidate], name: str) -> Candidate:
        by_name = {each.name: each for each in candidates}
        spellings = [name, NAMED_FEATURE + name, f"{name}*"]
        if (found := name if name in by_name else find_column(by_name, spellings)) is None:
            raise MediaError(
                f"{self.path.name} has no column of vectors called {name!r}. "
                f"It has: {listed(list(by_name)) or 'none'}."
            )
        return by_name[found]

    def _likeliest(self, pool: list[Candidate]) -> list[Candidate]:
        """Columns of lists may all be features. A run of columns stands alone."""
        named = find_column([each.name for each in pool], VECTOR_COLUMNS)
        pool = _preferring(pool, lambda each: each.name.startswith(NAMED_FEATURE))
        pool = _preferring(pool, lambda each: each.name == named)
        pool = _preferring(pool, lambda each: not find_column([each.name], BOX_COLUMNS))
        if any(each.run for each in pool):
            pool = _preferring(pool, lambda each: each.is_embedding)
        if len(pool) > 1 and any(each.run for each in pool):
            raise MediaError(
                f"{self.path.name}: the vectors could be {' or '.join(map(str, pool))}. "
                f"Choose, as in --vector-column {pool[0].name!r}."
            )
        if pool[0].name.startswith(NAMED_FEATURE):
            return pool
        pool = _preferring(pool, lambda each: not each.is_text)
        return _preferring(pool, lambda each: each.has_fractions)


def _preferring(pool: list[Candidate], test: Callable[[Candidate], bool]) -> list[Candidate]:
    return [each for each in pool if test(each)] or pool


def _runs(table: Table, names: list[str]) -> Iterator[Candidate]:
    """Such as v0, v1, v2 or 1, 2, 3."""
    runs: dict[str, dict[int, str]] = {}
    for name in names:
        if (stem := name.rstrip("0123456789")) != name:
            runs.setdefault(stem.casefold(), {})[int(name[len(stem) :])] = name
    for stem, numbered in runs.items():
        run = [numbered[number] for number in sorted(numbered)]
        cells = [row.get(name) for row in table.sample for name in run]
        filled = [cell for cell in cells if cell not in (None, "")]
        if len(run) > 1 and filled and 2 * sum(map(is_number, filled)) >= len(filled):
            yield Candidate(f"{stem}*", len(run), any(map(has_fraction, filled)), run)
