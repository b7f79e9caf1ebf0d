"""Projects: several classes taught together, each of which has a session.

An answer is one record in the project's log. Each class's labels follow from it; see `labels`.

It may import `outcomes` and the folders below that.
"""
