"""How large the tail and the segments may grow."""

from dataclasses import dataclass

from warmer.storage.catalog.collection_table import Collection


@dataclass(frozen=True)
class IndexSizes:
    """The settings of the same names; docs/reference/settings.md explains them."""

    exact_items: int
    segment_items: int
    tail_bytes: int

    def most_tail_rows(self, collection: Collection) -> int:
        return max(1, self.tail_bytes // collection.row_bytes)

    def build_threshold(self, collection: Collection) -> int:
        """The size of tail at which it becomes a segment."""
        return max(1, min(self.exact_items, self.most_tail_rows(collection) // 4))

    def is_build_due(self, collection: Collection) -> bool:
        return collection.tail_rows >= self.build_threshold(collection)
