"""Plans for the ops that read a shape, compute with one, or are given one."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .known_values import Elements, constant, is_small_integer, known, moved
from .layouts import BatchSize, Layout, Plan, Rows, Sizes
from .row_parts import Part

_HIGHEST_RANK = 32
# By op, the input that holds the shape of its result.
_FILLS = {
    **dict.fromkeys(("RandomStandardNormal", "RandomUniform", "RandomUniformInt"), 0),
    "TruncatedNormal": 0,
    "Fill": 0,
    "BroadcastTo": 1,
}
_SPLIT_EXAMPLES = (
    "A reshape joins parts of different examples, which could not be seen when the step was "
    "traced. Give its input a static shape with tf.ensure_shape."
)


def plan_sized(op: tf.Operation, layouts: Sequence[Layout], batch: BatchSize) -> Plan | None:
    first = layouts[0] if layouts else None
    if op.type in _FILLS:
        return _fill(op, layouts, batch)
    if op.type in ("Shape", "ShapeN", "Size", "Rank"):
        return _shape(op, layouts)
    if op.type == "Reshape" and isinstance(first, Rows):
        return _reshape(op, first, layouts[1], batch)
    if any(isinstance(x, Sizes) for x in layouts) and all(map(is_small_integer, op.outputs)):
        return _arithmetic(op, layouts)
    return None


def _product(factors: Sequence[int | None]) -> int | None:
    return None if None in factors else math.prod(x for x in factors if x is not None)


def _shape(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    def sizes(x: tf.Tensor, rows: Layout) -> Layout:
        if not isinstance(rows, Rows) or op.type == "Rank":
            return None
        shape = [None] * _HIGHEST_RANK if x.shape.rank is None else x.shape.as_list()
        if op.type == "Size":
            return Sizes((_product([rows.unit, *shape[: rows.axis], *shape[rows.axis + 1 :]]),))
        return Sizes(tuple(rows.unit if axis == rows.axis else 0 for axis in range(len(shape))))

    reads = {index: None for index, x in enumerate(layouts) if isinstance(x, Rows)}
    return Plan(tuple(map(sizes, op.inputs, layouts)), reads) if reads else None


def _arithmetic(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    """Follows the sizes that are in proportion to the examples. Any other is computed whole."""
    by_name = {x.name: layout for x, layout in zip(op.inputs, layouts, strict=True)}

    def units(x: tf.Tensor) -> Elements | None:
        layout = by_name[x.name]
        if not isinstance(layout, Sizes):
            return np.full(x.shape, 0, object) if is_small_integer(x) else None
        if is_small_integer(x):
            return np.array(layout.units[: x.shape.num_elements()], object).reshape(x.shape)
        from_front = op.type == "StridedSlice" and min(constant(op.inputs[1]) or [-1]) >= 0
        return np.array(layout.units, object) if from_front else None

    data = len(op.inputs) if op.type in ("Pack", "ConcatV2", "Mul") else 1
    if any(isinstance(x, Sizes) for x in layouts[data:]):
        return None
    if op.type in ("Mul", "Prod"):
        found = [_multiplied(op, [units(x) for x in op.inputs[:data]])]
    else:
        found = [moved(x, units) for x in op.outputs]
    if any(x is None for x in found):
        return None
    flat = [tuple(np.ravel(x)) for x in found]
    outputs = tuple(Sizes(x) if set(x) - {0} else None for x in flat)
    reads = {index: None for index, x in enumerate(layouts) if isinstance(x, Sizes)}
    return Plan(outputs, reads) if any(outputs) else None


def _multiplied(op: tf.Operation, given: list[Any]) -> Any:
    values = [known(x) for x in op.inputs[: len(given)]]
    if op.outputs[0].shape.num_elements() != 1 or any(x is None for x in (*given, *values)):
        return None
    if op.type == "Prod" and not constant(op.inputs[1]):
        return None
    units, sizes = ([x for part in each for x in np.ravel(part)] for each in (given, values))  # type: ignore[arg-type]
    if len(units) - units.count(0) != 1:
        return None
    factors = [size if unit == 0 else unit for unit, size in zip(units, sizes, strict=True)]
    return np.array([_product(factors)], object)


def _growing_axis(layout: Layout) -> int | None:
    units = layout.units if isinstance(layout, Sizes) else ()
    axes = [axis for axis, unit in enumerate(units) if unit != 0]
    return axes[0] if len(axes) == 1 else None


def resizing(index: int, axis: int, length: Callable[[Part], Any]) -> Any:
    """Puts another length in the shape that is the input `index`."""

    def before(inputs: list[Any], part: Part) -> list[Any]:
        shape = inputs[index]
        own = tf.concat([shape[:axis], [tf.cast(length(part), shape.dtype)], shape[axis + 1 :]], 0)
        return [*inputs[:index], own, *inputs[index + 1 :]]

    return before


def _fill(op: tf.Operation, layouts: Sequence[Layout], batch: BatchSize) -> Plan | None:
    """Any stretch of a constant or of random numbers can be made by itself."""
    index, shape = _FILLS[op.type], op.outputs[0].shape
    sizes, source = layouts[index], layouts[0] if op.type == "BroadcastTo" else None
    lengths = shape.as_list() if shape.rank else []
    gap = 0
    if op.type == "BroadcastTo":
        if not lengths or op.inputs[0].shape.rank is None:
            return None
        gap = len(lengths) - op.inputs[0].shape.rank
    reads: dict[int, int | None] = {}
    if isinstance(sizes, Sizes) and (axis := _growing_axis(sizes)) is not None:
        rows, before = Rows(axis, sizes.units[axis]), None
        reads[index] = None
    elif batch.usual and batch.is_fixed and sizes is None:
        multiples = [i for i, x in enumerate(lengths) if x and x % batch.usual == 0]
        if isinstance(source, Rows):
            multiples = [x for x in multiples if x == source.axis + gap]
        elif op.type in ("Fill", "BroadcastTo") or len(lengths) < 2:
            return None
        if not multiples:
            return None
        axis = next((x for x in multiples if lengths[x] == batch.usual), multiples[0])
        unit = lengths[axis] // batch.usual
        rows, before = Rows(axis, unit), resizing(index, axis, lambda part: part.held * unit)
    else:
        return None
    if op.type == "BroadcastTo" and axis >= gap and op.inputs[0].shape[axis - gap] != 1:
        reads[0] = axis - gap
    return Plan((rows,), reads, before)


def _reshape(op: tf.Operation, rows: Rows, target: Layout, batch: BatchSize) -> Plan | None:
    """Examples stay apart if they begin on one axis, of which each takes a whole number."""
    before, after = op.inputs[0].shape, op.outputs[0].shape
    old = [None, None] if before.rank is None else before.as_list()
    new = [None] * _HIGHEST_RANK if after.rank is None else after.as_list()
    if (given := known(op.inputs[1])) is not None and given.shape == (len(new),):
        # TensorFlow misses a size that is sliced from a shape, as its own cross-entropy does.
        new = [x or (None if y == -1 else y) for x, y in zip(new, given, strict=True)]
    if before.rank is None and rows.axis:
        return None
    outer, inner = _product(old[: rows.axis]), [rows.unit, *old[rows.axis + 1 :]]
    starts = [axis for axis in range(len(new)) if outer and _product(new[:axis]) == outer]
    if isinstance(target, Sizes):
        if (axis := _growing_axis(target)) is None:
            return None
        each = _product([target.units[axis], *new[axis + 1 :]])
        if axis not in starts and (each is None or each != _product(inner)):
            return None
        return Plan((Rows(axis, target.units[axis]),), {0: rows.axis, 1: None})
    if not starts or (wanted := known(op.inputs[1])) is None:
        return None
    axis, reads = starts[-1], {0: rows.axis}
    length, rest = new[axis], new[axis + 1 :]
    if length and batch.usual and (batch.is_fixed or -1 in wanted[axis + 1 :]):
        unit, remainder = divmod(length, batch.usual)
        sized = resizing(1, axis, lambda part: part.held * part.unit(length, batch.usual))
        return None if remainder else Plan((Rows(axis, unit),), reads, sized)
    if -1 in (*wanted[:axis], *wanted[axis + 1 :]) or 0 in rest:
        return None
    count, width = (math.prod(x for x in each if x is not None) for each in (inner, rest))
    if count % width and inner.count(None) <= rest.count(None):
        return None
    if inner.count(None) < rest.count(None):
        return None
    sure = None not in rest and count % width == 0
    result = Rows(axis, count // width if sure and None not in inner else None)
    return Plan((result,), reads, resizing(1, axis, lambda _: -1), None if sure else _checked(axis))


def _checked(axis: int) -> Callable[[tf.Tensor, Part], tf.Tensor]:
    def after(own: tf.Tensor, part: Part) -> tf.Tensor:
        tf.raw_ops.Assert(condition=tf.shape(own)[axis] % part.held == 0, data=[_SPLIT_EXAMPLES])
        return own

    return after
