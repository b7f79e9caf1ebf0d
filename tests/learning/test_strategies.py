from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from warmer.learning import strategies
from warmer.learning.arrays import count, take
from warmer.learning.estimates.answers import Exploration
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.profile import Profile
from warmer.learning.rankers import RANKERS, fit
from warmer.learning.strategies import STRATEGIES, bmal, mqactive, published
from warmer.learning.strategies.request import BatchRequest, StrategyParameters
from warmer.learning.strategies.shortlist import SHORTLIST_BOUNDARY, SHORTLIST_TOP, draw

DISTANCES = {"shape": "cosine", "colour": "chi2", "place": "euclidean"}


def choose(name, request):
    return strategies.choose(name, request).items


def collection(items=400):
    """Eight clusters, which item i joins in turn."""
    rng = np.random.default_rng(0)
    latent = 2 * rng.normal(size=(8, 36))[np.arange(items) % 8] + rng.normal(size=(items, 36))
    shape, colour, place = np.split(latent.astype(np.float32), 3, axis=1)
    return {"shape": shape, "colour": np.exp(colour / 2), "place": 1000 * place}


ITEMS = collection()
PROFILE = Profile(DISTANCES, ITEMS, count(ITEMS))


def ask(positive=(0, 8), negative=(1, 2, 3), shortlist=range(100, 260), size=6, **changes):
    items, ranker = changes.pop("items", ITEMS), changes.pop("ranker", "auto")
    parameters = StrategyParameters(**changes.pop("parameters", {}))
    positive, negative, shortlist = (
        take(items, np.array(i, int)) for i in (positive, negative, shortlist)
    )
    feedback = Feedback(positive, negative, **changes)
    model = fit(ranker, PROFILE, feedback, 0, RankerParameters())
    scores = model.score(shortlist) if count(shortlist) else np.zeros(0)
    order = np.argsort(-scores, kind="stable")
    rng = np.random.default_rng(0)
    ranked = take(shortlist, order)
    return BatchRequest(PROFILE, feedback, model, ranked, scores[order], 0, size, parameters, rng)


CASES = {
    "usual": {},
    "one item": {"size": 1},
    "a hundred items": {"size": 100},
    "more than is left": {"shortlist": range(100, 104)},
    "empty shortlist": {"shortlist": ()},
    "no labels": {"positive": (), "negative": ()},
    "one positive": {"positive": (0,), "negative": ()},
    "negatives only": {"positive": ()},
    "text only": {"positive": (), "negative": (), "text": {"shape": ITEMS["shape"][0]}},
    "query only": {"positive": (), "negative": (), "query": {n: v[0] for n, v in ITEMS.items()}},
    "partial query": {"positive": (), "query": {"shape": ITEMS["shape"][0]}},
    "contradiction": {"positive": (0, 8), "negative": (0, 8)},
    "fewer candidates than the batch": {"parameters": {"candidates": 2, "hypotheses": 1}},
    "narrow kernel": {"parameters": {"kernel_width": 1e-12}},
    "wide kernel": {"parameters": {"kernel_width": 1e12}},
    "two thousand labels": {
        "items": collection(2200),
        "positive": range(200, 2200, 8),
        "negative": [i for i in range(200, 2200) if i % 8],
        "shortlist": range(200),
    },
    **{f"{ranker} ranker": {"ranker": ranker} for ranker in RANKERS},
}


@pytest.fixture(scope="module", params=CASES)
def asked(request):
    return ask(**CASES[request.param])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", STRATEGIES)
def test_a_batch_is_full_distinct_and_repeatable(name, asked):
    batch, again = (choose(name, replace(asked, rng=np.random.default_rng(1))) for _ in "12")
    rows = len(asked.scores)
    assert batch.dtype.kind == "i"
    assert len(batch) == len(set(batch)) == min(asked.size, rows)
    assert set(batch) <= set(range(rows))
    assert batch.tolist() == again.tolist()


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize(("size", "originals"), [(6, 6), (10, 10), (14, 10)])
def test_near_copies_come_only_when_nothing_else_is_left(name, size, originals):
    sources = np.repeat([0, 8, 1, *range(100, 110)], 5)
    asked = ask(shortlist=sources, size=size)
    jitter = np.random.default_rng(1).uniform(0.999, 1.001, (len(sources), 1)).astype(np.float32)
    shortlist = {feature: vectors * jitter for feature, vectors in asked.shortlist.items()}

    batch = choose(name, replace(asked, shortlist=shortlist))

    source = asked.shortlist["shape"][batch][:, None] == ITEMS["shape"]
    found = set(source.all(axis=2).argmax(axis=1))
    assert len(set(batch)) == size
    assert len(found - {0, 8, 1}) == originals


def test_top_and_svmactive_read_the_ranking():
    asked = ask(size=2, shortlist=range(100, 105))
    scores = asked.model.boundary + np.array([3, 4, 0.2, -0.1, -2])
    assert choose("top", replace(asked, scores=scores)).tolist() == [0, 1]
    assert choose("svmactive", replace(asked, scores=scores)).tolist() == [3, 2]


def test_random_does_not_favour_the_head_of_the_shortlist():
    # The 120 ranked rows are 120 of the collection's 395 unlabelled items.
    asked = replace(ask(size=1), at_random=40, unlisted=235)
    picks = np.concatenate([STRATEGIES["random"](asked) for _ in range(2000)])
    assert (picks < 120).mean() == pytest.approx(120 / 395, abs=0.04)


def test_equation_5_gives_the_papers_90_subsets():
    assert mqactive.subsets_to_try(0.99, 0.05) == 90


def test_candidates_are_drawn_by_equation_6():
    asked = ask(shortlist=range(100, 105), size=1, parameters={"candidates": 1, "alpha": 2})
    gram = published.kernel(asked, asked.shortlist, published.examples(asked)[0])
    s = np.sqrt(2 - 2 * gram).min(axis=1) - 2 * np.abs(published.margins(asked))
    picks = np.concatenate([mqactive.candidate_set(asked) for _ in range(1500)])
    assert np.bincount(picks) / 1500 == pytest.approx(softmax(s), abs=0.05)


@pytest.mark.parametrize("name", ["mqactive", "kqbc"])
def test_committees_avoid_what_the_labels_have_settled(name):
    # Labels fill seven of the clusters, so only an eighth of the shortlist is in doubt.
    asked = ask(
        positive=range(0, 96, 8),
        negative=[i for i in range(96) if i % 8 not in (0, 7)],
        size=2,
        parameters={"hypotheses": 200},
    )
    picks = np.concatenate([choose(name, asked) for _ in range(50)])
    unexplored = (asked.shortlist["shape"][picks][:, None] == ITEMS["shape"][7::8]).all(axis=2)
    assert unexplored.any(axis=1).mean() > 2 / 8


def test_bmal_takes_the_greedy_steps_of_its_objective():
    asked = ask(shortlist=range(100, 130), size=4)
    p = expit(published.margins(asked))
    v, k = p * (1 - p), published.kernel(asked, asked.shortlist, asked.shortlist)

    def objective(chosen):
        rest = set(range(30)) - set(chosen)
        return sum(v[x] / (bmal.DELTA + sum(v[s] * k[x, s] ** 2 for s in chosen)) for x in rest)

    greedy = []
    for _ in range(4):
        greedy.append(min(set(range(30)) - set(greedy), key=lambda x: objective([*greedy, x])))
    assert bmal.select(asked).tolist() == greedy


def test_a_shortlist_is_the_head_and_then_the_boundary():
    scores = np.arange(2000.0)[::-1]
    shortlist = draw(1000, scores, boundary=499.5)
    assert shortlist[:SHORTLIST_TOP].tolist() == list(range(SHORTLIST_TOP))
    assert sorted(shortlist[SHORTLIST_TOP:]) == list(range(1500 - SHORTLIST_BOUNDARY // 2, 1550))


def test_a_small_shortlist_holds_each_item_once():
    assert draw(2, np.array([5.0, 4, 3, 1, 2]), boundary=0).tolist() == [0, 1, 3, 4, 2]
    assert len(draw(0, np.zeros(0), boundary=0)) == 0


@pytest.mark.parametrize(
    ("changes", "least", "most"),
    [
        ({"exploration": Exploration(asked=100, surprises=0)}, 0, 0.02),
        ({"exploration": Exploration(asked=100, surprises=20)}, 0.4, 0.4),
        ({"exploration": Exploration(asked=19, surprises=0), "has_target": True}, 0.5, 0.5),
        ({"exploration": Exploration(asked=100, surprises=0), "has_target": True}, 0, 0.02),
    ],
)
def test_auto_explores_for_as_long_as_it_pays_or_a_target_needs_it(changes, least, most):
    asked = replace(ask(size=10), at_random=100, **changes)
    batches = [strategies.choose("auto", asked).ways for _ in range(20)]
    assert least <= 1 - np.mean(np.array(batches) == "chosen") + 1e-9 <= most + 1e-6
    assert all(Counter(ways)["drawn"] == (set(ways) != {"chosen"}) for ways in batches)


def test_scouts_go_to_the_clusters_that_have_no_label():
    asked = replace(ask(size=10), at_random=160, exploration=Exploration(10, 5))
    items, ways = strategies.choose("auto", asked)
    scouts = asked.shortlist["shape"][items[np.array(ways) == "scouted"]]
    clusters = (scouts[:, None] == ITEMS["shape"]).all(axis=2).argmax(axis=1) % 8
    assert len(set(clusters) & {4, 5, 6, 7}) == len(clusters) == 3
