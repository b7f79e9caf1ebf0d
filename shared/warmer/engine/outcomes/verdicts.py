"""Which items people have decided. The others are matches only by their scores.

The views made here say which items are confirmed and which undecided. They teach no model, so
scores come from the session's own view.
"""

from dataclasses import replace

from warmer.engine.labels.state import State
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import OpenSession
from warmer.storage.catalog import audit_table
from warmer.storage.catalog.event_table import Label, LabelChanges


def _decides(state: State, key: int) -> bool:
    """Whether the item's label has a majority, and someone gave it with a weight of 1 or more."""
    kind = state.labels[key].kind
    answers = [each for each in state.opinions_on(key) if each.kind != "skip"]
    weights = [each.weight for each in answers if each.kind == kind]
    return kind == "skip" or (2 * len(weights) > len(answers) and max(weights) >= 1)


def _relabelled(view: View, changes: LabelChanges) -> View:
    state = replace(view.state, rounds=[*view.state.rounds, changes])
    return replace(view, state=state, judged=view) if changes else view


def firm_view(view: View) -> View:
    """The session's view without the labels that decide nothing, such as ties and clicks."""
    state = view.state
    in_doubt = (k for k, each in state.labels.items() if each.weight < 1 or k in state.opinions)
    return _relabelled(view, {key: None for key in in_doubt if not _decides(state, key)})


def with_verdicts(session: OpenSession) -> View:
    return decided_view(session.record.id, session.view)


def decided_view(session_id: str, view: View) -> View:
    """The firm view with its audits' answers as labels. Of an item's, the latest counts."""
    state = view.state
    with view.source.catalog.read() as connection:
        answers = audit_table.answers_of_session(connection, session_id)
    labelled_at = {
        key: version
        for version, changes in zip(state.round_versions, state.rounds, strict=True)
        for key in changes.keys() & state.labels.keys()
    }
    verdicts: LabelChanges = {
        key: Label(kind="positive" if answer.matches else "negative")
        for key, answer in sorted(answers, key=lambda pair: pair[1].given_at)
        if answer.version >= labelled_at.get(key, 0)
    }
    return _relabelled(firm_view(view), verdicts)
