"""Layers and weights that are made on first use and found again by their TF1 names."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import keras
import tensorflow as tf

from . import internals, step, variables
from .scoped_layer import scoped
from .scopes import Scope
from .sharing import (
    REGULARIZATION_LOSSES,
    Penalty,
    fresh_initializer,
    scoped_weight,
    weight_from_value,
)

T = TypeVar("T")


def no_regularizer(_: tf.Tensor) -> None:
    """Pass this as a regularizer to refuse the scope's."""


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
        this.model.owned.keep(this.unique("kept", "", f"{this.op_prefix}{kept.name}:"), kept)
    return layer


def get_weight(
    name: str, shape: Any = None, dtype: Any = None, initializer: Any = None, **options: Any
) -> tf.Variable:
    """The weight called `name` in this scope, as the `tf.Variable` that TensorFlow ops expect.

    `initializer` may be a value. The options are `regularizer`, `trainable`, `constraint`,
    `partitioner`, `collections`, and `local` for the state of a metric.
    """
    return scoped_weight(name, shape, dtype, initializer=initializer, **options)


def new_weight(initial_value: Any, name: str | None = None, **options: Any) -> tf.Variable:
    """A weight that is never shared: a second call in one step gets `name_1`."""
    this = step.running_step()
    if this is None:
        options.pop("collections", None)
        return tf.Variable(initial_value, name=name, **options)
    # Inside a tf.keras layer, the name scope had that layer's name too.
    around = [x for x in internals.layer_path() if x != this.model.name]
    prefix = this.op_prefix + "".join(
        f"{x}/" for x in around if x.replace(">", "/") not in this.layers
    )
    unique = prefix + this.unique("op", prefix, name or "Variable")
    while unique in this.variables:
        unique = prefix + this.unique("op", prefix, name or "Variable")
    this.unshared.add(unique)
    value = initial_value() if callable(initial_value) else initial_value
    return weight_from_value(unique, value, options.pop("dtype", None), **options)


def in_scope(name: str, scope: str | Scope | None) -> bool:
    """TF1's filter: `scope` is a pattern for the start of the name."""
    return not scope or re.match(getattr(scope, "name", scope), name) is not None  # type: ignore[arg-type]


def _keras_weights() -> list[keras.Variable]:
    """Those of the layers that TF1 did not make through a scope."""
    layers = [*step.current().model.own_layers(), *step.collection("kept_layers")]
    return [weight for layer in layers for weight in layer.weights]


def all_weights(scope: str | None = None) -> list[tf.Variable]:
    """The saved variables whose TF1 names start with the pattern `scope`, oldest first."""
    this = step.current()
    store = this.model.store
    for weight in _keras_weights():
        if weight.constraint is not None:
            internals.set_constraint(weight.value, weight.constraint)
    return [
        variable
        for name, variable in store.saved.items()
        if (name in this.variables or name in store.declared) and in_scope(f"{name}:0", scope)
    ]


def trainable_weights(scope: str | None = None) -> list[tf.Variable]:
    """Those of `all_weights` that training changes."""
    layers = step.current().model.own_layers()  # TF1 trained those of `keep_layer` even if frozen.
    frozen = {weight.value for layer in layers for weight in layer.non_trainable_weights}
    added = set(step.collection("trainable_variables"))
    return [
        weight
        for weight in all_weights(scope)
        if weight in added or (weight.trainable and weight not in frozen)
    ]


def weight_name(weight: Any) -> str:
    """A weight's TF1 name, without the ":0" that its `name` ends in."""
    variable = weight.value if isinstance(weight, keras.Variable) else weight
    return re.sub(r":\d+$", "", variable.name)


def regularization_losses(scope: str | None = None) -> list[tf.Tensor]:
    """The penalties on the weights made so far. Those of `keep_layer` are in its `losses`."""
    terms = list(step.collection(REGULARIZATION_LOSSES))
    for layer in step.current().model.own_layers():
        regularized = [weight for weight in layer.weights if weight.regularizer is not None]
        terms += [Penalty(weight_name(w), w.regularizer, w.value) for w in regularized]
    wanted = [term for term in terms if not scope or in_scope(term.name, scope)]
    losses = [term.compute() if isinstance(term, Penalty) else term for term in wanted]
    return [loss for loss in losses if loss is not None]


def regularization_loss(scope: str | None = None) -> tf.Tensor:
    losses = regularization_losses(scope)
    return tf.add_n(losses) if losses else tf.constant(0.0)


def get_table(make: Callable[[], T]) -> T:
    """What `make` returns, such as a lookup table: made once, outside the step."""
    this = step.running_step()
    if this is None:  # A helper that an input function shares with the model.
        return variables.outside_step(make)
    key = this.unique("table", "", f"{this.mode}:{make.__code__.co_firstlineno}")
    if key not in this.model.tables:
        this.model.tables[key] = variables.outside_step(make)
    table: T = this.model.tables[key]
    return table
