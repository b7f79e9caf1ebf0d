"""Audits: a random sample for the user to judge, and the estimate that follows from it."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.receipts import earlier, once
from warmer.engine.access.signing import Signer, read_page
from warmer.engine.collections.naming import as_array
from warmer.engine.labels.state import requested_labels
from warmer.engine.outcomes.finishing import cutoff_of, score_unlabelled
from warmer.engine.outcomes.verdicts import firm_view
from warmer.engine.ranking import by_file
from warmer.engine.ranking.asked import asking
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog, find_session, lock_logs
from warmer.engine.stamps import new_id, timestamp
from warmer.learning.arrays import Ints
from warmer.learning.estimates import audit
from warmer.learning.estimates.answers import Way
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import Audit, AuditList, AuditSummary, Estimate, NewAudit
from warmer.schemas.problems import Invalid, NotFound
from warmer.schemas.sessions import Labels
from warmer.storage.catalog import asking_table, audit_table, mention_table
from warmer.storage.catalog.asking_table import Asking
from warmer.storage.catalog.audit_table import Answer, AuditPlan, AuditRecord, SampledStratum
from warmer.storage.catalog.database import Catalog, Connection


def _plan(view: View, request: NewAudit) -> tuple[AuditPlan, Asking]:
    cutoff, snapshot, rng = cutoff_of(view, request), view.snapshot, np.random.default_rng()
    positions, scores = score_unlabelled(view, cutoff)
    probabilities = view.ranking.calibration.probabilities(scores)
    drawn = audit.plan(scores, probabilities, cutoff, request.size, rng)

    def keys(at: Ints) -> list[int]:
        found: list[int] = by_file.keys(view, at).tolist()
        return found

    strata = [
        SampledStratum(
            population=stratum.population,
            above=stratum.above,
            probability=stratum.probability,
            keys=keys(positions[stratum.sample]),
        )
        for stratum in drawn.strata
    ]
    # Shuffled, so that an item's place does not hint at the expected answer.
    order = positions[
        rng.permutation([at for each in drawn.strata for at in each.sample]).astype(int)
    ]
    parts = zip(keys(order), snapshot.column("key", order).tolist(), strict=True)
    plan = AuditPlan(
        version=view.state.version,
        cutoff=cutoff,
        confidence=request.confidence,
        confirmed=len(by_file.confirmed(firm_view(view))),
        strata=strata,
        order=keys(order),
        ids=list(map(documents.item_id, snapshot.documents(order))),
        shown=dict(parts) if view.state.settings.by_file else {},
        key_id=view.caller.key_id,
        created_at=time.time(),
    )
    sample = np.array([at for each in drawn.strata for at in each.sample], int)
    ways: list[Way] = ["audited" for _ in sample]
    fitted = view.ranking.fitted
    return plan, asking(fitted, plan.version, keys(positions[sample]), ways, scores[sample])


def _estimate(plan: AuditPlan, answers: dict[int, Answer]) -> Estimate:
    tallies = []
    for stratum in plan.strata:
        given = [answers[key].matches for key in stratum.keys if key in answers]
        counts = len(given), sum(given)
        tallies.append(audit.Tally(stratum.population, stratum.above, *counts, stratum.probability))
    facts = tallies, plan.confirmed, plan.confidence
    return Estimate(**asdict(audit.estimate(*facts)), proved_recall=audit.proved_recall(*facts))


def _provable(plan: AuditPlan) -> float:
    above, below = (sum(x.population for x in plan.strata if x.above is s) for s in (True, False))
    return audit.provable_recall(above, below, plan.confirmed, len(plan.order), plan.confidence)


def _summary(record: AuditRecord) -> AuditSummary:
    plan = record.plan
    return AuditSummary(
        id=record.id,
        version=plan.version,
        created_at=timestamp(plan.created_at) if plan.created_at else None,
        cutoff=plan.cutoff,
        confidence=plan.confidence,
        size=len(plan.order),
        answered=len(record.answers),
    )


def _find(connection: Connection, caller: Caller, audit_id: str) -> AuditRecord:
    """Another key's audit covers items that are hidden from a key with a filter."""
    record = audit_table.find(connection, audit_id)
    if record and (not caller.filter or record.plan.key_id in (None, caller.key_id)):
        with suppress(NotFound):
            find_session(connection, caller, record.session_id)
            return record
    raise NotFound(f"there is no audit {audit_id!r}")


@dataclass(frozen=True)
class Audits:
    catalog: Catalog
    signer: Signer
    log: SessionLog

    def create(self, caller: Caller, session_id: str, request: NewAudit) -> Audit:
        if known := earlier(self.catalog, caller):
            return self.get(caller, known)
        session = self.log.open(caller, session_id)
        plan, asked = _plan(session.view, request)

        def insert() -> str:
            lock_logs(tx, session.record)
            record = AuditRecord(new_id(), session_id, plan, answers={})
            audit_table.insert(tx, record)
            asking_table.add(tx, session_id, asked)
            return record.id

        with self.catalog.write() as tx:
            created = once(tx, caller, insert)
        return self.get(caller, created)

    def get(self, caller: Caller, audit_id: str) -> Audit:
        with self.catalog.read() as connection:
            _, session_id, plan, answers = _find(connection, caller, audit_id)
        view = self.log.open(caller, session_id).view
        open_keys = (plan.shown.get(each, each) for each in plan.order if each not in answers)
        snapshot, positions = view.snapshot, view.visible.items(as_array(open_keys))
        open_items = snapshot.documents(positions[positions >= 0])
        is_answered = not open_items and bool(answers or not plan.order)
        return Audit(
            id=audit_id,
            session=session_id,
            version=plan.version,
            cutoff=plan.cutoff,
            result_size=plan.confirmed + sum(each.population for each in plan.strata if each.above),
            confidence=plan.confidence,
            size=len(plan.order),
            provable_recall=_provable(plan),
            items=Links(self.signer, caller, snapshot.collection.id).items(open_items),
            estimate=_estimate(plan, answers) if is_answered else None,
        )

    def list_all(
        self, caller: Caller, session_id: str, limit: int, cursor: str | None
    ) -> AuditList:
        """Newest first."""
        purpose, key_id = f"audits {session_id}", caller.key_id if caller.filter else None
        with self.catalog.read() as connection:
            find_session(connection, caller, session_id)
            read = partial(audit_table.page, connection, session_id, key_id)
            found, onward = read_page(self.signer, purpose, cursor, limit, read)
        return AuditList(audits=list(map(_summary, found)), next_cursor=onward)

    def answer(self, caller: Caller, audit_id: str, request: Labels) -> Audit:
        """The answers correct the estimates, but not the model, which must stay the one judged."""
        labels = requested_labels(request)
        with self.catalog.read() as connection:
            _, session_id, plan, _ = _find(connection, caller, audit_id)
        session = self.log.open(caller, session_id)
        view, shown = session.view, [plan.shown.get(key, key) for key in plan.order]
        keys = view.visible.keys_of(labels, lambda: dict(zip(shown, plan.ids, strict=True)))
        judged = dict(zip(shown, plan.order, strict=True)) | {key: key for key in plan.order}
        if strangers := [each for each in labels if keys.get(each) not in judged]:
            raise Invalid(f"the item {min(strangers)!r} is not in this audit's sample")
        with self.catalog.write() as tx:
            moment = lock_logs(tx, session.record)[0].version, time.time()
            answers = {
                judged[keys[typed]]: Answer(label.kind == "positive", *moment)
                for typed, label in labels.items()
                if label
            }
            audit_table.set_answers(tx, audit_id, _find(tx, caller, audit_id).answers | answers)
            mention_table.add(tx, view.snapshot.collection.id, session_id, answers)
        return self.get(caller, audit_id)
