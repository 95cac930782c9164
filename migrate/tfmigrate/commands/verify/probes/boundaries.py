"""The counts of steps at which a graph begins to do something else, such as lower its rate."""

from __future__ import annotations

import math
import operator
from typing import Any, Callable, Container, Iterable, Iterator

import numpy as np

from .patching import tf

Curve = Callable[[float], float]  # A value as a function of the count. It only rises, or falls.

_FARTHEST = 10**9
_UNKNOWN_END = 100_000
_SPREAD = 3
_MOST_CONSTANTS = 64


def _same(x: float) -> float:
    return x


_UNARY: dict[str, Curve] = {
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.round,
    "Neg": operator.neg,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Log": np.log,
}
_UNARY.update(dict.fromkeys(("Identity", "ReadVariableOp", "Cast", "StopGradient"), _same))
_UNARY.update(dict.fromkeys(("Switch", "RefSwitch", "Reshape", "ExpandDims", "Pack"), _same))
_BINARY: dict[str, Callable[[float, float], float]] = {
    "Add": np.add,
    "AddV2": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "RealDiv": np.divide,
    "FloorDiv": np.floor_divide,
    "Pow": np.power,
    "Minimum": np.minimum,
    "Maximum": np.maximum,
    "FloorMod": lambda x, _: x,  # In its first period.
}
# Each changes its answer where a value passes the op's other input.
_TESTS: dict[str, Callable[[float, float], bool]] = {
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Minimum": operator.lt,
    "Maximum": operator.lt,
    "FloorDiv": operator.lt,
    "FloorMod": operator.lt,
}


def boundaries(counter: Any, among: Container[Any] | None = None) -> set[int]:
    """The counts at which the ops `among` first take a new course. `counter` is a variable's."""
    found: set[int] = set()
    pending: list[tuple[Any, Curve]] = [(counter, _same)]
    with np.errstate(all="ignore"):
        while pending:
            tensor, curve = pending.pop()
            for op in set(tensor.consumers()):
                if among is None or op.graph is not counter.graph or op in among:
                    found.update(_turns(op, tensor, curve))
                    pending += _passed_on(op, tensor, curve)
    return found


def _passed_on(op: Any, tensor: Any, curve: Curve) -> list[tuple[Any, Curve]]:
    places = [index for index, x in enumerate(op.inputs) if x is tensor]
    if op.type in _UNARY and places == [0]:
        unary = np.trunc if _truncates(op) else _UNARY[op.type]
        return [(x, lambda n: unary(curve(n))) for x in op.outputs]
    if op.type in _BINARY:
        binary = _BINARY[op.type]
        with_constant = [_bound(binary, places[0], x) for x in _constants(op, places)]
        return [(op.outputs[0], _after(each, curve)) for each in with_constant]
    branches = [getattr(op, x) for x in ("_true_graph", "_false_graph") if hasattr(op, x)]
    branches += getattr(op, "_branch_graphs", [])
    return [(branch.inputs[i - 1], curve) for branch in branches for i in places if i]


def _truncates(op: Any) -> bool:
    return bool(
        op.type == "Cast" and op.inputs[0].dtype.is_floating > op.outputs[0].dtype.is_floating
    )


def _bound(function: Callable[[float, float], Any], place: int, constant: float) -> Curve:
    return lambda x: function(constant, x) if place else function(x, constant)


def _after(outer: Curve, inner: Curve) -> Curve:
    return lambda n: outer(inner(n))


def _constants(op: Any, places: list[int]) -> list[float]:
    """The values of the other input, if it is a constant of a few numbers."""
    other = op.inputs[1 - places[0]]
    while other.op.type in ("Switch", "Enter", "Identity"):
        other = other.op.inputs[0]
    size = other.shape.num_elements()
    if len(places) > 1 or size is None or size > _MOST_CONSTANTS:
        return []
    value = _value(other)
    return [] if value is None else sorted(set(np.ravel(value).astype(float).tolist()))


def _value(tensor: Any) -> Any:
    """TensorFlow folds casts, but not the arithmetic of a schedule's settings."""
    op = tensor.op
    if op.type == "Placeholder":  # It may stand for a constant from outside a branch.
        outer = [x for x, inner in getattr(op.graph, "captures", []) if inner is tensor]
        outer = [x for x in outer if x.dtype.name != "resource"]
        if not outer:
            return None
        return outer[0].numpy() if hasattr(outer[0], "numpy") else _value(outer[0])
    if op.type in _BINARY and op.type != "FloorMod":
        first = _value(op.inputs[0])
        second = None if first is None else _value(op.inputs[1])
        return None if second is None else _BINARY[op.type](first, second)
    if op.type in ("Cast", "Identity", "Switch", "Enter"):
        return _value(op.inputs[0])
    # `get_static_value` would forbid the program to feed the tensor.
    is_constant = op.type == "Const"
    return tf.make_ndarray(op.get_attr("value")) if is_constant else None


def _turns(op: Any, tensor: Any, curve: Curve) -> Iterator[int]:
    if op.type in ("Floor", "Ceil", "Round") or _truncates(op):
        stairs = _after(_UNARY.get(op.type, np.trunc), curve)
        yield from _first(lambda n: stairs(n) != stairs(1))
    elif op.type == "Bucketize":
        for edge in op.get_attr("boundaries"):
            yield from _crossings(operator.lt, 0, curve, edge)
    elif op.type in _TESTS:
        places = [index for index, x in enumerate(op.inputs) if x is tensor]
        for constant in _constants(op, places):
            yield from _crossings(_TESTS[op.type], places[0], curve, constant)


def _crossings(test: Any, place: int, curve: Curve, constant: float) -> Iterator[int]:
    answer = _after(_bound(test, place, constant), curve)
    below, above = curve(1) < constant, curve(1) > constant
    near = [*_first(lambda n: (curve(n) < constant) != below)]
    near += _first(lambda n: (curve(n) > constant) != above)
    return (n for n in near if answer(n) != answer(n - 1))


def _first(holds: Callable[[int], Any]) -> list[int]:
    """The count from which on something holds that does not at 1, if there is one."""
    low, high = 1, _FARTHEST
    if not holds(high):
        return []
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return [high]


def late_points(now: int, last_step: int | None, edges: Iterable[int], varies: bool) -> list[int]:
    """Counts at which to try a step, those that tell most first.

    Unless the step `varies` with the count, one point will do.
    """
    end = last_step - 1 if last_step and last_step > now + 100 else now + _UNKNOWN_END
    edges = sorted(edges)
    spread = [(now + end) // 2]
    spread += [now + math.ceil((end - now) ** (i / (_SPREAD + 1))) for i in range(_SPREAD, 0, -1)]
    before = [n - 1 for n in edges]
    points = [end, *edges, *before, *spread, *(n + 1 for n in edges)] if varies else [end]
    return [n for n in dict.fromkeys(points) if n > now]
