"""Small inputs whose right answers are plain."""

import numpy as np
from PIL import Image


def paint(path, colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (24, 16), colour).save(path, "PNG")
    return path


def blobs(count=90, dim=8):
    """Three clusters far apart; row i belongs to cluster i % 3."""
    noise = np.random.default_rng(0).normal(0, 0.05, (count, dim))
    return (np.eye(dim)[np.arange(count) % 3] + noise).astype(np.float32)
