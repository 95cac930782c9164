"""What a `FedModel` knows about the ops that its code made, beyond how they are connected."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import tensorflow as tf

from ..._core import step
from ..._core.updated_weights import WRITES
from ..._private import internals, trace_internals
from .numbering import Numbering

# Computes tensors of the trace from the running step's feed.
Compute = Callable[[Sequence[tf.Tensor]], list[tf.Tensor]]

_RANDOM = ("Random", "StatelessRandom", "TruncatedNormal", "Multinomial", "ParameterizedTrunc")


class Source(Protocol):
    """Gives values to inputs that no caller feeds."""

    tensors: list[tf.Tensor]

    def read(self, compute: Compute) -> list[tf.Tensor]: ...

    def freedoms(self) -> list[Any]:
        """How far each of the tensors that were read last may differ between workers."""


@dataclasses.dataclass(eq=False)
class Gradients:
    """One differentiation by variables, which a step that divides its batch does anew."""

    ys: list[tf.Tensor]
    xs: list[tf.Variable]
    seeds: list[Any]
    options: dict[str, Any]
    results: list[Any]
    updated: list[tf.Variable]  # It sees these as the ops `after` leave them.
    after: list[tf.Operation]


@dataclasses.dataclass(eq=False)
class Made:
    variable: tf.Variable
    first_value: Any
    spares: dict[int, tf.Variable] = dataclasses.field(default_factory=dict)


class Trace:
    def __init__(self) -> None:
        self.graph: Any = trace_internals.lasting_graph()
        self.inputs: dict[str, Any] = {}  # By the name that the program gave them.
        self.imported: dict[str, Any] = {}  # The tensors of loaded exports, by their stored names.
        self.exports: list[Any] = []  # Those exports, which own their variables.
        self.sparse_parts: set[str] = set()
        self.handles: dict[bytes, Any] = {}  # The datasets that a feed can choose among.
        self.salts = itertools.count()  # One for each step that draws random numbers.
        self.sources: dict[tf.Operation, Source] = {}
        self.actions: dict[tf.Operation, Callable[[Compute], None]] = {}
        self.restarts: dict[tf.Operation, Any] = {}  # The actions that restart `Batches`.
        self.differentiations: dict[tf.Operation, Gradients] = {}
        self.in_effects: set[tf.Operation] = set()
        self.variables: dict[int, Made] = {}  # By the id of each copy's handle.
        self.fed_first_values: dict[int, tf.Tensor] = {}  # By the id of the variable.
        self.unlisted: set[int] = set()  # The ids of variables that are in no collection.
        self.numbering = Numbering()  # Of the models that this one numbers its variables with.
        self._kinds: dict[tf.Operation, set[str]] = {}

    def effect(self, change: Callable[[], Any]) -> Any:
        """Run `change`, and return a result that no step can have without all of its writes."""
        if self._in_branch():
            return change()  # A branch or a loop body runs all of its writes anyway.
        before = self.graph.num_operations()
        result = change()
        ops = self.graph.get_operations()[before:]
        self.in_effects.update(ops)
        with tf.control_dependencies([op for op in ops if self.writes(op)]):
            if isinstance(result, tf.Tensor | tf.Variable):
                return tf.identity(result)
            return tf.group([] if result is None else result)

    def _in_branch(self) -> bool:
        return internals.current_graph() is not self.graph

    def action(self, act: Callable[[Compute], None]) -> tf.Operation:
        """An op that stands for `act`, which runs in Python before any step that needs the op."""
        op = tf.no_op()
        self.actions[op] = act
        return op

    def gradients(
        self,
        ys: list[Any],
        xs: list[Any],
        seeds: list[Any],
        options: Any,
        found: list[Any],
        after: list[tf.Operation],
        read_anew: Iterable[int],
    ) -> list[Any]:
        by_variables = all(isinstance(x, tf.Variable) for x in xs)
        if not by_variables or self._in_branch():
            return found
        results = [None if each is None else _marked(each) for each in found]
        seeds = [None if seed is None else tf.convert_to_tensor(seed) for seed in seeds]
        ys = [tf.convert_to_tensor(y) for y in ys]
        updated = [self.variables[handle].variable for handle in read_anew]
        record = Gradients(ys, xs, seeds, options, results, updated, after if updated else [])
        self.differentiations.update({part.op: record for part in components(results)})
        return results

    def remember(self, variable: tf.Variable, first_value: Any, copies: Iterable[Any]) -> None:
        made = Made(variable, first_value)
        for copy in copies:
            self.variables.setdefault(id(copy.handle), made)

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

    def captures(self) -> dict[str, tf.Tensor]:
        """The eager tensors that the trace uses, by the name of what stands for each."""
        return {inner.name: outer for outer, inner in self.graph.captures}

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

    def writes(self, op: tf.Operation) -> bool:
        return any(kind.startswith(WRITES) for kind in self._kinds_in(op))

    def draws(self, op: tf.Operation) -> bool:
        """Whether `op` may give another result on each worker."""
        kinds = self._kinds_in(op)
        return any(x.startswith(_RANDOM) or x.endswith(("PyFunc", "Sampler")) for x in kinds)

    def calls_functions(self, op: tf.Operation) -> bool:
        return len(self._kinds_in(op)) > 1

    def _kinds_in(self, op: tf.Operation) -> set[str]:
        if op not in self._kinds:
            self._kinds[op] = trace_internals.kinds_in(op)
        return self._kinds[op]


def _marked(gradient: Any) -> Any:
    return tf.nest.map_structure(tf.identity, gradient, expand_composites=True)


def components(values: Any) -> list[tf.Tensor]:
    """The dense tensors in a nest, those inside sparse ones included."""
    return [x for x in tf.nest.flatten(values, expand_composites=True) if x is not None]


def current_trace() -> Trace:
    trace: Trace | None = step.current().trace
    if trace is None:
        raise RuntimeError("This belongs to a FedModel. Call it inside the model's `tracing()`.")
    return trace
