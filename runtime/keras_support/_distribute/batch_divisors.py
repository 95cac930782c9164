"""Finds the plain numbers that scale a sum over the batch, as in `tf.reduce_sum(errors) / 32`."""

import dataclasses
import math
import operator
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from .known_values import constant
from .layouts import Partial, Rows
from .row_analysis import Analysis
from .rowwise_ops import axes_of

_KEEPING = ("Cast", "CheckNumerics", "ExpandDims", "Identity", "Neg", "Reshape", "Squeeze")
_LINEAR = (*_KEEPING, "Add", "AddN", "AddV2", "Mean", "Mul", "Pack", "StridedSlice", "Sub", "Sum")
_ARITHMETIC = {"AddV2": operator.add, "Mul": operator.mul, "RealDiv": operator.truediv}
_DIVIDING = ("Div", "DivNoNan", "FloorDiv", "RealDiv")


@dataclasses.dataclass(frozen=True)
class Scaling:
    """`op` divides a sum over the batch by a number, or else its terms."""

    op: tf.Operation
    divisor: float
    counts: frozenset[int]  # The numbers of terms that one example may be said to have.
    is_of_terms: bool

    def is_count_of(self, size: int) -> bool:
        """Whether it makes a mean of the sum, for a batch of `size` examples."""
        return any(math.isclose(self.divisor, size * x, rel_tol=1e-6) for x in self.counts)


def number(tensor: tf.Tensor) -> float | None:
    """The value of a tensor that is one constant number."""
    return _each(tensor) if tensor.shape.num_elements() == 1 else None


def _each(tensor: tf.Tensor) -> float | None:
    """The constant that all elements are."""
    op, count = tensor.op, tensor.shape.num_elements()
    if not count or not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        return None
    if op.type == "Const":
        values = np.unique(tf.get_static_value(tensor))
        return float(values[0]) if values.size == 1 else None
    if op.type == "Fill" or (op.type in _KEEPING and op.type != "Neg"):
        return _each(op.inputs[op.type == "Fill"])
    if op.type == "Sum" and (term := _each(op.inputs[0])):
        return term * int(op.inputs[0].shape.num_elements() // count)
    if op.type in _ARITHMETIC:
        first = _each(op.inputs[0])
        second = first and _each(op.inputs[1])
        return _ARITHMETIC[op.type](first, second) if second else None
    factors = constant(op.inputs[0] if op.type == "Prod" else tensor) if count == 1 else None
    return None if factors is None or _reads_a_shape(tensor) else float(math.prod(factors))


def _reads_a_shape(tensor: tf.Tensor) -> bool:
    """Such a number follows the batch when the step runs, whatever is known of it before."""
    return tensor.op.type.startswith(("Shape", "Size")) or any(
        map(_reads_a_shape, tensor.op.inputs)
    )


def scalings(analysis: Analysis, traced_size: int | None) -> Iterator[Scaling]:
    """What follows a mean is not among them. `traced_size` is that which the code can see."""
    for part in analysis.with_nested():
        needed = set(part.needed)
        for op in filter(lambda op: _sums_rows(op, part), part.needed):
            terms = _terms(op, part)
            counts = frozenset(count for x in terms for count in _counts(x, part))
            for term in terms:
                if divisor := _divisor(term.op):
                    yield Scaling(term.op, divisor, counts, is_of_terms=True)
            pending, seen = [op.outputs[0]], set()
            while pending:
                total = pending.pop()
                for user in (x for x in total.consumers() if x in needed and x not in seen):
                    seen.add(user)
                    divides = user.type in _DIVIDING and user.inputs[0] is total
                    if (divides or user.type == "Mul") and (divisor := _divisor(user)):
                        yield (found := Scaling(user, divisor, counts, is_of_terms=False))
                        if not (traced_size and found.is_count_of(traced_size)):
                            pending.append(user.outputs[0])
                    elif user.type in _LINEAR and not isinstance(
                        part.layout(user.outputs[0]), Rows
                    ):
                        pending.append(user.outputs[0])


def _sums_rows(op: tf.Operation, analysis: Analysis) -> bool:
    if op in analysis.blocks or not any(isinstance(analysis.layout(x), Rows) for x in op.inputs):
        return False
    axes = axes_of(op)
    if axes is None or axes.reduction != "Sum":
        return False
    if op in analysis.plans:
        return analysis.layout(op.outputs[0]) == Partial()
    return op.type in ("Sum", "L2Loss")  # One over the input alone, which every replica has whole.


def _terms(total: tf.Operation, analysis: Analysis) -> list[tf.Tensor]:
    """The rows in which the sum is linear."""
    found: dict[str, tf.Tensor] = {}
    pending = list(total.inputs)
    while pending:
        x = pending.pop()
        if x.name not in found and isinstance(analysis.layout(x), Rows):
            found[x.name] = x
            if x.op.type in _LINEAR or x.op.type in _DIVIDING:
                pending += x.op.inputs[: 1 if x.op.type in _DIVIDING else None]
    return list(found.values())


def _counts(tensor: tf.Tensor, analysis: Analysis) -> set[int]:
    rows = analysis.layout(tensor)
    assert isinstance(rows, Rows)
    sizes = [
        x for axis, x in enumerate(tensor.shape if tensor.shape.rank else ()) if axis != rows.axis
    ]
    counts = {1}
    for size in filter(None, [rows.unit, *sizes]):
        counts |= {count * size for count in counts}
    return counts


def _divisor(op: tf.Operation) -> float | None:
    if op.type in _DIVIDING:
        return abs(number(op.inputs[1]) or 0) or None
    factor = op.type == "Mul" and (number(op.inputs[0]) or number(op.inputs[1]))
    return 1 / abs(factor) if factor else None
