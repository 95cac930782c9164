"""Moves to the host the ops of a step that would make a GPU copy more than its own rows.

Those are the ops that cut or reduce the global batch, and arithmetic on sizes, whose results a GPU
would have to send back. Only places change, never values.
"""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .._core.step import Step
from .._private import internals, sending_internals
from .rowwise_ops import ELEMENTWISE
from .step_trace import components

HOST = "/device:CPU:0"
_SMALL = 64
_SIZES = {"Shape", "ShapeN", "Size", "Rank"}
_REDUCTIONS = {"All", "Any", "Max", "Mean", "Min", "Prod", "Sum", *_SIZES}
_VIEWS = {"ExpandDims", "Reshape", "Slice", "SparseSlice", "Split", "Squeeze", "StridedSlice"}
_LIGHT = {*ELEMENTWISE, *_REDUCTIONS, *_VIEWS, "Assert"}
_FIXED = ("Placeholder", "If", "While", "Case", "Call")


def gpus_of(strategy: tf.distribute.Strategy) -> list[str]:
    """Those of this worker's replicas."""
    if not (visible := tf.config.list_logical_devices("GPU")):
        return []
    if sending_internals.is_default(strategy):
        return [visible[0].name]
    return [device for device in strategy.extended.worker_devices if is_gpu(device)]


def is_gpu(device: str) -> bool:
    return bool(tf.DeviceSpec.from_string(device).device_type == "GPU")


def host_of(device: str) -> str:
    return str(
        tf.DeviceSpec.from_string(device).replace(device_type="CPU", device_index=0).to_string()
    )


def keep_on_host(batch: Any, steps: Iterable[Step]) -> None:
    """End a trace with this. `batch` is on the host, and `steps` have each taken a part of it."""
    graph: Any = internals.current_graph()
    parts = {key for each in steps for key in each.local_tensors}
    hosted = {id(x) for x in components(batch) if id(x) not in parts}
    hosted |= _read_on_host(graph)
    small: set[int] = set()
    constants: dict[tf.Operation, None] = {}
    movable: dict[tf.Operation, bool] = {}  # With whether less leaves the host after it.
    for op in graph.get_operations():
        given = [x for x in op.inputs if x.op not in constants]
        is_hosted = (given or op.type == "Assert") and all(id(x) in hosted for x in given)
        of_sizes = all(id(x) in small for x in given)
        if _is_free(op) and not given and all(map(_is_cheap_constant, op.outputs)):
            constants[op] = None
        elif is_hosted and _suits_host(op, of_sizes):
            tiny = all(_is_small(x) or (of_sizes and _is_size(x)) for x in op.outputs)
            cuts = any(id(x) in parts for x in op.outputs)
            movable[op] = tiny or cuts or op.type in _REDUCTIONS or _samples(op)
            small.update(map(id, op.outputs if tiny else ()))
            hosted.update(map(id, op.outputs if tiny or not cuts else ()))
        elif op.type in _SIZES or _casts_to_sizes(op):  # These end in the host's memory anyway.
            small.update(map(id, op.outputs))
            hosted.update(map(id, op.outputs))
    moved: dict[tf.Operation, str] = {}
    for op in reversed(graph.get_operations()):
        if op in constants or op in movable:
            users = [user in moved for x in op.outputs for user in x.consumers()]
            if any(users) or movable.get(op):
                moved[op] = host_of(op.device)
    sending_internals.place(graph, moved)


def _read_on_host(graph: Any) -> set[int]:
    """Ops that end in the host's memory take its own copy of an input that a GPU was sent.

    Returns the ids of what the host now has.
    """
    moved: dict[tf.Operation, str] = {}
    for op in graph.get_operations():
        if op.inputs and hasattr(op.inputs[0], "on_host") and (_samples(op) or _counts(op)):
            rows = op.inputs[0].on_host
            sending_internals.replace_first_input(op, rows)
            is_cut = rows.op.type == "StridedSlice"
            moved |= dict.fromkeys([op, rows.op] if is_cut else [op], host_of(op.device))
    sending_internals.place(graph, moved)
    return {id(x) for op in moved for x in op.outputs}


def _counts(op: tf.Operation) -> bool:
    """Whether it gives int32 to compute with, as lengths are. A GPU leaves that to the host."""
    to_int32 = op.type == "Cast" and op.outputs[0].dtype == tf.int32
    return to_int32 and any(user.type in _LIGHT for user in op.outputs[0].consumers())


def _is_free(op: tf.Operation) -> bool:
    """Whether it may run anywhere."""
    plain = not op.op_def.is_stateful and not op.type.endswith(_FIXED)
    return plain and all(x.dtype not in (tf.resource, tf.variant) for x in op.outputs)


def _samples(op: tf.Operation) -> bool:
    return bool(op.type.endswith("CandidateSampler"))


def _suits_host(op: tf.Operation, of_sizes: bool) -> bool:
    if _samples(op) or op.type == "Assert":
        return True
    placed = bool(op.device) and not is_gpu(op.device)
    gives_sizes = of_sizes and all(map(_is_size, op.outputs))
    return _is_free(op) and (placed or gives_sizes or op.type in _LIGHT)


def _casts_to_sizes(op: tf.Operation) -> bool:
    return op.type == "Cast" and op.outputs[0].dtype == tf.int32 and _is_small(op.outputs[0])


def _is_cheap_constant(tensor: tf.Tensor) -> bool:
    return bool(tensor.dtype == tf.int32) or _is_small(tensor)


def _is_small(tensor: tf.Tensor) -> bool:
    count = tensor.shape.num_elements()
    return count is not None and count <= _SMALL


def _is_size(tensor: tf.Tensor) -> bool:
    """A shape of unknown rank has an unknown length."""
    is_vector = tensor.dtype == tf.int32 and tensor.shape.rank == 1
    return is_vector or (tensor.dtype in (tf.int32, tf.int64, tf.bool) and _is_small(tensor))
