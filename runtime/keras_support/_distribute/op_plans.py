"""Decides how a replica runs one op, given how its inputs lie. With no plan, it runs it whole."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .layouts import BatchSize, Entries, Layout, Partial, Plan, Rows, Sizes, own_shape
from .row_parts import Part
from .rowwise_ops import ELEMENTWISE, Axes, axes_of
from .sized_ops import plan_sized, resizing

_KEEP_SUMS = ("CheckNumerics", "ExpandDims", "Identity", "Mean", "Neg", "Reshape", "Squeeze", "Sum")
_ADD_SUMS = ("Add", "AddN", "AddV2", "Pack", "Sub")


def plan_for(op: tf.Operation, layouts: Sequence[Layout], batch: BatchSize) -> Plan | None:
    if op.type in _LISTS:
        return _LISTS[op.type](op, layouts)
    if any(x.dtype == tf.variant for x in op.inputs):
        passed_on = op.type == "Identity" and isinstance(layouts[0], Rows)
        return Plan((layouts[0],), {0: None}) if passed_on else None
    if any(isinstance(x, Entries) for x in layouts):
        return _sparse(op, layouts)
    if plan := plan_sized(op, layouts, batch):
        return plan
    if not any(isinstance(x, Rows) for x in layouts):
        return _linear(op, layouts) if Partial() in layouts else None
    axes = axes_of(op)
    plans = (_by_axes(op, axes, index, x) for index, x in enumerate(layouts) if axes)
    return next(filter(None, plans), None)


def _by_axes(op: tf.Operation, axes: Axes, index: int, rows: Layout) -> Plan | None:
    """The plan in which the input `index` stays as it lies."""
    labels = axes.inputs.get(index, ())
    if not isinstance(rows, Rows) or rows.axis >= len(labels) or labels[rows.axis] is None:
        return None
    label = labels[rows.axis]
    reads = {place: each.index(label) for place, each in axes.inputs.items() if label in each}
    if any(label in each for each in axes.outputs):
        outputs = [Rows(x.index(label), rows.unit) if label in x else None for x in axes.outputs]
        sized = resizing(0, 0, lambda part: part.held * (rows.unit or 1))
        if "BackpropInput" in op.type:
            return Plan(tuple(outputs), reads, sized) if rows.unit else None
        return Plan(tuple(outputs), reads)
    dtype = op.outputs[0].dtype
    if axes.reduction is None or dtype.is_complex:
        return None
    if axes.reduction == "Mean":
        weighted = Plan((Partial(),), reads, after=lambda x, part: part.weighted(x))
        return weighted if dtype.is_floating else None
    if axes.reduction == "Sum":
        return Plan((Partial(),), reads, after=lambda x, part: part.counted(x))
    return Plan((Partial(axes.reduction),), reads)


def _linear(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    """A loss that is linear in its sums is differentiated before they are exchanged."""
    sums = [index for index, x in enumerate(layouts) if x == Partial()]
    if len(op.outputs) != 1 or not all(
        op.inputs[i].dtype in (tf.float32, tf.float64) for i in sums
    ):
        return None
    count = op.outputs[0].shape.num_elements()
    if count is None or count > len(op.inputs) * (op.inputs[sums[0]].shape.num_elements() or 1):
        return None  # It would make more to exchange.
    if op.type in _ADD_SUMS:

        def shared_out(inputs: list[Any], part: Part) -> list[Any]:
            return [x if i in sums else x / part.replicas for i, x in enumerate(inputs)]

        return Plan((Partial(),), dict.fromkeys(sums), shared_out)
    divides = op.type in ("Div", "DivNoNan", "RealDiv")
    if (op.type == "Mul" and len(sums) == 1) or (
        (divides or op.type in _KEEP_SUMS) and sums == [0]
    ):
        return Plan((Partial(),), dict.fromkeys(sums))
    return None


def is_sparse_batch(indices: Layout, values: Layout, shape: Layout) -> bool:
    """Whether these are the parts of one sparse tensor, with a row for each example."""
    return (
        isinstance(values, Entries)
        and not values.are_indices
        and indices == Entries(values.source, are_indices=True)
        and isinstance(shape, Sizes)
        and shape.units[0] == 1
        and set(shape.units[1:]) <= {0}
    )


def _sparse(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    reads = dict.fromkeys(range(3))
    if op.type == "SparseToDense":
        return Plan((Rows(),), reads) if is_sparse_batch(*(layouts[i] for i in (0, 2, 1))) else None
    if op.type == "SparseTensorDenseMatMul":
        by_row = is_sparse_batch(*layouts[:3]) and not op.get_attr("adjoint_a")
        return Plan((Rows(),), reads) if by_row else None
    own = {index: x for index, x in enumerate(layouts) if isinstance(x, Entries)}
    entries = next(iter(own.values()))
    scalars = all(i in own or x.shape.rank == 0 for i, x in enumerate(op.inputs))
    by_value = op.type in ELEMENTWISE or op.type == "LookupTableFindV2"
    keeps = op.type == "Identity" or (by_value and not entries.are_indices)
    if keeps and scalars and len(set(own.values())) == 1:
        return Plan((entries,), dict.fromkeys(own))
    return None


def _any_rows(index: int, element: tf.TensorShape) -> Callable[[list[Any], Part], list[Any]]:
    """Puts `element` in the place of a list op's shape, which is that for the global batch."""
    sizes = -1 if element.rank is None else [-1 if x is None else x for x in element]

    def before(inputs: list[Any], _: Part) -> list[Any]:
        return [*inputs[:index], tf.constant(sizes, inputs[index].dtype), *inputs[index + 1 :]]

    return before


def _from_tensor(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    rows = layouts[0]
    if not isinstance(rows, Rows) or rows.axis == 0:
        return None
    before = _any_rows(1, own_shape(op.inputs[0], rows)[1:])
    return Plan((Rows(rows.axis - 1, rows.unit),), {0: rows.axis}, before)


def _from_list(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    if not isinstance(rows := layouts[0], Rows):
        return None
    if op.type == "TensorListLength":
        return Plan((None,), {0: None})
    added = int(op.type != "TensorListGetItem")
    result = Rows(rows.axis + added, rows.unit)
    before = _any_rows(len(op.inputs) - 1, own_shape(op.outputs[0], result)[added:])
    return Plan((result,), {0: None}, before)


def _set_item(op: tf.Operation, layouts: Sequence[Layout]) -> Plan | None:
    rows = layouts[0] or layouts[2]
    return Plan((rows,), {0: rows.axis, 2: rows.axis}) if isinstance(rows, Rows) else None


_LISTS: dict[str, Callable[[tf.Operation, Sequence[Layout]], Plan | None]] = {
    **dict.fromkeys(("TensorListGather", "TensorListGetItem", "TensorListStack"), _from_list),
    "TensorListFromTensor": _from_tensor,
    "TensorListLength": _from_list,
    "TensorListSetItem": _set_item,
}
