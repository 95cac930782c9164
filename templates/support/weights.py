"""Layers and weights that are made on first use and found again by their TF1 names."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

import keras
import tensorflow as tf

from . import step, variables
from .scopes import current_scope

T = TypeVar("T")


def no_regularizer(_: tf.Tensor) -> None:
    """Pass this as a regularizer to refuse the scope's."""


def fresh_initializer(given: Any) -> Any:
    """A copy for each weight: one Keras initializer returns the same values on every call."""
    if isinstance(given, type):
        return given()
    return given.clone() if isinstance(given, keras.Initializer) else given


def scope_regularizer(given: Any = None) -> Any:
    """`given`, or else the regularizer that the scope hands down."""
    chosen = given or current_scope().regularizer
    return None if chosen is no_regularizer else chosen


def _check_reuse(name: str, exists: bool, reuse: Any) -> None:
    if reuse is True and not exists:
        raise ValueError(f"Variable {name} does not exist, so it cannot be reused.")
    if exists and not reuse:
        raise ValueError(f"Variable {name} already exists. Set reuse to share it.")


def get_layer(
    kind: type[keras.Layer],
    *args: Any,
    name: str | None = None,
    default_name: str | None = None,
    reuse: bool | str | None = None,
    **kwargs: Any,
) -> keras.Layer:
    """`kind(*args, **kwargs)`, with the weights that belong to its name in this scope.

    The layer object is new, so its options may differ between modes and between uses.
    """
    this, scope = step.current(), current_scope()
    if name is None:
        default_name = default_name or _snake_case(kind.__name__)
        this.layer_counts[default_name] += 1
        name = default_name if reuse else this.unique("scope", scope.prefix, default_name)
    name = getattr(name, "name", None) or scope.prefix + name  # A scope may stand for the name.
    this.names[f"scope:{name}"] += 1
    options = inspect.signature(kind).parameters
    for option in options:
        if option.endswith("_initializer"):
            inherits = option.split("_")[0] in ("kernel", "depthwise", "pointwise")
            chosen = kwargs.pop(option, None)
            chosen = scope.initializer if chosen is None and inherits else chosen
            if chosen is not None:
                kwargs[option] = fresh_initializer(chosen)
        elif option.endswith("_regularizer") and option != "activity_regularizer":
            kwargs[option] = scope_regularizer(kwargs.get(option))
    layer = kind(*args, name=name.replace("/", ">"), **kwargs)
    this.layers.setdefault(name, []).append(layer)
    this.model.owned.keep(name, layer)
    return layer


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])([A-Z])|(?<=.)([A-Z])(?=[a-z])", r"_\1\2", name).lower()


def keep_layer(layer: T) -> T:
    """Make a Keras layer that was built in the middle of a step part of the model.

    On later steps, the layer that is made in its place gets the same weights.
    """
    this = step.current()
    this.model.owned.keep(this.unique("kept", "", f"{this.op_prefix}{layer.name}:"), layer)  # type: ignore[attr-defined]
    return layer


def get_weight(name: str, shape: Any = None, dtype: Any = None, **options: Any) -> tf.Variable:
    """The weight called `name` in this scope, as the `tf.Variable` that TensorFlow ops expect.

    The options are `initializer` (which may be a value), `regularizer`, `trainable`,
    `constraint`, `partitioner`, `collections`, and `local` for the state of a metric.
    """
    scope = current_scope()
    getter = functools.partial(_scoped_weight, reuse=scope.reuse)
    if options.get("initializer") is None:
        options["initializer"] = scope.initializer
    options["regularizer"] = scope_regularizer(options.get("regularizer"))
    for inherited in ("constraint", "partitioner"):
        options[inherited] = options.get(inherited) or getattr(scope, inherited)
    if scope.custom_getter is not None:
        getter = functools.partial(scope.custom_getter, getter)
        options.setdefault("trainable", True)
        dtype = dtype or scope.dtype
    return getter(name=scope.prefix + name, shape=shape, dtype=dtype, **options)


def _scoped_weight(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    *,
    reuse: Any,
    **options: Any,
) -> tf.Variable:
    this = step.current()
    known = this.variables.get(name, this.model.store.declared.get(name))
    if name in this.unshared:
        name, known = f"{name}_1", this.variables.get(f"{name}_1")
    _check_reuse(name, known is not None, reuse)
    if known is not None:
        if shape is not None and not known.shape.is_compatible_with(tf.TensorShape(shape)):
            raise ValueError(f"Variable {name} has shape {known.shape}, not {shape}.")
        return known
    if initializer is not None and not callable(initializer) and not isinstance(initializer, str):
        return _weight_from_value(name, initializer, dtype, **options)
    if shape is None:
        raise ValueError(f"The new variable {name} needs a shape.")
    dtype = tf.as_dtype(dtype or current_scope().dtype)
    if initializer is None:
        initializer = "glorot_uniform" if dtype.is_floating else "zeros"
    return _add_weight(name, _dimensions(shape), dtype, fresh_initializer(initializer), **options)


def _dimensions(shape: Any) -> list[int]:
    if isinstance(shape, tf.TensorShape):
        return list(shape.as_list())
    if tf.is_tensor(shape):
        shape = tf.get_static_value(shape).tolist()
    sizes = shape if isinstance(shape, list | tuple) else [shape]
    return [int(tf.get_static_value(size) if tf.is_tensor(size) else size) for size in sizes]


def new_weight(initial_value: Any, name: str | None = None, **options: Any) -> tf.Variable:
    """A weight that is never shared: a second call in one step gets `name_1`."""
    this = step.current()
    unique = this.op_prefix + this.unique("op", this.op_prefix, name or "Variable")
    while unique in this.variables:
        unique = this.op_prefix + this.unique("op", this.op_prefix, name or "Variable")
    this.unshared.add(unique)
    value = initial_value() if callable(initial_value) else initial_value
    return _weight_from_value(unique, value, options.pop("dtype", None), **options)


def _weight_from_value(name: str, value: Any, dtype: Any, **options: Any) -> tf.Variable:
    store = step.current().model.store
    known = store.saved.get(name, store.local.get(name))
    if known is not None:
        return _add_weight(name, known.shape, known.dtype, "zeros", **options)
    compute = variables.constant_function(value)
    first = variables.outside_step(lambda: tf.convert_to_tensor(compute(), dtype))
    return _add_weight(name, first.shape, first.dtype, lambda *_, **__: first, **options)


def _add_weight(
    name: str,
    shape: Any,
    dtype: tf.DType,
    initializer: Any,
    regularizer: Any = None,
    trainable: bool | None = None,
    constraint: Callable[[tf.Tensor], tf.Tensor] | None = None,
    partitioner: Any = None,
    collections: list[str] | None = None,
    local: bool = False,
) -> tf.Variable:
    this, initializer = step.current(), keras.initializers.get(initializer)
    with variables.named(name, local):
        variable = tf.Variable(
            lambda: initializer(tuple(shape), dtype=dtype.name),
            shape=shape,
            dtype=dtype,
            trainable=trainable is not False and not local,
            constraint=constraint,
        )
    if not local:
        this.model.owned.keep_weight(name, variable)
    if regularizer is not None and regularizer is not no_regularizer:
        step.collection("weight_regularizers").append((name, regularizer, variable))
    if partitioner is not None:
        step.collection("partitioned").append((variable, partitioner))
    for key in collections or []:
        step.collection(key).append(variable)
    return variable


def _matches(scope: str | None, name: str) -> bool:
    return not scope or re.match(getattr(scope, "name", scope), f"{name}:0") is not None


def all_weights(scope: str | None = None) -> list[tf.Variable]:
    """The saved variables whose TF1 names start with the pattern `scope`, oldest first."""
    this = step.current()
    store = this.model.store
    return [
        variable
        for name, variable in store.saved.items()
        if (name in this.variables or name in store.declared) and _matches(scope, name)
    ]


def trainable_weights(scope: str | None = None) -> list[tf.Variable]:
    """Those of `all_weights` that training changes."""
    frozen = {
        id(weight.value)
        for layer in step.current().model.own_layers()
        for weight in layer.non_trainable_weights
    }
    return [
        weight for weight in all_weights(scope) if weight.trainable and id(weight) not in frozen
    ]


def weight_name(weight: tf.Variable) -> str:
    """A weight's TF1 name, without the ":0" that its `name` ends in."""
    return str(weight.name).removesuffix(":0")


def regularization_losses(scope: str | None = None) -> list[tf.Tensor]:
    """The penalties on the weights made so far. Those of `keep_layer` are in its `losses`."""
    this = step.current()
    terms = list(step.collection("weight_regularizers"))
    losses = list(step.collection("regularization_losses"))
    first_uses = [uses[0] for uses in this.layers.values()]
    for layer in [*this.model.own_layers(), *first_uses]:
        regularized = [weight for weight in layer.weights if weight.regularizer is not None]
        terms += [(weight_name(w.value), w.regularizer, w.value) for w in regularized]
    for name, uses in this.layers.items():
        for layer in uses:
            if layer.activity_regularizer is not None and _matches(scope, name):
                losses += layer.losses[:1]  # Keras lists the weights' penalties after it.
    found = [penalty(weight) for name, penalty, weight in terms if _matches(scope, name)]
    return [loss for loss in found if loss is not None] + losses


def regularization_loss(scope: str | None = None) -> tf.Tensor:
    losses = regularization_losses(scope)
    return tf.add_n(losses) if losses else tf.constant(0.0)


def get_table(make: Callable[[], T]) -> T:
    """What `make` returns, such as a lookup table: made once, outside the step."""
    this = step.current()
    key = this.unique("table", "", f"{this.mode}:{make.__code__.co_firstlineno}")
    if key not in this.model.tables:
        this.model.tables[key] = variables.outside_step(make)
    table: T = this.model.tables[key]
    return table
