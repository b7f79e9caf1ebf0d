"""Estimates of how a search stands: what matches, where to cut off, when to stop, and audits.

`probabilities` turns scores into probabilities, from the model's `evidence` and the user's
`answers`, and `cutoffs` sums those up. `progress` advises by the ranking's stability, and
`recall_target` by the share of the matches found.
`audit` draws a sample and estimates from it, with `match_rates` or `rank_trend`.
`events` counts the runs of matching parts, and `novelty` finds what a model has never met.
They may import all of `learning` but `strategies` and `evaluation`.
"""
