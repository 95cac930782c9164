"""Copies a traced step so that each replica computes only its own rows, as an `Analysis` says."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from .._core import cluster, updated_weights
from .._private import trace_internals
from . import gradients, nested_graphs, replicas
from .copying import Copier
from .layouts import OWN, WHOLE, Entries, Form, Indivisible, Partial, Rows, Sizes, own_shape
from .row_analysis import Analysis, Read
from .row_parts import Part, attached, summable
from .step_trace import Gradients, components

_SHAPES = ("Shape", "ShapeN", "Size")
_STATE_SHAPES = ("EnsureShape", "PlaceholderWithDefault")
# By reduction: how the replicas' results are reduced, and what an empty replica brings.
_REDUCTIONS: dict[str, tuple[Any, Callable[[tf.DType], Any]]] = {
    "All": (tf.reduce_all, lambda _: True),
    "Any": (tf.reduce_any, lambda _: False),
    "Max": (tf.reduce_max, lambda dtype: dtype.min),
    "Min": (tf.reduce_min, lambda dtype: dtype.max),
}

Recipe = tuple[list[Read], Callable[[], None]]


class Splitter:
    """Ops with state are copied in their order, and any other when it is first needed.

    The gradients that the replicas have for a whole tensor add up to the true one. Those for
    their own rows are true as they are.
    """

    def __init__(
        self,
        analysis: Analysis,
        copier: Copier,
        part: Part,
        own: Mapping[str, Callable[[], tf.Tensor]],
    ) -> None:
        """`copier` has the inputs that are at hand whole, and `own` gives the replica's parts."""
        self.analysis, self.copier, self.part, self._inputs = analysis, copier, part, own
        self.whole: dict[str, tf.Tensor] = copier.values
        self.own: dict[str, tf.Tensor] = {}
        for name in analysis.watched.intersection(own):  # All of its gradient must reach the part.
            self.whole.pop(name, None)
        self._cuts: dict[tuple[str, int], tf.Tensor] = {}
        self._done: set[tf.Operation | Gradients] = set()
        self._place = 0

    def results(self) -> list[tf.Tensor]:
        analysis = self.analysis
        for self._place, op in enumerate(analysis.ordered):
            needs, make = self._by_op(op)
            self._provide(needs)
            make()
        self._place = len(analysis.ordered)
        self._provide(analysis.results)
        return [self._read(*result) for result in analysis.results]

    def inside(
        self, op: tf.Operation, analysis: Analysis, values: Sequence[tf.Tensor]
    ) -> list[tf.Tensor]:
        given = list(zip(analysis.given.items(), values, strict=False))
        whole = {name: x for (name, layout), x in given if layout is None}
        splitter = Splitter(analysis, self.copier.inside(op, whole), self.part, {})
        splitter.own = {name: x for (name, layout), x in given if layout is not None}
        return splitter.results()

    def _has(self, tensor: tf.Tensor, form: Form) -> bool:
        return tensor.name in (self.own if self.analysis.lies_as(tensor, form) else self.whole)

    def _provide(self, wanted: Sequence[Read]) -> None:
        """Graphs are too deep for recursion."""
        pending = list(reversed(wanted))
        while pending:
            if self._has(*pending[-1]):
                pending.pop()
                continue
            needs, make = self._recipe(*pending[-1])
            if missing := [need for need in needs if not self._has(*need)]:
                pending += reversed(missing)
            else:
                make()
                pending.pop()

    def _recipe(self, tensor: tf.Tensor, form: Form) -> Recipe:
        analysis, op, layout = self.analysis, tensor.op, self.analysis.layout(tensor)
        if layout is None or analysis.lies_as(tensor, form):
            if tensor.name in self._inputs:
                return [], lambda: self._keep(tensor, self._inputs[tensor.name]())
            return self._by_op(op)
        of_input = op.type in _SHAPES and all(x.name in self.whole for x in op.inputs)
        if isinstance(layout, Sizes) and not of_input:
            return [(tensor, OWN)], lambda: self._rescale(tensor, layout)
        if tensor.name in analysis.cheap:
            return [(x, WHOLE) for x in op.inputs], lambda: self.copier.copy(op)
        if not self._travels_with_others(tensor):
            return [(tensor, OWN)], lambda: self._join(tensor)
        others = self._unsent(lambda rounds: rounds == analysis.rounds.get(op, 0))
        group = list({x.name: x for x in (tensor, *others)}.values())
        return [(x, OWN) for x in group], lambda: self._exchange(group, [])  # type: ignore[return-value]

    def _by_op(self, op: tf.Operation) -> Recipe:
        record = self.analysis.trace.differentiations.get(op)
        if (record or op) in self._done:
            return [], lambda: None
        reads = self.analysis.reads(op)
        if record:
            latest = max(self.analysis.rounds.get(y.op, 0) for y in record.ys)
            waiting = self._unsent(lambda rounds: rounds <= latest)
            small = [x for x in waiting if x.dtype == tf.float32 and x.shape.is_fully_defined()]
            needs = [*reads, *((x, OWN) for x in small)]
            return needs, lambda: self._differentiate(record, reads, small)
        return reads, lambda: self._run(op, [self._read(*each) for each in reads])

    def _read(self, tensor: tf.Tensor, form: Form) -> tf.Tensor:
        if self.analysis.lies_as(tensor, form):
            return self.own[tensor.name]
        whole = self.whole[tensor.name]
        if isinstance(form, str):
            return whole
        if blank := tensor.dtype == tf.variant and nested_graphs.blank_list(tensor):
            length, dtype = (
                tf.raw_ops.TensorListLength(input_handle=whole),
                blank.get_attr("element_dtype"),
            )
            return tf.raw_ops.TensorListReserve(
                element_shape=-1, num_elements=length, element_dtype=dtype
            )
        if (tensor.name, form) not in self._cuts:
            self._cuts[tensor.name, form] = self.part.cut(whole, form, self._made_for(tensor, form))
            self._cuts[tensor.name, form].set_shape(own_shape(tensor, Rows(form)))
        return self._cuts[tensor.name, form]

    def _made_for(self, tensor: tf.Tensor, axis: int) -> int | None:
        length, usual = tensor.shape[axis], self.analysis.setting.batch.usual
        return usual if length and usual and length % usual == 0 else None

    def _keep(self, tensor: tf.Tensor, value: tf.Tensor) -> None:
        layout = self.analysis.layout(tensor)
        value.set_shape(own_shape(tensor, layout))
        if layout is not None:
            replicas.mark_local(value)
        (self.whole if layout is None else self.own).setdefault(tensor.name, value)

    def _keep_whole(self, tensor: tf.Tensor, value: tf.Tensor) -> None:
        value.set_shape(self.part.whole_shape(tensor, self.analysis.layout(tensor)))
        self.whole[tensor.name] = replicas.mark_shared(value)

    def _run(self, op: tf.Operation, inputs: list[tf.Tensor]) -> None:
        self._done.add(op)
        analysis, plan = self.analysis, self.analysis.plans.get(op)
        found: Sequence[Any]
        if op in analysis.nested:
            found = analysis.nested[op].run(self, inputs)
        elif op in analysis.blocks:
            found = analysis.blocks[op].call(inputs)
        elif self.copier.is_captured(op):
            found = [self.copier.captured(op)]
        else:
            found = self.by_plan(op, inputs)
        for old, new in zip(op.outputs, found, strict=False):
            if new is not None:
                self._keep(old, plan.after(new, self.part) if plan and plan.after else new)

    def by_plan(self, op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        analysis, plan = self.analysis, self.analysis.plans.get(op)
        if plan and op.type in _STATE_SHAPES:
            return inputs
        inputs = plan.before(inputs, self.part) if plan and plan.before else inputs
        copy = self.copier.clone(op, inputs, self.part.index if plan else 0, plain=True)
        if plan is not None or not analysis.trace.draws(op):
            return list(copy.outputs)
        if op.type.endswith("PyFunc") and op in analysis.learned_from:
            for old, new in zip(op.outputs, copy.outputs, strict=True):
                new.set_shape(old.shape)
            return list(
                map(replicas.from_first_replica, copy.outputs)
            )  # Python may draw numbers too.
        return list(replicas.mark_shared(copy.outputs))

    def _rescale(self, tensor: tf.Tensor, sizes: Sizes) -> None:
        self._keep_whole(tensor, self.part.rescaled(self.own[tensor.name], sizes.units))

    def _travels_with_others(self, tensor: tf.Tensor) -> bool:
        numbers = tensor.dtype not in (tf.string, tf.variant)
        return numbers and isinstance(self.analysis.layout(tensor), Rows | Partial)

    def _unsent(self, is_due: Callable[[int], bool]) -> list[tf.Tensor]:
        """What will be exchanged anyway, and can be computed now."""
        analysis = self.analysis
        return [
            x
            for x in analysis.exchanged.values()
            if x.name not in self.whole
            and is_due(analysis.rounds.get(x.op, 0))
            and analysis.waits_for.get(x.op, -1) < self._place
            and self._travels_with_others(x)
        ]

    def _exchange(self, tensors: list[tf.Tensor], others: list[Any]) -> list[Any]:
        """Make `tensors` whole, and sum the `others` in the same collectives."""
        tensors = [x for x in tensors if x.name not in self.whole]
        terms = list(map(self._term, tensors))
        sent = [*others, *map(tf.stop_gradient, terms)]
        sums = replicas.summed(sent, lambda x: not replicas.is_local(x), self._lengths_of)
        for tensor, term, total in zip(tensors, terms, sums[len(others) :], strict=True):
            layout, value = (
                self.analysis.layout(tensor),
                tf.cast(attached(term, total), tensor.dtype),
            )
            if isinstance(layout, Partial) and layout.reduction in _REDUCTIONS:
                value = _REDUCTIONS[layout.reduction][0](value, 0)
            self._keep_whole(tensor, value)
        return sums[: len(others)]

    def _lengths_of(self, indices: tf.Tensor) -> tf.Tensor | None:
        """How many each replica has, if that follows from its number of examples."""
        if not replicas.is_local(indices):
            return tf.fill([self.part.replicas], tf.size(indices))
        source, names = indices, {id(value): name for name, value in self.own.items()}
        while id(source) not in names and source.op.type in ("Cast", "Identity", "Reshape"):
            source = source.op.inputs[0]
        layout = self.analysis.layouts.get(names.get(id(source), ""))
        if not isinstance(layout, Rows) or not source.shape.rank:
            return None
        traced = self.analysis.trace.graph.get_tensor_by_name(names[id(source)])
        widths = [size for axis, size in enumerate(source.shape) if axis != layout.axis]
        if not layout.unit or None in widths:
            # Each worker, and each call of a block, may have padded to a width of its own.
            made_apart = any(op in self.analysis.blocks for op in self.analysis.behind([traced.op]))
            if made_apart or cluster.worker_count(tf.distribute.get_strategy()) > 1:
                return None
        return tf.size(indices) // self.part.held * tf.maximum(self.part.sizes, 1)

    def _term(self, tensor: tf.Tensor) -> tf.Tensor:
        """What this replica adds to the sum that gives `tensor`."""
        layout, own = self.analysis.layout(tensor), self.own[tensor.name]
        shape = self.part.whole_shape(tensor, layout)
        if isinstance(layout, Rows):
            term = self.part.placed(own, layout.axis)
        elif isinstance(layout, Partial) and layout.reduction in _REDUCTIONS:
            term = self.part.stacked(own, _REDUCTIONS[layout.reduction][1](own.dtype))
            shape = tf.TensorShape([self.part.replicas]).concatenate(shape)
        else:
            term = summable(own)
        term.set_shape(shape)
        return term

    def _join(self, tensor: tf.Tensor) -> None:
        """Make text, a list or a part of a sparse tensor whole."""
        layout, own, part = self.analysis.layout(tensor), self.own[tensor.name], self.part
        axis = layout.axis if isinstance(layout, Rows) else 0
        if isinstance(layout, Entries) and layout.are_indices:
            own += tf.one_hot(0, tf.shape(own)[1], dtype=own.dtype) * tf.cast(part.start, own.dtype)
        if tensor.dtype != tf.variant:
            self._keep_whole(tensor, part.joined(own, axis, part.counted(tf.shape(own)[axis])))
            return
        dtype = trace_internals.element_type(tensor)
        stack = tf.raw_ops.TensorListStack(input_handle=own, element_shape=-1, element_dtype=dtype)
        stack = part.joined(stack, axis + 1, part.counted(tf.shape(stack)[axis + 1]))
        self._keep_whole(tensor, tf.raw_ops.TensorListFromTensor(tensor=stack, element_shape=-1))

    def _differentiate(self, record: Gradients, reads: list[Read], small: list[tf.Tensor]) -> None:
        self._done.add(record)
        values = iter([self._read(*each) for each in reads])
        ys, seeds = [next(values) for _ in record.ys], []
        for y, given, (_, form) in zip(ys, record.seeds, reads, strict=False):
            seed = tf.ones_like(y) if given is None else next(values)
            if form == WHOLE:
                seed /= self.part.replicas
            seeds.append(seed if isinstance(form, str) else self.part.counted(seed))
        xs = [next(values) if isinstance(x, tf.Tensor) else x for x in record.xs]
        with updated_weights.reading_anew({id(self.copier.own_handle(x)) for x in record.updated}):
            found = gradients.differentiate(ys, xs, seeds, **record.options)
        found = [self._like(*each) for each in zip(xs, record.results, found, strict=True)]
        rows = [
            isinstance(x, tf.Tensor) and isinstance(self.analysis.layout(x), Rows)
            for x in record.xs
        ]
        totals = self._exchange(
            small, [None if own else x for x, own in zip(found, rows, strict=True)]
        )
        for old, own, total in zip(record.results, found, totals, strict=True):
            if total is None and own is not None:  # A norm of zeros would have no gradient.
                total = tf.where(self.part.size > 0, own, tf.ones_like(own))
            for before, after in zip(components(old), components(total), strict=True):
                if not after.shape.is_compatible_with(before.shape):  # Rows of a larger batch.
                    shape = [None, *after.shape[1:]]
                    after = tf.raw_ops.PlaceholderWithDefault(input=after, shape=shape)
                self._keep(before, tf.cast(after, before.dtype))

    def _like(self, x: Any, old: Any, new: Any) -> Any:
        """The gradient `new` in the form of `old`, for which the ops after it were made."""
        if old is None:
            return None
        if new is None:
            fed = self.analysis.given.keys() - self.analysis.setting.cuts
            inputs = map(self.analysis.trace.graph.get_tensor_by_name, fed)
            if any(tensor.op.type != "Placeholder" for tensor in inputs):
                raise Indivisible(f"a fed tensor hides {x.name} from the loss")
            # It went only into a result of a branch that nothing reads.
            new = tf.zeros_like(x)
            if isinstance(old, tf.IndexedSlices):
                return tf.IndexedSlices(new[:0], tf.zeros([0], tf.int32), tf.shape(new))
        if not isinstance(old, tf.IndexedSlices):
            new = tf.convert_to_tensor(new)
            new.set_shape(x.shape)
        elif not isinstance(new, tf.IndexedSlices):
            raise Indivisible(f"the gradient of {x.name} would no longer be sparse")
        return new
