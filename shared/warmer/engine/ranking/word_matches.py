"""The items of a snapshot whose words match a sentence, and their places on a page.

Words are read only in the fields and the items that the caller may see, so that nothing hidden can
be told from a score or an order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from warmer.backports import cached_property
from warmer.engine.access.fields import may_see
from warmer.engine.collections.naming import Visible
from warmer.engine.index.selections import Selection, by_block
from warmer.engine.index.snapshots import HeldBlock, Snapshot
from warmer.engine.ranking.examples import Labelled
from warmer.engine.ranking.wording import FIELDS, GOOD_LIFT, Held, Wording, having_words, held_in
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Bools, Floats, Ints
from warmer.learning.estimates.cutoffs import LEAST_PROBABILITY
from warmer.schemas.keys import Caller
from warmer.storage.segments import texts
from warmer.storage.subsets import Subset

MOST_PIECES = 64
"""Of a sentence. The encoders read about as many."""

FILLERS = frozenset(
    """a an the of in on at to for from with by and or is are some my our
    someone says said talks talking about
    photo photos picture pictures image images video videos sound sounds recording recordings
    der die das dem des ein eine einer einem einen im am mit und von auf
    le la les un une du de et avec dans sur el los las una y con del il lo di e o os um uma com
    het een en の は が を に と で""".split()  # noqa: SIM905
)
"""They say nothing of what is sought. Counts show that only among many whole sentences."""

UNSEEN_ITEMS = 20
"""Added to the items that have words. Among a few, even a word that all have may be telling."""

LEAST_WEIGHT_OF_ABSENT = np.log(UNSEEN_ITEMS) ** 2

TRUSTED_LABELS = 3.0
"""Words start out as if so many of their matches had been labelled positive."""

TRUST_FOR_TURNS = 2 / 3


def fields_for(caller: Caller) -> list[str]:
    return [field for field in FIELDS if may_see(caller, field)]


def with_words(caller: Caller, snapshot: Snapshot) -> int:
    """How many items have words, as far as the caller knows."""
    fields = fields_for(caller)
    return snapshot.passing(caller.filter, having_words(fields)).count if fields else 0


def _held(results: ResultCache, held: HeldBlock, fields: Sequence[str], piece: str) -> Held:
    key = "piece", held.name, *fields, piece
    if (found := results.peek(key, None)) is None:
        found = held_in(held.block, fields, piece)
        results.put(key, 12 * len(found[0]), found)
    positions, counts = found
    return positions, counts


def _shares(
    results: ResultCache, visible: Visible, fields: Sequence[str], items: int, sentence: str
) -> dict[str, float]:
    """A piece weighs the square of its inverse document frequency, as in the cosine of TF-IDF."""
    pieces = dict.fromkeys(texts.pieces(sentence))
    telling = [piece for piece in pieces if piece not in FILLERS] or pieces
    blocks = list(zip(visible.snapshot.held, visible.passing().subsets, strict=True))
    weights, absent = {}, []
    for piece in islice(telling, MOST_PIECES):
        found = (seen.has(_held(results, held, fields, piece)[0]) for held, seen in blocks)
        if count := sum(map(np.count_nonzero, found)):
            weights[piece] = np.log((items + UNSEEN_ITEMS) / count) ** 2
        elif len(piece) > 2 or piece.isdigit() or texts.is_han(piece):  # or it is some filler
            absent.append(piece)
    # Keywords leave out most words, so one that no item has need be no rarer than the others.
    weights |= dict.fromkeys(absent, max([LEAST_WEIGHT_OF_ABSENT, *weights.values()]))
    total = sum(weights.values())
    return {piece: round(float(weight / total), 3) for piece, weight in weights.items()}


def wording_of(results: ResultCache, caller: Caller, labelled: Labelled) -> Wording | None:
    """None unless the search has a sentence, and some item has words."""
    query, visible = labelled.state.settings.query, labelled.visible
    if not (query and query.text and (items := with_words(caller, visible.snapshot))):
        return None
    fields = fields_for(caller)
    sentences = [query.text, *query.without]
    wanted, *unwanted = (_shares(results, visible, fields, items, each) for each in sentences)
    wording = Wording(fields=fields, wanted=wanted, unwanted=unwanted)
    wording.trust = _trust(WordMatches(visible.snapshot, wording, results), labelled)
    return wording


def _trust(matches: "WordMatches", labelled: Labelled) -> float:
    """The share of positives among the labelled matches. A file matches as its best part."""
    state, located = labelled.state, labelled.located
    strengths = matches.strengths(located.items)
    np.maximum.at(strengths, located.owners, matches.strengths(located.parts))
    said = strengths * [state.weights.get(key, 1.0) for key in state.labels]
    right = TRUSTED_LABELS + said[labelled.has("positive")].sum()
    return round(float(right / (right + said[labelled.has("negative")].sum())), 3)


def _repeats(files: Ints) -> Ints:
    """How often each has come before."""
    order = np.argsort(files, kind="stable")
    repeats = np.empty(len(files), np.int64)
    repeats[order] = np.arange(len(files)) - files[order].searchsorted(files[order])
    return repeats


@dataclass(frozen=True, eq=False)
class WordMatches:
    snapshot: Snapshot
    wording: Wording
    results: ResultCache

    @cached_property
    def _blocks(self) -> list[tuple[Subset, Floats]]:
        """Of each block: the items that are lifted, and all items' strengths."""
        wording, name = self.wording, self.wording.model_dump_json(exclude={"trust"})

        def of(held: HeldBlock) -> tuple[Subset, Floats]:
            found = partial(_held, self.results, held, wording.fields)
            strengths = wording.strengths(len(held.block), found)
            return Subset.of(strengths > 0), strengths

        return [
            self.results.get(("words", held.name, name), 5 * len(held.block), partial(of, held))
            for held in self.snapshot.held
        ]

    @property
    def lifted(self) -> Selection:
        return Selection(self.snapshot.starts, [subset for subset, _ in self._blocks])

    def strengths(self, positions: Ints) -> Floats:
        strengths = np.zeros(len(positions), np.float32)
        for owner, which, local in by_block(self.snapshot.starts, positions):
            strengths[which] = self._blocks[owner][1][local]
        return strengths

    def lifts(self, positions: Ints) -> Floats:
        return self.wording.lifts(self.strengths(positions))

    def are_good(self, positions: Ints) -> Bools:
        """Whether the items are likely matches by their words alone."""
        return self.lifts(positions) >= GOOD_LIFT

    def _by_words(self, positions: Ints) -> Ints:
        """Their order by lifts, in which each further part of a file counts less. Ties stay.

        Otherwise one long video with the sentence in its caption would take all places.
        """
        lifts = self.lifts(positions)
        order = np.argsort(-lifts, kind="stable")
        repeats = _repeats(self.snapshot.files(positions[order]))
        return order[np.argsort(np.log1p(repeats) - lifts[order], kind="stable")]

    def best(self, positions: Ints, limit: int) -> Ints:
        """By their words alone, and the same on every replica."""
        positions = positions[np.argsort(self.snapshot.column("key", positions))]
        return positions[self._by_words(positions)[:limit]]

    def taking_turns(self, positions: Ints, probabilities: Floats) -> Ints:
        """An order of ranked items in which good matches by words and by vectors alternate.

        So neither kind can keep the other off the first page, until labels speak against the words.
        """
        if self.wording.trust < TRUST_FOR_TURNS:
            return np.arange(len(positions))
        is_good = self.are_good(positions)
        by_words, others = np.flatnonzero(is_good), np.flatnonzero(~is_good)
        turns = np.full(len(positions), len(positions))
        turns[by_words[self._by_words(positions[by_words])]] = np.arange(len(by_words))
        likely = np.count_nonzero(probabilities[others] >= LEAST_PROBABILITY)
        turns[others[:likely]] = np.arange(likely)
        return np.argsort(turns, kind="stable")
