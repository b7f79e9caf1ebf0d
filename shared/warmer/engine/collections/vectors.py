"""Users' vectors: checked against their feature, and turned into arrays."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from pybase64 import b64decode, b64encode

from warmer.learning.arrays import Floats
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature, senses_of

Sent = list[float] | str
PACKED_TYPE = np.dtype("<f4")  # of base64 vectors in requests, which is no matter of storage


def pack(vector: Floats) -> str:
    return b64encode(vector.astype(PACKED_TYPE).tobytes()).decode()


def unpack(text: str) -> Floats:
    return np.frombuffer(b64decode(text, validate=True), PACKED_TYPE)


def parse(
    feature: Feature, sent: Sequence[Sent], owner: Callable[[int], str], may_lack: bool = False
) -> Floats:
    """An array (n, dim). `owner(i)` names vector i in a refusal."""

    def refusal(index: int, cause: str) -> Invalid:
        return Invalid(f"{owner(index)}: the vector of feature {feature.name!r} {cause}")

    array = np.empty((len(sent), feature.dim), np.float32)
    with np.errstate(over="ignore"):
        for index, vector in enumerate(sent):
            try:
                values = unpack(vector) if isinstance(vector, str) else vector
            except ValueError:
                raise refusal(index, "is text, but not the base64 of float32 values") from None
            if len(values) != feature.dim:
                raise refusal(index, f"has length {len(values)}, not {feature.dim}")
            array[index] = values
    if fault := feature.fault(array, may_lack):
        raise refusal(*fault)
    return array


def parse_sets(
    features: Sequence[Feature],
    required: Sequence[Feature],
    sets: Sequence[Mapping[str, Sent]],
    owner: Callable[[int], str],
) -> dict[Feature, tuple[list[int], Floats]]:
    """For each feature, which of the sets have it, and their vectors.

    Where there are several senses, a set may have zeros for some of them, but not for all.
    """
    senses = senses_of(feature for feature in features if feature.active)
    known, needed = {f.name for f in features}, {f.name for f in required}
    for index, vectors in enumerate(sets):
        if vectors.keys() == needed:
            continue
        if unknown := vectors.keys() - known:
            choice = ", ".join(sorted(known))
            raise Invalid(f"{owner(index)}: there is no feature {min(unknown)!r}, only {choice}")
        if missing := needed - vectors.keys():
            raise Invalid(f"{owner(index)}: the vector of feature {min(missing)!r} is missing")

    def of(feature: Feature) -> tuple[list[int], Floats]:
        having = [index for index, vectors in enumerate(sets) if feature.name in vectors]
        sent = [sets[index][feature.name] for index in having]
        return having, parse(feature, sent, lambda i: owner(having[i]), feature.name in senses)

    parsed = {feature: of(feature) for feature in features}
    if senses:
        is_blank = np.ones(len(sets), bool)
        for having, array in (parsed[f] for f in features if f.name in senses):
            is_blank[having] &= ~array.any(axis=1)
        for index in np.flatnonzero(is_blank).tolist():
            if sets[index].keys() & senses:
                raise Invalid(f"{owner(index)}: the vectors of every sense are zeros")
    return parsed
