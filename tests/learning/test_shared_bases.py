import numpy as np

from warmer.learning.models import shared_bases
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.profile import Profile
from warmer.learning.rankers import fit


def test_classes_with_one_kernel_have_one_basis_function_for_each_labelled_item(monkeypatch):
    monkeypatch.setattr(shared_bases, "MOST_AT_ONCE", 16)
    rng, classes = np.random.default_rng(0), np.arange(300) % 5
    x = (rng.normal(size=(5, 48))[classes] + rng.normal(size=(300, 48))).astype(np.float32)
    profile, labelled = Profile({"v": "cosine"}, {"v": x}, len(x)), x[:50]
    taught = (
        Feedback({"v": labelled[classes[:50] == c]}, {"v": labelled[classes[:50] != c]})
        for c in range(5)
    )
    models = [fit("auto", profile, each, 0, RankerParameters()) for each in taught]
    shared = shared_bases.SharedBases.of(models)
    # One more lies at the centre, and each class has a trend of its own.
    assert sum(len(term.weights) for term in shared.terms) == 50 + 1 + 5
    wide = {"v": x.astype(np.float64)}
    alone = np.transpose([model.score(wide) for model in models])
    np.testing.assert_allclose(shared.scores(wide), alone, atol=1e-5)
