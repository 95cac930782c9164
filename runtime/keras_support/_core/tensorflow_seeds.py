"""Gives a seed that workers share to what TensorFlow would draw for their data without one.

This is imported while TensorFlow is, so it asks for the rest of the package only when it is used.
"""

import re
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import seeds
from .task import current_task

GetSeed = Callable[[Any], Any]

_PASSING_ON = re.compile(rf"tensorflow\b|{re.escape(__name__)}$")
# Their functions choose rows. One of `map` only changes them, so workers may differ in it.
_CHOOSING = ("Dataset_filter", "Dataset_flat_map", "Dataset_interleave", "Dataset_take_while")


def _caller() -> FrameType:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return next(x for x in frames if not _PASSING_ON.match(x.f_globals.get("__name__", "")))


def of_datasets(get_seed: GetSeed) -> GetSeed:
    def shared(seed: Any) -> Any:
        if seed is not None or current_task().num_workers == 1:
            return get_seed(seed)
        from .._private import internals
        from . import hooks

        # A FedModel seeds the shuffles of its own trace, anew for each pass.
        if internals.global_seed() is not None or hasattr(internals.current_graph(), "model"):
            return get_seed(None)
        return get_seed(hooks.observer.seed(seeds.for_input(_caller())))

    return shared


def of_ops(get_seed: GetSeed) -> GetSeed:
    """For those that run at once, as synthetic data does, or that choose a dataset's rows."""

    def shared(seed: Any) -> Any:
        found = get_seed(seed)
        if found[0] is not None or not current_task().has_company:
            return found
        from .._private import internals
        from . import step

        graph = internals.current_graph()
        if graph is None:
            return get_seed(seeds.for_op(_caller()))
        # A FedModel restarts its datasets, which would then choose the same rows in each pass.
        chooses = getattr(graph, "name", "").startswith(_CHOOSING) and step.running_step() is None
        return get_seed(seeds.for_input(_caller())) if chooses else found

    return shared
