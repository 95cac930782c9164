"""Keras layers whose weights belong to a variable scope, as those of `tf.layers` did."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import keras
import tensorflow as tf

from .._core import step, variables
from .._core.weights import REGULARIZATION_LOSSES, Penalty
from .._private import internals
from .scope_state import for_this_step, open_attributes
from .scopes import Scope, variable_scope
from .variable_sharing import fresh_initializer, scoped_weight

T = TypeVar("T")

# Left out, these came from the scope. Those of biases and of batch norm had defaults of their own.
_INHERITED = ("kernel_initializer", "depthwise_initializer", "pointwise_initializer")


class ScopedLayer(internals.LenientLayer, keras.Layer):
    """Takes its TF1 name, its scope's defaults and its dtype at its first call.

    It is in training mode only if that call says so. In a later step it takes them anew.
    """

    names_its_weights = True
    name: str
    casts = False  # Whether it can follow a policy of mixed precision, as Keras's own layers do.

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self: Self = super().__new__(cls, *args, **kwargs)
        self._made_anew = functools.partial(cls, *args, **kwargs)
        return self

    def __init__(
        self,
        *args: Any,
        name: str | Scope | None = None,
        trainable: bool = True,
        dtype: Any = None,
        _scope: str | Scope | None = None,
        _reuse: bool | str | None = None,
        **kwargs: Any,
    ) -> None:
        given = name.name if isinstance(name, Scope) else name
        super().__init__(
            *args, name=given and given.replace("/", ">"), trainable=bool(trainable), **kwargs
        )
        self._base_name = given or _snake_case(type(self).__name__)
        self.weight_dtype = None if dtype is None else tf.as_dtype(dtype)
        self._scope: Scope | None = None
        self._reuse, self._was_called = _reuse, False
        if _scope:
            self._take_scope(_scope)

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"The layer {self.name} has no scope until it is called.")
        return self._scope.name

    @property
    def losses(self) -> list[tf.Tensor]:
        """The penalties on this layer's weights and outputs."""
        return [] if self._scope is None else self._scope.get_collection(REGULARIZATION_LOSSES)

    @property
    def updates(self) -> list[Any]:
        """Reading this updates the layer's moving statistics, as running them did."""
        return [] if self._scope is None else self._scope.get_collection("update_ops")

    def _take_scope(self, wanted: str | Scope | None = None) -> Scope:
        if self._scope is None:
            if wanted is None and self._reuse:
                wanted = self._base_name
            with variable_scope(wanted, self._base_name) as self._scope:
                self.name = self._scope.name.replace("/", ">") or self.name
            this, for_this_step("twins")[id(self)] = step.current(), self
            this.layers.setdefault(self._scope.name, []).append(self)
            if not open_attributes():
                this.model.owned.keep(self._scope.name, self)
            elif not all(each.trainable for each in open_attributes()):
                self.trainable = False  # A frozen layer keeps its moving statistics too.
        return self._scope

    def add_weight(
        self,
        name: str,
        shape: Any = (),
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = True,
        constraint: Any = None,
        **options: Any,
    ) -> Any:
        """Returns the `tf.Variable`, which all TensorFlow ops accept."""
        this, name = step.current(), name.replace(">", "/")
        autocast = options.pop("autocast", True)
        existing = len(this.variables)
        reuse = self._was_called or self._reuse
        with variable_scope(self._take_scope(), reuse=reuse, auxiliary_name_scope=False):
            weight = scoped_weight(
                name,
                shape,
                dtype or self.weight_dtype,
                initializer=initializer,
                trainable=(trainable is None or trainable) and self.trainable,
                constraint=constraint,
                in_layer=True,
                **options,
            )
        is_variable = isinstance(weight, tf.Variable)  # A scope's getter may give a tensor.
        full_name = weight.name.rpartition(":")[0] if is_variable else f"{self.scope_name}/{name}"
        if regularizer is not None and len(this.variables) > existing:
            step.collection(REGULARIZATION_LOSSES).append(Penalty(full_name, regularizer, weight))
        if is_variable and full_name in this.model.store.saved:
            with variables.named(full_name):
                super().add_weight(
                    shape=weight.shape,
                    dtype=weight.dtype.name,
                    initializer="zeros",
                    trainable=weight.trainable,
                    name=name.replace("/", ">"),
                )
        is_cast = self._narrow_dtype() and weight.dtype == self.variable_dtype
        return tf.cast(weight, self.compute_dtype) if is_cast and autocast else weight

    def _narrow_dtype(self) -> str | None:
        """What it computes in under mixed precision. Its outputs are widened for plain ops."""
        is_mixed = self.compute_dtype != self.variable_dtype and self.autocast and self.casts
        return self.compute_dtype if is_mixed else None

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        return self.add_weight(*args, **kwargs)

    def add_loss(self, loss: tf.Tensor) -> None:
        step.collection(REGULARIZATION_LOSSES).append(loss)

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    def compute_output_shape(self, input_shape: Any, *args: Any, **kwargs: Any) -> Any:
        """A `TensorShape`, where Keras gives a tuple."""
        if isinstance(input_shape, tf.TensorShape):
            input_shape = tuple(input_shape)
        shape = super().compute_output_shape(input_shape, *args, **kwargs)
        is_one = isinstance(shape, tuple | list) and not any(map(tf.nest.is_nested, shape))
        return tf.TensorShape(shape) if is_one else shape

    def shape_for_build(self, tensor: Any) -> Any:
        return getattr(tensor, "shape", None)

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        twins = for_this_step("twins")
        if self._scope is not None and twins.get(id(self)) is not self:
            # An attribute of a model: TF1 made it again for each graph.
            twins[id(self)] = twins[id(self)] if id(self) in twins else self._made_anew()
            return ScopedLayer.__call__(twins[id(self)], inputs, *args, scope=scope, **kwargs)
        # Keras's own `__call__` would cast the inputs and hand down the caller's `training`.
        reuse = self._was_called or self._reuse
        with (
            variable_scope(self._take_scope(scope), reuse=reuse, auxiliary_name_scope=False),
            keras.name_scope(self.name),
        ):
            if not self.built:
                first: Any = next(iter(tf.nest.flatten(inputs)), None)
                if self.weight_dtype is None and tf.is_tensor(first) and first.dtype.is_floating:
                    self.weight_dtype = first.dtype
                if self.weight_dtype in (tf.float16, tf.bfloat16, tf.float64):
                    self.dtype_policy = self.weight_dtype.name  # Some ask for `self.dtype`.
                self.build(tf.nest.map_structure(self.shape_for_build, inputs))
            if narrow := self._narrow_dtype():
                inputs = _recast(inputs, self.variable_dtype, narrow)
            outputs = self.call(inputs, *args, **kwargs)
            outputs = _recast(outputs, narrow, self.variable_dtype) if narrow else outputs
        self._was_called = True
        if self.activity_regularizer is not None:
            for output in tf.nest.flatten(outputs):
                penalty = Penalty(f"{self.scope_name}/", self._activity_loss, output)
                step.collection(REGULARIZATION_LOSSES).append(penalty)
        return outputs

    def _activity_loss(self, output: tf.Tensor) -> Any:
        loss = self.activity_regularizer(output)
        return None if loss is None else loss / tf.cast(tf.shape(output)[0], loss.dtype)


def _recast(values: Any, source: str, target: str) -> Any:
    def cast_one(x: Any) -> Any:
        return tf.cast(x, target) if isinstance(x, tf.Tensor) and x.dtype == source else x

    return tf.nest.map_structure(cast_one, values)


def _snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z])([A-Z])|(?<=.)([A-Z])(?=[a-z0-9])", r"_\1\2", name).lower()
    return f"private{words}" if name.startswith("_") else words


@functools.cache
def scoped(kind: Any) -> type[ScopedLayer]:
    """The Keras layer class `kind` as a `ScopedLayer`."""
    if issubclass(kind, ScopedLayer):
        return cast(type[ScopedLayer], kind)
    parameters = list(inspect.signature(kind.__init__).parameters)[1:]

    class Scoped(ScopedLayer, kind):
        casts = True

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            options: dict[str, Any] = dict.fromkeys(x for x in _INHERITED if x in parameters)
            options |= dict(zip(parameters, args, strict=False)) | kwargs
            for size in {"units", "filters"} & options.keys():  # TF1 took "64" and 64.0 too.
                options[size] = int(options[size])
            super().__init__(**options)

        def shape_for_build(self, tensor: Any) -> Any:
            shape = super().shape_for_build(tensor)
            return tuple(shape) if shape is not None and shape != tf.TensorShape(None) else None

        def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
            if not isinstance(inputs, dict | tuple) and not tf.is_tensor(inputs):
                inputs = tf.convert_to_tensor(inputs)
            return super().__call__(inputs, *args, **kwargs)

    Scoped.__name__ = Scoped.__qualname__ = kind.__name__
    return Scoped


def get_layer(
    kind: Callable[..., keras.Layer],
    *args: Any,
    name: str | Scope | None = None,
    default_name: str | None = None,
    reuse: bool | str | None = None,
    **kwargs: Any,
) -> keras.Layer:
    """`kind(*args, **kwargs)`, with the weights that belong to its name in this scope.

    The layer object is new, so its options may differ between modes and between uses.
    """
    return scoped(kind)(*args, name=name or default_name, _scope=name, _reuse=reuse, **kwargs)


def keep_layer(layer: T, names_cell: bool = True) -> T:
    """Make a Keras layer that was built in the middle of a step part of the model.

    On later steps, the layer that is made in its place gets the same weights. Without
    `names_cell`, a recurrent layer's weights are not named after its cell, as on TensorFlow 1.
    """
    this, kept = step.running_step(), layer
    assert isinstance(kept, keras.Layer)
    for each in internals.nested_layers(kept):
        internals.follow_input_dtype(each)
        if not names_cell and isinstance(each, keras.layers.RNN):
            each.names_cell = False
        for option, value in list(vars(each).items()):
            if option.endswith("_initializer"):
                setattr(each, option, fresh_initializer(value))
    if this is not None:
        step.collection("kept_layers").append(kept)
    if this is not None and not open_attributes():
        this.model.owned.keep(this.unique("kept", "", f"{this.op_prefix}{kept.name}:"), kept)
    return layer
