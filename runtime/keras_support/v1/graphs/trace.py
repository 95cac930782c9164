"""What a `FedModel` knows about the ops that its code made, beyond how they are connected."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from ..._core import step
from ..._distribute.step_trace import StepTrace
from ..._private import trace_internals
from .numbering import Numbering

# Computes tensors of the trace from the running step's feed.
Compute = Callable[[Sequence[tf.Tensor]], list[tf.Tensor]]


class Source(Protocol):
    """Gives values to inputs that no caller feeds."""

    tensors: list[tf.Tensor]

    def read(self, compute: Compute) -> list[tf.Tensor]: ...

    def freedoms(self) -> list[Any]:
        """How far each of the tensors that were read last may differ between workers."""


class Put(NamedTuple):
    """Changes a queue. `act` is given the inputs of its op, and whether it may wait for room."""

    queue: Any
    act: Callable[[Sequence[tf.Tensor], bool], None]


class Trace(StepTrace):
    def __init__(self) -> None:
        super().__init__()
        self.inputs: dict[str, Any] = {}  # By the name that the program gave them.
        self.imported: dict[str, Any] = {}  # The tensors of loaded exports, by their stored names.
        self.exports: list[Any] = []  # Those exports, which own their variables.
        self.sparse_tensors: list[tuple[str, str, str]] = []  # The names of each one's parts.
        self.composite_parts: set[str] = set()
        self.handles: dict[bytes, Any] = {}  # The datasets that a feed can choose among.
        self.salts = itertools.count()  # One for each step that draws random numbers.
        self.sources: dict[tf.Operation, Source] = {}
        self.actions: dict[tf.Operation, Callable[[Compute], None]] = {}
        self.restarts: dict[tf.Operation, Any] = {}  # The actions that restart `Batches`.
        self.puts: dict[tf.Operation, Put] = {}
        self.feeders: Any = None  # Once the model has a queue.
        self.effects: list[tuple[Any, Any]] = []  # Each result of `effect`, after its maker.
        self.in_effects: set[tf.Operation] = set()
        self.reads_along: dict[tf.Operation, tf.Operation] = {}
        self.fed_first_values: dict[int, tf.Tensor] = {}  # By the id of the variable.
        self.unlisted: set[int] = set()  # The ids of variables that are in no collection.
        self.numbering = Numbering()  # Of the models that this one numbers its variables with.

    @property
    def is_feeding(self) -> bool:
        """Whether the caller works for a queue, so that no other worker takes this step with it."""
        return self.feeders is not None and bool(self.feeders.is_feeding)

    @property
    def is_at_top_level(self) -> bool:
        return not self._in_branch()

    def effect(self, change: Callable[[], Any], maker: Any = None) -> Any:
        """Run `change`, and return a result that no step can have without all of its writes."""
        if self._in_branch():
            return change()  # A branch or a loop body runs all of its writes anyway.
        before = self.graph.num_operations()
        result = change()
        ops = self.graph.get_operations()[before:]
        self.in_effects.update(ops)
        with tf.control_dependencies([op for op in ops if self.writes(op)]):
            if isinstance(result, tf.Tensor | tf.Variable):
                result = tf.identity(result)
            else:
                result = tf.group([] if result is None else result)
        self.effects.append((maker, result))
        return result

    def read_along(self, value: tf.Tensor, other: Any) -> None:
        """Have a read inside an `effect` wait for `other`, and not for all earlier effects."""
        if tf.is_symbolic_tensor(value) and tf.is_symbolic_tensor(other):
            self.reads_along[value.op] = other.op

    def action(self, act: Callable[[Compute], None]) -> tf.Operation:
        """An op that stands for `act`, which runs in Python before any step that needs the op."""
        op = tf.no_op()
        self.actions[op] = act
        return op

    def _records(self, xs: list[Any], found: list[Any]) -> bool:
        return all(isinstance(x, tf.Variable) for x in xs)

    def needs_feed(self, value: Any) -> bool:
        """Whether `value` has a known shape, and is computed from an input."""
        if not tf.is_symbolic_tensor(value) or not value.shape.is_fully_defined():
            return False
        captures, pending, seen, is_fed = self.captures(), [value], set(), False
        while pending:
            tensor = pending.pop()
            made = self.variables.get(id(captures.get(tensor.name)))
            if made and id(made.variable) in self.fed_first_values:
                raise ValueError(
                    f"A variable starts from {made.variable.name}, which has no value until it is "
                    "fed one. Start both from the same input."
                )
            is_fed |= tensor.op.type.startswith("Placeholder") and tensor.name not in captures
            if tensor.op not in seen:
                seen.add(tensor.op)
                pending += tensor.op.inputs
        return is_fed and tf.get_static_value(value) is None

    def collect_totals(self, metric: Any, scope: str | None) -> None:
        """List a metric's variables under TF1's scope, by which programs choose what to reset."""
        this = step.current()
        usual = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", type(metric).__name__).lower()
        around = self.graph.get_name_scope()  # It has the stock `tf.name_scope`s too.
        around += "/" if around else ""
        prefix = around + this.unique("op", around, scope or usual)
        for index, total in enumerate(metric.variables):
            name = ("total", "count")[index] if len(metric.variables) == 2 else f"total_{index}"
            trace_internals.rename(total.value, f"{prefix}/{name}")
            step.collection("local_variables").append(total.value)
            step.collection("metric_variables").append(total.value)

    def reads_of(self, variable: tf.Variable) -> list[tf.Tensor]:
        """The tensors that a feed for `variable` stands in for."""
        made = [(self.variables.get(id(outer)), inner) for outer, inner in self.graph.captures]
        handles = [inner for x, inner in made if x and x.variable is variable]
        users = [op for handle in handles for op in handle.consumers()]
        if any(op.type != "ReadVariableOp" and not self.writes(op) for op in users):
            raise TypeError(
                f"{variable.name} cannot be fed, since a lookup, a branch or a loop reads it. "
                "Use an `optional_input` that has it as its default."
            )
        return [op.outputs[0] for op in users if op.type == "ReadVariableOp"]


def current_trace() -> Trace:
    trace: Trace | None = step.current().trace
    if trace is None:
        raise RuntimeError("This belongs to a FedModel. Call it inside the model's `tracing()`.")
    return trace
