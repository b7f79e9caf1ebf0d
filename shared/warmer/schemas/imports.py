"""Files of vectors that the server reads where they lie."""

from typing import Annotated

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from warmer.schemas import limits
from warmer.schemas.base import Reply, Request, ShortText, check_id, check_text

Location = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(check_text)]


def _check_delimiter(text: str) -> str:
    if len(text) != 1 or text in '"\r\n\0':
        raise ValueError("give one character, such as ';' or a tab")
    return text


class VectorFiles(Request):
    path: Location = Field(
        description="A file or a folder of shards: an absolute path under one of your tenant's "
        "media roots, or a key of the server's blob store under `imports/TENANT/`."
    )
    id_column: ShortText | None = Field(
        None,
        description="Without one, or with `#`, ids are row numbers, which replace no other item.",
    )
    vector_columns: (
        Annotated[list[ShortText], Field(min_length=1, max_length=limits.FEATURES)] | None
    ) = None
    metadata: Location | None = Field(
        None, description="A table whose rows are joined by id. It is named as `path` is."
    )
    metadata_key: ShortText | None = Field(None, description="That table's column of ids.")
    encoding: ShortText | None = Field(
        None, description="Of text files, such as cp1252. UTF-8 needs none."
    )
    delimiter: Annotated[str, AfterValidator(_check_delimiter)] | None = None

    @model_validator(mode="after")
    def _has_a_table_for_its_key(self) -> Self:
        if self.metadata_key and not self.metadata:
            raise ValueError("metadata_key goes with metadata")
        return self


class NewImport(VectorFiles):
    id_prefix: Annotated[str, AfterValidator(check_id)] = Field(
        "", description="Put before every id, to keep two sources apart."
    )


class VectorLayout(Reply):
    """`features` has the length of each feature's vectors. `columns` is in sentences."""

    features: dict[str, int]
    columns: list[str]
