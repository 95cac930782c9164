"""Runs TensorFlow's update kernels, on dense gradients and on sparse ones."""

from typing import Any

import tensorflow as tf

from .._private import internals
from .indexed_slices import sum_duplicates

# Their dense kernels do to every row what their sparse ones do to some.
_ROW_BY_ROW = (
    *("Adadelta", "Adagrad", "AdagradV2", "Ftrl", "FtrlV2"),
    *("Momentum", "KerasMomentum", "RMSProp", "CenteredRMSProp"),
)
_SMALL, _WIDE_ROW, _LARGE_TABLE = 8192, 8, 100_000  # In elements.


def run_kernel(kernel: str, gradient: Any, weight: tf.Variable, **arguments: Any) -> None:
    """Slots are given as handles. A sparse gradient changes only the rows that it names."""
    arguments["var"] = weight.handle
    if not isinstance(gradient, tf.IndexedSlices):
        if kernel == "Adam" and _is_small(weight) and not arguments.get("use_nesterov"):
            _apply_adam_in_this_thread(gradient, weight, arguments)
        else:
            getattr(tf.raw_ops, f"ResourceApply{kernel}")(grad=gradient, **arguments)
        return
    rows = sum_duplicates(gradient)
    if kernel in _ROW_BY_ROW and _copying_pays(weight):
        _apply_to_copies(kernel, rows, arguments)
    else:
        apply = getattr(tf.raw_ops, f"ResourceSparseApply{kernel}")
        apply(grad=rows.values, indices=rows.indices, **arguments)


def descend(gradient: Any, weight: tf.Variable, rate: tf.Tensor) -> None:
    if isinstance(gradient, tf.IndexedSlices):
        tf.raw_ops.ResourceScatterSub(
            resource=weight.handle, indices=gradient.indices, updates=gradient.values * rate
        )
    else:
        tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=rate, delta=gradient)


def _on_cpu() -> bool:
    return not tf.config.get_visible_devices("GPU")


def _is_small(weight: tf.Variable) -> bool:
    return weight.shape.is_fully_defined() and weight.shape.num_elements() <= _SMALL and _on_cpu()


def _apply_adam_in_this_thread(gradient: Any, weight: tf.Variable, given: dict[str, Any]) -> None:
    """Adam's kernel wakes other threads for any size. AMSGrad's does not, and is the same
    arithmetic if the maximum that it keeps is zero before each step.
    """
    maximum = internals.scratch_handle(weight.dtype)
    tf.raw_ops.AssignVariableOp(resource=maximum, value=tf.zeros(weight.shape, weight.dtype))
    arguments = {name: value for name, value in given.items() if name != "use_nesterov"}
    tf.raw_ops.ResourceApplyAdamWithAmsgrad(grad=gradient, vhat=maximum, **arguments)


def _copying_pays(table: tf.Variable) -> bool:
    """On a CPU the sparse kernels wait for memory at each row, and take three times as long."""
    large = table.shape.is_fully_defined() and table.shape.num_elements() >= _LARGE_TABLE
    wide = large and table.shape[1:].num_elements() >= _WIDE_ROW
    return bool(wide and _on_cpu())


def _apply_to_copies(kernel: str, rows: tf.IndexedSlices, arguments: dict[str, Any]) -> None:
    """Copy the rows out of the table and its slots, update the copies, and put them back."""
    ops, dtype = tf.raw_ops, rows.values.dtype
    tables = {name: x for name, x in arguments.items() if _is_handle(x)}
    copies = {name: internals.scratch_handle(dtype) for name in tables}
    for name, table in tables.items():
        taken = ops.ResourceGather(resource=table, indices=rows.indices, dtype=dtype)
        ops.AssignVariableOp(resource=copies[name], value=taken)
    getattr(ops, f"ResourceApply{kernel}")(grad=rows.values, **arguments | copies)
    for name, table in tables.items():
        updated = ops.ReadVariableOp(resource=copies[name], dtype=dtype)
        ops.ResourceScatterUpdate(resource=table, indices=rows.indices, updates=updated)


def _is_handle(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and value.dtype == tf.resource
