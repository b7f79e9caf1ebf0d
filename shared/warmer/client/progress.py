"""A bar for a call that takes long, if someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2
_bar: ContextVar[Any] = ContextVar("bar", default=None)


def _is_notebook() -> bool:
    return "ipykernel" in sys.modules


def is_watched() -> bool:
    return _is_notebook() or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress(what: str, total: float | None = None) -> Iterator[Callable[[float], object]]:
    """Gives a function to call with the amount done so far."""
    if not is_watched():
        yield lambda done: None
    elif (outer := _bar.get()) is not None:  # a step of a longer call only keeps its clock going
        yield lambda done: outer.update(0)
    else:
        with tqdm(
            desc=what,
            total=total,
            bar_format="{l_bar}{bar}| {elapsed}" if total else "{desc}: {n:,} items, {elapsed}",
            delay=QUIET_SECONDS,
            miniters=0,
            leave=_is_notebook(),  # which would keep an empty red line in its place
        ) as bar:
            token = _bar.set(bar)
            try:
                yield lambda done: bar.update(done - bar.n)
                bar.n = total or bar.n
            finally:
                _bar.reset(token)
