"""Making a user's token, once its filter has been held against the items."""

from contextlib import suppress
from dataclasses import dataclass

from warmer.engine.access import tokens
from warmer.engine.access.open_conditions import Premise, check_all_met, premises
from warmer.engine.access.signing import Signer
from warmer.engine.collections.naming import Visible
from warmer.engine.collections.time_fields import check_times
from warmer.engine.index.replica import Replica
from warmer.schemas.filters import COMPARISONS, conditions
from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.schemas.tokens import NewToken, Token
from warmer.storage.catalog import collection_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.segments.times import read_time


@dataclass(frozen=True)
class Grants:
    catalog: Catalog
    signer: Signer
    replica: Replica

    def create_token(self, caller: Caller, request: NewToken) -> Token:
        bounds = (each for _, name, each in conditions(request.filter or {}) if name in COMPARISONS)
        if any(isinstance(each, str) and not read_time(each) for each in bounds):
            for collection in self._named(caller, request):
                with suppress(NotFound):  # it was deleted meanwhile
                    check_times(
                        Visible(self.replica.peek(collection), caller.filter), request.filter
                    )
        if needed := list(premises(request.filter)):
            check_all_met(self._unmet(caller, request, needed), "shown")
        return tokens.create(self.catalog, self.signer, caller, request)

    def _named(self, caller: Caller, request: NewToken) -> list[Collection]:
        with self.catalog.read() as connection:
            found = collection_table.of_tenant(connection, caller.tenant)
        names = request.collections
        return [each for each in found if each.item_count and (names == "*" or each.name in names)]

    def _unmet(self, caller: Caller, request: NewToken, unmet: list[Premise]) -> list[Premise]:
        """A product asks for the same filter again and again.

        So a collection that meets a premise stays held, and those that are held are asked first.
        """
        for collection in sorted(
            self._named(caller, request), key=self.replica.holds, reverse=True
        ):
            with suppress(NotFound):  # it was deleted meanwhile
                snapshot = self.replica.peek(collection)
                if met := [p for p in unmet if snapshot.passing(caller.filter, p.clause)]:
                    self.replica.snapshot(collection)
                    unmet = [p for p in unmet if p not in met]
            if not unmet:
                break
        return unmet
