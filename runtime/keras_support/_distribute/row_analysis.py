"""Works out how each tensor of a traced step lies on the replicas, and what they must exchange.

Rows stay apart through the ops that have a plan, and are whole before any other. So a step
computes what one device would, whatever its loss, and also if an input is no batch.
"""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import tensorflow as tf

from . import nested_graphs
from .layouts import OWN, WHOLE, BatchSize, Form, Indivisible, Layout, Partial, Plan, Rows, Sizes
from .nested_graphs import Nested
from .op_plans import plan_for
from .row_blocks import Block, blocks_in
from .step_trace import Gradients, StepTrace, components

_COSTLY = ("Conv", "MatMul", "BatchMatMul", "Depthwise", "Einsum", "Resize", "SparseTensorDense")
_ONLY_CHECKS = {"Assert", "Const", "Identity", "If", "NoOp"}

Read = tuple[tf.Tensor, Form]


@dataclasses.dataclass(frozen=True)
class Setting:
    """What a graph has in common with those inside it."""

    trace: StepTrace
    batch: BatchSize
    divides: bool = True
    differentiated: bool = False  # A gradient flows through the op that holds this graph.
    is_nested: bool = False
    cuts: frozenset[str] = frozenset()  # The inputs that are towers, cut from the others.


class Analysis:
    """Of the ops behind the tensors `wanted`, and of those among `ops` that have an effect.

    `given` has the layout of each input. Every replica has those in `at_hand` whole as well.
    """

    def __init__(
        self,
        setting: Setting,
        ops: Sequence[tf.Operation],
        given: Mapping[str, Layout],
        wanted: Sequence[tf.Tensor],
        at_hand: Collection[str] = (),
    ) -> None:
        self.setting, self.trace, self.given = setting, setting.trace, given
        self.layouts = dict(given)
        self.plans: dict[tf.Operation, Plan] = {}
        self.nested: dict[tf.Operation, Nested] = {}
        self.blocks: Mapping[tf.Operation, Block] = blocks_in(ops[0].graph) if ops else {}
        self.results: list[Read] = []
        self.exchanged: dict[str, tf.Tensor] = {}  # Those that are wanted whole, and are not.
        self.cuts_lists = False  # It takes a list that it was given whole to be empty.
        # What a replica can compute whole from what it has, at little cost.
        self.cheap = set(at_hand)
        # By op: the exchanges that must go before it, and the last op in `ordered` that must.
        self.rounds: dict[tf.Operation, int] = {}
        self.waits_for: dict[tf.Operation, int] = {}
        self.ordered: list[tf.Operation] = []  # Those with state, which keep their order.
        self.used = {tensor.name for tensor in wanted}
        self._captures = self.trace.captures()
        self._tables_change = any(op.type.startswith("LookupTableInsert") for op in ops)
        self._effects = self._with_effects(ops)
        self.needed = self.behind([*self._effects, *self._makers(wanted)], ops)
        records = {self.trace.differentiations.get(op) for op in self.needed} - {None}
        ys = components([x.ys for x in records if x])
        # The tensors, other than variables, by which a gradient is taken.
        self.watched = {x.name for each in records if each for x in _tensors(each.xs)}
        self.cheap -= self.watched
        self._differentiated = set(self.behind(self._makers(ys))) if ys else set()
        writes = [op for op in self._effects if self.trace.writes(op)]
        # Those that the variables depend on, where replicas can agree on their results.
        self.learned_from = set() if setting.is_nested else set(self.behind(writes))
        for op in self.needed:
            self._add(op)

    def inside(
        self,
        op: tf.Operation,
        ops: Sequence[tf.Operation],
        given: Mapping[str, Layout],
        wanted: Sequence[tf.Tensor],
        divides: bool,
        forwards: bool = True,
    ) -> "Analysis":
        """That of a graph which `op` runs, or else which its gradient does."""
        flags = divides and self.setting.divides, forwards and self.is_differentiated(op), True
        return Analysis(Setting(self.trace, self.setting.batch, *flags), ops, given, wanted)

    def with_nested(self) -> Iterator["Analysis"]:
        """This one, and those of all graphs that its ops run."""
        yield self
        for nested in self.nested.values():
            for part in nested.parts:
                yield from part.with_nested()

    def is_differentiated(self, op: tf.Operation) -> bool:
        return self.setting.differentiated or op in self._differentiated

    @property
    def is_local(self) -> bool:
        inside = all(each.is_local for each in self.nested.values())
        return inside and not self.exchanged and not self.cuts_lists

    @property
    def divides_weights(self) -> bool:
        """Whether any weight meets a replica's rows alone."""
        by_rows = (
            op for op, x in self.plans.items() if any(isinstance(y, Rows) for y in x.outputs)
        )
        return any(
            op in self.blocks
            or any(x.dtype == tf.resource or x.op.type == "ReadVariableOp" for x in op.inputs)
            for op in by_rows
        )

    def layout(self, tensor: tf.Tensor) -> Layout:
        return self.layouts.get(tensor.name)

    def want(self, tensor: tf.Tensor, form: Form) -> None:
        """Have `tensor` be the next of the results."""
        self.results.append((tensor, form))
        self._note(tensor, form)

    def lies_as(self, tensor: tf.Tensor, form: Form) -> bool:
        """Whether `form` is the replica's own part as it is. If not, it comes from the whole."""
        layout = self.layout(tensor)
        on_axis = isinstance(layout, Rows) and layout.axis == form
        return layout is not None and (form == OWN or on_axis)

    def sources(self, op: tf.Operation) -> list[tf.Tensor]:
        if record := self.trace.differentiations.get(op):
            return [*record.ys, *components(record.seeds), *_tensors(record.xs)]
        if op in self.blocks:
            return self.blocks[op].inputs
        return nested_graphs.sources(op, self.trace)

    def reads(self, op: tf.Operation) -> list[Read]:
        """What `op` is given, where a replica runs it by its plan."""
        if record := self.trace.differentiations.get(op):
            return self._gradient_reads(record)
        reads = self.plans[op].reads if op in self.plans else {}
        forms = {index: OWN if axis is None else axis for index, axis in reads.items()}
        return [(x, forms.get(index, WHOLE)) for index, x in enumerate(self.sources(op))]

    def _gradient_reads(self, record: Gradients) -> list[Read]:
        def form(x: tf.Tensor, sums: bool) -> Form:
            layout = self.layout(x)
            if isinstance(layout, Rows):
                return layout.axis
            return OWN if sums and layout == Partial() else WHOLE

        ys = [(y, form(y, True)) for y in record.ys]
        pairs = zip(record.seeds, record.ys, strict=True)
        seeds = [(seed, form(y, False)) for seed, y in pairs if seed is not None]
        return [*ys, *seeds, *((x, form(x, False)) for x in _tensors(record.xs))]

    def _with_effects(self, ops: Sequence[tf.Operation]) -> list[tf.Operation]:
        in_blocks = {op for block in self.blocks.values() for op in block.ops}
        return [
            op
            for op in ops
            if self.trace.has_effect(op)
            and not (op in in_blocks or op in self.trace.backward_ops)
            and not self.trace.is_for_other_replicas(op)
            and not (op.outputs and all(x.name in self.given for x in op.outputs))
        ]

    def _makers(self, tensors: Iterable[tf.Tensor]) -> list[tf.Operation]:
        return [tensor.op for tensor in tensors if tensor.name not in self.given]

    def behind(
        self, targets: list[tf.Operation], order: Sequence[tf.Operation] = ()
    ) -> list[tf.Operation]:
        """Each after its sources, and else as in `order`. Graphs are too deep for recursion."""
        sources: dict[tf.Operation, list[tf.Operation]] = {}
        while targets:
            if (op := targets.pop()) not in sources:
                tensors = self.sources(op)
                self.used.update(x.name for x in tensors)
                sources[op] = self._makers(tensors)
                targets += sources[op]
        done: dict[tf.Operation, None] = {}
        pending = [*sources, *(op for op in reversed(order) if op in sources)]
        while pending:
            if missing := [op for op in sources[pending[-1]] if op not in done]:
                pending += missing
            else:
                done[pending.pop()] = None
        return list(done)

    def _add(self, op: tf.Operation) -> None:
        sources = self.sources(op)
        has_state = self._has_state(op)
        cheap = not has_state and not op.type.startswith(_COSTLY) and op not in self.blocks
        cheap = cheap and all(x.name in self.cheap for x in sources)
        plan = self._plan(op, sources)
        cheap = cheap and op not in self.nested and not (plan and self.setting.batch.is_stretched)
        cheap = cheap and self.watched.isdisjoint(x.name for x in op.outputs)
        if plan and not (cheap and any(isinstance(x, Partial) for x in plan.outputs)):
            self.plans[op] = plan
            for tensor, layout in zip(op.outputs, plan.outputs, strict=True):
                self.layouts.setdefault(tensor.name, layout)
        for tensor in op.outputs:
            if tensor.name not in self.given and (cheap or isinstance(self.layout(tensor), Sizes)):
                self.cheap.add(tensor.name)
        reads = self.reads(op)
        rounds = [self.rounds.get(x.op, 0) + self._note(x, form) for x, form in reads]
        self.rounds[op] = max(rounds, default=0) + (op in self.trace.differentiations)
        self.waits_for[op] = max((self.waits_for.get(x.op, -1) for x, _ in reads), default=-1)
        if has_state:
            self.waits_for[op] = len(self.ordered)
            self.ordered.append(op)

    def _has_state(self, op: tf.Operation) -> bool:
        if op in self.trace.differentiations or op in self.blocks:
            return True
        if op.type == "LookupTableFindV2":
            return self._tables_change
        return bool(op.op_def.is_stateful)

    def _plan(self, op: tf.Operation, sources: list[tf.Tensor]) -> Plan | None:
        layouts = [self.layout(x) for x in sources]
        if record := self.trace.differentiations.get(op):
            if record.options.get("stop_gradients"):
                raise Indivisible("a gradient is given `stop_gradients`")
            pairs = zip(record.xs, record.results, strict=True)
            x = next(x for x, result in pairs if any(y.op is op for y in components(result)))
            layout = self.layout(x) if isinstance(x, tf.Tensor) else None
            return Plan((layout,), {}) if isinstance(layout, Rows) else None
        if op in self.blocks:
            return self.blocks[op].plan(layouts)
        sums = [x.name for x in sources if isinstance(self.layout(x), Partial)]
        if not self.watched.isdisjoint(sums) and not any(isinstance(x, Rows) for x in layouts):
            return None  # A gradient is taken by the whole sum, so that is what must be read.
        if op.type == "Placeholder" and op.outputs[0].name not in self._captures:
            raise Indivisible(f"it is not fed {op.name}")
        if op.type == "Assert" and layouts[0] is None:  # It shows the replica's own values.
            return Plan((), dict.fromkeys(range(1, len(sources))))
        if layouts[:1] == [Partial("All")] and self._only_checks(op):  # Each checks its own rows.
            return Plan((None,) * len(op.outputs), dict.fromkeys(range(len(sources))))
        if nested := nested_graphs.nested_in(op, self):
            self.nested[op] = nested
            return nested.plan
        return self.plain_plan(op)

    def _only_checks(self, op: tf.Operation) -> bool:
        kinds = self.trace.kinds_in(op)
        return (
            "Assert" in kinds and kinds <= _ONLY_CHECKS and all(x.dtype.is_bool for x in op.outputs)
        )

    def plain_plan(self, op: tf.Operation) -> Plan | None:
        layouts = [self.layout(x) for x in op.inputs]
        plan = plan_for(op, layouts, self.setting.batch) if self.setting.divides else None
        if plan and op.type == "TensorListSetItem" and layouts[0] is None:
            self.cuts_lists |= op.inputs[0].op.type == "Placeholder"
            return plan if self.cuts_lists or nested_graphs.blank_list(op.inputs[0]) else None
        if plan and plan.outputs in [(Partial("Max"),), (Partial("Min"),)]:
            # The gradient is shared among all the examples that tie.
            ties = self.is_differentiated(op) and op.outputs[0].dtype.is_floating
            return None if ties else plan
        return plan

    def _note(self, tensor: tf.Tensor, form: Form) -> bool:
        """Whether reading `tensor` in this form takes an exchange."""
        whole = self.layout(tensor) is None or tensor.name in self.cheap
        if whole or self.lies_as(tensor, form) or isinstance(self.layout(tensor), Sizes):
            return False
        if tensor.dtype.is_complex:
            raise Indivisible(f"{tensor.op.name} holds complex numbers")
        self.exchanged[tensor.name] = tensor
        return True


def _tensors(xs: Sequence[object]) -> list[tf.Tensor]:
    return [x for x in xs if isinstance(x, tf.Tensor)]
