"""The use cases, which both forms of Warmer share. There is no SQL and no HTTP here.

A use case is a method of a small frozen class whose fields are all that it needs. `use_cases` lists
the classes, and `warmer.cli.assembly` builds them. Each folder may import only those below it:

    maintenance, files and loading, outcomes, sessions, ranking, collections, index, jobs, access
"""
