"""Lets a function of this package say that it works example by example, where its ops cannot."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .._core import step
from .._private import internals
from .layouts import Layout, Partial, Plan, Rows
from .op_plans import is_sparse_batch


@dataclasses.dataclass(frozen=True)
class Block:
    """One call, which a step that is divided makes again with each replica's own examples."""

    function: Callable[..., Any]
    arguments: Sequence[Any]
    axes: Sequence[int | None]
    results: Sequence[Layout]
    ops: Sequence[tf.Operation]
    collected: dict[str, list[Any]]  # That of the step in which it was made.

    @property
    def inputs(self) -> list[tf.Tensor]:
        return [x for argument in self.arguments for x in _tensors(argument)]

    def plan(self, layouts: Sequence[Layout]) -> Plan | None:
        reads: dict[int, int | None] = {}
        start, divided = 0, False
        for argument, axis in zip(self.arguments, self.axes, strict=True):
            places = range(start, start := start + len(_tensors(argument)))
            given = [layouts[place] for place in places]
            if axis is None or argument is None:
                continue
            if not places:
                return None
            if isinstance(argument, tf.SparseTensor):
                if not is_sparse_batch(*given):
                    return None
                reads, divided = reads | dict.fromkeys(places), True
            else:
                reads[places[0]] = axis
                divided |= isinstance(given[0], Rows) and given[0].axis == axis
        # Where an example takes several rows, so does it in the results.
        units = {x.unit for i, x in enumerate(layouts) if isinstance(x, Rows) and i in reads}
        unit = units.pop() if len(units) == 1 else None if units else 1
        outputs = tuple(Rows(x.axis, unit) if isinstance(x, Rows) else x for x in self.results)
        after = (lambda x, part: part.counted(x)) if Partial() in outputs else None
        return Plan(outputs, reads, after=after) if divided else None

    def call(self, inputs: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        given = iter(inputs)

        def again(argument: Any) -> Any:
            parts = [next(given) for _ in _tensors(argument)]
            if parts and isinstance(argument, tf.SparseTensor):
                return tf.SparseTensor(*parts)
            return parts[0] if parts else argument

        with step.running(dataclasses.replace(step.current(), collected=self.collected)):
            return list(tf.nest.flatten(self.function(*map(again, self.arguments))))


def _tensors(argument: Any) -> list[tf.Tensor]:
    sparse = isinstance(argument, tf.SparseTensor)
    parts = [argument.indices, argument.values, argument.dense_shape] if sparse else [argument]
    return parts if all(map(tf.is_symbolic_tensor, parts)) else []


def blocks_in(graph: Any) -> dict[tf.Operation, Block]:
    """By the op that gives the results."""
    blocks: dict[tf.Operation, Block] = getattr(graph, "keras_support_blocks", {})
    graph.keras_support_blocks = blocks
    return blocks


def by_example(
    function: Callable[..., Any],
    *arguments: Any,
    axes: Sequence[int | None] | None = None,
    results: Sequence[Layout] = (Rows(),),
) -> Any:
    """`function(*arguments)`, which must take any number of examples, and never mix them.

    `axes` has each argument's axis of examples, by default the first, or None. The `results` are
    `Rows`, or all `Partial` sums.
    """
    this, graph = step.running_step(), internals.current_graph()
    if this is None or graph is None or not this.will_be_divided:
        return function(*arguments)
    arguments = tuple(_within(graph, argument) for argument in arguments)
    start, found = graph.num_operations(), function(*arguments)
    ops = graph.get_operations()[start:]
    block = Block(function, arguments, axes or [0] * len(arguments), results, ops, this.collected)
    given, inside = {id(x) for x in block.inputs}, set(ops)
    given |= {id(inner) for outer, inner in graph.captures if not tf.is_symbolic_tensor(outer)}
    read = (x for op in ops for x in op.inputs if x.dtype != tf.resource)
    if any(x.op not in inside and id(x) not in given for x in read):
        return found  # The function knows tensors of this trace, so it cannot run in another.
    marked = tf.identity_n(tf.nest.flatten(found))
    blocks_in(graph)[marked[0].op] = block
    return tf.nest.pack_sequence_as(found, marked)


def _within(graph: tf.Graph, argument: Any) -> Any:
    """`argument` as a tensor of the branch or the loop that is being traced."""
    if all(tensor.graph is graph for tensor in _tensors(argument)):
        return argument
    return tf.nest.map_structure(tf.identity, argument, expand_composites=True)
