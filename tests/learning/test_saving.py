"""The stored form of a model, which saved concepts rely on."""

import io
import json

import numpy as np
import pytest

from warmer.learning.arrays import take
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.models import saving
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.rankers import RANKERS, fit

# Saved concepts hold these. A link or a field with a default may be added; none may change or go.
FORMAT_1 = {
    "Expansion": "terms bias boundary aims reordering credit resting columns dims held_out",
    "Dissimilarities": "feature distance anchors scale link weights ordinary",
    "Projections": "space directions offsets curvature link weights",
    "Chart": "distance centre radius bend gain damped may_lack stretches",
    "Kernel": "space grounding",
    "Probe": "direction curvature",
    "Smoothing": "kernel labelled targets items",
    "Variety": "space size",
}
LINKS_1 = {"linear", "square", "exp", "gaussian", "sine", "knee", "exp_tail", "gaussian_tail"}

DATASET = Dataset.of({"x": np.random.default_rng(0).normal(size=(50, 8))}, {"x": "cosine"})


def saved(ranker, positives=0, negatives=0, **query):
    positive = take(DATASET.vectors, slice(positives))
    negative = take(DATASET.vectors, slice(10, 10 + negatives))
    feedback = Feedback(positive, negative, **query)
    model = fit(ranker, DATASET.profile, feedback, 0, RankerParameters())
    return dict(np.load(io.BytesIO(saving.dump(model))))


def test_models_are_stored_under_the_names_of_format_1():
    classes, links = {}, set()

    def note(node):
        if "part" in node:
            classes[node["part"]] = set(node["fields"])
        if "link" in node:
            links.add(node["link"])
        return node

    text = {"x": np.ones(8)}
    for ranker in RANKERS:
        for archive in saved(ranker), saved(ranker, 2), saved(ranker, 2, 2, text=text):
            json.loads(archive["tree"].tobytes(), object_hook=note)
    assert classes == {name: set(fields.split()) for name, fields in FORMAT_1.items()}
    assert links == LINKS_1


def test_a_model_in_an_unknown_format_is_refused():
    np.savez(archive := io.BytesIO(), **{**saved("auto", 1), "format": 99})
    with pytest.raises(ValueError, match="format 99"):
        saving.load(archive.getvalue())
