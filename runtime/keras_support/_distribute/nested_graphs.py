"""Loops, branches, calls and custom gradients, which are made anew for a replica's own rows.

A loop or a custom gradient runs whole if anything inside it needs the other replicas. All take the
same branch, so they can exchange inside one.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import tensorflow as tf

from .._private import trace_internals
from . import replicas
from .layouts import OWN, WHOLE, Form, Indivisible, Layout, Partial, Plan, Rows, own_shape
from .step_trace import Backward, StepTrace

Analysis = Any  # That of `row_analysis`, which holds these.

_LOOPS = ("While", "StatelessWhile")
_CHOICES = ("If", "StatelessIf", "Case", "StatelessCase")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


class Maker(Protocol):
    def inside(
        self, op: tf.Operation, analysis: Analysis, values: Sequence[tf.Tensor]
    ) -> list[tf.Tensor]:
        """The results of a graph that `op` runs, from the values of what it is given."""

    def by_plan(self, op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]: ...


class Nested(Protocol):
    plan: Plan | None
    is_local: bool  # Whether it runs without an exchange.
    parts: list[Analysis]  # Those of its graphs.

    def run(self, maker: Maker, inputs: list[tf.Tensor]) -> Sequence[tf.Tensor | None]: ...


def sources(op: tf.Operation, trace: StepTrace) -> list[tf.Tensor]:
    """The inputs of `op` as it was made, and then those that its custom gradient reads."""
    if op.type in _LOOPS:
        return list(op.inputs[: trace_internals.loop_graphs(op)[2]])
    if op in trace.custom_gradients:
        return [*op.inputs, *_closure(op, trace.custom_gradients[op])]
    return list(op.inputs)


def nested_in(op: tf.Operation, around: Analysis) -> Nested | None:
    if op.type in (*_LOOPS, *_CHOICES, *_CALLS):
        nested = _Loop(op, around) if op.type in _LOOPS else _Branches(op, around)
        # Only the outermost knows that the layouts inside it have settled.
        if not around.setting.is_nested and _needs_true_gradient(nested):
            raise Indivisible("a custom gradient inside a loop or a branch does not work by row")
        return nested
    if op in around.trace.custom_gradients:
        return _CustomGradient(op, around)
    inner = op.graph is not around.trace.graph
    if inner and around.is_differentiated(op) and trace_internals.has_custom_gradient(op):
        raise Indivisible("it has a custom gradient that reads a tensor of another graph")
    return None


def _needs_true_gradient(nested: Nested) -> bool:
    """Replicas cannot add up their shares of one in the middle of a loop's gradient."""
    inside = (x for part in nested.parts for y in part.with_nested() for x in y.nested.values())
    return any(isinstance(x, _CustomGradient) and not x.by_rows for x in inside)


def blank_list(tensor: tf.Tensor) -> tf.Operation | None:
    """The op that made the list, if nothing has been written to it."""
    op = _behind_identities(tensor).op
    return op if op.type == "TensorListReserve" else None


def _behind_identities(tensor: tf.Tensor) -> tf.Tensor:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def _form(layout: Layout) -> Form:
    return layout.axis if isinstance(layout, Rows) else WHOLE


def _passed_in(layout: Layout) -> Layout:
    return None if isinstance(layout, Partial) else layout


def _joined(first: Layout, second: Layout) -> Layout:
    """The layout of what may be either. The one that is whole is cut."""
    rows = [x for x in (first, second) if isinstance(x, Rows)]
    return None if not rows else rows[0] if len(set(rows)) == 1 else Rows(rows[0].axis, None)


def _can_be_read(analysis: Analysis, tensor: tf.Tensor, layout: Layout) -> bool:
    if tensor.dtype != tf.variant or layout is None or analysis.lies_as(tensor, _form(layout)):
        return True
    return blank_list(tensor) is not None


def _names(tensors: Sequence[tf.Tensor], layouts: Sequence[Layout]) -> dict[str, Layout]:
    return {x.name: layout for x, layout in zip(tensors, layouts, strict=False)}


def _reads(layouts: Sequence[Layout], start: int = 0) -> dict[int, int | None]:
    pairs = enumerate(layouts, start)
    return {i: x.axis if isinstance(x, Rows) else None for i, x in pairs if x is not None}


class _Loop:
    is_local = True

    def __init__(self, op: tf.Operation, around: Analysis) -> None:
        self.op, self.around = op, around
        self.test_graph, self.graph, count = trace_internals.loop_graphs(op)
        if any(x.name in around.used for x in op.outputs[count:]):
            raise Indivisible("a gradient through a loop is taken inside a branch or a loop")
        ends, starts = self.graph.outputs, self.graph.inputs
        self.changing = [i for i in range(count) if _behind_identities(ends[i]) is not starts[i]]
        given = [_passed_in(around.layout(x)) for x in op.inputs[:count]]
        for index in self.changing:
            given[index] = _joined(given[index], None)
        if not self._settle(given, divides=True):
            self._settle([None] * count, divides=False)
        rest = [None] * (len(op.outputs) - count)
        self.plan: Plan | None = Plan((*self.layouts, *rest), _reads(self.layouts))

    def _settle(self, layouts: list[Layout], divides: bool) -> bool:
        """Find layouts that a pass leaves as they are. Returns whether replicas then work alone."""

        def analysis(graph: Any, wanted: list[tf.Tensor]) -> Analysis:
            given = _names(graph.inputs, layouts)
            return self.around.inside(self.op, graph.get_operations(), given, wanted, divides)

        ends = {index: self.graph.outputs[index] for index in self.changing}
        while True:
            self.body = analysis(self.graph, list(ends.values()))
            self.layouts = [
                _joined(x, self.body.layout(ends[i])) if i in ends else x
                for i, x in enumerate(layouts)
            ]
            if self.layouts == layouts:
                break
            layouts = self.layouts
        self.test = analysis(self.test_graph, self.test_graph.outputs[:1])
        self.parts = [self.test, self.body]
        self.test.want(self.test_graph.outputs[0], WHOLE)
        for index, end in ends.items():
            self.body.want(end, _form(layouts[index]))
            start = self.op.inputs[index]
            readable = (
                _can_be_read(*x, layouts[index]) for x in ((self.around, start), (self.body, end))
            )
            if not all(readable):
                return False
        return bool(self.body.is_local and self.test.is_local)

    def run(self, maker: Maker, inputs: list[tf.Tensor]) -> Sequence[tf.Tensor | None]:
        def every(values: Sequence[tf.Tensor]) -> list[tf.Tensor]:
            changed = dict(zip(self.changing, values, strict=True))
            return [changed.get(index, x) for index, x in enumerate(inputs)]

        ends = tf.while_loop(
            lambda *values: maker.inside(self.op, self.test, every(values))[0],
            lambda *values: maker.inside(self.op, self.body, every(values)),
            [inputs[index] for index in self.changing],
            [own_shape(self.graph.inputs[index], self.layouts[index]) for index in self.changing],
            self.op.get_attr("parallel_iterations"),
        )
        return every(tf.nest.flatten(ends))


class _Branches:
    """Those of a choice, or the one of a call."""

    def __init__(self, op: tf.Operation, around: Analysis) -> None:
        self.op, self.around, self.graphs = op, around, trace_internals.branch_graphs(op)
        self.first = int(op.type in _CHOICES)  # The input before that is the one that chooses.
        self.kept = [index for index, x in enumerate(op.outputs) if x.name in around.used]
        given = [_passed_in(around.layout(x)) for x in op.inputs[self.first :]]
        if not self._settle(given, divides=True):
            self._settle([None] * len(given), divides=False)

    def _settle(self, layouts: list[Layout], divides: bool) -> bool:
        self.parts, outputs = [], dict.fromkeys(range(len(self.op.outputs)))
        for graph in self.graphs:
            ends, given = [graph.outputs[i] for i in self.kept], _names(graph.inputs, layouts)
            branch = self.around.inside(self.op, graph.get_operations(), given, ends, divides)
            self.parts.append(branch)
            for index, end in zip(self.kept, ends, strict=True):
                outputs[index] = _joined(outputs[index], branch.layout(end))
        self.plan: Plan | None = Plan(tuple(outputs.values()), _reads(layouts, self.first))
        for graph, branch in zip(self.graphs, self.parts, strict=True):
            for index in self.kept:
                branch.want(graph.outputs[index], _form(outputs[index]))
                if not _can_be_read(branch, graph.outputs[index], outputs[index]):
                    return False
        self.is_local = all(branch.is_local for branch in self.parts)
        return not any(branch.cuts_lists for branch in self.parts)

    def run(self, maker: Maker, inputs: list[tf.Tensor]) -> Sequence[tf.Tensor | None]:
        def running(branch: Analysis) -> Callable[[], list[tf.Tensor]]:
            return lambda: (
                maker.inside(self.op, branch, inputs[self.first :]) or [tf.constant(True)]
            )

        functions = list(map(running, self.parts))
        if self.op.type.endswith("If"):
            found = tf.cond(inputs[0], *functions)
        else:
            found = tf.switch_case(inputs[0], functions) if self.first else functions[0]()
        results = dict(zip(self.kept, tf.nest.flatten(found), strict=False))
        return [results.get(index) for index in range(len(self.op.outputs))]


def _closure(op: tf.Operation, backward: Backward) -> list[tf.Tensor]:
    """The tensors of the forward pass that a custom gradient reads, besides the op's results."""
    if backward.captures is not None:
        return [outer for outer, _ in backward.captures if outer.op is not op]
    inside, upstream = set(backward.ops), {x.op for x in backward.upstream if x is not None}
    results = [
        x for x in tf.nest.flatten(backward.results, expand_composites=True) if x is not None
    ]
    pending, seen, found = list(results), set(upstream), {}
    while pending:
        tensor = pending.pop()
        if tensor.op not in inside:
            found[tensor.name] = tensor
        elif tensor.op not in seen:
            seen.add(tensor.op)
            pending += tensor.op.inputs
    return [x for x in found.values() if x.op is not op]


class _CustomGradient:
    """It need not be linear, so it must be given the true gradient, and not a replica's share."""

    is_local = True

    def __init__(self, op: tf.Operation, around: Analysis) -> None:
        self.op, self.around, self.backward = op, around, around.trace.custom_gradients[op]
        self.closure = _closure(op, self.backward)
        if any(isinstance(x, tf.IndexedSlices) for x in self.backward.results):
            raise Indivisible("it has a custom gradient that is sparse")
        self.plan: Plan | None = None
        if op.type == "IdentityN":
            kept = [_joined(around.layout(x), None) for x in op.inputs]
            self.plan = Plan(tuple(kept), _reads(kept))
        else:
            self.plan = around.plain_plan(op)
        if self.plan is None or not self._settle(self.plan):
            self.plan = None
            self._settle(Plan((None,) * len(op.outputs), {}))

    def _settle(self, plan: Plan) -> bool:
        op, around, results = self.op, self.around, self.backward.results
        self.by_rows = plan is self.plan
        used = [x for x, y in zip(plan.outputs, op.outputs, strict=True) if y.name in around.used]
        if self.by_rows and not (all(isinstance(x, Rows) for x in used) and plan.before is None):
            return False
        known = [_passed_in(around.layout(x)) if self.by_rows else None for x in self.closure]
        pairs = zip(self.backward.upstream, plan.outputs, strict=True)
        given = {x.name: layout for x, layout in pairs if x is not None}
        given |= dict(zip(self._forward_names(), [*plan.outputs, *known], strict=True))
        wanted = [x for x in results if x is not None]
        self.inner = around.inside(op, self.backward.ops, given, wanted, self.by_rows, False)
        self.parts = [self.inner]
        for index, result in enumerate(results):
            axis = plan.reads.get(index)
            summed = self.by_rows and axis is None
            if result is not None:
                if summed and (index in plan.reads or self.inner.layout(result) != Partial()):
                    return False
                self.inner.want(result, OWN if summed else WHOLE if axis is None else axis)
        if self.by_rows:
            self.plan = Plan(plan.outputs, {**plan.reads, **_reads(known, len(op.inputs))})
        return bool(self.inner.is_local)

    def _forward_names(self) -> list[str]:
        """Those by which the gradient's ops know the op's results, and then the closure."""
        op, captures = self.op, self.backward.captures
        if captures is None:
            return [x.name for x in (*op.outputs, *self.closure)]
        inside = {outer.name: inner.name for outer, inner in captures}
        results = [inside.get(x.name, f"unread {x.name}") for x in op.outputs]
        return [*results, *(inner.name for outer, inner in captures if outer.op is not op)]

    def run(self, maker: Maker, inputs: list[tf.Tensor]) -> Sequence[tf.Tensor | None]:
        count, sharers = len(self.op.inputs), tf.distribute.get_strategy().num_replicas_in_sync
        used = [x.name in self.around.used for x in self.op.outputs]

        @tf.custom_gradient
        def forward(*given: tf.Tensor) -> Any:
            outputs = maker.by_plan(self.op, list(given))

            def backward(*upstream: Any) -> Any:
                true = [
                    tf.zeros_like(y) if x is None or not wanted else self._true(x, y)
                    for x, y, wanted in zip(upstream, outputs, used, strict=True)
                ]
                values = [
                    x for x, y in zip(true, self.backward.upstream, strict=True) if y is not None
                ]
                found = iter(
                    maker.inside(self.op, self.inner, [*values, *outputs, *inputs[count:]])
                )
                results = [None if x is None else next(found) for x in self.backward.results]
                return [x if x is None or self.by_rows else x / sharers for x in results]

            return outputs, backward

        return list(tf.nest.flatten(forward(*inputs[:count])))

    def _true(self, upstream: Any, output: tf.Tensor) -> tf.Tensor:
        gradient = tf.convert_to_tensor(upstream)
        gradient.set_shape(output.shape)
        return gradient if self.by_rows else replicas.sum_of_shares(gradient)
