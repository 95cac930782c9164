"""Takes a batch of predictions apart."""

from collections.abc import Iterator, Mapping
from typing import Any


def rows_of(batch: Any) -> Iterator[Any]:
    """Each example's part of an array, or of a dict of arrays."""
    if not isinstance(batch, Mapping):
        return (row for row in batch)
    return (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
