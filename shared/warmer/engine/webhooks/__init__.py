"""Webhooks: registering them, finding a concept's new matches for them, and calling them.

It may import `outcomes` and the folders below that.
"""
