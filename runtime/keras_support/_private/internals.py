"""The private names behind layers, optimizers, variables and collectives."""

import contextlib
import functools
import inspect
import itertools
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.common import global_state
from keras.src.random import seed_generator

# Innermost first. Replicas' threads share Keras's one, and need not leave in the order they came.
_seed_sources: list[Any] = [seed_generator.python_random]


def layer_path() -> list[str]:
    """The names of the Keras layers that are being built or called, outermost first.

    In TF1 only a call opened a name scope, and a few wrappers did for the layers inside them.
    """
    path, outer = [], None
    for scope in global_state.get_global_attribute("name_scope_stack") or []:
        layer = scope.caller
        wrapped = isinstance(outer, keras.layers.Bidirectional) or (
            isinstance(outer, keras.layers.RNN) and getattr(outer, "names_cell", True)
        )
        named = wrapped or getattr(layer, "_called", True) or outer is None
        if named and (getattr(layer, "_called", True) or not isinstance(layer, keras.Sequential)):
            path.append(scope.name)
        outer = layer
    return path


def mark_called(layer: Any) -> None:
    layer._called = True


@contextlib.contextmanager
def isolated_keras(layer_counts: dict[str, int], seeds: random.Random) -> Iterator[None]:
    """Have Keras number layers and seed initializers from these, not from the process's state.

    TF1 numbered layers within one graph, and never drew from Python's `random`.
    """
    outer = global_state.get_global_attribute("object_name_uids")
    global_state.set_global_attribute("object_name_uids", layer_counts)
    _seed_sources.insert(0, seeds)
    seed_generator.python_random = seeds
    try:
        yield
    finally:
        global_state.set_global_attribute("object_name_uids", outer)
        _seed_sources.remove(seeds)
        seed_generator.python_random = _seed_sources[0]


class LenientLayer:
    """Mixed into a Keras layer: it takes any positional argument, and new weights once built."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._allow_non_tensor_positional_args = True
        self._convert_input_args = False

    def _lock_state(self) -> None:
        pass


def nested_layers(layer: keras.Layer) -> list[keras.Layer]:
    """`layer` and all the layers inside it."""
    return list(layer._flatten_layers())


def set_members(layer: Any, layers: list[keras.Layer], weights: list[keras.Variable]) -> None:
    """Say what `layer` holds, for one whose attributes Keras does not track."""
    layer._layers[:] = layers
    layer._trainable_variables[:] = [x for x in weights if x.value.trainable]
    layer._non_trainable_variables[:] = [x for x in weights if not x.value.trainable]


def follow_input_dtype(layer: keras.Layer, default: Any = None) -> None:
    """Have an unbuilt layer take its dtype from its first input, unless it was given one.

    Each thread has its own default policy, and a replica runs in a thread of its own. `default`
    is that of the thread that made the layer.
    """
    defaults = (default, keras.config.dtype_policy())
    settled = layer.built or all(layer.dtype_policy is not each for each in defaults)
    settled |= layer.dtype_policy.name != keras.config.floatx()  # As under mixed precision.
    if settled or "_maybe_build" in vars(layer):
        return
    autocast, build, layer.autocast = layer.autocast, layer._maybe_build, False

    def build_for(call_spec: Any) -> None:
        dtype = getattr(call_spec.first_arg, "dtype", None)
        if not layer.built and isinstance(dtype, tf.DType) and dtype.is_floating:
            layer.dtype_policy = dtype.name
        layer.autocast = autocast
        build(call_spec)

    layer._maybe_build = build_for


def set_constraint(variable: tf.Variable, constraint: Any) -> None:
    """Keras keeps a constraint on its own wrapper, where an update of `variable` cannot see it."""
    for part in getattr(variable, "values", [variable]):
        part._constraint = constraint


def set_trainable(variable: tf.Variable) -> None:
    for part in getattr(variable, "values", [variable]):
        part._trainable = True


def renamed(variable: tf.Variable, name: str) -> tf.Variable:
    """Given its name from the start, each variable would cost TensorFlow 8 ms for a kernel."""
    for index, part in enumerate(getattr(variable, "values", [variable])):
        part._handle_name = f"{name}/replica_{index}:0" if index else f"{name}:0"
    variable._common_name = name
    return variable


@functools.cache
def _like_tf1(kind: Any) -> Any:
    def as_tensor(variable: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        value = kind._dense_var_to_tensor(variable, *args, **kwargs)
        if tf.is_symbolic_tensor(value):
            value.sparse_read = functools.partial(_rows_of, value)  # What `tf.gather` tries first.
        return value

    methods = {name: getattr(object, name) for name in ("__eq__", "__ne__", "__hash__")}
    return type(kind)(kind.__name__, (kind,), {**methods, "_dense_var_to_tensor": as_tensor})


def _rows_of(value: tf.Tensor, indices: Any, name: str | None = None) -> tf.Tensor:
    """Rows of a variable that was read as `value`, from the variable itself if it is unchanged.

    Keras and `tf.nn` read a whole table to look rows up, which copies it in every step.
    """
    read, graph = value.op, current_graph()
    while read.type == "Identity":
        read = read.inputs[0].op
    if read.type == "ReadVariableOp" and graph is read.graph:
        later = {op.type for op in read.inputs[0].consumers() if op._id > read._id}
        if later <= {"ReadVariableOp", "ResourceGather", "VariableShape"}:
            options = {"indices": indices, "dtype": value.dtype, "name": name}
            return tf.raw_ops.ResourceGather(resource=read.inputs[0], **options)
    return tf.raw_ops.GatherV2(params=value, indices=indices, axis=0, name=name)


def behave_as_in_graph(variable: tf.Variable) -> tf.Variable:
    """Let `variable` be a dict key and be looked for in a list, and its rows be read in place."""
    variable.__class__ = _like_tf1(variable.__class__)
    return variable


def skip_gradient_reduction(optimizer: keras.Optimizer) -> None:
    """Stop `optimizer` from summing over the replicas: it is given combined gradients."""
    optimizer._all_reduce_sum_gradients = list


def replace_update(optimizer: keras.Optimizer, update: Callable[..., None]) -> None:
    """Have `apply` end in `update(gradients, weights, rate)`, once it has clipped and decayed."""
    optimizer._backend_update_step = update


def compile_arguments(model: keras.Model) -> dict[str, Any]:
    """What `compile` was given. The public twin serializes it, which fails for custom code."""
    return dict(model._compile_config.config)


def takes_a_dict(model: keras.Model) -> bool:
    """Whether a functional model was given its inputs by name."""
    return isinstance(getattr(model, "_inputs_struct", None), Mapping)


def schedule_of(optimizer: keras.Optimizer) -> Any:
    """The learning rate as it was given: a schedule, a function or a variable."""
    return optimizer._learning_rate


def scratch_handle(dtype: tf.DType) -> tf.Tensor:
    """A variable without a value, which is new in each step and is freed after it."""
    anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # TensorFlow's name for having none.
    return tf.raw_ops.VarHandleOp(dtype=dtype, shape=None, shared_name=anonymous)


def initializer_behind(first_value: Callable[[], Any]) -> Any:
    """The initializer that Keras has wrapped for `tf.Variable`; None for any other function."""
    made_by_keras = getattr(first_value, "__module__", "").startswith("keras.")
    plain = made_by_keras and inspect.isfunction(first_value)
    return inspect.getclosurevars(first_value).nonlocals.get("initializer") if plain else None


def global_seed() -> int | None:
    """What `tf.random.set_seed` was last given."""
    seed: int | None = tf.__internal__.FuncGraph("seed").seed
    return seed


def current_graph() -> tf.Graph | None:
    """The graph that is being traced, if any."""
    return None if tf.executing_eagerly() else tf.constant(0).graph


def leave_out(graph: tf.Graph, ops: Sequence[tf.Operation]) -> None:
    """Keep `ops` out of the function that `graph` becomes. No op can be deleted from a graph."""
    every, hidden = graph.get_operations, set(ops)
    if hidden:
        graph.get_operations = lambda: [op for op in every() if op not in hidden]


def checkpoint_reader(prefix: str) -> Any:
    """`tf.train.load_checkpoint`, without its test for a directory."""
    module = sys.modules[tf.train.load_checkpoint.__module__]
    return module.py_checkpoint_reader.NewCheckpointReader(prefix)


def detached(tensors: Sequence[tf.Tensor]) -> Callable[[], list[tf.Tensor]] | None:
    """A function that computes traced `tensors` by themselves; None if they need an input."""

    def compute() -> list[tf.Tensor]:
        graph = tensors[0].graph
        variables = [inner for outer, inner in graph.captures if not tf.is_symbolic_tensor(outer)]
        copies = tf.__internal__.lift_to_graph(
            list(tensors), tf.constant(0).graph, variables, handle_captures=True, base_graph=graph
        )
        return [copies[tensor] for tensor in tensors]

    try:
        with tf.init_scope():
            function: Callable[[], list[tf.Tensor]] = tf.function(
                compute, autograph=False
            ).get_concrete_function()
    except Exception as error:
        if type(error).__name__ != "UnliftableError":
            raise
        return None
    return function


def sum_across_replicas(values: list[Any]) -> list[Any]:
    """`all_reduce` without its merge call, which fails on sparse values and inside `tf.cond`."""
    extended = tf.distribute.get_strategy().extended
    options = extended._communication_options  # Left out, its `bytes_per_pack` would be ignored.
    sums = list(extended._replica_ctx_all_reduce(tf.distribute.ReduceOp.SUM, values, options))
    _capture_from_outside(current_graph())
    return sums


def stack_across_replicas(value: tf.Tensor) -> tf.Tensor:
    """All replicas' `value`, which has one shape on all, stacked in the order of the ring."""
    stacked = _launcher()._all_gather(value[None], None)
    _capture_from_outside(current_graph())
    return stacked


def _launcher() -> Any:
    context = tf.distribute.get_replica_context()
    return context.strategy.extended._cross_device_ops._launchers[context._replica_id]


def _capture_from_outside(gradient_graph: Any) -> None:
    """The gradient of a `tf.cond` sees only the next graph out, and a collective looks farther."""
    if not hasattr(gradient_graph, "_forward_graph"):
        return
    if "While" in type(gradient_graph).__name__:
        raise NotImplementedError(
            "Batch statistics inside a loop, as in an RNN cell, cannot span several replicas. Use "
            'layer normalization there, or compile with replica_math="mirrored".'
        )
    around = gradient_graph.outer_graph
    for tensor, inner in list(gradient_graph.captures):
        if getattr(tensor, "graph", None) not in (around, gradient_graph._forward_graph):
            with around.as_default():
                near = around.capture(tensor)
            gradient_graph.function_captures.add_or_replace(
                id(tensor), near, inner, is_by_ref=False
            )


@functools.cache
def _fixed_keys(group: int, device: str) -> Iterator[int]:
    """Keys for collectives that are chosen in a trace, from the far end of TensorFlow's.

    Its counters must stay level on all devices: replicas are traced in turn, and the first may
    create a variable, with a collective, before the next has taken its keys.
    """
    return itertools.count(tf.int32.max, -1)


def gather_across_replicas(value: tf.Tensor, shape_number: tf.Tensor, shapes: int) -> tf.Tensor:
    """All replicas' `value`, joined in the order of the ring, which need not be theirs.

    A collective serves one shape, so each gets its own. `shape_number` is below `shapes`, and
    tells which this is.
    """
    launcher = _launcher()
    group, device = launcher._group_key, launcher._device
    keys = list(itertools.islice(_fixed_keys(group, device), shapes))
    with tf.device(device):
        return tf.raw_ops.CollectiveGatherV2(
            input=value,
            group_size=launcher._group_size,
            group_key=group,
            instance_key=tf.gather(keys, shape_number),
            ordering_token=[launcher._get_ordering_token()],
            communication_hint=launcher._options.implementation.value.lower(),
            timeout_seconds=launcher._options.timeout_seconds or 0,
        )
