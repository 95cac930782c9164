"""The step that a replica is running, for helper functions that are not given the model."""

import collections
import contextlib
import contextvars
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec

import keras
import tensorflow as tf

from .._private import internals

P = ParamSpec("P")


class Mode:
    """What a step is for. The values are TF1's."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


@dataclasses.dataclass
class Step:
    """One pass through the model's code, on one replica."""

    model: Any
    mode: str
    replicas: int = 1  # How many share the batch. Only training divides one.
    share: Any = 1.0  # This replica's fraction of the global batch.
    tape: tf.GradientTape | None = None  # Only when running eagerly.
    graph: tf.Graph | None = dataclasses.field(default_factory=internals.current_graph)
    trace: Any = None  # Only for a `FedModel`, whose steps run just the ops that they need.
    recording: Any = None  # The trace of a pass for the global batch, which replicas then share.
    batch_size: int | None = None  # That of a full global batch in such a pass, if it is known.
    batches_joined: int = 1  # How many of one process's batches that is.
    params: Any = None
    scope: Any = None
    op_prefix: str = ""  # Names what TF1 named after ops: `new_weight` and Keras layers.
    # What the loop and the strategy around this pass put before the names of its ops.
    outer_prefix: str = dataclasses.field(default_factory=tf.get_current_name_scope)
    batch_was_cut: bool = False  # The replicas' parts were padded together, as one batch.
    summed_loss: bool = False  # The latest loss was reduced by summing.
    varying_collectives: bool = False  # The replicas exchange tensors whose shapes vary by step.

    logs: dict[str, tf.Tensor] = dataclasses.field(default_factory=dict)
    summaries: dict[str, str] = dataclasses.field(default_factory=dict)  # Log name to its kind.
    # The logs that only a callback may want, and what else runs even if nothing waits for it.
    on_demand: set[str] = dataclasses.field(default_factory=set)
    fetched: list[Any] = dataclasses.field(default_factory=list)
    # Totals that a step leaves in its logs, by key, and the logs whose reading makes them count.
    uncounted: dict[str, tuple[tf.Variable, set[str]]] = dataclasses.field(default_factory=dict)
    callbacks: list[keras.callbacks.Callback] = dataclasses.field(default_factory=list)
    at_end: list[Callable[[], None]] = dataclasses.field(default_factory=list)
    collected: dict[str, list[Any]] = dataclasses.field(default_factory=dict)
    names: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    layer_counts: dict[str, int] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(int)
    )

    # What this pass has made or found again, by TF1 name and in order.
    variables: dict[str, tf.Variable] = dataclasses.field(default_factory=dict)
    unshared: set[str] = dataclasses.field(default_factory=set)
    layers: dict[str, list[keras.Layer]] = dataclasses.field(default_factory=dict)
    statistics_updates: list[tuple[str, Callable[[], Any]]] = dataclasses.field(
        default_factory=list
    )

    # By id: tensors that hold this replica's examples, and those known to be equal everywhere.
    local_tensors: dict[int, tf.Tensor] = dataclasses.field(default_factory=dict)
    shared_tensors: dict[int, tf.Tensor] = dataclasses.field(default_factory=dict)
    # Tensors whose averages wait for a collective to travel with, and by id those that have.
    passengers: list[tf.Tensor] = dataclasses.field(default_factory=list)
    averages: dict[int, tf.Tensor] = dataclasses.field(default_factory=dict)

    @property
    def training(self) -> bool:
        return self.mode == Mode.TRAIN

    @property
    def will_be_divided(self) -> bool:
        """Whether replicas may share out the ops of this pass."""
        traced = self.trace or self.recording
        return traced is not None and self.model.strategy.num_replicas_in_sync > 1

    @property
    def at_top_level(self) -> bool:
        """Whether a tensor made now can leave the step, as none can a branch, loop or input."""
        return internals.current_graph() is self.graph

    def unique(self, kind: str, prefix: str, name: str) -> str:
        """`name`, then `name_1` and so on, counted apart for each kind and prefix."""
        unique, suffix = name, 0
        while self.names[f"{kind}:{prefix}{unique}"]:
            suffix += 1
            unique = f"{name}_{suffix}"
        self.names[f"{kind}:{prefix}{unique}"] += 1
        return unique


_current: contextvars.ContextVar[Step | None] = contextvars.ContextVar("step", default=None)


def running_step() -> Step | None:
    return _current.get()


def current() -> Step:
    step = _current.get()
    if step is None:
        raise RuntimeError(
            "This belongs to a model, but no model is running. Move the call into the model's "
            "`call`, or into a function that it calls."
        )
    return step


@contextlib.contextmanager
def running(step: Step) -> Iterator[Step]:
    """Make `step` the current one."""
    token = _current.set(step)
    try:
        yield step
    finally:
        _current.reset(token)


def effect(function: Callable[P, Any]) -> Callable[P, Any]:
    """Mark a function that changes variables and returns a tensor, an op or nothing.

    In a `FedModel` the change happens in the steps that need the result, and in no others.
    """

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Any:
        step = running_step()
        if step is not None and step.trace is not None:
            return step.trace.effect(lambda: function(*args, **kwargs), *args[:1])
        graph = None if step is None else internals.current_graph()
        if graph is None:
            return function(*args, **kwargs)
        start, result = graph.num_operations(), function(*args, **kwargs)
        op = result.op if tf.is_symbolic_tensor(result) else result
        if isinstance(op, tf.Operation):  # Whatever waits for the result waits for these ops.
            collection("effects").append((op, slice(start, graph.num_operations())))
        return result

    return wrapper


def get_global_step() -> tf.Variable:
    """The variable that counts the model's training steps."""
    return current().model.step_counter


def existing_global_step() -> tf.Variable | None:
    """As `get_global_step`, but a `FedModel` that has made none is not given one."""
    this = current()
    return this.model.step_counter if this.trace is None else this.model.existing_counter


def record(name: str, value: Any) -> Any:
    """Add `value` to the logs of this step, where callbacks find it, and return it."""
    step = running_step()
    if step is not None and step.at_top_level:
        step.logs[name] = tf.convert_to_tensor(value)
        step.on_demand.add(name)
    return value


def summarize(name: str, value: Any, kind: str = "scalar") -> Any:
    """Record `value` for TensorBoard, as a "scalar", "histogram", "image" or "text"."""
    step = running_step()
    if step is not None:
        tag = step.op_prefix + step.unique("summary", step.op_prefix, name)
        key = f"{tag}:summary"
        record(key, value)
        step.summaries[key] = kind
    return value


def collection(name: str) -> list[Any]:
    """A list that lasts for this step."""
    return current().collected.setdefault(name, [])


def apply_to(function: Callable[..., Any], tensors: Any) -> Any:
    """Call `function` with a list of tensors by position, or a dict of them by name."""
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)
