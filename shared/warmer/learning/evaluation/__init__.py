"""Simulated users, and the measures of what they find.

`simulation.simulate` is the one loop behind `warmer eval` and the benchmarks. It lets a user
label the batches of a `Searcher`: `local_searcher` in this process, or one of those in
benchmarks/, which reach a server or another system. It may import all the rest of `learning`.
"""
