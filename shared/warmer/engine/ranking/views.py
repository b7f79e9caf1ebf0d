"""A view: a search's state laid over a snapshot, as one caller sees it."""

from dataclasses import dataclass, replace

import numpy as np

from warmer.backports import cached_property
from warmer.engine.access.fields import check_settings, may_see
from warmer.engine.collections.absent_fields import absent_fields
from warmer.engine.collections.naming import Visible, as_array
from warmer.engine.collections.time_fields import check_times
from warmer.engine.index.replica import Replica
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.labels.opinions import Round
from warmer.engine.labels.state import Keyed, State, requested_labels
from warmer.engine.ranking.asked import Asked
from warmer.engine.ranking.cursors import Moment
from warmer.engine.ranking.examples import Examples, Labelled, are_regions
from warmer.engine.ranking.queries import QueryEncoder, lost_starts
from warmer.engine.ranking.rankings import Ranking
from warmer.engine.ranking.recipes import Fitter, Recipe
from warmer.engine.ranking.reopening import reopen
from warmer.engine.ranking.word_matches import fields_for, wording_of
from warmer.engine.ranking.wording import Wording
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Ints
from warmer.learning.estimates.probabilities import Belief
from warmer.learning.models.model import RankerParameters
from warmer.schemas.filters import OWN_FIELDS, named_fields
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict
from warmer.schemas.sessions import NewSession, SessionSettings
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Settings
from warmer.storage.hashes import id_hashes
from warmer.storage.segments.terms import WHOLE


@dataclass(frozen=True)
class Views:
    """Makes views, and holds what they all need."""

    catalog: Catalog
    replica: Replica
    queries: QueryEncoder
    fitter: Fitter
    results: ResultCache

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
        visible, typed = Visible(snapshot, caller.filter), requested_labels(request)
        keys = visible.keys_of(typed)
        if since:  # an item may have gone since the first page
            typed = {each: label for each, label in typed.items() if each in keys}
        labels, ids = Keyed.of(typed, keys)
        settings = self.settings(caller, visible, request, set(SessionSettings.model_fields))
        if request.concept:
            saved, inherited = reopen(self.fitter.kept, caller, visible, request)
            labels, ids = inherited.labels | labels, inherited.ids | ids
            changed = set(request.model_fields_set)
            changed |= {"candidate_scores", "candidate_keys"} if "candidates" in changed else set()
            changed |= {"by_file"} if "group_by" in changed else set()
            kept = saved.model_fields_set - changed
            settings = settings.model_copy(update={name: getattr(saved, name) for name in kept})
        is_said = "group_by" in request.model_fields_set or settings.group_by
        if snapshot.collection.has_regions and not is_said:  # or one picture would fill a page
            settings = settings.model_copy(update={"group_by": "parent", "by_file": True})
        first = Round(0, labels, [ids[key] for key in labels], None, None, is_opinion=False)
        state = State(0, settings, [labels], [first])
        state.check_size()
        return View(self, caller, snapshot, state, None, since)

    def settings(
        self, caller: Caller, visible: Visible, request: SessionSettings, names: set[str]
    ) -> Settings:
        """These fields of a request as they are stored, and no others set."""
        check_times(visible, request.filter, *(boost.filter for boost in request.boost or ()))
        values = request.model_dump(include=names - {"query"})
        if "query" in names:
            values["query"] = request.query and self.queries.prepare(caller, visible, request.query)
        if "group_by" in names:
            values["by_file"] = request.group_by == "parent"
        if "candidates" in names:
            given = request.candidates
            keys = visible.keys_of(given or ())
            values["candidates"] = None if given is None else list(given)
            values["candidate_keys"] = None if given is None else [keys.get(i, -1) for i in given]
            values["candidate_scores"] = list(given.values()) if isinstance(given, dict) else None
        return Settings(**values)


@dataclass(frozen=True, eq=False)
class View:
    """It joins the steps of a round. With `since`, the model is that of a cursor's moment."""

    source: Views
    caller: Caller
    snapshot: Snapshot
    state: State
    session_id: str | None = None
    since: Moment | None = None
    only_whole: bool | None = None  # `ignores_regions`, if the model is not fitted to these labels
    latest_asking: int | None = None  # if it came with the session

    @property
    def visible(self) -> Visible:
        return Visible(self.snapshot, self.caller.filter)

    @cached_property
    def labelled(self) -> Labelled:
        return Labelled(self.visible, self.state)

    @cached_property
    def moment(self) -> Moment:
        moment = Moment.of(self.labelled, self.since)
        return replace(moment, wording=self.wording) if self.wording else moment

    @cached_property
    def wording(self) -> Wording | None:
        """A cursor keeps its own, since every write changes how rare a word is."""
        if self.since is None:
            return wording_of(self.source.results, self.caller, self.labelled)
        kept = self.since.wording
        return kept and kept.model_copy(update={"fields": fields_for(self.caller)})

    @cached_property
    def examples(self) -> Examples:
        collection, settings, queries = (
            self.snapshot.collection,
            self.state.settings,
            self.source.queries,
        )
        query, text = queries.resolve(collection, settings.query)
        start = Recipe(
            collection_id=collection.id,
            generation=collection.generation,
            features=collection.features,
            profile_revision=self.moment.profile_revision,
            space=self.moment.space,
            ranker=settings.ranker,
            parameters=RankerParameters(**settings.parameters),
            seed=settings.seed,
            query=query,
            text=text,
            is_typed=bool(settings.query and settings.query.text and not settings.query.without),
            unwanted=queries.unwanted(collection, settings.query),
            wording=self.wording,
        )
        origin, rows = settings.origin, self.moment.rows_of(self.labelled, self.source.catalog)
        # Nothing tells whether an item that is gone would pass another caller's filter.
        if origin and self.caller.filter and origin.opened_by != self.caller.principal:
            origin = None
        return Examples(self.labelled, rows, start, origin, self.source.fitter)

    @cached_property
    def asked(self) -> Asked:
        stores = self.source.catalog, self.source.results
        return Asked(*stores, self.session_id, self.labelled, self.latest_asking)

    @cached_property
    def ranking(self) -> Ranking:
        """Only for a collection that has items."""
        recipe, results = self.examples.recipe, self.source.results
        fitted, settings = self.source.fitter.fit(recipe, self.examples.read), self.state.settings
        seen = self.candidates, self.caller.filter
        return Ranking(self.snapshot, settings, recipe, fitted, *seen, results, self.asked.answers)

    @cached_property
    def candidates(self) -> Ints:
        """The position of each, or -1. One whose item is gone, or was not there, goes by its id."""
        ids = self.state.settings.candidates or []
        positions = self.visible.items(as_array(self.state.settings.candidate_keys or ()))
        if len(lost := np.flatnonzero(positions < 0)):
            positions[lost] = self.visible.items(id_hashes([ids[at] for at in lost]), "id_hash")
        return positions

    def judged_belief(self) -> Belief:
        """For the default cut-off, which an audit must not move while the labels stay the same."""
        ranking, answers = self.ranking, self.asked.answers(audited_before=self.state.version)
        return ranking.belief if answers == ranking.answers() else ranking.fitted.belief(answers)

    @property
    def ignores_regions(self) -> bool:
        if self.only_whole is not None:
            return self.only_whole
        return self.state.settings.by_file and self.examples.ignores_regions

    def eligible(self) -> Selection:
        """What passes the search's and the key's filters, labelled or not."""
        self.check_fields()
        settings = self.state.settings
        passing = self.visible.passing(settings.filter, WHOLE if self.ignores_regions else None)
        return passing if settings.candidates is None else passing.only(self.candidates)

    @cached_property
    def unlabelled(self) -> Selection:
        """The parts of a positive file stay, since any may match, unless files are ranked."""
        located, is_grouped = self.labelled.located, self.state.settings.group_by == "parent"
        eligible, closed = self.eligible(), [located.items]
        if len(located.parts):
            closed.append(located.parts[self.labelled.has("negative")[located.owners] | is_grouped])
        if is_grouped:
            # The next best region of a picture overlaps the one that was marked, or adjoins it.
            marked = self.labelled.present("positive")
            marked = marked[eligible.has(marked)]
            files = self.snapshot.files(marked[are_regions(self.snapshot, marked)])
            closed.append(self.snapshot.in_files(files))
        return eligible.without(np.concatenate(closed))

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

    @property
    def is_taught(self) -> bool:
        """Whether the search has items, and knows something of what is wanted."""
        return bool(self.snapshot.collection.item_count and self.examples.recipe.knows_a_match)

    def check_taught(self) -> None:
        if not self.is_taught:
            lack = "has lost its matches: their items are gone, or all their parts are negative"
            lack = lack if self.state.keys("positive") else "knows of no match yet"
            raise Conflict(f"the session {lack}; give it a positive or a query first")
