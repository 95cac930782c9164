"""Records the steps of a TF1 session, by fetching more than the program asks for."""

from __future__ import annotations

import dataclasses
import sys
from typing import Any, Callable

import numpy as np

from . import graphs, legacy_inputs, randomness, rows
from .bounds import Bounds
from .job import Job
from .legacy_variables import Fetch, Variables
from .patching import user_line
from .recording import TRAIN, Array, Entry, RunKeys, Writer


@dataclasses.dataclass
class Notes:
    """What was seen while a graph was built."""

    switch: Any = None
    gradients: list[list[tuple[Any, Any]]] = dataclasses.field(default_factory=list)
    optimizers: list[tuple[Any, str]] = dataclasses.field(default_factory=list)
    sources: dict[Any, Any] = dataclasses.field(default_factory=dict)
    plans: list[Plan] = dataclasses.field(default_factory=list)
    ancestors: dict[Any, set[Any]] = dataclasses.field(default_factory=dict)  # By fetches.
    host_state: int = dataclasses.field(default_factory=randomness.host_state)


def notes_on(graph: Any) -> Notes:
    notes: Notes = getattr(graph, "_tfmigrate_notes", None) or Notes()
    graph._tfmigrate_notes = notes
    return notes


class Plan:
    """What to fetch with each step of one kind."""

    def __init__(self, mode: str, anchors: list[Any], inputs: Entry, loss: Any, outputs: Entry):
        self.mode, self.anchors = mode, {graphs.op_of(anchor) for anchor in anchors}
        self.graph = next(iter(self.anchors)).graph
        self.inputs, self.loss = inputs, loss
        self.outputs = {k: x for k, x in outputs.items() if graphs.is_plain(x, self.graph)}
        self.lines: dict[str, str] = {}
        self.ops = graphs.ancestors([*anchors, *([] if loss is None else [loss])])
        self.gradients: list[tuple[str, list[tuple[Any, Any]]]] = []
        self.rates: list[Any] = []
        self.layers: Entry = {}
        forward = self.ops if loss is None else graphs.ancestors([loss])
        with self.graph.name_scope("tfmigrate/"):
            self.fragility = graphs.fragility(forward, self.graph)
            variables = Variables(self.graph)
            for name, parts in variables.parts.items():
                size = graphs.layer_size(parts[0].op.outputs[0], forward)
                if size is not None and len(parts) == 1:
                    self.layers[name] = size
        if mode == TRAIN:
            self._find_gradients(variables)
            self._find_rates()

    def _find_gradients(self, variables: Variables) -> None:
        tf = sys.modules["tensorflow"]
        for pairs in notes_on(self.graph).gradients:
            by_name: dict[str, list[tuple[Any, Any]]] = {}
            for op, gradient in pairs:
                name = variables.name_of(op)
                values = gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient
                if name and values.op in self.ops and graphs.is_plain(values, self.graph):
                    by_name.setdefault(name, []).append((op, gradient))
            self.gradients += by_name.items()

    def _find_rates(self) -> None:
        tf = sys.modules["tensorflow"]
        self.rates = graphs.applied_rates(self.ops, self.graph)
        for optimizer, line in notes_on(self.graph).optimizers:
            self.lines.setdefault("optimizer", line)
            rate = vars(optimizer).get("learning_rate")  # Where hand-written ones tend to keep it.
            if isinstance(rate, tf.Tensor) and rate.op in self.ops:
                self.rates += [rate] if graphs.is_plain(rate, self.graph) else []

    def fetches(self) -> Entry:
        return {
            "inputs": self.inputs,
            "loss": [] if self.loss is None else [self.loss],
            "gradients": [[gradient for _, gradient in pieces] for _, pieces in self.gradients],
            "rates": self.rates,
            "layers": self.layers,
            "fragility": self.fragility,
        }


class Recorder:
    """What all runs of the original share."""

    def __init__(self, job: Job, writer: Writer, noise: randomness.Noise) -> None:
        self.job, self.writer, self.noise = job, writer, noise
        self.keys, self.bounds = RunKeys(), Bounds(job.steps)
        self.runs = 0


class Run:
    """The steps of one plan in one session. It is logged once the first has succeeded."""

    def __init__(self, recorder: Recorder, plan: Plan, fetch: Fetch) -> None:
        self._recorder, self._plan, self._fetch = recorder, plan, fetch
        self._variables = Variables(plan.graph)
        self._state = self._variables.read(fetch, self._variables.parts)
        size = sum(value.nbytes for value in self._state.values())
        self._steps_left = recorder.bounds.steps_for(plan.mode, recorder.keys.steps_trained, size)
        self.index: int | None = None
        if not self._steps_left:
            recorder.writer.stop()

    def step(self, run: Callable[[Entry], tuple[Any, Entry]], asked: set[Any]) -> Any:
        """`run` takes more fetches, and returns the program's own results and theirs."""
        tf, plan = sys.modules["tensorflow"], self._plan
        if not self._steps_left:
            self.end(cut=True)
            raise tf.errors.OutOfRangeError(None, None, "tfmigrate verify has seen enough steps.")
        outputs = {name: x for name, x in plan.outputs.items() if x.op in asked}
        result, values = run({**plan.fetches(), "outputs": outputs})
        self._steps_left -= 1
        if self.index is None:
            self._begin()
        gradients: dict[str, list[Entry]] = {}
        for (name, pieces), found in zip(plan.gradients, values["gradients"]):
            pairs = [(op, value) for (op, _), value in zip(pieces, found)]
            gradients.setdefault(name, []).append(self._variables.gradient(name, pairs))
        self._recorder.writer.step(
            self.index or 0,
            inputs={name: np.asarray(value) for name, value in values["inputs"].items()},
            loss=float(np.sum(values["loss"][0])) if values["loss"] else None,
            outputs={name: np.asarray(value) for name, value in values["outputs"].items()},
            gradients=gradients,
            rates=sorted({float(rate) for rate in values["rates"] if np.size(rate) == 1}),
            layers={name: float(size) for name, size in values["layers"].items()},
            fragile=[name for name, flag in values["fragility"].items() if flag],
            changes=self._changes() if plan.mode == TRAIN else {},
        )
        self._recorder.keys.steps_trained += plan.mode == TRAIN
        return result

    def _changes(self) -> dict[str, Entry]:
        changes: dict[str, Any] = {}
        for name, value in self._variables.read(self._fetch, self._state).items():
            changes[name], self._state[name] = rows.changed(self._state[name], value), value
        return {name: change for name, change in changes.items() if change is not None}

    def _begin(self) -> None:
        recorder, plan = self._recorder, self._plan
        self.index, recorder.runs = recorder.runs, recorder.runs + 1
        project, notes = recorder.job.project, notes_on(plan.graph)
        arranged = recorder.noise.take_used()
        if legacy_inputs.unrepeatable(plan.graph, list(plan.inputs.values())):
            arranged.append("random input")
        if notes.switch is not None and notes.switch.op in plan.ops:
            arranged.append("noise")
        lines = {"run": user_line(project), **plan.lines}
        if plan.loss is not None:
            lines["loss"] = user_line(project, plan.loss.op.traceback)
        recorder.writer.log(
            "run",
            run=self.index,
            key=recorder.keys.take(plan.mode),
            lines=lines,
            arranged=arranged,
            host_random=notes.host_state != randomness.host_state(),
            variables={
                name: self._variables.describe(name, project, notes.sources, self._fetch)
                for name in self._state
            },
            start=self._state,
        )

    def end(self, **fields: Array) -> None:
        if self.index is not None:
            drew = notes_on(self._plan.graph).host_state != randomness.host_state()
            self._recorder.writer.log("end", run=self.index, host_random=drew, **fields)

    def release(self) -> None:
        self._state = {}
