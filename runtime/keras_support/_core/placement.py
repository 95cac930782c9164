"""Keeps on the host what the program has pinned there, where the replicas are GPUs."""

import contextlib
from typing import Any

import tensorflow as tf

from .._private import device_internals, internals
from . import cluster, step

_MIRRORING = (tf.distribute.MultiWorkerMirroredStrategy, tf.distribute.MirroredStrategy)
_BROADCAST_TYPES = (tf.bool, tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)


def is_host(device: str) -> bool:
    """Whether `device` is the CPU of a machine that also has GPUs."""
    return "CPU" in device.upper() and bool(tf.config.get_visible_devices("GPU"))


def is_pinned() -> bool:
    """Whether the running code is inside a `tf.device` block for the host."""
    if not tf.config.get_visible_devices("GPU"):
        return False
    this = step.running_step()
    graph = internals.current_graph() or (this and this.graph)  # Keras leaves it to make weights.
    if graph:
        return is_host(graph.create_op("NoOp", [], name="placement").device)
    # Outside a trace, a cluster's scope asks for the worker's CPU by itself.
    device = device_internals.eager_device()
    return is_host(device) and "/job:localhost" in device


def on_host(wanted: bool = True) -> contextlib.AbstractContextManager[Any]:
    scope: contextlib.AbstractContextManager[Any] = (
        tf.device("CPU:0") if wanted else contextlib.nullcontext()
    )
    return scope


def for_sizes() -> contextlib.AbstractContextManager[Any]:
    """For arithmetic whose results become shapes, which a GPU would have to send back."""
    return on_host(is_host("CPU"))


def beside(variable: tf.Variable) -> contextlib.AbstractContextManager[Any]:
    """For ops on values as large as `variable`, which may be too large for a GPU."""
    return on_host(is_host(variable.device))


def mirrored(
    strategy: tf.distribute.Strategy, first: tf.Tensor, pinned: bool, **options: Any
) -> tf.Variable:
    """A variable with a copy for each replica, which starts as the chief's `first`."""
    if pinned and isinstance(strategy, _MIRRORING):
        hosts = (
            tf.DeviceSpec.from_string(each).replace(device_type="CPU", device_index=0).to_string()
            for each in strategy.extended.worker_devices
        )
        options |= device_internals.on_devices(list(hosts))
    real = first.dtype.is_floating or first.dtype.is_integer
    if first.dtype in _BROADCAST_TYPES or not real or cluster.worker_count(strategy) == 1:
        with strategy.scope():
            return tf.Variable(first, **options)
    wide = tf.cast(first, tf.float32 if first.dtype.is_floating else tf.int64)
    copies = strategy.experimental_local_results(mirrored(strategy, wide, pinned, trainable=False))
    chiefs = tf.cast(copies[0], first.dtype)

    def without_broadcast(create: Any, **given: Any) -> tf.Variable:
        return create(**given | {"initial_value": tf.identity(chiefs)})

    with tf.variable_creator_scope(without_broadcast), strategy.scope():
        return tf.Variable(chiefs, **options)
