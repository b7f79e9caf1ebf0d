"""`warmer sync` for a table: compare its rows' stamps with the items', and write the difference.

The stamps are stored with the items, so a pass needs no state of its own. Whatever became of the
last one, or of the collection since, the next makes the two alike.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from warmer.cli.terminal import counted, progress, say, warn
from warmer.cli.vector_loading import Target, as_items, receiving
from warmer.client import Collection, NotFound, Unavailable, Warmer
from warmer.client.server import SINGLE_FEATURE
from warmer.readers.columns import listed
from warmer.readers.databases.opening import open_table
from warmer.readers.databases.table import Checking, Choice, Row, Table, stamps_by_id
from warmer.readers.intake import CHUNK_ROWS
from warmer.readers.reading import quoted
from warmer.schemas import collections

NAMED = 5  # refused rows


def _stored(collection: Collection) -> tuple[collections.Collection | None, dict[str, str]]:
    try:
        return collection.info(), collection.stamps()
    except NotFound:
        return None, {}


def _features(table: Table) -> list[str]:
    names = [name or SINGLE_FEATURE for name in table.vectors]
    return names if len(names) > 1 else [SINGLE_FEATURE]


def _dims(table: Table, info: collections.Collection | None, rows: Sequence[Row]) -> dict[str, int]:
    """The collection's, or else the commonest: the first row may be the odd one."""
    names = _features(table)
    known = info.features | info.pending_features if info else {}
    if info and len(names) == len(info.features) == 1:
        known = dict(zip(names, info.features.values(), strict=True))
    return {
        name: known[name].dim
        if name in known
        else Counter(row.vectors[at].size for row in rows).most_common(1)[0][0]
        for at, name in enumerate(names)
    }


def _in_groups(rows: Iterator[Row]) -> Iterator[list[Row]]:
    whole = (row for row in rows if row.stamp)
    while group := list(islice(whole, CHUNK_ROWS)):
        yield group


def _send(
    warmer: Warmer,
    target: Target,
    info: collections.Collection | None,
    table: Table,
    rows: Iterator[Row],
    count: int,
) -> Checking:
    groups, sent = _in_groups(rows), 0
    if not (first := next(groups, None)):  # they have gone since their stamps were read
        return Checking([])
    if table.distances and not (info or target.distances):
        own = zip(_features(table), table.distances, strict=True)
        target = replace(target, distances=[f"{name}={distance}" for name, distance in own])
    with (
        receiving(warmer, target, table.name, _dims(table, info, first)) as features,
        progress("rows", count) as show,
    ):
        if not info:
            for column, feature in zip(table.vectors, features, strict=True):
                say(f"Vectors: {column!r} of length {feature.dim}, by {feature.distance} distance.")
            say(f"Metadata: {listed(list(first[0].values), 50) or 'none'}.")
            if table.left_out:
                say(f"Left out, since they cannot be metadata: {listed(table.left_out, 50)}.")
        checking = Checking(features)
        chunks = chain.from_iterable(map(checking.chunks, chain([first], groups)))
        for written, _ in warmer.collection(target.collection).upsert_stream(as_items(chunks)):
            show(sent := sent + written)
    return checking


def _remarks(checking: Checking, lacking: int, others: int) -> list[str]:
    refused = sorted(checking.refused.items())
    remarks = sorted(checking.notes)
    remarks += [
        f"The row {quoted(name)} was not taken: {cause}." for name, cause in refused[:NAMED]
    ]
    if refused[NAMED:]:
        remarks.append(f"Also not taken: {counted(len(refused) - NAMED, 'row')}.")
    if lacking:
        remarks.append(f"Passed over: {counted(lacking, 'row')} without a vector.")
    if others > 0:
        remarks.append(f"Left alone: {counted(others, 'item')} that no sync has written.")
    return remarks


@dataclass
class TableMirror:
    warmer: Warmer
    target: Target
    address: str = field(repr=False)
    choice: Choice
    _remarks: list[str] | None = None  # of the last pass, which are not said again

    def run(self) -> int:
        """Gives the number of bad rows. Items go last, once the whole table has been read."""
        collection, checking = self.warmer.collection(self.target.collection), Checking([])
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(_stored, collection)
            with open_table(self.address, self.choice) as table:
                wanted, lacking = stamps_by_id(table)
                if not wanted:
                    raise Unavailable(
                        f"{table.name} has no rows with vectors, so nothing was changed"
                    )
                info, stored = coming.result()
                if info:
                    self.target.check_text_encoder(info)
                if due := {name for name, stamp in wanted.items() if stamp != stored.get(name)}:
                    with closing(table.rows(None if len(due) == len(wanted) else due)) as rows:
                        checking = _send(self.warmer, self.target, info, table, rows, len(due))
        gone = [name for name in stored if name not in wanted]
        removed = collection.withdraw_items(gone).count if gone else 0

        sent = due - checking.refused.keys()
        changed, items = sum(name in stored for name in sent), collection.info().items
        others = items - (len(stored) + len(sent) - changed - removed)
        if sent or removed or self._remarks is None:
            say(
                f"{len(sent) - changed:,} added, {changed:,} changed, {removed:,} removed. "
                f"{collection.name!r} has {counted(items, 'item')}."
            )
        said, self._remarks = self._remarks or (), _remarks(checking, lacking, others)
        for remark in (each for each in self._remarks if each not in said):
            warn(remark)
        return len(checking.refused)
