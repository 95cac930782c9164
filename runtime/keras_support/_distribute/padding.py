"""Reads from some batches what a program pads its sequences with."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

Arrays = Sequence[np.ndarray[Any, Any]]  # One tensor, as each of the batches has it.


class Padding(NamedTuple):
    """Of a tensor whose batches may differ in width."""

    rank: int
    value: Any  # None if the batches show none.


def paddings(tensors: dict[int, Arrays]) -> dict[int, Padding]:
    """A value counts if it fills all places beyond the rows' ends, which any tensor may show."""
    ends = [
        x for arrays in tensors.values() for x in (*_by_lengths(arrays, tensors), *_runs(arrays))
    ]
    return {key: Padding(arrays[0].ndim, _value(arrays, ends)) for key, arrays in tensors.items()}


def _sequences(arrays: Arrays) -> Iterator[Arrays]:
    """With each axis in turn as the second of three."""
    if len({x.ndim for x in arrays}) == 1 and all(x.size for x in arrays):
        for axis in range(1, arrays[0].ndim):
            yield [np.moveaxis(x, axis, 1).reshape(len(x), x.shape[axis], -1) for x in arrays]


def _by_lengths(lengths: Arrays, tensors: dict[int, Arrays]) -> Iterator[Arrays]:
    """The places beyond the ends, if `lengths` are those of some tensor's rows."""
    if all(x.ndim == 1 and x.size and x.dtype.kind in "iu" for x in lengths):
        widths = [int(x.max()) for x in lengths]
        found = (
            [x.shape[1] for x in each] for arrays in tensors.values() for each in _sequences(arrays)
        )
        if widths in found:
            yield [np.arange(x.max()) >= x[:, None] for x in lengths]


def _runs(arrays: Arrays) -> Iterator[Arrays]:
    """The places of a value that only ever fills up rows, beside longer ones.

    It must do so in two batches, since one row may end in two equal values by chance.
    """
    for each in _sequences(arrays):
        repeated = (
            x[:, -1, 0][(x[:, -2:] == x[:, -1:, :1]).all((1, 2))] for x in each if x.shape[1] > 1
        )
        for value in {last for x in repeated for last in x.tolist()}:
            places = [(x == np.array(value, x.dtype)).all(2) for x in each]
            trails = all((x[:, 1:] >= x[:, :-1]).all() for x in places)
            fills_up = sum((x[:, -1] > x[:, 0]).any() and not x[:, -1].all() for x in places)
            if trails and fills_up > 1:
                yield places


def _value(arrays: Arrays, ends: list[Arrays]) -> Any:
    values = set()
    for each in _sequences(arrays):
        for places in ends:
            if [x.shape[:2] for x in each] == [x.shape for x in places]:
                beyond = np.concatenate([x[at].ravel() for x, at in zip(each, places, strict=True)])
                if beyond.size and (beyond == beyond[:1]).all():
                    varies = any((x != beyond[:1]).any() for x in each)
                    values |= set(beyond[:1].tolist()) if varies else set()
    return values.pop() if len(values) == 1 else None
