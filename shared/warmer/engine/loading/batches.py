"""Rows of a file, checked as an upsert would check them, in the form in which they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from warmer.engine import documents
from warmer.readers.reading import Note
from warmer.schemas import limits
from warmer.schemas.base import check_id, check_metadata
from warmer.schemas.items import NewItem
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature

if TYPE_CHECKING:
    from warmer.readers.vector_files import Chunk

BATCH_BYTES = 8 * 2**20  # other writers wait while a batch is committed


@dataclass
class Batch:
    """The rows of one commit. `vectors` has each row's stored bytes, by feature id.

    A shard's last batch, which may be empty, has what was noted while the shard was read.
    """

    ids: list[str] = field(default_factory=list)
    parents: list[str | None] = field(default_factory=list)
    documents: list[bytes] = field(default_factory=list)
    vectors: dict[int, list[bytes]] = field(default_factory=dict)
    size_bytes: int = 0
    is_numbered: bool = False
    is_last: bool = False
    noted: dict[str, Note] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None  # why the rows that follow cannot be loaded

    @property
    def is_full(self) -> bool:
        return len(self.ids) >= limits.ITEMS_PER_WRITE or self.size_bytes >= BATCH_BYTES

    def add(self, chunk: "Chunk", features: Sequence[Feature], skip: int) -> None:
        """The chunk's rows after the first `skip`; or none of them, if one is refused."""
        arrays = dict(zip(features, chunk.vectors.values(), strict=True))
        for feature, array in arrays.items():
            if fault := feature.fault(array):
                row, cause = fault
                raise Invalid(
                    f"item {chunk.ids[row]!r}: the vector of feature {feature.name!r} {cause}"
                )
        made = list(map(_document, chunk.ids, chunk.metadata, chunk.fields))[skip:]
        self.ids += chunk.ids[skip:]
        self.parents += (fields.get("parent") for fields in chunk.fields[skip:])
        self.documents += made
        self.size_bytes += sum(map(len, made))
        for feature, array in arrays.items():
            self.vectors.setdefault(feature.id, []).extend(feature.to_rows(array[skip:]))
            self.size_bytes += len(made) * feature.vector_bytes


def _document(item_id: str, metadata: dict[str, Any], fields: dict[str, Any]) -> bytes:
    try:
        check_id(item_id)
        if metadata:
            check_metadata(metadata)
        if fields:
            item = NewItem(id=item_id, vectors={}, metadata=metadata, **fields)
            return documents.of_new_item(item)
        return documents.dump(id=item_id, metadata=metadata)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
    except (UnicodeError, PydanticSerializationError):
        cause = "it holds text that is not valid Unicode"
    except ValueError as error:
        cause = str(error)
    raise Invalid(f"item {item_id[:100]!r}: {cause}")
