"""Tables with named columns, whatever they hold: CSV, JSON, Parquet and Arrow.

`opening.open_table` is the way in. This folder knows nothing of vectors, labels or media.
"""
