"""A view: a search's state laid over a snapshot. It gives the model and the items to rank."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.access.fields import check_settings, may_see
from warmer.engine.collections.absent_fields import absent_fields
from warmer.engine.collections.typed_ids import with_stored_ids
from warmer.engine.index.replica import Replica
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.cursors import Moment
from warmer.engine.ranking.ids import Named, check_known, in_files
from warmer.engine.ranking.queries import QueryEncoder, lost_starts
from warmer.engine.ranking.recipes import Fitted, Fitter, Recipe
from warmer.engine.ranking.reopening import reopen
from warmer.engine.ranking.scoring import remembered_scores
from warmer.engine.ranking.state import State, requested_labels
from warmer.engine.ranking.witnesses import witnesses
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Bools, Floats, Ints, Vectors
from warmer.learning.models.model import RankerParameters
from warmer.schemas.filters import OWN_FIELDS, named_fields
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict
from warmer.schemas.sessions import NewSession, SessionSettings
from warmer.sharing.properties import cached_property
from warmer.storage.catalog import tombstone_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Label, LabelChanges, LabelKind, Settings
from warmer.storage.hashes import id_hashes
from warmer.storage.segments.terms import WHOLE

FEWEST_SHARING = 3
"""Fewer positive files than this often have a region in common by chance."""

Examples = dict[LabelKind, dict[int, str]]
"""The ids of the positives and of the negatives, by row id in rising order."""


@dataclass(frozen=True)
class Views:
    """Makes views, and holds what they all need."""

    catalog: Catalog
    replica: Replica
    queries: QueryEncoder
    fitter: Fitter
    results: ResultCache

    def of(
        self, caller: Caller, collection: Collection, state: State, since: Moment | None = None
    ) -> "View":
        return View(self, caller, self.replica.snapshot(collection), state, since)

    def of_request(
        self,
        caller: Caller,
        collection: Collection,
        request: NewSession,
        since: Moment | None = None,
    ) -> "View":
        """What a session would be if it were created now. Its version is 0 until it is stored."""
        check_settings(caller, request)
        snapshot = self.replica.snapshot(collection)
        request = with_stored_ids(snapshot, caller, request)
        labels = requested_labels(request)
        if since is None:
            check_known(snapshot, caller, list(labels))
        settings = self.settings(snapshot, caller, request, set(SessionSettings.model_fields))
        inherited: LabelChanges = {}
        if request.concept:
            saved, inherited = reopen(self.fitter.kept, caller, snapshot, request)
            changed = set(request.model_fields_set)
            changed |= {"candidate_scores"} if "candidates" in changed else set()
            changed |= {"by_file"} if "group_by" in changed else set()
            kept = saved.model_fields_set - changed
            settings = settings.model_copy(update={name: getattr(saved, name) for name in kept})
        is_said = "group_by" in request.model_fields_set or settings.group_by
        if snapshot.collection.has_regions and not is_said:  # or one picture would fill a page
            settings = settings.model_copy(update={"group_by": "parent", "by_file": True})
        state = State(0, settings, [inherited | labels])
        state.check_size()
        return View(self, caller, snapshot, state, since)

    def settings(
        self, snapshot: Snapshot, caller: Caller, request: SessionSettings, names: set[str]
    ) -> Settings:
        """These fields of a request as they are stored, and no others set."""
        values = request.model_dump(include=names - {"query"})
        if "query" in names:
            values["query"] = request.query and self.queries.prepare(
                snapshot, caller, request.query
            )
        if "group_by" in names:
            values["by_file"] = request.group_by == "parent"
        if "candidates" in names:
            given = request.candidates
            values["candidates"] = None if given is None else list(given)
            values["candidate_scores"] = list(given.values()) if isinstance(given, dict) else None
        return Settings(**values)


@dataclass(frozen=True, eq=False)
class View:
    """`since` is a cursor's moment. The model is then the one of that moment."""

    source: Views
    caller: Caller
    snapshot: Snapshot
    state: State
    since: Moment | None = None
    judged: "View | None" = None  # the view that this one adds answers to, which teach nothing

    @cached_property
    def moment(self) -> Moment:
        now = self.snapshot.collection
        if self.since and self.since.generation != now.generation:
            raise Conflict("the collection's features have changed; start from the first page")
        parts = zlib.crc32(self.snapshot.column("row", self.named.parts).tobytes())
        if self.since and self.since.parts != parts:
            raise Conflict("a labelled file has changed; start from the first page")
        counters = now.generation, now.revision, now.profile_revision, now.next_row
        ignored = np.packbits(self.labelled < 0).tobytes().rstrip(b"\0")
        start = Moment(self.state.version, *counters, time.time(), now.space, parts, ignored)
        return self.since or start

    @property
    def is_by_file(self) -> bool:
        return self.state.settings.by_file

    @property
    def compares_files(self) -> bool:
        """Whether the head holds only each file's best region. The others would crowd it."""
        return self.is_by_file and self.snapshot.collection.has_regions

    @cached_property
    def named(self) -> Named:
        """What each of the state's labels names."""
        return Named.find(self.snapshot, self.caller, list(self.state.labels))

    @cached_property
    def labelled(self) -> Ints:
        """A position that stands for each of the state's labels, or -1."""
        return self.named.standing()

    def has_label(self, kind: LabelKind) -> Bools:
        """Which of the state's labels are of this kind."""
        return np.array([label.kind == kind for label in self.state.labels.values()], bool)

    def present(self, kind: LabelKind) -> Ints:
        """The positions of the living items with this kind of label, oldest label first."""
        return self.labelled.compress(self.has_label(kind) & (self.labelled >= 0))

    def check_fields(self) -> None:
        """An earlier token of the same user may have seen more fields, and set them here."""
        check_settings(self.caller, self.state.settings)

    def warnings(self) -> list[str]:
        settings = self.state.settings
        clauses = [settings.filter or {}, *(boost.filter for boost in settings.boost or ())]
        names = [name for clause in clauses for name in named_fields(clause)]
        if settings.group_by and settings.group_by != "parent":
            names.append(settings.group_by)
        seen = [name for name in names if name in OWN_FIELDS or may_see(self.caller, name)]
        lost = lost_starts(self.snapshot.collection, settings.query)
        return [*lost, *absent_fields(self.caller, self.snapshot, seen)]

    def eligible(self) -> Selection:
        """What passes the search's and the key's filters, labelled or not."""
        self.check_fields()
        settings = self.state.settings
        whole = WHOLE if self.ignores_regions else None
        passing = self.snapshot.passing(self.caller.filter, settings.filter, whole)
        if settings.candidates is not None:
            positions = self.snapshot.locate("id_hash", id_hashes(settings.candidates))
            passing = passing.only(positions)
        return passing

    @cached_property
    def unlabelled(self) -> Selection:
        """The parts of a positive file stay, since any may match, unless files are ranked."""
        named, is_grouped = self.named, self.state.settings.group_by == "parent"
        closed = [named.items]
        if len(named.parts):
            closed.append(named.parts[self.has_label("negative")[named.owners] | is_grouped])
        if is_grouped:
            # The next best region of a picture overlaps the one that was marked, or adjoins it.
            marked = map(orjson.loads, self.snapshot.documents(self.present("positive")))
            files = [documents.file_id(each) for each in marked if "region" in each]
            closed.append(in_files(self.snapshot, id_hashes(files)))
        return self.eligible().without(np.concatenate(closed))

    @cached_property
    def ignores_regions(self) -> bool:
        """Whether this is a search for whole scenes, to which regions would only add noise.

        It is not if it has a sentence, a box or a positive region, nor if the positive files'
        witnesses are mostly regions.
        """
        if self.judged:
            return self.judged.ignores_regions
        query = self.state.settings.query
        if not self.compares_files or (query and (query.words or query.region)):
            return False
        labelled = self._are_regions(list(self._item_examples["positive"]))
        is_positive = self.has_label("positive")
        if labelled.any():
            return False
        if not is_positive[self.named.owners].any():
            return True
        found = self._are_regions([row for row, at in self._witnesses(None) if is_positive[at]])
        return bool(found.sum() < max(FEWEST_SHARING, len(found) / 2))

    def _are_regions(self, rows: Sequence[int]) -> Bools:
        positions = self.snapshot.locate("row", np.array(rows, np.int64))
        found = self.snapshot.documents(positions[positions >= 0])
        return np.array(["region" in orjson.loads(each) for each in found], bool)

    def _witnesses(self, among: Selection | None) -> list[tuple[int, int]]:
        positive, negative = map(list, self._item_examples.values())
        kinds = [label.kind for label in self.state.labels.values()]
        recipe, fitter = self._recipe_with(positive, negative), self.source.fitter
        return witnesses(fitter, recipe, self.read, self.snapshot, self.named, kinds, among)

    @cached_property
    def examples(self) -> Examples:
        """A label on a file has the rows of the parts that were chosen to speak for it."""
        if not len(self.named.parts):
            return self._item_examples
        examples = {kind: dict(by_row) for kind, by_row in self._item_examples.items()}
        labels = list(self.state.labels.items())
        among = self.snapshot.passing(WHOLE) if self.ignores_regions else None
        for row, at in self._witnesses(among):
            item_id, label = labels[at]
            examples[label.kind][row] = item_id
        return {kind: dict(sorted(by_row.items())) for kind, by_row in examples.items()}

    @cached_property
    def _standing_rows(self) -> Ints:
        """The row ids at `labelled`, or 0."""
        rows, found = np.zeros(len(self.labelled), np.int64), self.labelled >= 0
        rows[found] = self.snapshot.column("row", self.labelled[found])
        return rows

    @cached_property
    def _labelled_rows(self) -> dict[int, int]:
        """The positions at `labelled`, by row id."""
        return dict(zip(self._standing_rows.tolist(), self.labelled.tolist(), strict=True))

    @cached_property
    def _item_examples(self) -> Examples:
        rows, labels = self._standing_rows.copy(), self.state.labels
        if self.moment.revision < self.snapshot.collection.revision:
            rows = self._rows_at_moment(rows)
        rows[self.named.owners] = 0
        examples: Examples = {"positive": {}, "negative": {}}
        for row, item_id in sorted(zip(rows.tolist(), labels, strict=True)):
            if row and labels[item_id].kind in examples:
                examples[labels[item_id].kind][row] = item_id
        return examples

    @cached_property
    def kept(self) -> dict[int, tuple[str | None, Label]]:
        """By negative row id, rising: what teaches through the vectors that a concept has kept."""
        if (origin := self.state.settings.origin) is None:
            return {}
        labels = self.state.labels
        absent = labels.keys() - {key for each in self.examples.values() for key in each.values()}
        found = self.source.fitter.kept.standing_in(origin, self.snapshot.collection, absent)
        now = {
            row: (key, labels[key] if key else each) for row, (key, each) in sorted(found.items())
        }
        return {row: each for row, each in now.items() if each[1].kind != "skip"}

    def rows(self, kind: LabelKind) -> list[int]:
        """The row ids of all that teaches as a positive or as a negative, in rising order."""
        return [row for row, (_, each) in self.kept.items() if each.kind == kind] + [
            *self.examples[kind]
        ]

    def taught(self, kind: LabelKind) -> int:
        """How many labels of this kind teach. One on a file counts once."""
        kept = [key or row for row, (key, each) in self.kept.items() if each.kind == kind]
        return len({*kept, *self.examples[kind].values()})

    def _weights(self) -> list[float]:
        """Of `rows`, the positives first. Empty if all are 1."""
        weights = self.state.weights
        kept = {
            row: weights.get(key, 1.0) if key else label.weight
            for row, (key, label) in self.kept.items()
        }
        if not weights and set(kept.values()) <= {1.0}:
            return []
        return [
            kept[row] if row < 0 else weights.get(ids[row], 1.0)
            for kind, ids in self.examples.items()
            for row in self.rows(kind)
        ]

    def _rows_at_moment(self, rows: Ints) -> Ints:
        """The row ids that the labelled items had at the cursor's moment, or 0."""
        moment, hashes = self.moment, id_hashes(list(self.state.labels)).tolist()
        with self.source.catalog.read() as connection:
            former = tombstone_table.former_rows(
                connection, self.snapshot.collection.id, hashes, moment.revision, moment.next_row
            )
        old = np.where(rows < moment.next_row, rows, 0).tolist()
        rows = np.array([former.get(h, row) for h, row in zip(hashes, old, strict=True)], np.int64)
        rows[np.flatnonzero(np.unpackbits(np.frombuffer(moment.ignored, np.uint8)))] = 0
        return rows

    @cached_property
    def recipe(self) -> Recipe:
        recipe = self._recipe_with(self.rows("positive"), self.rows("negative"))
        recipe.weights = self._weights()
        recipe.origin = self.state.settings.origin if self.kept else None
        recipe.by_best_region = self.compares_files and not self.ignores_regions
        return recipe

    def _recipe_with(self, positive: list[int], negative: list[int]) -> Recipe:
        collection, settings = self.snapshot.collection, self.state.settings
        query, text = self.source.queries.resolve(collection, settings.query)
        return Recipe(
            collection_id=collection.id,
            generation=collection.generation,
            features=collection.features,
            profile_revision=self.moment.profile_revision,
            space=self.moment.space,
            ranker=settings.ranker,
            parameters=RankerParameters(**settings.parameters),
            seed=settings.seed,
            positive=positive,
            negative=negative,
            query=query,
            text=text,
            unwanted=self.source.queries.unwanted(collection, settings.query),
        )

    def read(self, rows: Sequence[int]) -> Vectors:
        positions: Ints = np.array([self._labelled_rows.get(row, -1) for row in rows], np.int64)
        if (positions < 0).any():
            positions = self.snapshot.locate("row", np.array(rows, np.int64))
        if (positions >= 0).all():
            return self.snapshot.vectors(positions)
        return self.source.fitter.stored_vectors(self.snapshot.collection.features, rows)

    @cached_property
    def fitted(self) -> Fitted:
        """Only for a collection that has items."""
        return self.source.fitter.fit(self.recipe, self.read)

    def exact_scores(self, positions: Ints) -> Floats:
        """Of rising positions. Every replica gets the same, and keeps them for the next page."""
        key, model = self.fitted.key, self.fitted.model
        return remembered_scores(self.source.results, key, model, self.snapshot, positions)

    @property
    def is_taught(self) -> bool:
        """Whether the search has items, and knows something of what is wanted."""
        recipe, items = self.recipe, self.snapshot.collection.item_count
        return bool(items and (recipe.positive or recipe.query or recipe.text))

    def check_taught(self) -> None:
        if not self.is_taught:
            lack = "has lost its matches: their items are gone"
            lack = lack if self.state.ids("positive") else "knows of no match yet"
            raise Conflict(f"the session {lack}; give it a positive or a query first")
