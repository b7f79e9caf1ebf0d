"""The Gaussian process behind the `auto` ranker and strategy. See docs/reference/ranking.md.

It holds the space that is learned from a collection, the kernel, the weighting of several features,
the regression, the prior that a sentence gives, the smoothing of the best scores, and the tuning on
finished searches. It may import only the files directly in `learning`.
"""
