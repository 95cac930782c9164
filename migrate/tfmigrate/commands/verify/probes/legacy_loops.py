"""Records a program that has a loop of its own around `Session.run`.

A call is a step if it trains, or if it computes from inputs and weights. A run is a stretch of
steps between which nothing else, such as a restore, changes the variables.
"""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from . import graphs, legacy_variables, tensors
from .legacy_feeders import Feeders
from .legacy_plans import Plan, notes_on
from .legacy_retakes import Call
from .legacy_steps import Recorder, Run
from .legacy_variables import Fetch, Variables
from .patching import tf
from .recording import EVAL, LOOP, TRAIN, Entry


class Loop:
    """The calls to one session."""

    def __init__(self, recorder: Recorder, graph: Any, fetch: Fetch) -> None:
        self._recorder, self._graph, self._fetch = recorder, graph, fetch
        self._plans: dict[Any, Plan | None] = {}
        self._results: dict[Plan, Any] = {}  # The latest of each kind of training step.
        self._run: Run | None = None
        self._ordered = 0
        self._planning = threading.Lock()
        self.feeders = Feeders(recorder.writer)

    def plan_for(self, fetches: Any, feeds: Any) -> Plan | None:
        # A monitored session adds its hooks' fetches to the program's own.
        own = fetches["caller"] if isinstance(fetches, dict) and "caller" in fetches else fetches
        named = graphs.elements(self._graph, tensors.flatten(own, "outputs"))
        fed = list(graphs.elements(self._graph, tensors.flatten(list(feeds), "")).values())
        key = tuple((path, x.name) for path, x in named.items()), frozenset(x.name for x in fed)
        with self._planning:
            if key not in self._plans:
                finalized = self._graph.finalized
                self._graph._unsafe_unfinalize()
                with self._graph.as_default():
                    self._order_updates()
                    self._plans[key] = self._plan(named, fed)
                if finalized:
                    self._graph.finalize()
        plan = self._plans[key]
        return None if plan and plan.mode == EVAL and self.feeders.is_feeder() else plan

    def _order_updates(self) -> None:
        """An op cannot be changed once the session has seen it, so this cannot wait for a step."""
        taken = notes_on(self._graph).gradients
        for each in taken[self._ordered :]:
            if each.loss is not None and graphs.is_plain(each.loss, self._graph):
                made = tensors.flatten([getattr(x, "values", x) for _, x in each.pairs], "")
                # Without an optimizer's gates, TF1 may update a weight that a gradient still needs.
                first = [each.loss, *(x for x in made.values() if x is not None)]
                legacy_variables.order_updates(graphs.descendants(made.values()), first)
        self._ordered = len(taken)

    def _plan(self, named: Entry, fed: list[Any]) -> Plan | None:
        variables = Variables(self._graph)
        ops = graphs.ancestors(named.values(), stop_at=fed)
        if any(op.type.startswith("Save") for op in ops):
            return None
        used = {x.name for op in ops for x in op.inputs}
        inputs = [x for x in fed if x.name in used]
        reads = [op for op in ops if op.type.startswith(("IteratorGetNext", "QueueDequeue"))]
        inputs += [x for op in reads if graphs.is_plain(op, self._graph) for x in op.outputs]
        numbered = tensors.numbered_inputs(inputs)  # A saver is fed only a path, so it has none.
        outputs = {path: x for path, x in named.items() if isinstance(x, tf.Tensor)}
        outputs = {path: x for path, x in outputs.items() if graphs.variable_op(x) is None}
        losses = [each.loss for each in notes_on(self._graph).gradients if each.is_among(ops)]
        written = list(filter(None, (variables.name_of(graphs.written_variable(x)) for x in ops)))
        weights = any(variables.is_trainable(x) for x in filter(None, map(variables.name_of, ops)))
        mode, loss = (TRAIN, losses[0]) if written and losses else (EVAL, None)
        if mode == EVAL:
            if not (weights and outputs) or any(map(variables.is_trainable, written)):
                return None
            if not numbered and not self._is_unfed_step(ops, outputs, written):
                return None
        timed = graphs.descendants(x for op in ops if "QueueSize" in op.type for x in op.outputs)
        outputs = {
            k: x for k, x in outputs.items() if x.op not in timed and "QueueSize" not in x.op.type
        }
        plain = loss is not None and graphs.is_plain(loss, self._graph)
        return Plan(mode, list(named.values()), numbered, loss if plain else None, outputs, fed)

    def _is_unfed_step(self, ops: set[Any], outputs: Entry, written: list[str]) -> bool:
        """Most calls with no input only look at the weights, so they count only on request."""
        asks_if_set = any("Initialized" in op.type for op in ops)
        if written or asks_if_set or all(x.dtype.name == "string" for x in outputs.values()):
            return False
        self._recorder.writer.log("unfed call")
        return self._recorder.job.unfed

    def step(self, plan: Plan, call: Call, feeds: Any) -> Any:
        recorder = self._recorder
        if self._run is None:
            self._run = Run(recorder, LOOP, plan, self._fetch)
        action = recorder.bounds.in_loop(
            plan.mode, recorder.keys.steps_trained, self._run.state_bytes, plan in self._results
        )
        if action == "stop":
            recorder.writer.stop()
        if action == "skip":
            keys = graphs.elements(self._graph, dict(enumerate(feeds)))
            given = {keys[i].name: value for i, value in enumerate(feeds.values()) if i in keys}
            self._run.skip(tensors.settings(plan.inputs, given))
            taken = self.feeders.taken_by(plan)
            if taken:  # The program may wait for its feeders to finish.
                call.again(taken, {})
            return self._results[plan]
        self.feeders.before_step(not all(map(np.isscalar, feeds.values())))
        result = self._run.record(plan, call, plan.ops)
        if plan.mode == TRAIN:
            self._results[plan] = result
        return result

    def interrupt(self) -> None:
        """The variables were changed by something other than a step, or the session is closed."""
        if self._run is not None:
            self._run.end()
        self._run = None
