"""Records the steps of a TF1 session, by fetching more than the program asks for."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from . import legacy_inputs, legacy_late_steps, randomness
from .bounds import Bounds, most_late_steps
from .job import Job
from .legacy_plans import Plan, notes_on
from .legacy_retakes import Call
from .legacy_spread import Spread
from .legacy_state import State
from .legacy_sums import Drift
from .legacy_variables import Fetch, Variables
from .patching import tf, user_line
from .recording import LOOP, TRAIN, Array, Entry, RunKeys, Writer


class Recorder:
    """What all runs of the original share."""

    def __init__(self, job: Job, writer: Writer, noise: randomness.Noise) -> None:
        self.job, self.writer, self.noise = job, writer, noise
        self.keys, self.bounds = RunKeys(), Bounds(job.steps)
        self.late_steps = legacy_late_steps.LateSteps(job, writer)
        self.spreads: dict[Any, Spread] = collections.defaultdict(Spread)  # By the kind of step.
        self.runs = 0
        # NumPy's or Python's generator may no longer be where the converted program's is.
        self.generators_drifted = False


class Run:
    """Steps in one session. It is logged once the first of them has succeeded."""

    def __init__(self, recorder: Recorder, mode: str, plan: Plan, fetch: Fetch) -> None:
        self._recorder, self._mode, self._plan, self._fetch = recorder, mode, plan, fetch
        self._variables = Variables(plan.graph)
        self._unset = self._variables.unset(notes_on(plan.graph).sources) if mode == LOOP else []
        names = [name for name in self._variables.parts if name not in self._unset]
        self._state = State(self._variables, names, plan.tables, fetch)
        self.state_bytes = self._state.size
        self.index: int | None = None
        self._steps_left: int | None = None
        self._skipped = False
        self._generators = randomness.host_state()

    def step(self, call: Call, asked: set[Any]) -> Any:
        """Take a step of an Estimator, or tell it that its input has ended."""
        recorder = self._recorder
        if self._steps_left is None:
            trained = recorder.keys.steps_trained
            self._steps_left = recorder.bounds.steps_for(self._mode, trained, self.state_bytes)
            if not self._steps_left:
                recorder.writer.stop()
        if not self._steps_left:
            self.end(cut=True)
            raise tf.errors.OutOfRangeError(None, None, "tfmigrate verify has seen enough steps.")
        self._steps_left -= 1
        return self.record(self._plan, call, asked)

    def skip(self, settings: dict[str, float]) -> None:
        if self.index is None:
            self._begin()
        if not self._skipped:
            self.end(cut=True)
        self._skipped = True
        self._recorder.writer.step(self.index or 0, mode=TRAIN, skipped=True, settings=settings)

    def record(self, plan: Plan, call: Call, asked: set[Any]) -> Any:
        """Make the call, which runs the ops `asked`, and return the program's own results."""
        recorder, state, retakes = self._recorder, self._state, plan.retakes
        outputs = {name: x for name, x in plan.outputs.items() if x.op in asked}
        fetches = {**plan.fetches(), "outputs": outputs}
        writes = plan.mode == TRAIN or (plan.writes and self._mode == LOOP)
        spread = recorder.spreads[plan.mode, len(plan.ops), tuple(outputs)]
        measurable = retakes.possible_alone and writes >= plan.writes
        due = spread.is_due() and measurable
        unsaved = retakes.unsaved(state) if due or (measurable and plan.sums) else []
        # An Estimator's step is put in order instead, since its hooks may change variables unseen.
        pinned = plan.races().pinned if self._mode == LOOP else {}
        kept = {"inputs": plan.inputs, "repeated": retakes.repeated, "drawn": retakes.drawn}
        result, values = call.run({**fetches, **kept, "sums": plan.sums}, state.feeds(pinned, {}))
        if self.index is None:
            self._begin()
        plan.steps += 1
        step = self._described(plan, values)
        step["writes"] = writes
        step["changes"] = changes = state.changes(step["gradients"]) if writes else {}
        step["random_input"] = plan.has_random_input()
        step["unscanned"] = [name for name, table in state.tables.items() if not table.scanned]

        def retake(nudged: Entry, feeds: Entry) -> Entry:
            feeds = {**state.feeds(pinned, nudged), **values["repeated"], **feeds}
            return self._described(plan, retakes.take(call, fetches, feeds))

        def trial(nudged: Entry, feeds: Entry) -> Entry:
            return retake(nudged, {**values["drawn"], **feeds})

        drift = Drift(values["sums"], plan.graph)
        if due or (measurable and spread.is_outgrown_by(drift)):
            spread.measure(plan, state, step, unsaved, trial, drift)
        step["spread"] = spread.known()
        is_first = plan.mode == TRAIN and plan.steps == 1
        counters = legacy_late_steps.counters(plan, state, changes) if is_first else []
        state.advance(changes)
        if counters:
            most = most_late_steps(state.size)
            step["late"] = recorder.late_steps.try_out(
                plan, state, counters, most, lambda: retake({}, {})
            )
        inputs = {name: np.asarray(value) for name, value in values["inputs"].items()}
        recorder.writer.step(self.index or 0, inputs=inputs, **step)
        recorder.keys.steps_trained += plan.mode == TRAIN
        return result

    def _described(self, plan: Plan, values: Entry) -> Entry:
        gradients: dict[str, list[Entry]] = {}
        for (name, pieces), found in zip(plan.gradients, values["gradients"]):
            pairs = [(op, value) for (op, _), value in zip(pieces, found)]
            gradients.setdefault(name, []).append(self._variables.gradient(name, pairs))
        return {
            "mode": plan.mode,
            "loss": float(np.sum(values["loss"][0])) if values["loss"] else None,
            "outputs": {name: np.asarray(value) for name, value in values["outputs"].items()},
            "metrics": {name: np.asarray(value) for name, value in values["metrics"].items()},
            "gradients": gradients,
            "rates": sorted({float(rate) for rate in values["rates"] if np.size(rate) == 1}),
            "layers": {name: float(size) for name, size in values["layers"].items()},
            "fragile": [name for name, flag in values["fragility"].items() if flag],
        }

    def _begin(self) -> None:
        recorder, plan = self._recorder, self._plan
        self.index, recorder.runs = recorder.runs, recorder.runs + 1
        project, notes = recorder.job.project, notes_on(plan.graph)
        arranged = recorder.noise.take_used()
        if plan.has_random_input():
            arranged.append("random input")
        if notes.switch is not None and notes.switch.op in plan.ops:
            arranged.append("noise")
        lines = {"run": user_line(project), **plan.lines}
        if plan.loss is not None:
            lines["loss"] = user_line(project, plan.loss.op.traceback)
        start = self._state.values
        recorder.writer.log(
            "run",
            run=self.index,
            key=recorder.keys.take(self._mode),
            unset=self._unset,
            lines=lines,
            arranged=arranged,
            host_random=recorder.generators_drifted,
            variables=self._variables.describe(start, project, notes.sources, self._fetch),
            start=start,
        )
        if self._mode == LOOP:  # From here on, the variables hold what the steps made of them.
            notes.sources.update(dict.fromkeys(notes.sources))

    def end(self, **fields: Array) -> None:
        if self.index is None:
            return
        # An input that draws as it is read is read ahead by varying amounts.
        if self._mode != LOOP and self._generators != randomness.host_state():
            self._recorder.generators_drifted = True
            fields["host_random"] = legacy_inputs.is_parallel(self._plan.graph)
        self._recorder.writer.log("end", run=self.index, **fields)

    def release(self) -> None:
        self._state.values = {}
