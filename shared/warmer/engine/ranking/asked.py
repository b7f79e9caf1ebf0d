"""Joining what a session has asked with what people have answered, for its estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from warmer.backports import cached_property
from warmer.engine.collections.naming import as_array
from warmer.engine.ranking.examples import Labelled
from warmer.engine.ranking.recipes import Fitted
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats
from warmer.learning.estimates.answers import Answer, Way
from warmer.storage.catalog import asking_table, audit_table
from warmer.storage.catalog.asking_table import Asking
from warmer.storage.catalog.database import Catalog

LEAST_ANSWERED = 0.7
"""A batch or an audit counts once this share of it is answered. People mark the matches first."""

_REDEFINING = ("query", "ranker", "parameters", "filter", "candidates", "group_by")
"""After a change to one of these settings, a score means something else than it did."""

_ASKING_BYTES = 2000

Said = dict[int, tuple[bool, float]]
"""By key: whether it matches, and how much that counts. A skip counts 0."""


def asking(
    fitted: Fitted, version: int, keys: Sequence[int], ways: Sequence[Way], scores: Floats
) -> Asking:
    """The record of a batch or an audit. Before anything is wanted, a score says nothing."""
    evidence = fitted.evidence()
    items = zip(keys, ways, evidence.levels(scores).round(4).tolist(), strict=True)
    labels = evidence.positives + evidence.negatives
    return Asking(version, labels, list(items) if evidence.is_taught else [])


@dataclass(frozen=True, eq=False)
class Asked:
    """Like labels, answers count only if the caller may see their items."""

    catalog: Catalog
    results: ResultCache
    session_id: str | None
    labelled: Labelled
    latest: int | None

    def answers(self, audited_before: float = np.inf) -> list[Answer]:
        """Oldest first. Only audits that were drawn before this version of the session count."""
        counted: dict[tuple[int, bool], Answer] = {}
        for version, labels, items in self._askings:
            is_audit = items[0][1] == "audited"
            if is_audit and version >= audited_before:
                continue
            said = self._in_audits if is_audit else self._in_labels
            answered = [each for each in items if each[0] in said]
            for key, way, level in answered if len(answered) >= LEAST_ANSWERED * len(items) else ():
                counted[key, is_audit] = Answer(cast(Way, way), level, labels, *said[key])
        return [each for each in counted.values() if each.weight]

    @cached_property
    def _askings(self) -> list[Asking]:
        if (session_id := self.session_id) is None:
            return []
        if (number := self.latest) is None:
            with self.catalog.read() as connection:
                number = asking_table.latest(connection, session_id)
        key = "askings", session_id
        known, askings = self.results.peek(key, (0, list[Asking]()))
        if known < number:
            with self.catalog.read() as connection:
                askings = asking_table.read(connection, session_id)
            self.results.put(key, min(number, asking_table.KEPT) * _ASKING_BYTES, (number, askings))
        state = self.labelled.state
        since = max(state.set_at.get(name, 0) for name in _REDEFINING)
        return [each for each in askings if since <= each.version <= state.version]

    @cached_property
    def _in_labels(self) -> Said:
        state, positions = self.labelled.state, self.labelled.positions
        keys = units = as_array(state.labels)[positions >= 0]
        if state.settings.by_file:
            units = self.labelled.visible.snapshot.files(positions[positions >= 0])
        said: Said = {}
        for key, unit in zip(keys.tolist(), units.tolist(), strict=True):
            kind = state.labels[key].kind
            weight = state.weights.get(key, 1.0) if kind != "skip" and state.decides(key) else 0.0
            own = bool(weight) and kind == "positive", min(weight, 1.0)
            said[unit] = max(said.get(unit, own), own)  # one matching part decides its file
        return said

    @cached_property
    def _in_audits(self) -> Said:
        with self.catalog.read() as connection:
            found = audit_table.answers_of(connection, [self.session_id or ""])
        latest = {key: (answer.matches, 1.0) for _, key, answer in found}
        positions = self.labelled.visible.locate(latest).standing().tolist()
        return {key: x for (key, x), at in zip(latest.items(), positions, strict=True) if at >= 0}
