"""The formats of vector files. Each is one function here and one line in `opening`.

`contents` says what such a function gives. `column_choice` and `cells` are shared by the formats.
This folder may import `tables`, but not `vector_files`.
"""
