"""Everything that learns from labels. It takes arrays and gives arrays, and does no I/O.

It imports nothing else of Warmer. Inside it, each line may import only the lines below:

    evaluation                     simulated users, for `warmer eval` and the benchmarks
    strategies                     which items to label next
    estimates                      probabilities, the cut-off, when to stop, and audits
    rankers                        from labels to a model
    models                         what a model is, with its probes, its bytes and its ONNX graph
    gp                             the Gaussian process of the `auto` ranker and strategy
    basis_functions, near_copies   the terms of a score; which items are copies of each other
    space, neighbours              centred and scaled coordinates; exact search among points
    distances, profile             how a feature's vectors compare; a sample of a collection
    variation                      the directions in which items of one kind differ
    arrays                         the types and shapes of arrays
"""
