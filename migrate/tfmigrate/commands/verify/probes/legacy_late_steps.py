"""Tries a training step with the step counters moved on, since few steps are really taken."""

from __future__ import annotations

import math
import re
import time
from typing import Any, Callable

import numpy as np

from . import boundaries, graphs, rows
from .bounds import DEFAULT_STEPS, PATIENCE
from .job import Job
from .legacy_plans import Plan
from .legacy_state import State
from .patching import tf
from .recording import Entry, Writer

_COUNTS = re.compile(r"step|epoch|iter", re.IGNORECASE)
_MOST_KINDS = 8


def counters(plan: Plan, state: State, changes: dict[str, Entry]) -> list[str]:
    """The variables that count steps, judging by the `changes` that one has just made."""
    found = []
    for name, value in state.values.items():
        if value.ndim or value.dtype.kind not in "if" or value.itemsize < 4:
            continue
        rise = changes[name]["values"] - value if name in changes else 0
        is_read = state.variables.parts[name][0].op in plan.retakes.ops
        whole = value.dtype.kind == "i"
        if rise == 1 or (whole and (rise > 0 or (is_read and _COUNTS.search(name)))):
            found.append(name)
    return found


class LateSteps:
    def __init__(self, job: Job, writer: Writer) -> None:
        self._job, self._writer = job, writer
        self._tried: list[Any] = []
        self.last_step: int | None = None  # At which the program means to stop.

    def try_out(
        self, plan: Plan, state: State, names: list[str], most: int, take: Callable[[], Entry]
    ) -> Entry | None:
        """Record the steps that `take` gives with the counters `names` moved, and undo each.

        Returns where they are, unless there is nothing to move or the like has been tried.
        """
        ops = [state.variables.parts[name][0].op for name in names]
        edges = {n for op in ops for n in boundaries.boundaries(op.outputs[0], plan.retakes.ops)}
        kind = sorted(op.name for op in plan.retakes.written), sorted(edges)
        if not names or kind in self._tried or len(self._tried) >= _MOST_KINDS:
            return None
        self._tried.append(kind)
        if not plan.retakes.possible:
            self._writer.log("no late steps")
            return None
        now = int(max(state.values[name] for name in names))
        varies = any(graphs.readers(op, plan.retakes.ops) for op in ops)
        points = boundaries.late_points(now, self.last_step, edges, varies)
        asked = [n for n in self._job.late_points[:most] if n > now]
        title, marks = f"late-{len(self._tried)}", state.marks()
        started, fewest = (
            time.monotonic(),
            len(asked) + max(2, (self._job.steps or DEFAULT_STEPS) // 2),
        )
        for done, point in enumerate(dict.fromkeys([*asked, *points[:most]])):
            if done >= fewest and time.monotonic() - started > PATIENCE:
                self._writer.log("few late steps")
                break
            with plan.retakes.keeping_unsaved(state):
                step = _at(point, names, plan, state, marks, take)
            if step is not None:
                self._writer.step(title, point=point, **step)
        return {"run": title, "counters": names, "boundaries": sorted(edges), "now": now}


def _at(
    point: int, names: list[str], plan: Plan, state: State, marks: Any, take: Callable[[], Entry]
) -> Entry | None:
    """None if the original cannot take a sound step there, as past the end of its schedule."""
    moved = {name: rows.whole(np.array(point, state.values[name].dtype)) for name in names}
    back = state.before(moved)
    state.write(moved, plan.retakes.accesses)
    state.advance(moved)
    try:
        step: Entry | None = take()
    except tf.errors.OpError:
        step = None
    changes = state.changes_since(marks)
    state.write({**state.before(changes), **back}, plan.retakes.accesses)
    state.advance(back)
    floats = (x["values"] for x in changes.values() if x["values"].dtype.kind == "f")
    if (
        step is None
        or math.isnan(step["loss"] or 0)
        or not all(np.isfinite(x).all() for x in floats)
    ):
        return None
    return {**step, "changes": changes}
