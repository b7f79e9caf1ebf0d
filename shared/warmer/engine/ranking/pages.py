"""A page of a ranking, as a reply shows it."""

from itertools import compress

import numpy as np

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.signing import Signer
from warmer.engine.ranking import scoring
from warmer.engine.ranking.cursors import RankingCursor
from warmer.engine.ranking.paging import next_page
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Vectors
from warmer.learning.estimates.cutoffs import LEAST_PROBABILITY
from warmer.learning.models.matching import matched_senses
from warmer.scheduling import second_thread
from warmer.schemas.sessions import Hit, Page, PageOptions

EXAMPLES_NAMED = 3
NOTHING_MATCHES = "nothing seems to match; these are only the nearest items"
ONLY_WORDS = (
    "no encoder of this collection reads text, so the sentence finds only the items whose words "
    "match it; mark one as right to find others like it"
)


def _explain(view: View, hits: list[Hit], vectors: Vectors) -> None:
    keys = list(view.examples.by_row["positive"].values())
    support = view.ranking.fitted.model.support(vectors)
    support = support[:, support.shape[1] - len(keys) :]  # a concept's kept examples are no items
    strongest = [[keys[i] for i in np.argsort(-x)[:EXAMPLES_NAMED] if x[i] > 0] for x in support]
    known = view.state.known_ids([view.caller.principal])
    ids = view.visible.ids_of({key: known.get(key, "") for each in strongest for key in each})
    for hit, each in zip(hits, strongest, strict=True):
        hit.because = [ids[key] for key in dict.fromkeys(each) if ids[key]]


def page(
    signer: Signer,
    view: View,
    options: PageOptions,
    purpose: str,
    cursor: RankingCursor | None = None,
    exact: bool = False,
) -> Page:
    """`purpose` names the search, and a cursor is valid for that one alone."""
    snapshot, allowed = view.snapshot, view.unlabelled
    warnings = view.warnings()
    if not allowed:
        return Page(version=view.state.version, results=[], next_cursor=None, warnings=warnings)
    ranking = view.ranking
    # While the index is searched. In a small collection, two threads would only hinder each other.
    calibrating = None if snapshot.is_small else second_thread.begin(lambda: ranking.calibration)
    positions, folded, onward = next_page(
        ranking, allowed, cursor or view.moment, options.limit, exact
    )
    # Scored as the cut-off and exports score them, whatever has decided their order.
    found, vectors = snapshot.documents(positions), snapshot.vectors(positions)
    scores = ranking.with_words(scoring.stable_scores(ranking.fitted.model, vectors), positions)
    calibration = calibrating() if calibrating else ranking.calibration
    probabilities = calibration.probabilities(scores).tolist()
    links = Links(signer, view.caller, snapshot.collection.id)
    hits = links.hits(found, scores.tolist(), probabilities)
    if ranking.words and not ranking.fitted.evidence().is_taught:
        warnings.append(ONLY_WORDS)
    # The first page has the best items, so none is likelier.
    if not (cursor or ranking.recipe.positive) and ranking.recipe.knows_a_match:
        warnings += [NOTHING_MATCHES] if max(probabilities, default=1) < LEAST_PROBABILITY else []
    if (senses := ranking.fitted.profile.senses) and ranking.recipe.knows_a_match:
        matched = matched_senses(ranking.fitted.model, senses, vectors)
        hits = [hit.model_copy(update={"matched": x}) for hit, x in zip(hits, matched, strict=True)]
    if options.explain and hits:
        _explain(view, hits, vectors)
    if folded:
        for hit, position in zip(hits, positions.tolist(), strict=True):
            copies = snapshot.documents(folded.get(position, positions[:0]))
            hit.duplicates = [documents.item_id(document) for document in copies]
    for hit in compress(hits, ranking.words.are_good(positions)) if ranking.words else ():
        hit.matched = "words"
    token = onward and onward.write(signer, purpose)
    return Page(version=view.state.version, results=hits, next_cursor=token, warnings=warnings)
