"""Which features of a collection take the vectors of a file."""

from collections.abc import Mapping

from warmer.schemas.problems import Invalid

Dims = Mapping[str, int]
"""The lengths of vectors, by feature."""


def feature_names(
    file: str, found: Dims, collection: str, active: Dims, pending: Dims
) -> list[str]:
    """The collection's name for each of the file's features. A lone one needs no matching name."""
    names = list(active if len(found) == len(active) == 1 else found)
    dims = dict(zip(names, found.values(), strict=True))
    if active.keys() - dims.keys() or dims.items() - {**active, **pending}.items():
        has, takes = (
            ", ".join(f"{name!r} of length {dim}" for name, dim in each.items())
            for each in (found, active)
        )
        raise Invalid(f"{file} has {has}, but the collection {collection!r} takes {takes}")
    return names
