"""`--dtype` and `--precision`, which only a new collection can follow."""

from warmer.schemas.collections import Collection, NumberType, Precision
from warmer.schemas.problems import Invalid


def check_dtype(collection: Collection, wanted: NumberType | None) -> None:
    for name, feature in collection.features.items():
        if wanted not in (None, feature.dtype):
            raise Invalid(
                f"the collection {collection.name!r} stores {name!r} as {feature.dtype}, not "
                f"{wanted}; leave out --dtype, or choose another name"
            )


def check_precision(collection: Collection, wanted: Precision | None) -> None:
    if wanted and all(each.precision != wanted for each in collection.features.values()):
        raise Invalid(
            f"the collection {collection.name!r} was not made with {wanted}; "
            "leave out --precision, or choose another name"
        )
