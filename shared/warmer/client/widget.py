"""Labelling a session's batches in a notebook."""

from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

from warmer.client import display
from warmer.client.connection import Connection
from warmer.schemas.problems import Problem
from warmer.schemas.sessions import Hit

if TYPE_CHECKING:
    from warmer.client.sessions import Session

BEST = 12


class Labeller(anywidget.AnyWidget):
    """Items that are left unmarked get no label, and this widget does not ask for them again."""

    _esm = files(__package__).joinpath("widget.js").read_text()
    _css = display.STYLE
    view = traitlets.Dict().tag(sync=True)

    def __init__(
        self, connection: Connection, session: "Session", size: int, picture: display.Picture | None
    ) -> None:
        super().__init__()
        self._connection, self._session = connection, session
        self._size, self._picture = size, picture
        self._passed: set[str] = set()
        self._answered: dict[int, tuple[list[Hit], Mapping[str, str]]] = {}  # by round
        self._show(session.batch(size), {})
        self.on_msg(self._receive)

    def _repr_keys(self) -> list[str]:
        """The view holds every picture, which the notebook would keep once more as text."""
        return []

    def _show(self, batch: list[Hit], marks: Mapping[str, str]) -> None:
        progress = self._session.progress()
        best = self._session.ranking(page_size=BEST).head(BEST)
        counts = f"{progress.positives:,} right and {progress.negatives:,} wrong so far."
        cards = [
            {
                "id": hit.id,
                "html": display.figure(self._connection, hit, self._picture),
                "mark": marks.get(hit.id),
            }
            for hit in batch
        ]
        self.view = {
            "advice": f"{counts} {progress.reason}",
            "batch": cards,
            "best": display.grid(self._connection, best, self._picture),
            "can_undo": bool(self._session.rounds),
        }
        self._batch = batch

    def _submit(self, marks: Mapping[str, str]) -> None:
        positive = [item_id for item_id, mark in marks.items() if mark == "positive"]
        self._session.label(positive, [each for each in marks if each not in positive], limit=0)
        if self._session.rounds:
            self._answered.setdefault(self._session.rounds[-1], (self._batch, marks))
        self._passed |= {hit.id for hit in self._batch if hit.id not in marks}
        self._show(self._session.batch(self._size, exclude=self._passed), {})

    def _undo(self) -> None:
        """The batch comes back with its marks, so that one slip is quickly put right."""
        if self._session.rounds:
            self._session.undo(number := self._session.rounds[-1], limit=0)
            self._show(*self._answered.pop(number))

    def _receive(self, _: object, message: Mapping[str, Any], buffers: object) -> None:
        try:
            if message["action"] == "undo":
                self._undo()
            else:
                self._submit(dict(message["marks"]))
        except Exception as error:  # a notebook shows nothing of what a callback raises
            self.send({"error": str(error) if isinstance(error, Problem) else repr(error)})
        else:
            self.send({"error": ""})
