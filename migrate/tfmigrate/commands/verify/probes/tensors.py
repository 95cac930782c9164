"""Batches and outputs as flat tables, under names that both sides arrive at."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

import numpy as np

from .patching import tf
from .recording import Array

_ENOUGH_VALUES, _MOST_DRAWS = 1 << 14, 48


def _parts(leaf: Any, path: str) -> dict[str, Any]:
    if isinstance(leaf, tf.SparseTensor):
        return {f"{path}:{x}": getattr(leaf, x) for x in ("indices", "values", "dense_shape")}
    if isinstance(leaf, tf.RaggedTensor):
        splits = {f"{path}:splits{i}": x for i, x in enumerate(leaf.nested_row_splits)}
        return {f"{path}:values": leaf.flat_values, **splits}
    return {} if leaf is None else {path: leaf}


def _children(structure: Any) -> Any:
    if isinstance(structure, Mapping):
        return structure.items()
    return enumerate(structure) if isinstance(structure, (list, tuple)) else None


def flatten(structure: Any, path: str) -> dict[str, Any]:
    """The dense tensors in `structure`, as "PATH/key" and, of a sparse one, "PATH/key:values"."""
    children = _children(structure)
    if children is None:
        return _parts(structure, path)
    tables = [flatten(child, f"{path}/{key}") for key, child in children]
    return {name: tensor for table in tables for name, tensor in table.items()}


def refill(structure: Any, path: str, values: Mapping[str, Any]) -> Any:
    """`structure` with what `flatten` names replaced from `values`."""
    children = _children(structure)
    if children is None:
        parts = [tf.constant(values[name], x.dtype) for name, x in _parts(structure, path).items()]
        return tf.nest.pack_sequence_as(structure, parts, expand_composites=True) if parts else None
    filled = {key: refill(child, f"{path}/{key}", values) for key, child in children}
    kind: Any = type(structure)
    if isinstance(structure, Mapping):
        return kind(filled)
    return kind(*filled.values()) if hasattr(structure, "_fields") else kind(filled.values())


def numbered_inputs(inputs: list[Any]) -> dict[str, Any]:
    """Fed and iterated tensors in the order of their making, without paths and handles."""
    data = [x for x in inputs if x.dtype.name != "variant" and not _is_handle(x)]
    data.sort(key=lambda x: (x.op._id, x.value_index))
    return {f"input {index + 1}": tensor for index, tensor in enumerate(data)}


def settings(inputs: dict[str, Any], given: dict[str, Any]) -> dict[str, float]:
    """The single numbers, such as a rate, among the values `given` by the names of `inputs`."""
    found = {}
    for path, tensor in inputs.items():
        value = given.get(tensor.name)
        is_single = np.isscalar(value) or getattr(value, "shape", None) == ()
        if is_single and (tensor.dtype.is_floating or tensor.dtype.is_integer):
            found[path] = float(np.asarray(value).astype(tensor.dtype.as_numpy_dtype))
    return found


def _is_handle(tensor: Any) -> bool:
    return bool(tensor.dtype.name == "string" and tensor.shape.ndims == 0)


def redraw(draw: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """Values from initializers: enough to tell each distribution, even for a small variable."""
    draws = {name: [np.ravel(value)] for name, value in draw().items()}
    wanted = set(draws)
    while wanted:
        for name, value in draw().items():
            known, fresh = draws[name], np.ravel(value)
            enough = len(known) >= _MOST_DRAWS or len(known) * fresh.size >= _ENOUGH_VALUES
            if enough or np.array_equal(fresh, known[-1]):
                wanted.discard(name)
            elif name in wanted:
                known.append(fresh)
    return {name: np.concatenate(known) for name, known in draws.items()}


def norm_apart(first: Array, second: Array) -> float:
    """The norm of the difference, over that of `first`."""
    wide = np.promote_types(first.dtype, np.float32)
    first, second = first.astype(wide, copy=False), second.astype(wide, copy=False)
    scale = float(np.abs(first).max()) if first.size else 0.0
    if not scale:
        return float("inf") if second.any() else 0.0
    with np.errstate(all="ignore"):
        return float(np.linalg.norm((second - first) / scale) / np.linalg.norm(first / scale))


def needs_redrawing(size: int) -> bool:
    return 0 < size < _ENOUGH_VALUES
