"""Keras layers that act on the global batch as TF1's did on one device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._core.weights import weight_name
from .._distribute import replicas, updates
from .._private import internals
from . import normalization_ops

_LEAST_FUSED_EPSILON = 1.001e-5


def set_learning_phase(value: Any) -> None:
    """Set, for this step, the mode of the layers here that are called without `training`."""
    step.collection("learning_phase").append(value)


def learning_phase() -> Any:
    """What `set_learning_phase` was last given in this step, or False."""
    this = step.running_step()
    return next(reversed(step.collection("learning_phase")), False) if this else False


def _static(flag: Any) -> Any:
    """A mode as a bool, unless it is a tensor whose value is known only when the step runs."""
    flag = learning_phase() if flag is None else flag
    known = tf.get_static_value(flag) if tf.is_tensor(flag) else bool(flag)
    return flag if known is None else bool(known)


class BatchNormalization(keras.layers.BatchNormalization):
    """Normalizes with the statistics of the global batch, also when it is not trainable.

    As TF1's fused kernel did, it keeps an unbiased moving variance for inputs of `fused_ranks`.
    `updates` says when the moving statistics change: "collected" with `update_statistics`,
    "manual" with `update_layer_statistics`, and "now" in the call. Any other text names a
    collection that holds them.
    """

    parameter_order = ("gamma", "beta")
    updates_when_frozen = False

    def __init__(
        self,
        axis: int | Sequence[int] = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        *args: Any,
        fused: bool | None = None,
        fused_ranks: Sequence[int] = (4,),
        updates: str = "collected",
        infers_when_frozen: bool = False,
        **kwargs: Any,
    ) -> None:
        for option in ("renorm", "virtual_batch_size", "adjustment"):
            if kwargs.pop(option, None):
                raise ValueError(f"Batch normalization with `{option}` is not supported.")
        for unused in ("renorm_clipping", "renorm_momentum"):
            kwargs.pop(unused, None)
        super().__init__(-1, 0.99, epsilon, *args, autocast=False, **kwargs)
        self.axis, self.momentum = axis, momentum
        self.fused_ranks = () if fused is False else tuple(fused_ranks)
        self.update_time, self.infers_when_frozen = updates, infers_when_frozen

    def build(self, input_shape: Any) -> None:
        rank = len(input_shape)
        self.axes = tuple(sorted(axis % rank for axis in tf.nest.flatten(self.axis)))
        self.broadcast_shape = tuple(input_shape[i] if i in self.axes else 1 for i in range(rank))
        shape = (input_shape[self.axes[0]],) if len(self.axes) == 1 else self.broadcast_shape
        half = self.variable_dtype in ("float16", "bfloat16")
        dtype = "float32" if half else None
        add = functools.partial(self.add_weight, shape=shape, dtype=dtype, autocast=False)
        for name in self.parameter_order:
            wanted = self.scale if name == "gamma" else self.center
            options = ("initializer", "regularizer", "constraint")
            given = {option: getattr(self, f"{name}_{option}") for option in options}
            setattr(self, name, add(name=name, **given) if wanted else None)
        for name in ("moving_mean", "moving_variance"):
            initializer = getattr(self, f"{name}_initializer")
            setattr(self, name, add(name=name, initializer=initializer, trainable=False))

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def call(self, inputs: tf.Tensor, training: Any = None) -> tf.Tensor:
        training = _static(training) if self.trainable or not self.infers_when_frozen else False
        moving = [tf.convert_to_tensor(x) for x in (self.moving_mean, self.moving_variance)]
        weights = [None if x is None else tf.convert_to_tensor(x) for x in (self.beta, self.gamma)]
        x, rank = tf.cast(inputs, moving[0].dtype), len(self.broadcast_shape)
        x.set_shape([self.broadcast_shape[i] if i in self.axes else None for i in range(rank)])
        was_fused = rank in self.fused_ranks and self.axes in ((1,), (rank - 1,))
        epsilon = max(self.epsilon, _LEAST_FUSED_EPSILON) if was_fused else self.epsilon

        def by(mean: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
            return normalization_ops.normalized(
                x, self.axes, mean, variance, *weights, epsilon=epsilon
            )

        def by_batch() -> Any:
            return normalization_ops.fused(x, *weights, epsilon=epsilon, unbiased=True)

        if training is False:
            return tf.cast(by(*moving), inputs.dtype)
        if was_fused and normalization_ops.can_fuse(x, self.axes):
            sure = training is True
            y, *kept = (
                by_batch() if sure else tf.cond(training, by_batch, lambda: (by(*moving), *moving))
            )
        else:
            found = normalization_ops.batch_statistics(x, self.axes, unbiased=was_fused)
            if training is not True:  # A collective cannot run in a branch, so choose afterwards.
                pairs = zip(found, (*moving, moving[1]), strict=True)
                found = tuple(tf.where(training, new, old) for new, old in pairs)
            y, kept = by(*found[:2]), [found[0], found[2]]
        if self.trainable or self.updates_when_frozen:
            replicas.average_soon(kept)
            with tf.control_dependencies(self._schedule(lambda: self._move(*kept))):
                y = tf.identity(y)
        return tf.cast(y, inputs.dtype)

    def _move(self, mean: tf.Tensor, variance: tf.Tensor) -> list[tf.Tensor]:
        @step.effect  # With its read, so that a layer's second use sees the first one's update.
        def move(moving: Any, value: tf.Tensor) -> tf.Tensor:
            change = (tf.convert_to_tensor(moving) - value) * tf.cast(1 - self.momentum, mean.dtype)
            return updates.assign_sub(moving, tf.stop_gradient(change))

        mean, variance = replicas.averaged([mean, variance])
        return [move(self.moving_mean, mean), move(self.moving_variance, variance)]

    def _schedule(self, update: Callable[[], list[tf.Tensor]]) -> list[tf.Tensor]:
        """Run `update` and return its results, or put it off."""
        if self.update_time == "now" or step.running_step() is None:
            return update()
        name = weight_name(self.moving_mean).rpartition("/")[0]
        if self.update_time == "collected":
            updates.defer_update(name, update)
        else:
            key = id(self) if self.update_time == "manual" else self.update_time
            lasts = step.current().trace is not None  # It then holds the update as an op.
            held = step.effect(update)() if lasts else update
            step.collection(f"{key}:updates").append((name, held))
        return []


def update_layer_statistics(layer: keras.Layer) -> list[Any]:
    """Update the moving statistics in `layer`, as running its `updates` did."""
    pending = [step.collection(f"{id(each)}:updates") for each in internals.nested_layers(layer)]
    return [done for entries in pending for done in updates.run_deferred(entries)]


class Dropout(keras.layers.Dropout):
    """Draws another mask on each replica. The stock layer mirrors its seed, and so its masks."""

    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(0.0, autocast=False, **kwargs)  # Keras would refuse a tensor as the rate.
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: tf.Tensor, training: Any = None) -> tf.Tensor:
        def dropped() -> tf.Tensor:
            return tf.nn.dropout(inputs, self.rate, self.noise_shape, replica_seed(self.seed))

        training = _static(training)
        if isinstance(training, bool):
            return dropped() if training else tf.convert_to_tensor(inputs)
        return tf.cond(training, dropped, lambda: tf.identity(inputs))


def replica_seed(seed: int | None) -> int | None:
    """A seed of this replica's own. The first replica keeps the one given."""
    this = step.running_step()
    if seed is None or this is None or this.replicas == 1:
        return seed
    index = tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group)
    return seed + (int(index) << 16)
