"""Turning the new matches of concepts into events. It needs the index, so query replicas do it."""

from dataclasses import dataclass
from functools import partial

from warmer.engine.access.lookup import read_collection
from warmer.engine.outcomes.concept_scoring import ConceptScoring, Wanted
from warmer.engine.periodic import guarded
from warmer.engine.stamps import event_body
from warmer.schemas import limits
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import Matches
from warmer.schemas.problems import Conflict, Invalid, NotFound
from warmer.storage.catalog import webhook_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.webhook_table import Watch

# Links would expire while an event waits, and metadata could outlive its item there.
_TOLD = {"id", "score", "probability", "parent", "time", "end", "region"}


@dataclass(frozen=True)
class MatchWatcher:
    catalog: Catalog
    scoring: ConceptScoring

    def run(self) -> None:
        """One page of matches for each watch, so that a bulk load holds up no other."""
        with self.catalog.read() as connection:
            every = webhook_table.every(connection)
            wanting = [each.id for each in every if "concept.matched" in each.events]
            if not wanting:
                return
            new = webhook_table.unwatched(connection, wanting)
        for watch in new:
            with self.catalog.write() as tx:
                webhook_table.add_watch(tx, watch)
        with self.catalog.read() as connection:
            behind = webhook_table.behind(connection)
        for watch, tenant, collection in behind:
            guarded(partial(self._announce, watch, Caller(tenant=tenant), collection))

    def _announce(self, watch: Watch, caller: Caller, collection: str) -> None:
        """The event commits together with the watch's new place."""
        error = None
        try:
            page = self._page(watch, caller, collection)
        except NotFound:  # it has just been deleted
            return
        except Conflict as refusal:  # the concept's feature has been dropped
            revision = read_collection(self.catalog, caller, collection).revision
            page = Matches(revision=revision, total=0, filter=None, results=[], next_cursor=None)
            error = str(refusal)
        items = [hit.model_dump(include=_TOLD) for hit in page.results]
        data = {"collection": collection, "concept": watch.concept, "items": items}
        reached = watch.revision if page.next_cursor else page.revision
        with self.catalog.write() as tx:
            if webhook_table.move_watch(tx, watch, reached, page.next_cursor) and (items or error):
                body = event_body("concept.matched", data)
                webhook_table.add_delivery(tx, watch.webhook_id, body, error)

    def _page(self, watch: Watch, caller: Caller, collection: str) -> Matches:
        wanted = Wanted(collection, watch.concept)
        read = partial(
            self.scoring.matches, caller, wanted, watch.revision, limits.PAGE, with_edits=True
        )
        try:
            return read(watch.cursor or None)
        except Invalid:  # the concept has been saved again since the page before
            return read(None)
