"""What a concept's ONNX file gives beside its score, which `test_rankers.py` checks."""

from dataclasses import asdict

import numpy as np
import onnx
import pytest

from tests.learning.test_rankers import onnxruntime
from warmer.learning.arrays import take
from warmer.learning.estimates.probabilities import Calibration
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.models.onnx_export import to_onnx
from warmer.learning.rankers import fit


def exported(features, calibration):
    """The file's session, and the items' vectors."""
    rng = np.random.default_rng(0)
    vectors = {name: rng.normal(size=(60, 8)).astype(np.float32) for name in features}
    items = Dataset.of(vectors, dict.fromkeys(features, "cosine"))
    feedback = Feedback(take(items.vectors, slice(3)), take(items.vectors, slice(3, 9)))
    model = fit("auto", items.profile, feedback, 0, RankerParameters())
    onnx.checker.check_model(file := to_onnx(model, 0.5, calibration), full_check=True)
    return onnxruntime.InferenceSession(file), dict(items.vectors)


@pytest.mark.parametrize("spread", [0.2, 1e-30])
def test_probabilities_follow_the_calibration_on_both_sides_of_its_centre(spread):
    calibration = Calibration(centre=0.4, spread=spread, offset=-1, slope=0.3, bend=1.5)
    session, vectors = exported(["x"], asdict(calibration))
    score, probability, match = session.run(None, vectors)
    assert score.min() < 0.4 and 0 < match.sum() < len(match)
    np.testing.assert_allclose(probability, calibration.probabilities(score), atol=1e-7)
    assert match.tolist() == (score >= 0.5).tolist()


def test_without_a_calibration_there_is_no_probability():
    session, _ = exported(["x"], None)
    assert [each.name for each in session.get_outputs()] == ["score", "match"]
    assert session.get_modelmeta().custom_metadata_map == {"cutoff": "0.5"}


def test_a_feature_may_be_named_as_an_output():
    session, _ = exported(["match", "match_input", "score"], None)
    inputs = {each.name for each in session.get_inputs()}
    assert inputs == {"match_input_input", "match_input", "score_input"}
