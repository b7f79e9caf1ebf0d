"""The labels of a session that are most likely to be slips."""

from dataclasses import dataclass

import numpy as np

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.signing import Signer
from warmer.engine.collections.naming import as_array
from warmer.engine.labels.opinions import is_disputed
from warmer.engine.ranking import candidates
from warmer.engine.ranking.grouping import first_of_each
from warmer.engine.ranking.scoring import ordered
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.second_opinions import as_opinions
from warmer.learning.estimates import doubts
from warmer.schemas import sessions as schemas
from warmer.schemas.keys import Caller


@dataclass(frozen=True)
class Doubts:
    signer: Signer
    log: SessionLog

    def list_worst(self, caller: Caller, session_id: str, limit: int) -> schemas.Doubts:
        view = self.log.open(caller, session_id).view
        snapshot, recipe, allowed = view.snapshot, view.examples.recipe, view.unlabelled
        rows = np.array(recipe.positive + recipe.negative, np.int64)
        positions = snapshot.locate("row", rows[rows > 0])
        if not len(positions):
            return schemas.Doubts(version=view.state.version, results=[])
        best = positions[:0]
        if allowed:
            best = candidates.head(view.ranking, allowed, reorder=False).positions[
                : doubts.SURROUNDINGS
            ]
        fitted = view.ranking.fitted
        chances = np.concatenate(
            doubts.slip_chances(fitted.profile, fitted.feedback, snapshot.vectors(best))
        )
        chances = chances[rows > 0]  # a concept's kept examples are no items
        keys = [
            *view.examples.by_row["positive"].values(),
            *view.examples.by_row["negative"].values(),
        ]
        opinions = view.state.opinions
        disputed = np.array([is_disputed(opinions.get(key, ())) for key in keys])
        chances[disputed] = 1  # one of the answers is certainly wrong
        # A label on a file has several examples. It is as doubtful as the worst of a negative
        # file's, and as the best of a positive one's.
        numbers, is_positive = (
            as_array(keys),
            np.arange(len(keys)) < len(view.examples.by_row["positive"]),
        )
        order = np.argsort(np.where(is_positive, chances, -chances), kind="stable")
        telling = order[first_of_each(numbers[order])]
        telling = telling[
            [disputed[at] or not view.state.labels[keys[at]].settled for at in telling]
        ]
        worst = telling[ordered(chances[telling], numbers[telling], limit)].tolist()
        is_item = snapshot.column("key", positions[worst]) == numbers[worst]
        telling_parts = zip(snapshot.documents(positions[worst]), is_item, strict=True)
        found = [each if own else documents.of_its_file(each) for each, own in telling_parts]
        results = [
            schemas.Doubt(
                **Links(self.signer, caller, snapshot.collection.id).fields(document),
                label="positive" if index < len(view.examples.by_row["positive"]) else "negative",
                doubt=float(chances[index]),
                opinions=as_opinions(view.state.opinions_on(keys[index])),
            )
            for index, document in zip(worst, found, strict=True)
        ]
        return schemas.Doubts(version=view.state.version, results=results)
