"""Measures how far a step of the original differs from itself, where nothing of meaning changes.

The step is taken again with its weights nudged in their last digits and its long sums rounded
otherwise, and with its races ending either way. A spread is the largest such difference in a
tensor, over its largest magnitude; for a gradient, in norm.
"""

from __future__ import annotations

import collections
import contextlib
import math
import time
from typing import Any, Callable

import numpy as np

from . import graphs, legacy_state, rows, tensors
from .bounds import PATIENCE
from .legacy_plans import Plan
from .legacy_state import State
from .legacy_sums import Drift
from .legacy_tables import LARGE
from .patching import tf
from .recording import Array, Entry

# Takes the step with these values of variables, and these more feeds.
Take = Callable[[Entry, Entry], Entry]

# The size of a nudge, by the type in which a weight is used. Rounding builds up within a sum, and
# a nudge that is too small would seldom cross the kinks that rounding does.
_NUDGES = {"float64": 2.0**-49, "float32": 2.0**-20, "float16": 2.0**-10, "bfloat16": 2.0**-7}
_SIGNS = 10_007  # A prime, so that the pattern does not line up with a weight's rows.
_NEGLIGIBLE = 2e-6
_CALM = 2e-5
_REMEMBERED = 3


class Spread:
    """Of the steps of one kind. It is measured in the first, and then ever more seldom."""

    def __init__(self) -> None:
        self._steps, self._next = 0, 1
        self._drift = 0.0  # In the step that was measured last.
        self._latest: collections.deque[dict[str, float]] = collections.deque(maxlen=_REMEMBERED)

    def is_due(self) -> bool:
        """Call this once for each step."""
        self._steps += 1
        return self._steps >= self._next

    def is_outgrown_by(self, drift: Drift) -> bool:
        return drift.largest > 2 * self._drift

    def known(self) -> dict[str, float]:
        """By "loss", "gradient:NAME", "output:NAME", "change:NAME" and, unscaled, "metric:NAME"."""
        return _largest(self._latest)

    def measure(
        self, plan: Plan, state: State, step: Entry, unsaved: Any, take: Take, drift: Drift
    ) -> None:
        """`step` has just been taken from `state` and `unsaved`. What it did stays done."""
        started, self._drift = time.monotonic(), drift.largest
        trials, races = _Trials(plan, state, step, unsaved, take), plan.races()
        found = [{f"change:{state.variables.name_of(op)}": 1.0 for op in races.overwritten}]
        with plan.retakes.keeping_unsaved(state):
            # A program may check its weights, and refuse nudged ones.
            with contextlib.suppress(tf.errors.OpError):
                found += [trials.raced({}), trials.raced(step["changes"])] if races.open else []
                found += [trials.nudged(2 * self._steps + each, drift) for each in (0, 1)]
            trials.undo()
        self._latest.append({key: x for key, x in _largest(found).items() if x > _NEGLIGIBLE})
        typical = np.median([x for x in _largest(found[-2:]).values() if x] or [0])
        slow = time.monotonic() - started > PATIENCE / 2
        self._next = self._steps * (8 if typical < _CALM or slow else 2)


def _largest(tables: Any) -> dict[str, float]:
    found: dict[str, float] = {}
    for table in tables:
        found.update({key: max(value, found.get(key, 0)) for key, value in table.items()})
    return found


class _Trials:
    def __init__(self, plan: Plan, state: State, step: Entry, unsaved: Any, take: Take) -> None:
        self._plan, self._state, self._step = plan, state, step
        self._unsaved, self._take = unsaved, take
        self._weights = [name for name in state.values if self._may_nudge(name)]
        written = [x for x in self._names(plan.retakes.written) if x not in state.tables]
        self._start = state.before(step["changes"])
        self._start.update({x: rows.whole(state.values[x]) for x in [*written, *self._weights]})
        trained = state.variables.is_trainable
        self._statistics = [x for x in written if not any(map(trained, self._owners(x)))]

    def _names(self, ops: Any) -> list[str]:
        return [x for x in map(self._state.variables.name_of, ops) if x and x in self._state.values]

    def _owners(self, name: str) -> list[str]:
        """The variable itself, and any whose slot it may be."""
        parts = name.split("/")
        spans = ("/".join(parts[i:j]) for j in range(len(parts) + 1) for i in range(j))
        return [x for x in spans if x in self._state.values]

    def _may_nudge(self, name: str) -> bool:
        value, op = self._state.values[name], self._state.variables.parts[name][0].op
        ops = self._plan.retakes.ops
        is_table = value.size >= LARGE and any(
            "Gather" in x.type for x, _ in graphs.readers(op, ops)
        )
        is_weight = self._state.variables.is_trainable(name) and value.dtype.name in _NUDGES
        return is_weight and value.size > 1 and op in ops and not is_table

    def nudged(self, seed: int, drift: Drift) -> dict[str, float]:
        used = max([0, *(_NUDGES.get(x, 0) for x in graphs.layer_types(self._plan.retakes.ops))])
        generator, values = np.random.RandomState(seed), {}
        for name in self._weights:
            value = self._state.values[name]
            signs = generator.choice([-1, 1], min(value.size, _SIGNS))
            factors = 1 + max(used, _NUDGES[value.dtype.name]) * signs
            values[name] = value * np.resize(factors.astype(value.dtype), value.shape)
        feeds = drift.feeds(generator, self._state)
        found = self._differences(values, feeds, self._statistics) if values or feeds else {}
        # One number may come out the same by chance, all the more if it has few digits.
        single = [f"output:{name}" for name, x in self._step["outputs"].items() if _is_single(x)]
        # A batch norm keeps the statistics of its kernel, which no feed moves.
        kept = {f"change:{name}": drift.largest for name in self._statistics}
        least = max(used / 2, drift.largest / 4)
        return _largest([found, kept, dict.fromkeys(["loss", *single], least)])

    def raced(self, ending: Entry) -> dict[str, float]:
        """The step in which every read that is in a race sees the changes `ending`."""
        plan, state, affected = self._plan, self._state, self._plan.races().affected
        after = {name: rows.over(state.values[name], None, x) for name, x in ending.items()}
        feeds = state.feeds(plan.races().open, after)
        names = self._names(map(graphs.written_variable, affected))
        found = self._differences({}, feeds, [x for x in names if x not in state.tables])
        outputs = {f"output:{name}" for name, x in plan.outputs.items() if x.op in affected}
        return {key: x for key, x in found.items() if key in outputs or key.startswith("change:")}

    def _differences(self, values: Entry, feeds: Entry, watched: list[str]) -> dict[str, float]:
        state, step = self._state, self._step
        legacy_state.assign(state.fetch, self._unsaved)
        nudged = {name: rows.whole(value) for name, value in values.items()}
        state.write({**self._start, **nudged}, self._plan.retakes.accesses)
        other = self._take(values, feeds)
        found = {f"output:{x}": _apart(y, other["outputs"][x]) for x, y in step["outputs"].items()}
        for name, value in step["metrics"].items():  # A mean may be near zero, so it is no scale.
            scale = max(np.abs(x).max(initial=0) for x in (value, other["metrics"][name]))
            found[f"metric:{name}"] = _apart(value, other["metrics"][name]) * float(scale)
        if step["loss"] is not None:
            found["loss"] = _apart(np.array(step["loss"]), np.array(other["loss"]))
        for name, gradients in step["gradients"].items():
            pairs = zip(gradients, other["gradients"][name])
            found[f"gradient:{name}"] = max(_turned(x["values"], y["values"]) for x, y in pairs)
        for name, value in state.variables.read(state.fetch, watched).items():
            before = state.values[name]
            after = rows.over(before, None, step["changes"].get(name))
            if before.dtype.kind == "f":
                found[f"change:{name}"] = _apart(after - before, value - before)
        return found

    def undo(self) -> None:
        self._state.write({**self._start, **self._step["changes"]}, self._plan.retakes.accesses)


def _is_single(value: Array) -> bool:
    return bool(value.size == 1 and value.dtype.kind == "f")


def _turned(first: Array, second: Array) -> float:
    """In norm, since a kink that is crossed moves a few elements of a gradient very far."""
    if first.shape != second.shape:
        return 0.0
    found = tensors.norm_apart(first, second)
    return found if math.isfinite(found) else 0.0


def _apart(first: Array, second: Array) -> float:
    """Of whole numbers, the share that differ."""
    if first.shape != second.shape or not first.size or first.dtype.kind not in "fiub":
        return 0.0
    if first.dtype.kind != "f":
        return float(np.mean(first != second))
    with np.errstate(all="ignore"):
        size = max(float(np.abs(first).max()), float(np.abs(second).max()))
        distance = float(np.abs(first - second).max())
    return distance / size if size and math.isfinite(distance) else 0.0
