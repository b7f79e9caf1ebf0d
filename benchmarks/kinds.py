"""Kinds of search in one labelled file, which a command names as FILE or FILE:KIND."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import datasets
from warmer.cli.labelled_data import LabelledData
from warmer.learning.arrays import take
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.simulation import Answers, SimulatedUser, draw_users

HELP = "FILE, where a user wants one class, or FILE:rare, FILE:two, FILE:broad or FILE:absent"

RARE_ITEMS, RARE_SHARE = 15, 0.25
BROAD_SHARE, BROAD_EXAMPLES = 0.2, 3


@dataclass(frozen=True, eq=False)
class Searches:
    name: str
    data: LabelledData
    users: list[SimulatedUser]

    def dataset(self) -> Dataset:
        return Dataset.of(self.data.vectors, self.data.distances)


def draw(named: str, count: int, seed: int) -> Searches:
    """`rare` thins a quarter of the classes to 15 items, and `absent` to none, and users want those.

    With `two`, a user also wants a class of which they give no example. With `broad`, they want a
    fifth of all classes, and give three examples.
    """
    file, _, kind = named.partition(":")
    path, rng = Path(file), np.random.default_rng(seed)
    data = datasets.read(path)
    texts, names = datasets.class_texts(path, data), np.unique(data.classes[data.classes >= 0])
    if kind not in ("", "rare", "two", "broad", "absent") or (kind == "absent" and not texts):
        raise SystemExit(f"give {HELP}; the last needs a file with `texts`")
    users, nothing = draw_users(data.classes, count, seed, texts=texts), np.arange(0)
    if kind in ("rare", "absent"):
        scarce = rng.permutation(names)[: max(int(RARE_SHARE * len(names)), 1)]
        marked = np.where(np.isin(data.classes, scarce), data.classes, -1)
        users, kept = draw_users(marked, count, seed, texts=texts), marked < 0
        for name in scarce if kind == "rare" else ():
            kept[rng.permutation(np.flatnonzero(marked == name))[:RARE_ITEMS]] = True
        data = LabelledData(take(data.vectors, kept), data.distances, marked[kept])
        users = (
            draw_users(data.classes, count, seed, texts=texts)
            if kind == "rare"
            else [replace(user, relevant=user.relevant[kept]) for user in users]
        )
    if kind == "two":
        pairs = zip(users, [*users[1:], users[0]], strict=True)
        users = [replace(a, relevant=a.relevant | b.relevant) for a, b in pairs]
    for index in range(count if kind == "broad" else 0):
        wanted = rng.permutation(names)[: max(int(BROAD_SHARE * len(names)), 2)]
        relevant = np.isin(data.classes, wanted)
        examples = Answers(rng.permutation(np.flatnonzero(relevant))[:BROAD_EXAMPLES], nothing)
        users[index] = SimulatedUser(relevant, examples, users[index].seed)
    return Searches(f"`{path.stem}`" + (f", {kind}" if kind else ""), data, users)
