"""Using a saved concept: scoring vectors, files and the collection's items, here or as ONNX."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from hashlib import blake2b
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.lookup import find_concept, read_collection
from warmer.engine.access.signing import Signer, read_cursor, write_cursor
from warmer.engine.collections import vectors
from warmer.engine.collections.naming import Visible
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.labels.state import EMPTY, State
from warmer.engine.outcomes.event_counts import Counting, Judge, count_events
from warmer.engine.outcomes.unlike import NewMaterial, Taught, taught_in
from warmer.engine.outcomes.verdicts import firm_view
from warmer.engine.ranking import by_file, scoring
from warmer.engine.ranking.grouping import first_of_each
from warmer.engine.ranking.queries import Encode
from warmer.engine.ranking.reopening import counterparts, inherit, origin_of
from warmer.engine.ranking.views import View, Views
from warmer.engine.ranking.word_matches import WordMatches
from warmer.engine.ranking.wording import KeptWording, lifted
from warmer.learning.arrays import Bools, Floats, Ints, Vectors, count, take
from warmer.learning.estimates.novelty import FEWEST_KNOWN, FEWEST_TESTED, unlike_sets
from warmer.learning.estimates.probabilities import Belief, Calibration
from warmer.learning.models import saving
from warmer.learning.models.model import Model
from warmer.schemas.encoding import Encoding
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import EventCounts, Match, Matches, Score, Scores
from warmer.schemas.problems import Conflict, Forbidden, Invalid
from warmer.storage.catalog import example_table, item_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.concept_table import ConceptRecord
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.example_table import KeptSettings

NO_PROBABILITIES = (
    "This concept was saved before Warmer gave probabilities, and did not keep what they are "
    "computed from. Its scores and cut-off are unchanged. Save its session again to get them."
)
CANNOT_TELL = (
    "Warmer cannot tell whether new items are like those that the concept was taught on, since "
    f"its collection has fewer than {FEWEST_KNOWN} of those"
)
NO_RANGES = (
    "this concept was saved before Warmer gave ranges for counts; reopen it or its session, and "
    "save that again, to get them"
)


class Wanted(NamedTuple):
    """By default a concept's latest version."""

    collection: str
    concept: str
    version: int | None = None


@dataclass(frozen=True, eq=False)
class _Loaded:
    """`key` names the model in caches. The first release kept no `settings`."""

    collection: Collection
    record: ConceptRecord
    settings: KeptSettings | None
    key: bytes
    model: Model
    calibration: Calibration | None

    @property
    def cutoff(self) -> float:
        return self.record.summary.cutoff

    @property
    def note(self) -> str | None:
        return None if self.calibration else NO_PROBABILITIES

    @property
    def belief(self) -> Belief | None:
        curves = self.settings and self.settings.curves
        return Belief(self.calibration, np.array(curves)) if self.calibration and curves else None

    def probabilities(self, scores: Floats) -> list[float] | None:
        return self.calibration.probabilities(scores).tolist() if self.calibration else None

    def parse(self, sets: Sequence[dict[str, Any]]) -> Vectors:
        features = self.record.features
        parsed = vectors.parse_sets(features, features, sets, lambda index: f"vectors[{index}]")
        return {feature.name: array for feature, (_, array) in parsed.items()}

    def score(self, arrays: Vectors) -> list[Score]:
        scores = scoring.stable_scores(self.model, arrays)
        pairs = zip_longest(scores.tolist(), self.probabilities(scores) or ())
        return [Score(score=s, match=s >= self.cutoff, probability=p) for s, p in pairs]


@dataclass(frozen=True)
class ConceptScoring:
    catalog: Catalog
    signer: Signer
    views: Views
    encode: Encode

    def _load(self, caller: Caller, wanted: Wanted) -> _Loaded:
        with self.catalog.read() as connection:
            collection, record = find_concept(connection, caller, *wanted)
            set_id = record.example_set
            settings = example_table.settings(connection, set_id) if set_id else None
        key = blake2b(record.model, digest_size=16).digest()
        model = self.views.results.get(key, len(record.model), lambda: saving.load(record.model))
        stored = record.summary.calibration
        calibration = Calibration(**stored.model_dump()) if stored else None
        return _Loaded(collection, record, settings, key, model, calibration)

    def score_vectors(
        self, caller: Caller, wanted: Wanted, sets: Sequence[dict[str, Any]]
    ) -> Scores:
        loaded = self._load(caller, wanted)
        return Scores(scores=loaded.score(loaded.parse(sets)), note=loaded.note)

    def score_files(
        self, caller: Caller, wanted: Wanted, files: Sequence[tuple[str, str]]
    ) -> Scores:
        """`files` are names and base64 contents. One that cannot be read fails alone."""
        loaded = self._load(caller, wanted)
        features = loaded.record.features
        only_whole = loaded.settings and loaded.settings.ignores_regions
        if lacking := [feature.name for feature in features if not feature.encoder]:
            raise Invalid(
                f"the feature {lacking[0]!r} has no encoder for files; send vectors instead"
            )
        definitions = [asdict(feature) for feature in features]
        find_taught = cache(partial(self._taught, caller, loaded))

        def is_unlike(wholes: Vectors) -> bool:
            if count(wholes) < FEWEST_TESTED or not (taught := find_taught()):
                return False
            strangeness = taught.known.strangeness(wholes)
            return bool(len(unlike_sets(strangeness, np.zeros(len(strangeness), int))))

        def score(file_name: str, content: str) -> Score:
            try:
                parts = self.encode(Encoding(features=definitions, file=content)).pieces
            except Invalid as error:
                return Score(score=None, match=False, id=file_name, error=str(error))
            parts = [part for part in parts if not (only_whole and part.region)]
            scores = loaded.score(arrays := loaded.parse([part.vectors for part in parts]))
            best = max(range(len(scores)), key=lambda index: scores[index].score or 0.0)
            place = {"id": file_name, "time": parts[best].time, "region": parts[best].region}
            unlike = is_unlike(take(arrays, np.array([not part.region for part in parts])))
            return scores[best].model_copy(update=place | {"unlike": unlike})

        return Scores(scores=[score(*file) for file in files], note=loaded.note)

    def matches(
        self,
        caller: Caller,
        wanted: Wanted,
        since: int,
        limit: int,
        cursor: str | None,
        within: str | None = None,
        with_edits: bool = False,
    ) -> Matches:
        """The matches whose vectors were written after revision `since`, best first.

        They are items of the collection `within`, or else of the concept's own. As in its session,
        they keep to the filter and the labels, and are files if the search counted files.
        `with_edits` adds those edited since then, if metadata can decide whether an item matches.
        """
        loaded = self._load(caller, wanted)
        view = self._firm_search(caller, loaded, within)
        snapshot, collection = view.snapshot, view.snapshot.collection
        purpose = f"matches {collection.id} {loaded.key.hex()} {since}"
        first_page: list[Any] = [collection.revision, None]
        revision, after = read_cursor(self.signer, purpose, cursor, first_page)

        edited: Ints = np.arange(0)
        if with_edits and loaded.settings and (loaded.settings.filter or loaded.settings.wording):
            with self.catalog.read() as connection:
                edited = item_table.edited_between(connection, collection.id, since, revision)
        positions, keys, scores, confirmed = self._matching(loaded, view, since, revision, edited)
        chosen, last = scoring.page_after(scores, keys, after, limit)
        positions, scores = positions[chosen], scores[chosen]
        is_own = (by_file.keys(view, positions) == keys[chosen]).tolist()
        found = zip(snapshot.documents(positions), is_own, strict=True)
        hits = Links(self.signer, caller, collection.id).hits(
            [each if own else documents.of_its_file(each) for each, own in found],
            scores.tolist(),
            loaded.probabilities(scores),
        )
        new = None if cursor else self._new(loaded, view, since)
        return Matches(
            revision=revision,
            total=len(keys),
            filter=view.state.settings.filter,
            results=[
                Match(**dict(hit, probability=1.0 if sure else hit.probability), confirmed=sure)
                for hit, sure in zip(hits, confirmed[chosen].tolist(), strict=True)
            ],
            next_cursor=last and write_cursor(self.signer, purpose, [revision, last]),
            note=loaded.note,
            warnings=new.find(view.eligible()).warnings if new else [],
        )

    def count_events(
        self, caller: Caller, wanted: Wanted, asked: Counting, since: int, within: str | None
    ) -> EventCounts:
        loaded = self._load(caller, wanted)
        view = self._firm_search(caller, loaded, within)
        score = partial(self._scores, loaded, view.snapshot)
        judge = Judge(
            partial(scoring.against, score, cutoff=loaded.cutoff), loaded.cutoff, loaded.belief
        )
        counts = count_events(view, judge, asked, new := self._new(loaded, view, since), since)
        counts.warnings += [NO_RANGES] * (not judge.belief) + [CANNOT_TELL] * (not new)
        return counts

    def _scores(
        self, loaded: _Loaded, snapshot: Snapshot, rising: Ints, exact: bool = True
    ) -> Floats:
        results, key = self.views.results, loaded.key
        scores = scoring.remembered_scores(results, key, loaded.model, snapshot, rising, exact)
        if not (loaded.settings and loaded.settings.wording):
            return scores
        kept = KeptWording(**loaded.settings.wording)
        return lifted(kept.curve, scores, WordMatches(snapshot, kept, results).lifts(rising))

    def _taught(self, caller: Caller, loaded: _Loaded) -> Taught | None:
        """A concept outlives a feature that its collection drops, but the items' vectors do not."""
        home, features = loaded.collection, loaded.record.features
        if len(counterparts(features, home, home)) < len(features):
            return None
        view = self._firm_search(caller, loaded, None)
        return taught_in(view, features, loaded.record.summary.revision)

    def _new(self, loaded: _Loaded, view: View, since: int) -> NewMaterial | None:
        if not (taught := self._taught(view.caller, loaded)):
            return None
        is_home = view.snapshot.collection.id == loaded.collection.id
        return NewMaterial(view, taught.known, max(since, taught.revision if is_home else 0))

    def _firm_search(self, caller: Caller, loaded: _Loaded, within: str | None) -> View:
        target = read_collection(self.catalog, caller, within) if within else loaded.collection
        return firm_view(self._search(caller, loaded, self.views.replica.snapshot(target)))

    def _search(self, caller: Caller, loaded: _Loaded, snapshot: Snapshot) -> View:
        """The concept's search as it stands in a collection. It teaches no model.

        Its candidates are left behind, since no item that is added later could be among them.
        """
        home, record, saved = loaded.collection, loaded.record, loaded.settings
        collection, kept = snapshot.collection, self.views.fitter.kept
        pairs = counterparts(record.features, home, collection)
        if gone := [feature.name for feature in record.features if feature not in pairs]:
            lack = f"which {collection.name!r} lacks with the same length, distance and encoder"
            lack = "which has been dropped" if collection.id == home.id else lack
            raise Conflict(f"the concept needs the feature {gone[0]!r}, {lack}")
        if saved is None:
            return View(self.views, caller, snapshot, EMPTY)
        origin, visible = origin_of(caller, home, record, pairs), Visible(snapshot, caller.filter)
        settings, labelled, corrections = inherit(kept, visible, saved, origin, pairs)
        settings = settings.model_copy(update={"candidates": None})
        state = State(0, settings, [labelled.labels, corrections])
        only_whole = saved.ignores_regions
        if only_whole is None and collection.id != home.id and home.has_regions:
            # Only its labelled items can tell, and they are in its own collection.
            at_home = self._search(caller, loaded, self.views.replica.snapshot(home))
            only_whole = at_home.ignores_regions
        return View(self.views, caller, snapshot, state, only_whole=only_whole)

    def _matching(
        self, loaded: _Loaded, view: View, since: int, revision: int, edited: Ints
    ) -> tuple[Ints, Ints, Floats, Bools]:
        """Of each match: its best item's position, its key, its score, and if it is confirmed."""
        snapshot, undecided = view.snapshot, by_file.undecided(view).positions()

        def is_new(positions: Ints) -> Bools:
            written = snapshot.column("written", positions)
            is_written = (written > since) & (written <= revision)
            if not len(edited):
                return is_written
            return is_written | np.isin(snapshot.column("row", positions), edited)

        scores_at = partial(self._scores, loaded, snapshot)
        undecided = undecided[is_new(undecided)]
        predicted = undecided[scoring.against(scores_at, undecided, loaded.cutoff) >= loaded.cutoff]
        sure, sure_keys = by_file.confirming(view)
        positions = np.append(sure, predicted)
        keys = np.append(sure_keys, by_file.keys(view, predicted))
        rising, places = np.unique(positions, return_inverse=True)
        scores = scores_at(rising)[places]
        order = scoring.ordered(scores, snapshot.column("key", positions))
        order = order[is_new(positions[order])]
        best = order[first_of_each(keys[order])]
        return positions[best], keys[best], scores[best], best < len(sure)

    def as_onnx(self, caller: Caller, wanted: Wanted) -> bytes:
        # Loaded on demand, so that a query replica does not pay its memory otherwise.
        from warmer.learning.models.onnx_export import to_onnx

        if caller.filter:
            raise Forbidden(
                "a model holds vectors from the whole collection, which your key may not read"
            )
        loaded = self._load(caller, wanted)
        curve = asdict(loaded.calibration) if loaded.calibration else None
        return to_onnx(loaded.model, loaded.cutoff, curve)
