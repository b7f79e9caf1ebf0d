"""Searches, sessions, labels and pages."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator
from typing_extensions import Self

from warmer.schemas import limits
from warmer.schemas.base import (
    Finite,
    Id,
    Limit,
    Reply,
    Request,
    ShortText,
    Title,
    Vector,
    check_text,
)
from warmer.schemas.filters import Filter
from warmer.schemas.items import Item, Region

RankerName = Literal["auto", "qds", "svm", "bda", "rocchio"]
StrategyName = Literal["auto", "mqactive", "svmactive", "kqbc", "bmal", "random", "top"]
SessionOrder = Literal["created_at", "used_at"]
Labelled = Annotated[list[Id], Field(max_length=limits.LABELS)]
Weights = Annotated[
    dict[Id, Annotated[float, Field(gt=0, le=limits.WEIGHT)]], Field(max_length=limits.LABELS)
]
Candidates = Annotated[
    Annotated[list[Id], Field(max_length=limits.CANDIDATES), Tag("ids")]
    | Annotated[dict[Id, Finite], Field(max_length=limits.CANDIDATES), Tag("scores")],
    Discriminator(lambda given: "scores" if isinstance(given, dict) else "ids"),
]
Scale = Annotated[float, Field(ge=1e-6, le=1e6)]
Share = Annotated[float, Field(gt=0, le=1)]
ReserveSeconds = Annotated[
    int,
    Field(ge=0, le=limits.RESERVE_SECONDS, description="No other batch gets its items this long."),
]
Version = Annotated[int, Field(ge=1, lt=2**53)]
Rank = Annotated[int, Field(ge=1, lt=2**53)]
Cursor = Annotated[str, Field(max_length=32768)]
Sentence = Annotated[
    str, Field(pattern=r"\S", max_length=limits.TEXT_CHARACTERS), AfterValidator(check_text)
]


class Query(Request):
    """Where a search starts. A sentence, a file and vectors can be combined."""

    text: Sentence | None = None
    file: str | None = Field(None, description="The base64 of a picture, sound or video.")
    vectors: Annotated[dict[str, Vector], Field(min_length=1)] | None = None
    modality: Literal["item", "text"] = Field("item", description="What `vectors` embed.")
    item: Id | None = Field(None, description="Start from this item or file, without labelling it.")
    region: Region | None = Field(None, description="Use only this box of the `file` or `item`.")
    without: Annotated[list[Sentence], Field(max_length=limits.UNWANTED_SENTENCES)] = Field(
        [], description="Sentences for what is not wanted."
    )

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        example = self.item if self.file is None else self.file
        if self.region and example is None:
            raise ValueError("a region needs a file or an item to be cut from")
        if self.text is None and example is None and self.vectors is None and not self.without:
            raise ValueError("a query needs text, a file or vectors, an item, or without")
        if self.file is not None and self.item is not None:
            raise ValueError("give a file or an item, not both")
        rival = self.text if self.modality == "text" else example
        if self.vectors is not None and rival is not None:
            raise ValueError(f"vectors of modality {self.modality!r} replace the text or file")
        return self


class RankerParameters(Request):
    c: Scale | None = None
    kernel_width: Scale | None = None
    regularisation: Scale | None = None


class Boost(Request):
    filter: Filter
    factor: Annotated[float, Field(ge=0.001, le=1000)] = Field(
        description="Multiplies the odds of the items that pass."
    )


class SessionSettings(Request):
    """In a PATCH, a field that is left out stays as it is, and null clears it."""

    name: ShortText | None = Field(
        None, description="A key's named session never expires, and tuning learns from it."
    )
    shared: bool = Field(
        False, description="Every key and token that sees the collection may open it and label."
    )
    second_opinions: Annotated[float, Field(ge=0, le=1)] = Field(
        0, description="The share of a shared session's items that batches give to two people."
    )
    query: Query | None = None
    ranker: RankerName = "auto"
    parameters: RankerParameters = RankerParameters()
    filter: Filter | None = None
    candidates: Candidates | None = Field(
        None, description="The only ids to rank, or another engine's score for each of them."
    )
    boost: Annotated[list[Boost], Field(max_length=limits.BOOSTS)] | None = Field(
        None, description="Orders pages, and teaches nothing."
    )
    half_life: Annotated[float, Field(gt=0, le=1e9)] | None = Field(
        None, description="A label counts half once this many labels have followed it."
    )
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    group_by: ShortText | None = Field(
        None, description="`parent` or a metadata field: show only the best item of each group."
    )
    collapse: bool = Field(False, description="Fold near-copies into their best result.")
    reorder: bool = Field(True, description="False gives items in the order of their scores.")
    target_recall: Share | None = Field(
        None, description="The share of all matches at which batches, advice and cut-off aim."
    )


class Labels(Request):
    positive: Labelled = []
    negative: Labelled = []


class WeightedLabels(Labels):
    weights: Weights = Field({}, description="How much each of these labels counts; default 1.")


class NewSession(SessionSettings, WeightedLabels):
    concept: Title | None = Field(None, description="Go on from its labels and its settings.")
    concept_version: Version | None = Field(None, description="By default, the latest.")
    concept_collection: Title | None = Field(None, description="Where it is saved, if not here.")

    @model_validator(mode="after")
    def _names_its_concept(self) -> Self:
        if self.concept is None and (self.concept_version or self.concept_collection):
            raise ValueError("concept_version and concept_collection need a concept")
        return self


class PageOptions(Request):
    limit: Limit = 20
    explain: bool = Field(False, description="Name the examples that most raised each score.")


class Search(NewSession, PageOptions):
    cursor: Cursor | None = None
    exact: bool = False


class RoundOptions(PageOptions):
    limit: Annotated[int, Field(ge=0, le=limits.PAGE)] = Field(
        20, description="With 0 the change is stored, and nothing is fitted or ranked."
    )


class Undo(RoundOptions):
    round: Version | None = Field(
        None, description="As the call to `labels` gave it. By default, the latest that stands."
    )


class LabelRound(WeightedLabels, RoundOptions):
    skip: Labelled = []
    clear: Labelled = []
    settle: bool = Field(False, description="In a shared session, replace everyone's labels.")
    ranks: Annotated[dict[Id, Rank], Field(max_length=limits.LABELS)] = Field(
        {}, description="Where in the results each was shown, from 1. Only exports use them."
    )

    @model_validator(mode="after")
    def _ranks_its_own(self) -> Self:
        labelled = self.positive, self.negative, self.skip, self.clear
        if self.ranks and (stray := set(self.ranks).difference(*labelled)):
            raise ValueError(f"the id {min(stray)!r} has a rank, but no label")
        return self


class Hit(Item):
    """`score` is the item's own, which the cut-off applies to. It need not fall down a page.

    `probability` is the chance that the item matches. It is null only for a concept or a batch that
    was stored before Warmer had probabilities.

    `matched` says what a result of a search owes its place to, where there is a choice.
    """

    score: float
    probability: float | None = None
    matched: Literal["image", "audio", "words"] | None = None
    because: list[str] | None = None
    duplicates: list[str] | None = None


class Page(Reply):
    version: int
    results: list[Hit]
    next_cursor: str | None
    warnings: list[str] = []


class LabelledPage(Page):
    round: int | None = Field(
        None, description="Names these labels for an undo. Null if they changed nothing."
    )


class QuerySummary(Reply):
    text: str | None
    file: bool
    vectors: bool
    item: bool = False
    region: list[float] | None = None
    without: list[str] = []


class BoostValues(Reply):
    filter: dict[str, Any]
    factor: float


class SettingValues(Reply):
    """A session's settings, apart from its query and candidates, as they are shown and stored.

    These have no limits, unlike `SessionSettings`, so that whatever was stored stays readable. A
    session that was stored before a setting existed has the default that stands here.
    """

    name: str | None = None
    shared: bool = False
    second_opinions: float = 0
    ranker: str = "auto"
    parameters: dict[str, float | None] = RankerParameters().model_dump()
    filter: dict[str, Any] | None = None
    boost: list[BoostValues] | None = None
    half_life: float | None = None
    seed: int = 0
    group_by: str | None = None
    collapse: bool = False
    reorder: bool = True
    target_recall: float | None = None


class ConceptOrigin(Reply):
    """`examples` counts those of its labels that teach through the vectors that it kept."""

    name: str
    version: int
    collection: str
    examples: int


class Session(SettingValues):
    """`ignored` lists the labelled ids that have since been deleted."""

    id: str
    collection: str
    version: int
    created_at: str
    query: QuerySummary | None
    candidates: list[str] | dict[str, float] | None = None
    positive: list[str]
    negative: list[str]
    skip: list[str]
    weights: dict[str, float] = Field({}, description="Of the labels whose weight is not 1.")
    ignored: list[str]
    authors: dict[str, int] = Field({}, description="How many labels each has given.")
    can_undo: bool
    can_manage: bool = Field(True, description="The caller may change, settle and delete it.")
    warnings: list[str] = []
    concept: ConceptOrigin | None = Field(None, description="The one from which it started.")


class SessionSummary(Reply):
    """The counts are of items that the caller sees. `cover` is the first of the positives."""

    id: str
    version: int
    created_at: str
    used_at: str
    name: str | None = None
    shared: bool = False
    user: str | None = Field(None, description="Whose token made it, if one did.")
    can_manage: bool = True
    text: str | None = Field(None, description="The sentence of its query.")
    positives: int = 0
    negatives: int = 0
    skipped: int = 0
    cover: Item | None = None


class Sessions(Reply):
    sessions: list[SessionSummary]
    next_cursor: str | None


class Authorship(Reply):
    """Labels of the first release have neither, and a server without keys knows no author."""

    author: str | None = Field(None, description="A token's user, or a key's name or else its id.")
    labelled_at: str | None = None


class LabelledItem(Authorship, Item):
    pass


class Opinion(Authorship):
    label: Literal["positive", "negative", "skip"]


class Disagreement(Item):
    label: Literal["positive", "negative", "skip"] = Field(description="The one that counts.")
    opinions: list[Opinion]


class Disagreements(Reply):
    """Of the `compared` items that several people have judged, they differ on `total`."""

    version: int
    compared: int
    total: int
    results: list[Disagreement]


class LabelledItems(Reply):
    """The most recently labelled items, newest first."""

    version: int
    positive: list[LabelledItem]
    negative: list[LabelledItem]


class Doubt(Item):
    label: Literal["positive", "negative"]
    doubt: float = Field(description="The chance that the label is wrong, if one in ten is.")
    opinions: list[Opinion] = Field([], description="If they disagree, `doubt` is 1.")


class Doubts(Reply):
    """The labelled items that are most likely to be marked wrongly, worst first."""

    version: int
    results: list[Doubt]


class StrategyParameters(Request):
    candidates: Annotated[int, Field(ge=1, le=600)] = 200
    hypotheses: Annotated[int, Field(ge=2, le=5000)] = 500
    alpha: Annotated[float, Field(ge=0, le=1000)] = 1.0
    confidence: Annotated[float, Field(gt=0, le=0.9999)] = 0.99
    top_share: Annotated[float, Field(ge=0.001, lt=1)] = 0.05
    kernel_width: Scale | None = None


class NewBatch(Request):
    size: Annotated[int, Field(ge=1, le=limits.BATCH)] = 10
    strategy: StrategyName = "auto"
    parameters: StrategyParameters = StrategyParameters()
    exclude: Labelled = []
    reserve_seconds: ReserveSeconds = 0
