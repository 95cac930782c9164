"""The private names behind saving a model, its compiled metrics and its input."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.common import global_state
from keras.src.trainers import data_adapters


@contextlib.contextmanager
def _setting(name: str, value: Any) -> Iterator[None]:
    outer = global_state.get_global_attribute(name)
    global_state.set_global_attribute(name, value)
    try:
        yield
    finally:
        global_state.set_global_attribute(name, outer)


def dtype_policy(policy: keras.DTypePolicy) -> contextlib.AbstractContextManager[None]:
    """Have the layers that this thread makes inside take `policy`."""
    return _setting("dtype_policy", policy)


def building_at_once() -> contextlib.AbstractContextManager[None]:
    """Keras would leave a model that is loaded inside another uncompiled until that is whole."""
    return _setting("serialization_deferred_build_state", None)


def in_safe_mode() -> bool:
    return global_state.get_global_attribute("safe_mode_saving") is not False


class SavedWhole:
    """Mixed into a model: Keras saves and loads none of its layers, unless `walks_layers`."""

    walks_layers = False

    def _obj_type(self) -> str:
        if self.walks_layers:
            return "Layer"
        global_state.set_global_attribute("saving_attr_skiplist_SavedWhole", set(dir(self)))
        return "SavedWhole"


def compiled_metrics(model: keras.Model) -> Any:
    """The one metric that holds those given to `compile`, or None."""
    return model._compile_metrics


def ignores_compiled_loss(model: keras.Model) -> bool:
    return model._compile_loss is not None and not model._compile_loss.built


def take_resumed_epoch(model: keras.Model) -> int | None:
    """What `BackupAndRestore` has left for this `fit`."""
    epoch: int | None = model._initial_epoch
    model._initial_epoch = None
    return epoch


def is_profiling(board: keras.callbacks.TensorBoard) -> bool:
    return bool(board._should_trace)


def data_adapter(x: Any, y: Any, sample_weight: Any, shuffle: bool) -> Any:
    """What Keras reads a `PyDataset`, a generator or another library's loader with."""
    return data_adapters.get_data_adapter(x, y, sample_weight, shuffle=shuffle)


def step_count(optimizer: keras.Optimizer) -> keras.Variable:
    """Unlike `iterations`, it counts the steps that only accumulate gradients too."""
    return optimizer._iterations


def trained_by(optimizer: keras.Optimizer) -> list[Any]:
    return list(optimizer._trainable_variables)


def restart_iterator(iterator: Any, dataset: tf.data.Dataset) -> None:
    """Have the functions that read `iterator` start `dataset` again, without another trace."""
    resource = iterator._iterator_resource
    with tf.device(resource.device):
        tf.raw_ops.MakeIterator(dataset=dataset._variant_tensor, iterator=resource)
