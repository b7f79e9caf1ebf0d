from itertools import islice

import numpy as np
import pytest

from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import Ranking, draw_users, learning_curve, simulate


def clusters(separation, classes=5, each=30):
    """Sorted by class, as files in folders are."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(classes), each)
    points = separation * rng.normal(size=(classes, 8))[labels] + rng.normal(size=(len(labels), 8))
    return Dataset.of({"x": points}, {"x": "euclidean"}), labels


def searcher(dataset, user, *method):
    return LocalSearcher(dataset, Method(*method), user.searcher_rng())


def test_users_take_turns_over_the_classes_that_have_something_to_find():
    classes = np.array([-1, -1, 0, 0, 1, 2, 2, 2])
    users = draw_users(classes, 6, seed=0)
    wanted = [classes[user.examples.positive].item() for user in users]
    assert sorted(wanted) == [0, 0, 0, 2, 2, 2]
    assert all((u.relevant == (classes == c)).all() for u, c in zip(users, wanted, strict=True))


def test_a_user_with_a_text_starts_from_it_and_from_no_example():
    dataset, classes = clusters(30)
    texts = {"x": dataset.vectors["x"].reshape(5, 30, -1).mean(axis=1)}
    for user in draw_users(classes, 5, seed=0, texts=texts):
        first = next(simulate(user, searcher(dataset, user)))
        assert len(first.answers.rows) == 0
        assert user.relevant[np.argsort(-first.ranking.scores)[:30]].all()


def test_each_round_labels_one_batch_until_nothing_is_left():
    dataset, classes = clusters(1, each=5)
    (user,) = draw_users(classes, 1, seed=0)
    states = list(islice(simulate(user, searcher(dataset, user)), 5))
    assert [len(state.ranking.rows) for state in states] == [24, 14, 4, 0, 0]
    for state in states:
        assert sorted([*state.result, *state.answers.negative]) == list(range(25))
        assert user.relevant[state.answers.positive].all()
        assert not user.relevant[state.answers.negative].any()


def test_a_careless_user_errs_at_the_given_rate_and_always_about_the_same_items():
    (user,) = draw_users(np.arange(1000) % 5, 1, seed=0, wrong_rate=0.2)
    answers = user.answer(np.arange(1000))
    wrong = (~user.relevant[answers.positive]).sum() + user.relevant[answers.negative].sum()
    assert wrong / 1000 == pytest.approx(0.2, abs=0.05)
    assert set(user.answer(np.arange(999, 499, -1)).positive) == {
        row for row in answers.positive if row >= 500
    }


def test_separate_classes_are_ranked_perfectly():
    dataset, classes = clusters(30)
    (user,) = draw_users(classes, 1, seed=0)
    curve = learning_curve(user, searcher(dataset, user, "rocchio", "top"), rounds=1)
    assert curve == pytest.approx(np.array([[1, 1, 1 / 30], [1, 1, 11 / 30]]))


def test_the_order_of_the_items_gives_nothing_away():
    classes = np.repeat([0, -1], [50, 450])
    dataset = Dataset.of({"x": np.ones((500, 4))}, {"x": "euclidean"})
    (user,) = draw_users(classes, 1, seed=0)
    assert learning_curve(user, searcher(dataset, user, "qds", "top"), rounds=0)[0, 0] < 0.25


@pytest.mark.parametrize("method", ["ranking", "batch"])
@pytest.mark.parametrize("fault", ["labelled", "repeated"])
def test_a_searcher_cannot_count_an_item_twice(monkeypatch, method, fault):
    dataset, classes = clusters(1)
    (user,) = draw_users(classes, 1, seed=0)
    example = user.examples.positive
    rows = example if fault == "labelled" else np.repeat((example + 1) % len(classes), 2)
    faulty = searcher(dataset, user)
    monkeypatch.setattr(faulty, method, lambda: Ranking(rows) if method == "ranking" else rows)
    with pytest.raises(ValueError, match=f"searcher's {method}"):
        learning_curve(user, faulty, rounds=1)
