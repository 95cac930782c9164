"""Finds a weight by its TF1 name or makes it, under the reuse and the defaults of the scope."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .._core import hooks, initial_values, step, variables
from .._core.draws import Draws, OwnDraws, StockDraws
from .._core.weights import REGULARIZATION_LOSSES, Penalty
from .._private import internals
from .scope_state import PLACEMENT_OPTIONS, current_scope, open_attributes


def fresh_initializer(given: Any) -> Any:
    """A copy for each weight: one Keras initializer returns the same values on every call."""
    if isinstance(given, type):
        return given()
    if not (initial_values.is_stock(given) and hasattr(given, "seed")):
        return given
    config = {key: _computed(value) for key, value in given.get_config().items()}
    return type(given).from_config(config)


def _computed(value: Any) -> Any:
    """`value`, freed from the trace that may have made it."""
    if not tf.is_symbolic_tensor(value):
        return value
    return variables.outside_step(variables.constant_function(value))


def _first_values(initializer: Any, shape: list[int], dtype: tf.DType) -> Callable[[], Any]:
    if initial_values.is_stock(initializer):
        return StockDraws(initializer, shape, dtype.name)
    parameters = inspect.signature(initializer).parameters
    extra = {"partition_info": None} if "partition_info" in parameters else {}

    def initialize() -> Any:
        return _computed(initializer(shape, dtype=dtype, **extra)) if parameters else initializer()

    return OwnDraws(initialize)


def scoped_weight(name: str, shape: Any = None, dtype: Any = None, **options: Any) -> Any:
    """The variable `name` of the current scope, or what the scope's getter makes of it."""
    scope = current_scope()
    for inherited in ("initializer", "regularizer", "constraint", "partitioner"):
        if options.get(inherited) is None:
            options[inherited] = getattr(scope, inherited)
    getter = functools.partial(_shared_weight, reuse=scope.reuse)
    custom_getter = options.pop("custom_getter", None) or scope.custom_getter
    if custom_getter is not None:
        getter = functools.partial(custom_getter, getter)
        options = {"collections": None, "reuse": scope.reuse, **options}
        options["trainable"] = options.get("trainable") is None or options["trainable"]
        if dtype is None and not _is_value(options["initializer"]):
            dtype = scope.dtype
    return getter(name=scope.prefix + name, shape=shape, dtype=dtype, **options)


def _is_value(initializer: Any) -> bool:
    return not (initializer is None or callable(initializer) or isinstance(initializer, str))


def _shared_weight(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    *,
    reuse: Any,
    **options: Any,
) -> tf.Variable:
    this, options["regularizer"] = step.current(), regularizer
    while name in this.unshared:  # A `tf.Variable` took the name, so TF1 numbered this one.
        name = f"{name}_1"
    known = this.variables.get(name, this.model.store.declared.get(name))
    if known is not None:
        if not reuse:
            raise ValueError(f"Variable {name} already exists. Set reuse to share it.")
        if shape is not None and not known.shape.is_compatible_with(_sizes(shape)):
            raise ValueError(f"Variable {name} has shape {known.shape}, not {shape}.")
        return known
    if reuse is True and not (this.trace and this.trace.numbering.has(name)):
        raise ValueError(f"Variable {name} does not exist, so it cannot be reused.")
    if shape is None and callable(initializer):
        initializer = variables.outside_step(initializer)
    if _is_value(initializer):
        return weight_from_value(name, initializer, dtype, **options)
    if shape is None:
        raise ValueError(f"The new variable {name} needs a shape.")
    dtype, sizes = tf.as_dtype(dtype or current_scope().dtype), _sizes(shape)
    if initializer is None:
        initializer = "glorot_uniform" if dtype.is_floating else "zeros"
    fresh = keras.initializers.get(fresh_initializer(initializer))
    return _add_weight(name, _first_values(fresh, sizes, dtype), sizes, dtype, **options)


def _sizes(shape: Any) -> list[Any]:
    if isinstance(shape, tf.TensorShape):
        return list(shape.as_list())
    if tf.is_tensor(shape):
        shape = tf.get_static_value(shape)
    shape = shape.tolist() if hasattr(shape, "tolist") else shape
    sizes = shape if isinstance(shape, list | tuple) else [shape]
    known = [tf.get_static_value(size) if tf.is_tensor(size) else size for size in sizes]
    return [None if size is None else int(size) for size in known]


def weight_from_value(name: str, value: Any, dtype: Any, **options: Any) -> tf.Variable:
    store = step.current().model.store
    first = store.saved.get(name, store.local.get(name))
    trace = step.current().trace
    if first is None and trace is not None and trace.needs_feed(value):
        zeros = variables.outside_step(lambda: tf.zeros(value.shape, value.dtype))
        weight = _add_weight(name, lambda: zeros, zeros.shape, zeros.dtype, **options)
        trace.fed_first_values[id(weight)] = value
        step.collection("first_values").append((weight, value))
        return weight
    if first is not None:
        if name in store.outdated and not tf.is_tensor(value):
            variables.outside_step(functools.partial(_renew, step.current(), name, value))
        return _add_weight(name, lambda: first, first.shape, first.dtype, **options)
    compute = variables.constant_function(value)
    drawn = variables.outside_step(lambda: tf.convert_to_tensor(compute(), dtype))
    weight = _add_weight(name, lambda: drawn, drawn.shape, drawn.dtype, **options)
    if name in store.saved and (isinstance(compute, Draws) or isinstance(value, tf.Variable)):
        store.first_values[name] = compute
    if name in store.untouched:
        hooks.observer.initialized(weight, compute)
    if trace is not None and tf.is_symbolic_tensor(value) and value.graph is trace.graph:
        step.collection("first_values").append((weight, value))  # For a meta graph.
    return weight


def _renew(this: step.Step, name: str, value: Any) -> None:
    """An Estimator that starts afresh ran its model function again, for what may be a new array."""
    store = this.model.store
    store.outdated.remove(name)
    if name in store.untouched:
        store.saved[name].assign(tf.convert_to_tensor(value, store.saved[name].dtype))
        if this.replicas > 1:
            store.take_from_chief(name)


def _add_weight(
    name: str,
    value: Callable[[], Any],
    shape: Any,
    dtype: tf.DType,
    regularizer: Any = None,
    trainable: bool | None = None,
    constraint: Callable[[tf.Tensor], tf.Tensor] | None = None,
    partitioner: Any = None,
    collections: list[str] | None = None,
    local: bool = False,
    in_layer: bool = False,
    **placement: Any,
) -> tf.Variable:
    if unknown := sorted(placement.keys() - PLACEMENT_OPTIONS):
        raise TypeError(f"The variable {name} was given unknown options: {', '.join(unknown)}.")
    keys = list(collections or [])
    local = local or ("local_variables" in keys and "variables" not in keys)
    with variables.named(name, local):
        variable = tf.Variable(
            value,
            shape=shape,
            dtype=dtype,
            trainable=(trainable is None or bool(trainable)) and not local,
            constraint=constraint,
        )
    if not (local or in_layer or open_attributes()):
        step.current().model.owned.keep_weight(name, variable)
    if regularizer is not None:
        step.collection(REGULARIZATION_LOSSES).append(Penalty(name, regularizer, variable))
    if partitioner is not None:
        step.collection("partitioned").append((variable, partitioner))
    if collections is not None and not keys and (trace := step.current().trace) is not None:
        trace.unlisted.add(id(variable))
    for key in dict.fromkeys([*keys, *(["local_variables"] if local else [])]):
        step.collection(key).append(variable)
    return variable


def no_regularizer(_: tf.Tensor) -> None:
    """Pass this as a regularizer to refuse the scope's."""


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
