"""The private names of TensorFlow that put ops and batches on devices."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

_mirroring: Any = sys.modules[tf.distribute.MirroredStrategy.__module__]


def place(graph: tf.Graph, devices: Mapping[tf.Operation, str]) -> None:
    """Give ops other devices, and part them from the ops that they were to share one with."""
    groups = {f"loc:@{op.name}".encode() for op in devices}
    for op in graph.get_operations():
        if op in devices or not groups.isdisjoint(op.colocation_groups()):
            op._clear_attr("_class")
        if op in devices:
            op._set_device(devices[op])


def replace_first_input(op: tf.Operation, tensor: tf.Tensor) -> None:
    op._update_input(0, tensor)


def dealt_to(dataset: Any, devices: Sequence[str], host: str) -> list[Any]:
    """An iterator on each device. They get the elements in turn, and each holds one ready.

    TensorFlow's own keeps a number on each GPU, and copies it back for every element.
    """
    with tf.device(host):
        source = tf.constant(host)
        options = {"devices": devices, **dataset._flat_structure}
        dealer = tf.raw_ops.AnonymousMultiDeviceIteratorV3(**options)
        number = tf.raw_ops.MultiDeviceIteratorInit(
            dataset=dataset._variant_tensor, multi_device_iterator=dealer, max_buffer_size=1
        )
    # There is nothing to tune, and a tuning thread can delay its iterator's end by a minute.
    iterators, untuned = [], tf.data.Options()
    untuned.autotune.enabled = False
    for place, device in enumerate(devices):
        with tf.device(device):
            own = _mirroring.input_lib.multi_device_iterator_ops._PerDeviceGenerator(
                place, dealer, int(number), source, dataset.element_spec, iterator_is_anonymous=True
            )
            iterators.append(iter(own.prefetch(1).with_options(untuned)))
    return iterators


def prefetches(dataset: Any) -> bool:
    return type(dataset).__name__ == "_PrefetchDataset"


def hides_its_source(dataset: Any) -> bool:
    return type(dataset).__name__ == "_VariantDataset"


def call_with(function: Any, arguments: list[tf.Tensor], own: Callable[[Any], Any]) -> Any:
    """Call a concrete function with `own(x)` for each tensor that it has captured."""
    return function._call_flat(arguments, list(map(own, function.captured_inputs)))


def is_default(strategy: tf.distribute.Strategy) -> bool:
    """Whether it is that of code outside any scope, which lists no devices."""
    return type(strategy.extended).__name__ == "_DefaultDistributionExtended"
