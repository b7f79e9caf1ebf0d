"""What a user takes from a session: advice, the cut-off, audits and concepts.

It may import `sessions` and the folders below that.
"""
