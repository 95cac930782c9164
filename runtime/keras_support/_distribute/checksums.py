"""Short summaries of a batch, by which workers tell whether they have read the same one."""

import functools
import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .augmentation import Freedom

_ROUNDING = 1e-4  # Machines with other processors prepare floats with other last digits.
LARGEST = 1e15  # Beyond this a square could overflow, so such a value counts as -1, like NaN.


class Checksum(NamedTuple):
    exact: int
    weighted_sum: float
    norm: float
    may_be_noisy: bool
    tells_rows_apart: bool

    def matches(self, other: "Checksum") -> bool:
        gap = abs(self.weighted_sum - other.weighted_sum)
        return self.exact == other.exact and gap <= _ROUNDING * max(self.norm, other.norm)


def of_tensors(named: dict[str, Any], freedoms: Sequence[Freedom]) -> dict[str, Checksum]:
    """Those that random numbers went into are left out."""
    pairs = zip(named.items(), freedoms, strict=True)
    return {name: _of(x, freedom) for (name, x), freedom in pairs if freedom < Freedom.RANDOM}


def _of(tensor: Any, freedom: Freedom) -> Checksum:
    exact, weighted, norm, noisy, varied = 0, 0.0, 0.0, False, False
    is_dense = isinstance(tensor, tf.Tensor)
    for part in [tensor] if is_dense else tf.nest.flatten(tensor, expand_composites=True):
        if (dtype := part.dtype).name in ("variant", "resource"):
            continue
        is_text, is_float = dtype.name == "string", is_rounded(dtype)
        array = np.asarray(part.numpy(), object) if is_text else np.asarray(part)
        exact = zlib.crc32(str(array.shape).encode(), exact)
        varied |= bool(array.ndim) and any((x != array[:1]).any() for x in (array[-1:], array))
        noisy |= is_float or dtype.name == "uint8"
        if is_text:
            exact = zlib.crc32(b"\0".join(map(_without_folder, array.flat)), exact)
        elif is_float:
            values = array.real.astype(np.float32, copy=False).ravel()
            if not (squares := float(np.vdot(values, values))) < LARGEST**2:
                values = np.where(np.abs(values) < LARGEST, values, np.float32(-1))
                squares = float(np.vdot(values, values))
            weighted += float(np.vdot(values, _weights(values.size.bit_length())[: values.size]))
            norm = math.hypot(norm, math.sqrt(squares))
        else:
            exact = zlib.crc32(array.tobytes(), exact)
    return Checksum(exact, weighted, norm, noisy and freedom > Freedom.NONE, varied)


def is_rounded(dtype: tf.DType) -> bool:
    return bool(dtype.is_floating or dtype.is_complex)


@functools.cache
def _weights(bits: int) -> Any:
    return np.sin(np.arange(1, 2**bits + 1)).astype(np.float32)


def _without_folder(text: bytes) -> bytes:
    """Each worker may keep its copy of a file in a folder of its own."""
    return text.rpartition(b"/")[2] if text.startswith(b"/") else text


def differing(of_workers: Sequence[dict[str, Any]]) -> list[str]:
    """The names of the tensors that show the workers to have read other rows.

    A generator's images may differ if something else, such as their labels, shows the same rows.
    """
    first, *others = ({k: Checksum(*x) for k, x in each.items()} for each in of_workers)
    unequal = [
        name
        for name, own in first.items()
        if any(name in each and not own.matches(each[name]) for each in others)
    ]
    same_rows = any(x.tells_rows_apart for name, x in first.items() if name not in unequal)
    is_noise = all(first[name].may_be_noisy for name in unequal)
    return [] if same_rows and is_noise else unequal


def named_leaves(batch: Any) -> dict[str, Any]:
    """The tensors of a batch in the order of `tf.nest`, each under the way to index it."""

    def walk(value: Any, name: str) -> dict[str, Any]:
        if not tf.nest.is_nested(value):
            return {} if value is None else {name: value}
        keys = sorted(value) if isinstance(value, dict) else range(len(value))
        return {k: x for key in keys for k, x in walk(value[key], f"{name}[{key!r}]").items()}

    return walk(batch, "batch")
