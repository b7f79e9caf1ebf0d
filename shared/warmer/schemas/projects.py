"""Projects: several classes that are taught together."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from warmer.schemas import limits
from warmer.schemas.base import Id, Reply, Request, ShortText, check_text
from warmer.schemas.filters import Filter
from warmer.schemas.items import Item
from warmer.schemas.outcomes import Progress, TableOptions
from warmer.schemas.sessions import Authorship, Labelled, Labels, Query, ReserveSeconds, Version

ClassName = Annotated[
    str, Field(pattern=r"\S", max_length=limits.CLASS_CHARACTERS), AfterValidator(check_text)
]
Answer = ClassName | Annotated[list[ClassName], Field(max_length=limits.CLASSES)] | None


class NewClass(Labels):
    """What a class starts from. It may start from nothing."""

    query: Query | None = None


class NewClasses(Request):
    classes: Annotated[dict[ClassName, NewClass], Field(min_length=1, max_length=limits.CLASSES)]


class ProjectSettings(Request):
    """They go to every class's session too. In a PATCH, a field that is left out stays as it is."""

    name: ShortText = "project"
    shared: bool = Field(False, description="Every key and token that sees it may answer.")
    second_opinions: Annotated[float, Field(ge=0, le=1)] = 0
    filter: Filter | None = Field(None, description="The items of its batches and its export.")


class NewProject(ProjectSettings, NewClasses):
    name: ShortText
    exclusive: bool = Field(True, description="False lets an item have several classes.")


class ProjectValues(Reply):
    """A project's settings as they are shown and stored, so a new one needs a default."""

    name: str
    exclusive: bool = True
    shared: bool = False
    second_opinions: float = 0
    filter: dict[str, Any] | None = None


class Project(ProjectValues):
    id: str
    collection: str
    created_at: str
    sessions: dict[str, str] = Field(description="The id of each class's session.")
    version: int = Field(0, description="It rises with every answer and every other change.")
    can_manage: bool = Field(True, description="The caller may change, settle and delete it.")


class Projects(Reply):
    projects: list[Project]


class Answers(Request):
    answers: Annotated[dict[Id, Answer], Field(max_length=limits.ANSWERS)] = Field(
        {}, description="By item id, its class or its classes. Null means none of them."
    )
    skip: Annotated[list[Id], Field(max_length=limits.ANSWERS)] = []
    clear: Annotated[list[Id], Field(max_length=limits.ANSWERS)] = []
    settle: bool = Field(False, description="In a shared project, replace everyone's answers.")


class Answered(Reply):
    changed: int = Field(description="For how many items this call changed an answer.")
    round: int | None = Field(None, description="Names the answers for an undo, if any changed.")


class UndoAnswers(Request):
    round: Version | None = Field(
        None, description="As the call to `labels` gave it. By default, the latest that stands."
    )


class NewProjectBatch(Request):
    size: Annotated[int, Field(ge=1, le=limits.BATCH)] = 10
    exclude: Labelled = []
    reserve_seconds: ReserveSeconds = 0


class ClassProgress(Progress):
    session: str


class Confusion(Reply):
    """The other answers would put `count` of `out_of` items of one class in another."""

    actual: str
    taken_for: str
    count: int
    out_of: int


class ProjectProgress(Reply):
    """`answered` items have a label for every class. `confused` is by falling count."""

    answered: int
    classes: dict[str, ClassProgress]
    confused: list[Confusion]


class ClassOpinion(Authorship):
    classes: list[str]


class ProjectDisagreement(Item):
    classes: list[str] = Field(description="Those that count.")
    opinions: list[ClassOpinion]


class ProjectDisagreements(Reply):
    total: int
    results: list[ProjectDisagreement]


class NewProjectExport(TableOptions):
    content: Literal["items", "labels"] = Field("items", description="All, or the answered ones.")
    min_probability: Annotated[float, Field(ge=0, le=1)] = Field(0, description="Of a row.")
