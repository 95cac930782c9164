"""Turns what Keras accepts as input into a dataset of batches."""

import math
import types
import warnings
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._distribute.batches import ReplicaBatches
from .._private import model_internals

_UNBATCHED = (
    "The input holds tensors, not a tf.data.Dataset. Return the dataset from the input function, "
    "or wrap the function in keras_support.dataset_from. To have them batched, pass batch_size."
)


def _is_stream(x: Any) -> bool:
    batched = isinstance(x, keras.utils.PyDataset | types.GeneratorType)
    return batched or type(x).__module__.startswith(("torch.utils.data", "grain"))


def _arrays(value: Any) -> Any:
    """To Keras, a list of arrays is several inputs, and a data frame is one."""
    if isinstance(value, Mapping):
        return {key: _arrays(each) for key, each in value.items()}
    if type(value) is tuple or (type(value) is list and all(hasattr(x, "shape") for x in value)):
        return tuple(map(_arrays, value))
    return value if value is None or tf.is_tensor(value) else np.asarray(value)


class Batches:
    """`shuffle_seed` is None to keep the order. Call the hooks around each epoch."""

    def __init__(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        batch_size: int | None = None,
        shuffle_seed: int | None = None,
    ) -> None:
        self._adapter: Any = None
        if isinstance(x, tf.data.Dataset):
            if y is not None or sample_weight is not None:
                raise ValueError("Have the dataset itself give (features, labels, sample_weight).")
            self.dataset = x
        elif _is_stream(x):
            shuffles = shuffle_seed is not None and getattr(x, "num_batches", None) is not None
            self._adapter = model_internals.data_adapter(x, y, sample_weight, shuffles)
            self.dataset = self._adapter.get_tf_dataset()
        else:
            if y is None and batch_size is None and any(map(tf.is_tensor, tf.nest.flatten(x))):
                raise TypeError(_UNBATCHED)
            parts = _arrays(x), _arrays(y), _arrays(sample_weight)
            given = 3 if sample_weight is not None else 2 if y is not None else 1
            is_bare = given == 1 and type(x) is not list  # A tuple may be (features, labels).
            rows = tf.data.Dataset.from_tensor_slices(parts[0] if is_bare else parts[:given])
            if shuffle_seed is not None:
                rows = rows.shuffle(max(len(rows), 1), shuffle_seed)
            self.dataset = rows.batch(batch_size or 32)

    @property
    def count(self) -> int | None:
        """The number of batches, if that is known."""
        count = self._adapter.num_batches if self._adapter else int(self.dataset.cardinality())
        return count if count and count > 0 else None

    def on_epoch_begin(self) -> None:
        if self._adapter:
            self._adapter.on_epoch_begin()

    def on_epoch_end(self) -> None:
        if self._adapter:
            self._adapter.on_epoch_end()


def one_batch(x: Any, y: Any, sample_weight: Any) -> tf.data.Dataset:
    parts = keras.utils.pack_x_y_sample_weight(*_arrays((x, y, sample_weight)))
    return tf.data.Dataset.from_tensors(parts)


def warn_of_shuffle(x: Any) -> None:
    if isinstance(x, tf.data.Dataset | types.GeneratorType):
        warnings.warn("`shuffle=True` is ignored: have the input shuffle itself.", stacklevel=3)


def split(parts: tuple[Any, ...], fraction: float) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The first examples, and the last `fraction` of them."""
    if isinstance(parts[0], tf.data.Dataset) or _is_stream(parts[0]):
        raise ValueError("validation_split needs arrays. Pass other input as validation_data.")
    arrays = _arrays(parts)
    count = tf.nest.flatten(arrays)[0].shape[0]
    kept = math.floor(count * (1 - fraction))
    if not 0 < kept < count:
        raise ValueError(
            f"A validation_split of {fraction} leaves a part of {count} examples empty."
        )

    def cut(rows: slice) -> Any:
        return tf.nest.map_structure(lambda x: x if x is None else x[rows], arrays)

    return cut(slice(kept)), cut(slice(kept, None))


def with_class_weights(dataset: tf.data.Dataset, class_weight: Mapping[Any, float]) -> Any:
    """Labels are numbers, one-hot rows or strings. A class that is not named has a weight of 1."""
    spec = dataset.element_spec
    if isinstance(spec, ReplicaBatches):
        raise ValueError("class_weight needs plain batches. Have these give a weight themselves.")
    if not isinstance(spec, tuple) or len(spec) != 2 or not isinstance(spec[1], tf.TensorSpec):
        raise ValueError(
            "class_weight needs batches of (features, labels), with one tensor of labels and no "
            "sample_weight. Give each example its weight as sample_weight instead."
        )

    def weighted(features: Any, labels: tf.Tensor) -> Any:
        classes = labels
        if (labels.shape.rank or 0) > 1:
            classes = labels[..., 0] if labels.shape[-1] in (1, None) else tf.argmax(labels, -1)
        if labels.shape.rank is None or (labels.shape.rank > 1 and labels.shape[-1] is None):
            raise ValueError(
                "class_weight needs the shape of a label. Set it with tf.ensure_shape."
            )
        is_text = classes.dtype == tf.string
        classes = classes if is_text else tf.round(tf.cast(classes, tf.float64))
        keys = tf.constant([x if is_text else float(x) for x in class_weight], classes.dtype)
        matches = tf.cast(tf.equal(classes[..., None], keys), tf.float32)
        values = tf.constant(list(class_weight.values()), tf.float32)
        named = tf.reduce_sum(matches * values, -1)
        return features, labels, named + (1 - tf.reduce_sum(matches, -1))

    return dataset.map(tf.autograph.experimental.do_not_convert(weighted))
