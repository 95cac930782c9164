"""A model's code, traced for the global batch, and what its ops do not tell."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from .._core.updated_weights import WRITES
from .._private import internals, trace_internals

_RANDOM = ("Random", "StatelessRandom", "TruncatedNormal", "Multinomial", "ParameterizedTrunc")
_READS = (
    *("ReadVariableOp", "ResourceGather", "VariableShape", "VarHandleOp", "VarIsInitializedOp"),
    *("LookupTableFind", "LookupTableSize", "BlockLSTM", "ReadFile"),
)
_CALLS = ("If", "While", "Case", "StatefulPartitionedCall")


@dataclasses.dataclass(eq=False)
class Gradients:
    """One differentiation, which a step that divides its batch does anew."""

    ys: list[tf.Tensor]
    xs: list[Any]
    seeds: list[Any]
    options: dict[str, Any]
    results: list[Any]
    updated: list[int]  # It sees the variables with these handles as the ops `after` leave them.
    after: list[tf.Operation]


@dataclasses.dataclass(eq=False)
class Backward:
    """What an op's custom gradient made of the gradients for its outputs."""

    upstream: list[Any]
    results: list[Any]
    ops: list[tf.Operation]
    # Where those lie in a graph of their own: each tensor that they read, and what stands for it.
    captures: list[tuple[tf.Tensor, tf.Tensor]] | None = None


@dataclasses.dataclass(eq=False)
class Made:
    variable: tf.Variable
    first_value: Any
    spares: dict[int, tf.Variable] = dataclasses.field(default_factory=dict)


class StepTrace:
    def __init__(self) -> None:
        self.graph: Any = trace_internals.lasting_graph()
        self.differentiations: dict[tf.Operation, Gradients] = {}
        self.backward_ops: set[tf.Operation] = set()  # Those that the differentiations made.
        self.custom_gradients: dict[tf.Operation, Backward] = {}
        self.variables: dict[int, Made] = {}  # By the id of each copy's handle.
        self.other_copies: set[int] = set()  # The handles that only other replicas may write to.
        self._kinds: dict[tf.Operation, set[str]] = {}

    def _in_branch(self) -> bool:
        return internals.current_graph() is not self.graph

    def _records(self, xs: list[Any], found: list[Any]) -> bool:
        return all(
            isinstance(x, tf.Variable) or not isinstance(gradient, tf.IndexedSlices)
            for x, gradient in zip(xs, found, strict=True)
        )

    @contextlib.contextmanager
    def differentiating(self) -> Iterator[None]:
        at_top_level = not self._in_branch()

        def noting(gradient: Any, op: tf.Operation, *upstream: Any) -> Any:
            is_inner = op.graph is not self.graph
            if is_inner and at_top_level and op not in self.custom_gradients:
                self._note_apart(gradient, op, upstream)
            if is_inner or self._in_branch() or op in self.custom_gradients:
                return gradient(op, *upstream)
            start = self.graph.num_operations()
            given = [x if x is None else tf.identity(tf.convert_to_tensor(x)) for x in upstream]
            found = gradient(op, *given)
            results = list(found) if isinstance(found, list | tuple) else [found]
            self.custom_gradients[op] = Backward(
                given, results, self.graph.get_operations()[start:]
            )
            return found

        start = self.graph.num_operations()
        with trace_internals.through_custom_gradients(noting):
            yield
        self.backward_ops.update(self.graph.get_operations()[start:])

    def _note_apart(self, gradient: Any, op: tf.Operation, upstream: Sequence[Any]) -> None:
        """The gradient of a loop or a branch reads the forward pass in ways that no copy could."""
        with trace_internals.graph_inside(op.graph) as graph:
            given = [
                x if x is None else tf.raw_ops.Placeholder(dtype=y.dtype, shape=y.shape)
                for x, y in zip(upstream, op.outputs, strict=True)
            ]
            found = gradient(op, *given)
            listed = list(found) if isinstance(found, list | tuple) else [found]
            results = [x if x is None else _marked(x) for x in listed]
        near = {id(outer): inner for outer, inner in op.graph.captures}
        captures = [(near.get(id(outer), outer), inner) for outer, inner in graph.captures]
        if all(tf.is_symbolic_tensor(x) and x.graph is op.graph for x, _ in captures):
            self.custom_gradients[op] = Backward(given, results, graph.get_operations(), captures)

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
        if self._in_branch() or not self._records(xs, found):
            return found
        results = [None if each is None else _marked(each) for each in found]
        seeds = [None if seed is None else tf.convert_to_tensor(seed) for seed in seeds]
        ys = [tf.convert_to_tensor(y) for y in ys]
        updated = list(read_anew)
        record = Gradients(ys, xs, seeds, options, results, updated, after if updated else [])
        self.differentiations.update({part.op: record for part in components(results)})
        return results

    def remember(self, variable: tf.Variable, first_value: Any, copies: Iterable[Any]) -> None:
        made = Made(variable, first_value)
        for copy in copies:
            self.variables.setdefault(id(copy.handle), made)

    def captures(self) -> dict[str, tf.Tensor]:
        """The eager tensors that the trace uses, by the name of what stands for each."""
        return {inner.name: outer for outer, inner in self.graph.captures}

    def written_variables(self, op: tf.Operation, captures: dict[str, Any]) -> list[Any]:
        """The variables that `op` may change."""
        given = [x for x in op.inputs if x.dtype == tf.resource] if self.writes(op) else []
        handles = [id(captures.get(tensor.name)) for tensor in given]
        return [self.variables[x].variable for x in handles if x in self.variables]

    def is_for_other_replicas(self, op: tf.Operation) -> bool:
        """A Keras optimizer updates every copy of a variable, and a replica only its own."""
        handles = [x for x in op.inputs if x.dtype == tf.resource] if self.other_copies else []
        others = (id(trace_internals.outermost(x)) in self.other_copies for x in handles)
        return op.type not in _CALLS and any(others)

    def writes(self, op: tf.Operation) -> bool:
        return any(kind.startswith(WRITES) for kind in self.kinds_in(op))

    def draws(self, op: tf.Operation) -> bool:
        """Whether `op` may give another result on each worker."""
        kinds = self.kinds_in(op)
        return any(x.startswith(_RANDOM) or x.endswith(("PyFunc", "Sampler")) for x in kinds)

    def has_effect(self, op: tf.Operation) -> bool:
        """Whether `op` must run even if nothing reads its results."""
        kinds = (x for x in self.kinds_in(op) if x not in _CALLS and not x.endswith("Sampler"))
        others = (x for x in kinds if not x.startswith((*_READS, *_RANDOM)))
        return any(op.graph.op_def_for_type(kind).is_stateful for kind in others)

    def calls_functions(self, op: tf.Operation) -> bool:
        return len(self.kinds_in(op)) > 1

    def kinds_in(self, op: tf.Operation) -> set[str]:
        if op not in self._kinds:
            self._kinds[op] = trace_internals.kinds_in(op)
        return self._kinds[op]


def _marked(gradient: Any) -> Any:
    return tf.nest.map_structure(tf.identity, gradient, expand_composites=True)


def components(values: Any) -> list[tf.Tensor]:
    """The dense tensors in a nest, those inside sparse ones included."""
    return [x for x in tf.nest.flatten(values, expand_composites=True) if x is not None]
