"""A project: several classes that are taught together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from warmer.client.connection import Connection, segment
from warmer.client.extras import require_readers
from warmer.client.jobs import Job
from warmer.client.label_imports import ImportedAnswers, ReadOptions, read_for_project
from warmer.client.packing import FilePath, Filter, Ids, text, texts
from warmer.client.results import Listing
from warmer.client.rounds import OwnRounds
from warmer.client.sessions import ExportOptions, Session, run_export
from warmer.schemas import jobs, limits, projects
from warmer.schemas.outcomes import ExportFormat
from warmer.schemas.problems import Invalid, NotFound
from warmer.schemas.projects import Answered, ProjectDisagreements, ProjectProgress

Classes = Sequence[str] | Mapping[str, Ids | Mapping[str, Any]]
"""Names, or by name the ids of examples. A class may also be a dict, as in the API."""


class ProjectSettings(TypedDict, total=False):
    shared: bool
    second_opinions: float
    filter: Filter | None


def classes_body(classes: Classes) -> dict[str, Any]:
    if isinstance(classes, str):
        raise Invalid("give the classes as a list of names, or as a dict of examples by name")
    if not isinstance(classes, Mapping):
        return {"classes": {name: {} for name in classes}}
    return {
        "classes": {
            name: start if isinstance(start, Mapping) else {"positive": texts(start)}
            for name, start in classes.items()
        }
    }


class Project:
    def __init__(self, connection: Connection, project_id: str) -> None:
        self._connection, self._path = connection, f"/projects/{segment(project_id)}"
        self.id, self._rounds = project_id, OwnRounds()

    def __repr__(self) -> str:
        return f"Project({self.id!r})"

    @property
    def rounds(self) -> list[int]:
        """The numbers of the calls to `answer` that this object has made, and has not undone."""
        return self._rounds.standing

    def info(self) -> projects.Project:
        return self._connection.get(projects.Project, self._path)

    def session(self, name: str) -> Session:
        """That of a class. Deleting it removes the class."""
        if (session_id := self.info().sessions.get(name)) is None:
            raise NotFound(f"the project has no class {name!r}")
        return Session(self._connection, session_id)

    def change(
        self, name: str | None = None, **settings: Unpack[ProjectSettings]
    ) -> projects.Project:
        body = dict(settings) | ({} if name is None else {"name": name})
        return self._connection.call(projects.Project, "PATCH", self._path, body)

    def delete(self) -> None:
        """With the sessions of its classes."""
        self._connection.send("DELETE", self._path)

    def add_classes(self, classes: Classes) -> projects.Project:
        path = f"{self._path}/classes"
        return self._connection.call(projects.Project, "POST", path, classes_body(classes))

    def batch(
        self, size: int = 10, exclude: Ids = (), *, reserve_seconds: int = 0
    ) -> Listing[jobs.ClassedHit]:
        """The items whose answers would teach the classes most, each with its likely classes."""
        body = {"size": size, "exclude": texts(exclude), "reserve_seconds": reserve_seconds}
        job: Job[jobs.ProjectBatchResult] = Job.start(
            self._connection, f"{self._path}/batches", body
        )
        return Listing(self._connection, jobs.ClassedHit, job.wait().items)

    def release(self, ids: Ids | None = None) -> None:
        """Give back these items, or all that your batches have reserved."""
        query = {} if ids is None else {"id": texts(ids)}
        if ids is None or query["id"]:
            self._connection.send("DELETE", f"{self._path}/reservations", params=query)

    def answer(
        self,
        answers: Mapping[Any, str | Sequence[str] | None],
        *,
        skip: Ids = (),
        clear: Ids = (),
        settle: bool = False,
    ) -> int:
        """By item id, a class, several, or None for none. Returns how many items changed."""
        body: dict[str, Any] = {"answers": {text(key): value for key, value in answers.items()}}
        body |= {"skip": texts(skip), "clear": texts(clear), "settle": settle}
        answered = self._connection.call(Answered, "POST", f"{self._path}/labels", body)
        self._rounds.add(answered.round)
        return answered.changed

    def import_answers(self, path: FilePath, **options: Unpack[ReadOptions]) -> ImportedAnswers:
        """From a table, or a folder for each class. Unknown ids are listed."""
        require_readers()
        info = self.info()
        collection = f"/collections/{segment(info.collection)}"
        found = read_for_project(self._connection, collection, Path(path), info.sessions, options)
        # Checked here, since the server would refuse only the request in which it met them.
        if new := {each for names in found.answers.values() for each in names} - {*info.sessions}:
            raise Invalid(f"the project has no class {', '.join(map(repr, sorted(new)))}; add it")
        for item_id, names in found.answers.items() if info.exclusive else ():
            if len(names) > 1:
                raise Invalid(f"{item_id!r} is both {names[0]!r} and {names[1]!r}; keep one")
        send_answers(self, found.answers)
        found.project = self.id
        return found

    def undo(self, round: int | None = None) -> int:
        """By default this object's latest answers, or the project's if it has never answered."""

        def send(number: int | None) -> int:
            path = f"{self._path}/undo"
            return self._connection.call(Answered, "POST", path, {"round": number}).changed

        return self._rounds.undo(round, send)

    def disagreements(self, limit: int = 100) -> ProjectDisagreements:
        return self._connection.get(
            ProjectDisagreements, f"{self._path}/disagreements", limit=limit
        )

    def progress(self) -> ProjectProgress:
        return self._connection.get(ProjectProgress, f"{self._path}/progress")

    def export(
        self,
        path: FilePath,
        content: Literal["items", "labels"] = "items",
        *,
        format: ExportFormat | None = None,
        min_probability: float = 0,
        **options: Unpack[ExportOptions],
    ) -> jobs.ExportResult:
        """Write each item's class and probability, by default in the name's format."""
        body = {"content": content, "min_probability": min_probability}
        return run_export(self._connection, self._path, path, format, body, options)


def send_answers(project: Project, answers: Mapping[str, Sequence[str]]) -> None:
    """Any number of them. Sending them again after a failure does no harm."""
    every = list(answers.items())
    for start in range(0, len(every), limits.ANSWERS):
        project.answer(dict(every[start : start + limits.ANSWERS]))
