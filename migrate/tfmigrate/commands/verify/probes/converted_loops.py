"""Follows a converted program that has a loop of its own around the steps of a `FedModel`."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

from . import graphs, tensors
from .converted_inputs import fits
from .converted_steps import Follower, Run, as_numpy
from .converted_tracing import Tracer, gradient_logs
from .patching import Function, tf
from .recording import EVAL, LOOP, TRAIN, Entry


@dataclasses.dataclass
class _Plan:
    """What to compute with each step of one kind."""

    mode: str
    logs: Entry
    outputs: Entry
    latest: Any = None
    paired: bool = False  # Whether its inputs are numbered as the original's are.

    def read(self, computed: Entry) -> tuple[Entry, Entry]:
        """The logs and the outputs."""
        logs, outputs = (
            as_numpy({name: computed[x.name] for name, x in table.items()})
            for table in (self.logs, self.outputs)
        )
        return logs, outputs


class _Skipped(Exception):
    """The original did not take this step, since enough had been compared."""


class LoopProbe:
    def __init__(self, follower: Follower, tracer: Tracer) -> None:
        self._follower, self._tracer = follower, tracer
        self._plans: dict[Any, _Plan | None] = {}
        self._run: Run | None = None
        self._runs: dict[int, Run | None] = {}  # By model, since models may take turns.
        self._latest_call: Any = None

    def fed_step(self, step: Any, fetches: Any, compiled: Any, original: Function) -> Any:
        fetches = tensors.flatten(fetches, "outputs")
        key = compiled, tuple(fetches)
        if key not in self._plans:
            self._plans[key] = self._planned(step, compiled, fetches)
        plan = self._plans[key]
        if plan is None:
            return original(compiled.targets)
        self._run = self._runs.get(id(compiled.model))
        try:
            return self._take(plan, original, compiled.targets)
        finally:
            self._runs[id(compiled.model)] = self._run

    def _planned(self, step: Any, compiled: Any, fetches: Entry) -> _Plan | None:
        trace, ops = step.trace, compiled.ops
        outputs = {path: x for path, x in fetches.items() if tf.is_symbolic_tensor(x)}
        taken = list(dict.fromkeys(filter(None, map(trace.differentiations.get, ops))))
        if compiled.trains and taken:
            logs: Entry = {"loss": taken[0].ys[0]}
            for each in taken:
                needed = [x if _op(x) in ops else None for x in each.results]
                logs.update(gradient_logs(step.model, each.xs, needed, len(logs)))
            self._tracer.describe(step, LOOP, logs["loss"])
            return _Plan(TRAIN, logs, outputs)
        captures = trace.captures()
        read = (captures.get(x.name) for op in ops for x in op.outputs)
        weights = (trace.variables.get(id(handle)) for handle in read)
        if not outputs or any(variable.trainable for variable in compiled.written):
            return None
        if not (tensors.numbered_inputs(compiled.inputs) or self._is_unfed_step(compiled, outputs)):
            return None
        if not any(each and each.variable.trainable for each in weights):
            return None
        self._tracer.describe(step, LOOP, None)
        return _Plan(EVAL, {}, outputs)

    def _is_unfed_step(self, compiled: Any, outputs: Entry) -> bool:
        numbers = [x for x in outputs.values() if x.dtype.name != "string"]
        computes = any(graphs.behind_views(x).op.type != "Placeholder" for x in numbers)
        asked = self._follower.reference.last("unfed steps")
        return bool(asked and computes and not compiled.trains)

    def _next_step(self, plan: _Plan) -> Entry | None:
        """In a cluster, the program may leave its evaluations to another worker."""
        step = self._run.next_step() if self._run is not None else None
        may_skip = self._follower.job.workers > 1 and plan.mode == TRAIN
        while may_skip and self._run and step and step["mode"] == EVAL and not step["changes"]:
            self._run.skip()
            step = self._run.next_step()
        return step

    def _take(self, plan: _Plan, original: Function, targets: Any) -> Any:
        wanted = [*targets, *plan.logs.values()]
        try:
            computed = original(wanted, functools.partial(self._call, plan))
        except _Skipped:
            return plan.latest
        assert self._run is not None
        compiled, values = self._latest_call

        def retake() -> tuple[Entry, Entry]:
            return plan.read({x.name: y for x, y in zip(compiled.outputs, compiled(values))})

        self._run.record(*plan.read(computed), retake, compiled.ops)
        plan.latest = computed
        return computed

    def _call(self, plan: _Plan, compiled: Any, values: list[Any]) -> Any:
        step = self._next_step(plan)
        if step is None:
            self._run = Run(self._follower, compiled.model, LOOP)
            step = self._next_step(plan)
        assert self._run is not None and step is not None
        if step["mode"] != plan.mode or (step.get("skipped") and plan.latest is None):
            self._run.give_up({"mode": plan.mode})
        inputs = tensors.numbered_inputs(compiled.inputs)
        by_name = dict(zip((x.name for x in compiled.inputs), values))
        if step.get("skipped"):
            self._run.skip(settings=tensors.settings(inputs, by_name) if plan.paired else {})
            raise _Skipped
        own = as_numpy({path: by_name[x.name] for path, x in inputs.items()})
        recorded = self._follower.reference.load(step["inputs"])
        # Inputs are paired by the order in which they were made. Where that fails, the program
        # keeps its own, and a difference in them shows in the outputs.
        plan.paired = paired = fits(own, recorded)
        if paired and all(x.shape.is_compatible_with(recorded[k].shape) for k, x in inputs.items()):
            by_name.update({x.name: tf.constant(recorded[k], x.dtype) for k, x in inputs.items()})
        if len(plan.outputs) == len(step["outputs"]) and set(plan.outputs) != set(step["outputs"]):
            # A step returns its results in their old order, but not the updates between them.
            plan.outputs = dict(zip(step["outputs"], plan.outputs.values()))
        self._run.expect(step, own if paired else None, mode=plan.mode, writes=compiled.trains)
        values = [by_name[x.name] for x in compiled.inputs]
        self._latest_call = compiled, values
        return compiled(values)


def _op(gradient: Any) -> Any:
    return None if gradient is None else getattr(gradient, "values", gradient).op
