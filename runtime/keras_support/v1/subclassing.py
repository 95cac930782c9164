"""Bases and helpers for layers and models that were written for `tf.keras` before Keras 3."""

from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._private import internals
from .ops import elu
from .variable_sharing import fresh_initializer


class _Conventions(internals.LenientLayer):
    """`add_weight` takes the name first, `build` gets `tf.TensorShape`s, and nothing is cast."""

    built: bool

    def __init__(
        self, trainable: bool = True, name: str | None = None, dtype: Any = None, **kwargs: Any
    ) -> None:
        kwargs.pop("dynamic", None)
        dtype = dtype.name if isinstance(dtype, tf.DType) else dtype
        name = name and name.replace("/", ">")
        super().__init__(trainable=bool(trainable), name=name, dtype=dtype, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        this = step.running_step()
        if this is not None and isinstance(value, tf.Variable):  # Keras 3 would not track it.
            wrapper = this.model.owned.named_weights.get(value.name.rpartition(":")[0])
            if wrapper is not None:
                super().__setattr__(f"_{name}_weight", wrapper)

    def build(self, input_shape: Any) -> None:
        """Leave inner layers to their first call. Keras would run `call` once more for them."""

    def add_weight(
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        **_: Any,
    ) -> Any:
        """Returns the `tf.Variable`, which all TensorFlow ops accept."""
        weight = super().add_weight(  # type: ignore[misc]
            name=(name or "Variable").replace("/", ">"),
            shape=tuple(int(size) for size in (() if shape is None else shape)),
            dtype=dtype and tf.as_dtype(dtype).name,
            initializer=fresh_initializer(initializer),
            regularizer=regularizer,
            trainable=trainable is None or bool(trainable),
            constraint=constraint,
        )
        return weight.value if isinstance(weight.value, tf.Variable) else weight

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        return self.add_weight(*args, **kwargs)

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        return self(*args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.built:
            internals.mark_called(self)
            inputs = args[0] if args else next(iter(kwargs.values()))
            self.build(tf.nest.map_structure(_shape_of, inputs))
        return super().__call__(*args, **kwargs)  # type: ignore[misc]


def _shape_of(value: Any) -> tf.TensorShape | None:
    return tf.TensorShape(value.shape) if hasattr(value, "shape") else None


class Layer(_Conventions, keras.Layer):
    """A base for layers that keep Keras 2's `add_weight` and `build`."""


class Model(_Conventions, keras.Model):
    """A base for models that keep Keras 2's `add_weight` and `build`."""


class LayerNormalization(keras.layers.LayerNormalization):
    """Holds the mean constant in its second derivative, as Keras 2 did without its fused kernel.

    `fuses` is for TensorFlow 2, which took that kernel where it could.
    """

    def __init__(self, axis: Any = -1, epsilon: float = 1e-3, fuses: bool = False, **kwargs: Any):
        super().__init__(axis, epsilon, **kwargs)
        self.fuses = fuses

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "fuses": self.fuses}

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        rank = inputs.shape.rank
        axes = sorted(axis % rank for axis in tf.nest.flatten(self.axis))
        fits = self.epsilon >= 1.001e-5 and self.dtype == "float32"
        if self.fuses and fits and axes == list(range(axes[0], rank)):
            return super().call(inputs)
        x = tf.cast(inputs, keras.backend.result_type(inputs.dtype.name, "float32"))
        mean = tf.reduce_mean(x, axes, keepdims=True)
        variance = tf.reduce_mean(tf.square(x - tf.stop_gradient(mean)), axes, keepdims=True)
        shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
        beta, gamma = (
            None if weight is None else tf.cast(tf.reshape(weight, shape), x.dtype)
            for weight in (self.beta, self.gamma)
        )
        normalized = tf.nn.batch_normalization(x, mean, variance, beta, gamma, self.epsilon)
        return tf.cast(normalized, inputs.dtype)


@keras.saving.register_keras_serializable("keras_support")  # Wrappers copy a layer by its config.
def hard_sigmoid(x: tf.Tensor) -> tf.Tensor:
    """With a slope of 1/5. Keras 3 made it 1/6."""
    return tf.clip_by_value(0.2 * x + 0.5, 0.0, 1.0)


def tf_variables(weights: list[Any]) -> list[tf.Variable]:
    """The variables inside Keras's weights, which have TF1's names and suit every op."""
    return [weight.value if isinstance(weight, keras.Variable) else weight for weight in weights]


def losses_for(layer: keras.Layer, inputs: Any) -> list[tf.Tensor]:
    """With None, the penalties on the layer's weights; else those that its calls have added."""
    losses = list(layer.losses)
    split = len(losses) - sum(w.regularizer is not None for w in layer.trainable_weights)
    return losses[split:] if inputs is None else losses[:split]


class ELU(keras.layers.ELU):
    """Like Keras's, except that its second derivative at 0 is 0."""

    def call(self, inputs: Any) -> Any:
        return tf.where(inputs > 0, inputs, self.alpha * elu(inputs))
