"""Loading what some calls need, and `warmer-client` does not bring."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

WHOLE = "the distribution `warmer` in place of `warmer-client`"


def require(purpose: str, remedy: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise ModuleNotFoundError(f"{purpose} needs {module}; install {remedy}", name=module)


def require_readers() -> None:
    require("reading labels from files", WHOLE, "warmer.readers")


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Imports and bulk writes make many objects and few cycles, and each sweep visits them all."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
