"""Making a user's token, once its filter has been held against the items."""

from dataclasses import dataclass

from warmer.engine.access import tokens
from warmer.engine.access.open_conditions import check_all_met, premises
from warmer.engine.access.signing import Signer
from warmer.engine.index.replica import Replica
from warmer.schemas.keys import Caller
from warmer.schemas.tokens import NewToken, Token
from warmer.storage.catalog import collection_table
from warmer.storage.catalog.database import Catalog


@dataclass(frozen=True)
class Grants:
    catalog: Catalog
    signer: Signer
    replica: Replica

    def create_token(self, caller: Caller, request: NewToken) -> Token:
        if unmet := list(premises(request.filter)):
            with self.catalog.read() as connection:
                collections = collection_table.of_tenant(connection, caller.tenant)
            for each in collections:
                if unmet and (request.collections == "*" or each.name in request.collections):
                    snapshot = self.replica.snapshot(each)
                    unmet = [p for p in unmet if not snapshot.passing(caller.filter, p.clause)]
        check_all_met(unmet, "shown")
        return tokens.create(self.signer, caller, request)
