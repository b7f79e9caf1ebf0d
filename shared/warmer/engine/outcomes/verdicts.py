"""Which items people have decided. The others are matches only by their scores.

The views made here say which items are confirmed and which undecided. They teach no model, so
scores come from the session's own view.
"""

from dataclasses import replace

from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import OpenSession, StoredProject
from warmer.storage.catalog import audit_table, example_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Label, LabelChanges

Verdicts = dict[int, bool]
"""By key, whether an audit has found an item to match."""


def _relabelled(view: View, changes: LabelChanges) -> View:
    state = replace(view.state, rounds=[*view.state.rounds, changes])
    return replace(view, state=state, only_whole=view.ignores_regions) if changes else view


def firm_view(view: View) -> View:
    """The session's view without the labels that decide nothing, such as ties and clicks."""
    state = view.state
    return _relabelled(view, {key: None for key in state.labels if not state.decides(key)})


def decided_view(view: View, verdicts: Verdicts) -> View:
    """The firm view with these verdicts as labels."""
    yes, no = Label(kind="positive"), Label(kind="negative")
    return _relabelled(firm_view(view), {key: yes if x else no for key, x in verdicts.items()})


def with_verdicts(session: OpenSession) -> View:
    """Of an item's label and its answers in audits, the latest counts."""
    view, state, catalog = session.view, session.view.state, session.view.source.catalog
    if project := session.project:
        number = project.member(session.record.id).number
        return decided_view(view, project_verdicts(catalog, project)[number])
    with catalog.read() as connection:
        answers = audit_table.answers_of(connection, [session.record.id])
    labelled_at = {
        key: given.version
        for given, changes in zip(state.given, state.rounds, strict=True)
        for key in changes.keys() & state.labels.keys()
    }
    latest = {key: x.matches for _, key, x in answers if x.version >= labelled_at.get(key, 0)}
    inherited = {key: x for key, x in _inherited(view).items() if labelled_at.get(key, 1) == 1}
    return decided_view(view, inherited | latest)


def _inherited(view: View) -> Verdicts:
    """What audits had found when the session's concept was saved, where the label is as then."""
    origin, labels = view.state.settings.origin, view.state.labels
    if origin is None or origin.collection_id != view.snapshot.collection.id:
        return {}
    with view.source.catalog.read() as connection:
        saved = example_table.settings(connection, origin.example_set)
    if not (saved and saved.corrections):
        return {}
    then = {each.key: each.label.kind for each in view.source.fitter.kept.of(origin.example_set)}
    return {
        key: answer.kind == "positive"
        for key, answer in saved.corrections.items()
        if answer and (key not in labels or labels[key].kind == then.get(key))
    }


def corrections(session: OpenSession) -> LabelChanges:
    """What turns the session's labels into those of `with_verdicts`."""
    labels, decided = session.view.state.labels, with_verdicts(session).state.labels
    return {
        key: decided.get(key) for key in labels | decided if decided.get(key) != labels.get(key)
    }


def project_verdicts(catalog: Catalog, project: StoredProject) -> dict[int, Verdicts]:
    """By the number of each class. If classes exclude each other, a match is none of the rest."""
    state, numbers = project.state, {each.session_id: each.number for each in project.classes}
    with catalog.read() as connection:
        answers = audit_table.answers_of(connection, list(numbers))
    verdicts: dict[int, Verdicts] = {number: {} for number in numbers.values()}
    for session_id, key, answer in answers:
        number, excludes = numbers[session_id], answer.matches and state.exclusive
        rival = state.answers(key).winner if excludes else None
        if answer.version >= max(
            state.labelled_at(key, each) for each in (number, rival or number)
        ):
            for others in verdicts.values() if excludes else ():
                others[key] = False
            verdicts[number][key] = answer.matches
    return verdicts
