"""Records the steps of a TF1 session, by fetching more than the program asks for."""

from __future__ import annotations

import dataclasses
import sys
from typing import Any, Callable

import numpy as np

from . import graphs, legacy_inputs, randomness, rows
from .bounds import Bounds
from .job import Job
from .legacy_tables import LARGE, TableChanges, TableWatch
from .legacy_variables import Fetch, Variables
from .patching import user_line
from .recording import LOOP, TRAIN, Array, Entry, RunKeys, Writer


@dataclasses.dataclass
class Gradients:
    """One differentiation: its loss, and each gradient with the op of its variable."""

    loss: Any
    pairs: list[tuple[Any, Any]]

    def is_among(self, ops: set[Any]) -> bool:
        return any(op and getattr(x, "values", x).op in ops for op, x in self.pairs)


@dataclasses.dataclass
class Notes:
    """What was seen while a graph was built."""

    switch: Any = None
    has_input: bool = False
    gradients: list[Gradients] = dataclasses.field(default_factory=list)
    optimizers: list[tuple[Any, str]] = dataclasses.field(default_factory=list)
    sources: dict[Any, Any] = dataclasses.field(default_factory=dict)
    plans: list[Plan] = dataclasses.field(default_factory=list)
    ancestors: dict[Any, set[Any]] = dataclasses.field(default_factory=dict)  # By fetches.


def notes_on(graph: Any) -> Notes:
    notes: Notes = getattr(graph, "_tfmigrate_notes", None) or Notes()
    graph._tfmigrate_notes = notes
    return notes


class Plan:
    """What to fetch with each step of one kind."""

    def __init__(
        self, mode: str, anchors: list[Any], inputs: Entry, loss: Any, outputs: Entry, fed: Any = ()
    ) -> None:
        self.mode, self.anchors = mode, {graphs.op_of(anchor) for anchor in anchors}
        self.graph = next(iter(self.anchors)).graph
        self.inputs, self.loss = inputs, loss
        self.outputs = {k: x for k, x in outputs.items() if graphs.is_plain(x, self.graph)}
        self.lines: dict[str, str] = {}
        self.ops = graphs.ancestors([*anchors, *([] if loss is None else [loss])], fed)
        self.gradients: list[tuple[str, list[tuple[Any, Any]]]] = []
        self.rates: list[Any] = []
        self.layers: Entry = {}
        self.tables: dict[str, TableWatch] = {}
        forward = self.ops if loss is None else graphs.ancestors([loss], fed)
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
            self._find_tables(variables)

    def _find_gradients(self, variables: Variables) -> None:
        tf = sys.modules["tensorflow"]
        for each in notes_on(self.graph).gradients:
            by_name: dict[str, list[tuple[Any, Any]]] = {}
            for op, gradient in each.pairs:
                name = variables.name_of(op)
                values = gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient
                if name and values.op in self.ops and graphs.is_plain(values, self.graph):
                    by_name.setdefault(name, []).append((op, gradient))
            self.gradients += by_name.items()

    def _find_tables(self, variables: Variables) -> None:
        """Large variables with sparse gradients, and their slots."""
        sparse = [x for x, pieces in self.gradients if hasattr(pieces[0][1], "indices")]
        for name, (first, *others) in variables.parts.items():
            is_large = not others and np.prod(variables.shape(name)) >= LARGE
            if is_large and any(rows.belongs_to(name, weight) for weight in sparse):
                with self.graph.as_default(), self.graph.name_scope("tfmigrate/"):
                    self.tables[name] = TableWatch(first)

    def _find_rates(self) -> None:
        tf = sys.modules["tensorflow"]
        self.rates = graphs.applied_rates(self.ops, self.graph)
        optimizers = notes_on(self.graph).optimizers
        lines = {line for _, line in optimizers}
        if len(lines) == 1:
            self.lines["optimizer"] = lines.pop()
        for optimizer, _ in optimizers:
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
        # NumPy's or Python's generator may no longer be where the converted program's is.
        self.generators_drifted = False


class Run:
    """Steps in one session. It is logged once the first of them has succeeded."""

    def __init__(self, recorder: Recorder, mode: str, plan: Plan, fetch: Fetch) -> None:
        self._recorder, self._mode, self._plan, self._fetch = recorder, mode, plan, fetch
        self._variables = Variables(plan.graph)
        self._unset = self._variables.unset(notes_on(plan.graph).sources) if mode == LOOP else []
        names = [name for name in self._variables.parts if name not in self._unset]
        self._state = self._variables.read(fetch, names)
        self.state_bytes = sum(value.nbytes for value in self._state.values())
        self._tables = {x: TableChanges(plan.tables[x], fetch) for x in names if x in plan.tables}
        self.index: int | None = None
        self._steps_left: int | None = None
        self._skipped = False
        self._generators = randomness.host_state()

    def step(self, run: Callable[[Entry], tuple[Any, Entry]], asked: set[Any]) -> Any:
        """Take a step of an Estimator, or tell it that its input has ended."""
        recorder = self._recorder
        if self._steps_left is None:
            trained = recorder.keys.steps_trained
            self._steps_left = recorder.bounds.steps_for(self._mode, trained, self.state_bytes)
            if not self._steps_left:
                recorder.writer.stop()
        if not self._steps_left:
            self.end(cut=True)
            ended = sys.modules["tensorflow"].errors.OutOfRangeError
            raise ended(None, None, "tfmigrate verify has seen enough steps.")
        self._steps_left -= 1
        return self.record(self._plan, run, asked)

    def skip(self) -> None:
        if self.index is None:
            self._begin()
        if not self._skipped:
            self.end(cut=True)
        self._skipped = True
        self._recorder.writer.step(self.index or 0, mode=TRAIN, skipped=True)

    def record(self, plan: Plan, run: Callable[[Entry], tuple[Any, Entry]], asked: set[Any]) -> Any:
        """`run` takes more fetches, and returns the program's own results and theirs."""
        outputs = {name: x for name, x in plan.outputs.items() if x.op in asked}
        result, values = run({**plan.fetches(), "outputs": outputs})
        if self.index is None:
            self._begin()
        gradients: dict[str, list[Entry]] = {}
        for (name, pieces), found in zip(plan.gradients, values["gradients"]):
            pairs = [(op, value) for (op, _), value in zip(pieces, found)]
            gradients.setdefault(name, []).append(self._variables.gradient(name, pairs))
        self._recorder.writer.step(
            self.index or 0,
            mode=plan.mode,
            inputs={name: np.asarray(value) for name, value in values["inputs"].items()},
            loss=float(np.sum(values["loss"][0])) if values["loss"] else None,
            outputs={name: np.asarray(value) for name, value in values["outputs"].items()},
            gradients=gradients,
            rates=sorted({float(rate) for rate in values["rates"] if np.size(rate) == 1}),
            layers={name: float(size) for name, size in values["layers"].items()},
            fragile=[name for name, flag in values["fragility"].items() if flag],
            changes=self._changes(gradients) if plan.mode == TRAIN else {},
            unscanned=[name for name, table in self._tables.items() if not table.scanned],
        )
        self._recorder.keys.steps_trained += plan.mode == TRAIN
        return result

    def _changes(self, gradients: dict[str, list[Entry]]) -> dict[str, Entry]:
        changes = {
            name: table.after_step(rows.in_gradient(name, gradients))
            for name, table in self._tables.items()
        }
        others = [name for name in self._state if name not in changes]
        for name, value in self._variables.read(self._fetch, others).items():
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
            key=recorder.keys.take(self._mode),
            unset=self._unset,
            lines=lines,
            arranged=arranged,
            host_random=recorder.generators_drifted,
            variables=self._variables.describe(self._state, project, notes.sources, self._fetch),
            start=self._state,
        )
        if self._mode == LOOP:  # From here on, the variables hold what the steps made of them.
            notes.sources = dict.fromkeys(notes.sources)

    def end(self, **fields: Array) -> None:
        if self.index is None:
            return
        # An input that draws as it is read is read ahead by varying amounts.
        if self._mode != LOOP and self._generators != randomness.host_state():
            self._recorder.generators_drifted = True
            fields["host_random"] = legacy_inputs.is_parallel(self._plan.graph)
        self._recorder.writer.log("end", run=self.index, **fields)

    def release(self) -> None:
        self._state = {}
