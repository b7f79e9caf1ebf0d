"""Tables in other systems, which `warmer sync` mirrors. Nothing here writes to one.

`table` says what a reader gives, and `opening` finds the reader for an address. A reader imports
its system's client library, so it is itself imported only when it is needed.
"""
