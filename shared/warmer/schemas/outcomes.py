"""What a user takes from a session: progress, the cut-off, audits, exports and concepts."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from warmer.schemas import limits
from warmer.schemas.base import Finite, Reply, Request, ShortText, Title, Vector, check_text
from warmer.schemas.collections import Feature
from warmer.schemas.items import Item, Url
from warmer.schemas.sessions import Hit, Share

ExportFormat = Literal["csv", "jsonl", "parquet", "coco", "raven", "label_studio"]
ExportExtra = Literal["vectors", "links", "regions", "ends", "authors"]
AuditSize = Annotated[int, Field(ge=10, le=limits.AUDIT)]
AUDIT_SIZE, AUDIT_CONFIDENCE = 60, 0.9
DEFAULT_CLASS = "match"
ONE_CUTOFF = "give only one of cutoff, recall and precision"
NO_LABELS = (
    "This concept was saved before concepts kept their labels, so it cannot be reopened. It still "
    "scores. If its session is still there, save that as a new version."
)


class Ranges(Reply):
    """Each is `[low, high]`, and holds the truth nine times in ten."""

    precision: tuple[float, float]
    recall: tuple[float, float]
    matches: tuple[float, float]


class Expected(Reply):
    """The result's precision and recall, and the matches on both sides of the cut-off."""

    precision: float
    recall: float
    matches: float
    range: Ranges

    def in_words(self, by_default: bool = True) -> str:
        """Only the default cut-off takes in every likely item."""
        if not (self.recall or by_default):
            return f"No item reaches this cut-off, of about {self.matches:,.0f} matches."
        if not self.recall:
            most = round(self.range.matches[1])
            return "Nothing seems to match" + (f", though up to {most:,} might." if most else ".")
        recall, precision = (
            "{:.0%} ({:.0%} to {:.0%})".format(value, *bounds)
            for value, bounds in (
                (self.recall, self.range.recall),
                (self.precision, self.range.precision),
            )
        )
        matches = "{:,} {noun} ({:,} to {:,})".format(
            *map(round, (self.matches, *self.range.matches)),
            noun="match" if round(self.matches) == 1 else "matches",
        )
        return f"Expect a recall of {recall} at a precision of {precision}, out of about {matches}."


class Target(Reply):
    """How a search stands against its `target_recall`.

    `chance` is the probability that the default export has that recall while it is precise.
    `labels_needed` is a rough count of the labels still to give. `explored` says how much of the
    search for other kinds of match is done.
    """

    recall: float
    met: bool
    out_of_reach: bool
    chance: float
    labels_needed: int
    explored: float


class Progress(Reply):
    """`expected` describes the default export. It and `target` need a positive or a query."""

    version: int
    positives: int
    negatives: int
    stability: float | None
    history: list[float]
    advice: Literal["start", "continue", "stop", "out_of_reach"]
    reason: str
    expected: Expected | None = None
    target: Target | None = None


class Cutoff(Reply):
    """The matches are the `confirmed` items and the `predicted` ones at or above `cutoff`."""

    version: int
    cutoff: float
    confirmed: int
    predicted: int
    expected: Expected
    provable_recall: float = Field(
        description="The most that an audit of `audit_size` items could prove of this result."
    )
    above: list[Hit] = Field([], description="With `around`, the last predicted ones, best first.")
    below: list[Hit] = Field([], description="With `around`, the first that fall short.")


class TimelinePart(Reply):
    id: str
    time: float
    end: float | None
    probability: float


class Timeline(Reply):
    """A file's parts in the order of their times, labelled or not."""

    version: int
    parts: list[TimelinePart]


class EventCount(Reply):
    """`events` are those that pass the cut-off. `expected` and `range` are of the true number.

    The range holds it nine times in ten. Both are null if the material is `unlike` what was
    taught, or if a concept kept nothing to work them out from.
    """

    events: int = 0
    expected: int | None = None
    range: tuple[int, int] | None = None
    seconds: float = Field(0, description="How much recording was searched. 0 for pictures.")
    per_hour: float | None = Field(None, description="Events in each hour of those seconds.")
    unlike: bool = False


class EventGroup(EventCount):
    value: Any = Field(description="Null for the items that have none.")


class EventCounts(Reply):
    """There is a group wherever something was searched, also if it has no event."""

    cutoff: float
    total: EventCount
    groups: list[EventGroup] = Field(description="In the order of their values.")
    warnings: list[str] = []


class WithCutoff(Request):
    """By default, the cut-off of highest expected F1, or the one for the `target_recall`."""

    cutoff: Annotated[float, Field(ge=-1e30, le=1e30)] | None = Field(
        None, description="The lowest score of a match."
    )
    recall: Share | None = Field(None, description="Cut off where this recall is expected.")
    precision: Share | None = Field(None, description="Cut off where this precision is expected.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if sum(each is not None for each in (self.cutoff, self.recall, self.precision)) > 1:
            raise ValueError(ONE_CUTOFF)
        return self


class NewAudit(WithCutoff):
    size: AuditSize = AUDIT_SIZE
    confidence: Annotated[Finite, Field(ge=0.5, le=0.999)] = AUDIT_CONFIDENCE


class Interval(Reply):
    value: float
    low: float
    high: float


class Estimate(Reply):
    """The intervals lean on the probabilities. `proved_recall` rests on the answers alone."""

    precision: Interval
    recall: Interval
    matches: Interval
    proved_recall: float


class Audit(Reply):
    """`items` are still to be judged; `estimate` appears once there are none.

    `provable_recall` is what the audit will prove if it finds no error.
    """

    id: str
    session: str
    version: int
    cutoff: float
    result_size: int = Field(description="How many items the result that it judges held.")
    confidence: float
    size: int
    provable_recall: float
    items: list[Item]
    estimate: Estimate | None


class AuditSummary(Reply):
    """`answered` of its `size` items have been judged. The first release kept no `created_at`."""

    id: str
    version: int
    created_at: str | None
    cutoff: float
    confidence: float
    size: int
    answered: int


class AuditList(Reply):
    audits: list[AuditSummary]
    next_cursor: str | None


Weight = Annotated[Finite, Field(ge=0, le=1e9)]


class Split(Request):
    """The sizes of the sets, relative to each other."""

    train: Weight = 0
    validation: Weight = 0
    test: Weight = 0

    @model_validator(mode="after")
    def _has_two_sets(self) -> Self:
        if sum(map(bool, (self.train, self.validation, self.test))) < 2:
            raise ValueError("a split needs a share for two or three of train, validation and test")
        return self


class ExportOptions(Request):
    include: Annotated[list[ExportExtra], Field(max_length=5)] = []
    merge: bool = Field(False, description="Join adjacent parts, and overlapping regions.")
    merge_gap: Annotated[Finite, Field(ge=0)] = Field(
        0, description="Parts that are at most this many seconds apart count as adjacent."
    )
    base_url: Url | None = Field(None, description="Goes before the server's own links.")
    files_url: Url | None = Field(None, description="Goes before a file's id, as its media_url.")
    files_folder: Annotated[str, Field(max_length=4096), AfterValidator(check_text)] | None = Field(
        None, description="For Raven: the folder in which the files' ids are paths."
    )
    split: Split | None = Field(
        None, description="Give each row a set. Near-copies, bursts and a file's parts share one."
    )
    link_days: Annotated[int, Field(ge=1, le=limits.LINK_DAYS)] = Field(
        1, description="How long the server's own links work. More than 1 needs scope write."
    )

    @property
    def needs_vectors(self) -> bool:
        return "vectors" in self.include or self.split is not None

    @model_validator(mode="after")
    def _gap_goes_with_merge(self) -> Self:
        if self.merge_gap and not self.merge:
            raise ValueError("merge_gap needs merge")
        return self


class TableOptions(ExportOptions):
    format: ExportFormat = "csv"

    @model_validator(mode="after")
    def _format_has_room(self) -> Self:
        is_table = self.format in ("csv", "jsonl", "parquet")
        if "vectors" in self.include and not is_table:
            raise ValueError("vectors can be included only in csv, jsonl and parquet")
        if self.split and not (is_table or self.format == "coco"):
            raise ValueError("a split can be written only in csv, jsonl, parquet and coco")
        return self


class NewExport(TableOptions, WithCutoff):
    content: Literal["matches", "labels"] = "matches"
    class_name: ShortText | None = Field(
        None,
        description="What annotations call a match: by default the session's name, or `match`.",
    )


class NewLogExport(Request):
    format: Literal["csv", "jsonl", "parquet"] = "csv"


class NewConcept(WithCutoff):
    name: Title
    session: ShortText
    new_version: bool = Field(
        False, description="Allow a name that is taken. A session that started from it always may."
    )


class Calibration(Reply):
    """Log-odds are offset + slope * x + bend * asinh(x), with x = (score - centre) / spread."""

    centre: float
    spread: float
    offset: float
    slope: float
    bend: float


class Concept(Reply):
    """`revision` is the collection's when the concept was saved.

    A concept that was saved before Warmer had probabilities has no `calibration`. If it cannot be
    reopened, `note` says why.
    """

    name: str
    ranker: str
    features: dict[str, Feature]
    cutoff: float
    positives: int
    negatives: int
    revision: int
    created_at: str
    calibration: Calibration | None = None
    version: int = 1
    can_reopen: bool = False
    note: str | None = NO_LABELS


class Concepts(Reply):
    concepts: list[Concept]


class ScoreVectors(Request):
    vectors: Annotated[list[dict[str, Vector]], Field(max_length=limits.PAGE)]


class Score(Reply):
    """A file with parts scores as its best part, at `time`. `error` says why it has no score."""

    score: float | None
    match: bool
    probability: float | None = None
    id: str | None = None
    time: float | None = None
    region: list[float] | None = None
    error: str | None = None
    unlike: bool = Field(
        False, description="Of a long file: unlike what the concept was taught on."
    )


class Scores(Reply):
    """If the concept gives no probabilities, `note` says why."""

    scores: list[Score]
    note: str | None = None


class Match(Hit):
    """One that was marked right is `confirmed`, whatever its score, and has a probability of 1."""

    confirmed: bool


class Matches(Reply):
    """Pass `revision` as `since` next time, to get only what has been added in between.

    `filter` is the concept's, which they pass. If it gives no probabilities, `note` says why.
    """

    revision: int
    total: int = Field(description="How many there are on all pages.")
    filter: dict[str, Any] | None
    results: list[Match]
    next_cursor: str | None
    note: str | None = None
    warnings: list[str] = Field(
        [], description="The first page names what is unlike the items that it was taught on."
    )
