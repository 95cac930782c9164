"""Runs TensorFlow's update kernels, on dense gradients and on sparse ones."""

from typing import Any

import tensorflow as tf

from .._private import internals
from . import placement
from .indexed_slices import sum_duplicates

# Their dense kernels do to every row what their sparse ones do to some.
_ROW_BY_ROW = (
    *("Adadelta", "Adagrad", "AdagradV2", "Ftrl", "FtrlV2"),
    *("Momentum", "KerasMomentum", "RMSProp", "CenteredRMSProp"),
)
_HOST_ONLY = (
    *(f"ResourceSparseApply{x}" for x in ("Momentum", "RMSProp", "CenteredRMSProp")),
    *(f"Resource{x}ApplyAdagradDA" for x in ("", "Sparse")),
    *(f"Resource{x}ApplyProximalGradientDescent" for x in ("", "Sparse")),
)
_SMALL, _WIDE_ROW, _LARGE_TABLE = 8192, 8, 100_000  # In elements.


def run_kernel(kernel: str, gradient: Any, weight: tf.Variable, **arguments: Any) -> None:
    """Slots are given as handles. A sparse gradient changes only the rows that it names."""
    arguments["var"] = weight.handle
    if not isinstance(gradient, tf.IndexedSlices):
        if kernel == "Adam" and _is_small(weight) and not arguments.get("use_nesterov"):
            _apply_adam_in_this_thread(gradient, weight, arguments)
        else:
            run_op(f"ResourceApply{kernel}", weight, grad=gradient, **arguments)
        return
    rows = sum_duplicates(gradient)
    sparse, arguments["grad"] = f"ResourceSparseApply{kernel}", rows.values
    if kernel in _ROW_BY_ROW and (_copying_pays(weight) or _lacks(sparse, weight)):
        _run_on_copies(f"ResourceApply{kernel}", weight, arguments, rows.indices)
    else:
        run_op(sparse, weight, indices=rows.indices, **arguments)


def run_op(op_type: str, weight: tf.Variable, /, **arguments: Any) -> None:
    """Run one of `tf.raw_ops` on the handles of `weight` and its slots, wherever they are.

    If their GPU has no kernel for it, the host's runs on copies: of the rows that a gradient names,
    or else of all.
    """
    if not _lacks(op_type, weight):
        getattr(tf.raw_ops, op_type)(**arguments)
    elif op_type.startswith("ResourceSparseApply"):
        rows, positions = tf.unique(arguments["indices"])
        _run_on_copies(op_type, weight, arguments | {"indices": positions}, rows)
    else:
        _run_on_copies(op_type, weight, arguments, None)


def descend(gradient: Any, weight: tf.Variable, rate: tf.Tensor) -> None:
    if isinstance(gradient, tf.IndexedSlices):
        rows = {"indices": gradient.indices, "updates": gradient.values * rate}
        run_op("ResourceScatterSub", weight, resource=weight.handle, **rows)
    else:
        run_op(
            "ResourceApplyGradientDescent", weight, var=weight.handle, alpha=rate, delta=gradient
        )


def _on_cpu(weight: tf.Variable) -> bool:
    return "GPU" not in weight.device


def has_gpu_kernel(op_type: str, dtype: tf.DType) -> bool:
    """For an op that applies a gradient or scatters. A test holds this against the registry."""
    if op_type.startswith("ResourceScatter"):
        return bool(dtype.is_floating or dtype.is_integer)
    return op_type not in _HOST_ONLY and dtype in (tf.float16, tf.float32, tf.float64)


def _lacks(op_type: str, weight: tf.Variable) -> bool:
    return not (_on_cpu(weight) or has_gpu_kernel(op_type, weight.dtype))


def _is_small(weight: tf.Variable) -> bool:
    small = weight.shape.is_fully_defined() and weight.shape.num_elements() <= _SMALL
    return bool(small and _on_cpu(weight))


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
    return bool(wide and _on_cpu(table))


def _run_on_copies(op_type: str, weight: tf.Variable, arguments: dict[str, Any], rows: Any) -> None:
    """Copy `rows`, or all, out of the table and its slots, update the copies, and put them back."""
    ops, dtype = tf.raw_ops, weight.dtype
    tables = {name: x for name, x in arguments.items() if _is_handle(x)}
    taken = {
        name: ops.ReadVariableOp(resource=table, dtype=dtype)
        if rows is None
        else ops.ResourceGather(resource=table, indices=rows, dtype=dtype)
        for name, table in tables.items()
    }
    with placement.on_host(_lacks(op_type, weight) or placement.is_host(weight.device)):
        copies = {name: internals.scratch_handle(dtype) for name in tables}
        for name, copy in copies.items():
            ops.AssignVariableOp(resource=copy, value=taken[name])
        getattr(ops, op_type)(**arguments | copies)
        updated = {name: ops.ReadVariableOp(resource=x, dtype=dtype) for name, x in copies.items()}
    for name, table in tables.items():
        if rows is None:
            ops.AssignVariableOp(resource=table, value=updated[name])
        else:
            changes = {"indices": rows, "updates": updated[name]}
            run_op("ResourceScatterUpdate", weight, resource=table, **changes)


def _is_handle(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and value.dtype == tf.resource
