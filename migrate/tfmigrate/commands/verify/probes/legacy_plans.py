"""What is known of a TF1 graph, and what to fetch with each kind of step in it."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from . import graphs, legacy_inputs, legacy_sums, rows
from .legacy_races import Races
from .legacy_restarts import RestartRace
from .legacy_retakes import Retakes
from .legacy_state import Access
from .legacy_tables import LARGE, TableWatch
from .legacy_variables import Variables
from .patching import tf
from .recording import TRAIN, Entry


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
    prediction_inputs: Entry | None = None
    gradients: list[Gradients] = dataclasses.field(default_factory=list)
    optimizers: list[tuple[Any, str]] = dataclasses.field(default_factory=list)
    accesses: dict[Any, Access] = dataclasses.field(default_factory=dict)  # By a variable's op.
    sources: dict[Any, Any] = dataclasses.field(default_factory=dict)
    plans: list[Plan] = dataclasses.field(default_factory=list)
    # By fetches: the ops that they run, and the race among those.
    calls: dict[Any, tuple[set[Any], RestartRace]] = dataclasses.field(default_factory=dict)


def notes_on(graph: Any) -> Notes:
    notes: Notes = getattr(graph, "_tfmigrate_notes", None) or Notes()
    graph._tfmigrate_notes = notes
    return notes


class Plan:
    """What to fetch with each step of one kind."""

    def __init__(
        self,
        mode: str,
        anchors: list[Any],
        inputs: Entry,
        loss: Any,
        outputs: Entry,
        fed: Any = (),
        metrics: Entry | None = None,
    ) -> None:
        """`metrics` has the updates of an evaluation's metrics, most of which give the value."""
        self.mode, self.anchors = mode, {graphs.op_of(anchor) for anchor in anchors}
        self.graph = next(iter(self.anchors)).graph
        self.inputs, self.loss = inputs, loss
        self.outputs = {k: x for k, x in outputs.items() if graphs.is_plain(x, self.graph)}
        self.metrics = {
            name: x
            for name, x in (metrics or {}).items()
            if isinstance(x, tf.Tensor) and x.dtype.is_floating and graphs.is_plain(x, self.graph)
        }
        self.lines: dict[str, str] = {}
        self.ops = graphs.ancestors([*anchors, *([] if loss is None else [loss])], fed)
        self.gradients: list[tuple[str, list[tuple[Any, Any]]]] = []
        self.rates: list[Any] = []
        self.layers: Entry = {}
        self.tables: dict[str, TableWatch] = {}
        forward = self.ops if loss is None else graphs.ancestors([loss], fed)
        with self.graph.name_scope("tfmigrate/"):
            self.fragility = graphs.fragility(forward, self.graph)
            self.sums = legacy_sums.watched(forward, self.graph)
            variables = Variables(self.graph)
            for name, parts in variables.parts.items():
                size = graphs.layer_size(parts[0].op.outputs[0], forward)
                if size is not None and len(parts) == 1:
                    self.layers[name] = size
        if mode == TRAIN:
            self._find_gradients(variables)
            self._find_rates()
            self._find_tables(variables)
        with self.graph.as_default():
            targets = [*anchors, *self.metrics.values(), *([] if loss is None else [loss])]
            self.retakes = Retakes(
                targets, list(inputs.values()), list(fed), notes_on(self.graph).accesses
            )
        self.writes = any(map(variables.name_of, self.retakes.written))
        self._random_input: bool | None = None
        self._races: Races | None = None
        self.steps = 0  # Those recorded so far.

    def _find_gradients(self, variables: Variables) -> None:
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
        self.rates = graphs.applied_rates(self.ops, self.graph)
        optimizers = notes_on(self.graph).optimizers
        lines = {line for _, line in optimizers}
        if len(lines) == 1:
            self.lines["optimizer"] = lines.pop()
        for optimizer, _ in optimizers:
            rate = vars(optimizer).get("learning_rate")  # Where hand-written ones tend to keep it.
            if isinstance(rate, tf.Tensor) and rate.op in self.ops:
                self.rates += [rate] if graphs.is_plain(rate, self.graph) else []

    def has_random_input(self) -> bool:
        if self._random_input is None:
            self._random_input = legacy_inputs.unrepeatable(self.graph, list(self.inputs.values()))
        return self._random_input

    def races(self) -> Races:
        """Ask only once the step's updates have been put in order."""
        if self._races is None:
            gradients = [getattr(x, "values", x) for _, each in self.gradients for _, x in each]
            first = [*gradients, *([] if self.loss is None else [self.loss])]
            self._races = Races(self.retakes.ops, first)
        return self._races

    def fetches(self) -> Entry:
        return {
            "loss": [] if self.loss is None else [self.loss],
            "gradients": [[gradient for _, gradient in pieces] for _, pieces in self.gradients],
            "rates": self.rates,
            "metrics": self.metrics,
            "layers": self.layers,
            "fragility": self.fragility,
        }
