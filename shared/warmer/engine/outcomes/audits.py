"""Audits: a random sample for the user to judge, and the estimate that follows from it."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.access.cursors import read_cursor, write_cursor
from warmer.engine.access.links import Links
from warmer.engine.access.receipts import earlier, once
from warmer.engine.access.signing import Signer
from warmer.engine.outcomes.finishing import cutoff_of, score_unlabelled
from warmer.engine.outcomes.verdicts import firm_view
from warmer.engine.ranking import by_file
from warmer.engine.ranking.ids import find_visible
from warmer.engine.ranking.state import requested_labels
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog, find_session
from warmer.engine.stamps import new_id, timestamp
from warmer.learning.arrays import Ints
from warmer.learning.estimates import audit
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import Audit, AuditList, AuditSummary, Estimate, NewAudit
from warmer.schemas.problems import Invalid, NotFound
from warmer.schemas.sessions import Labels
from warmer.storage.catalog import audit_table, session_table
from warmer.storage.catalog.audit_table import Answer, AuditPlan, AuditRecord, SampledStratum
from warmer.storage.catalog.database import Catalog, Connection


def _plan(view: View, request: NewAudit) -> AuditPlan:
    cutoff, (positions, scores) = cutoff_of(view, request), score_unlabelled(view)
    rng, probabilities = np.random.default_rng(), view.fitted.calibration.probabilities(scores)
    shown = {}

    def names(sample: Ints) -> list[str]:
        found = [orjson.loads(each) for each in view.snapshot.documents(positions[sample])]
        if not view.is_by_file:
            return [each["id"] for each in found]
        shown.update({documents.file_id(each): each["id"] for each in found})
        return [documents.file_id(each) for each in found]

    strata = [
        SampledStratum(
            population=stratum.population,
            above=stratum.above,
            probability=stratum.probability,
            ids=names(stratum.sample),
        )
        for stratum in audit.plan(scores, probabilities, cutoff, request.size, rng).strata
    ]
    # Shuffled, so that an item's place does not hint at the expected answer.
    order = [item_id for stratum in strata for item_id in stratum.ids]
    rng.shuffle(order)
    return AuditPlan(
        version=view.state.version,
        cutoff=cutoff,
        confidence=request.confidence,
        confirmed=len(by_file.confirmed(firm_view(view))),
        strata=strata,
        order=order,
        shown=shown,
        key_id=view.caller.key_id,
        created_at=time.time(),
    )


def _estimate(plan: AuditPlan, answers: dict[str, Answer]) -> Estimate:
    tallies = []
    for stratum in plan.strata:
        given = [answers[item_id].matches for item_id in stratum.ids if item_id in answers]
        counts = len(given), sum(given)
        tallies.append(audit.Tally(stratum.population, stratum.above, *counts, stratum.probability))
    return Estimate(**asdict(audit.estimate(tallies, plan.confirmed, plan.confidence)))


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
        plan = _plan(self.log.open(caller, session_id).view, request)

        def insert() -> str:
            find_session(tx, caller, session_id)
            record = AuditRecord(new_id(), session_id, plan, answers={})
            audit_table.insert(tx, record)
            return record.id

        with self.catalog.write() as tx:
            created = once(tx, caller, insert)
        return self.get(caller, created)

    def get(self, caller: Caller, audit_id: str) -> Audit:
        with self.catalog.read() as connection:
            _, session_id, plan, answers = _find(connection, caller, audit_id)
        snapshot = self.log.open(caller, session_id).view.snapshot
        open_ids = [plan.shown.get(each, each) for each in plan.order if each not in answers]
        positions = find_visible(snapshot, caller, open_ids)
        open_items = snapshot.documents(positions[positions >= 0])
        is_answered = not open_items and bool(answers or not plan.order)
        return Audit(
            id=audit_id,
            session=session_id,
            version=plan.version,
            cutoff=plan.cutoff,
            confidence=plan.confidence,
            size=len(plan.order),
            items=Links(self.signer, caller, snapshot.collection.id).items(open_items),
            estimate=_estimate(plan, answers) if is_answered else None,
        )

    def list_all(
        self, caller: Caller, session_id: str, limit: int, cursor: str | None
    ) -> AuditList:
        """Newest first."""
        purpose, key_id = f"audits {session_id}", caller.key_id if caller.filter else None
        created_at, last_id = read_cursor(self.signer, purpose, cursor, (1e300, ""))
        with self.catalog.read() as connection:
            find_session(connection, caller, session_id)
            found = audit_table.page(
                connection, session_id, key_id, (created_at, last_id), limit + 1
            )
        onward = None
        if len(found) > limit:
            last = found[limit - 1]
            onward = write_cursor(self.signer, purpose, [last.plan.created_at, last.id])
        return AuditList(audits=list(map(_summary, found[:limit])), next_cursor=onward)

    def answer(self, caller: Caller, audit_id: str, request: Labels) -> Audit:
        """The answers do not teach the session: its model must stay the one that is judged."""
        labels = requested_labels(request)
        with self.catalog.write() as tx:
            record = _find(tx, caller, audit_id)
            moment = find_session(tx, caller, record.session_id)[0].version, time.time()
            files = {part: file for file, part in record.plan.shown.items()}
            answers = {
                files.get(item_id, item_id): Answer(label.kind == "positive", *moment)
                for item_id, label in labels.items()
                if label
            }
            if strangers := answers.keys() - set(record.plan.order):
                raise Invalid(f"the item {min(strangers)!r} is not in this audit's sample")
            audit_table.set_answers(tx, audit_id, record.answers | answers)
            session_table.mark_labelled(tx, [record.session_id])
        return self.get(caller, audit_id)
