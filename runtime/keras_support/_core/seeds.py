"""Seeds that are new in each run and the same on all workers. Needs no TensorFlow.

Each follows from the run's seed, the line that asks, and how often that line has asked. So it takes
no communication, and a worker that alone asks for some stays in step with the others.
"""

import collections
import dataclasses
import functools
import hashlib
import os
import random
import secrets
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .task import current_task


@dataclasses.dataclass
class _Seeds:
    base: int | None = secrets.randbits(31)  # None while it waits for the cluster to be named.
    job: str = ""  # Takes the place of `base` for all that an evaluator must draw alike.
    trainings: int = 0
    forks: int = 0
    lineage: str = ""  # Which child of the worker's own process this is.
    for_inputs: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    for_others: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


_seeds = _Seeds()
_unseeded: dict[str, Callable[[int], None]] = {}  # Global generators that the program left alone.


def _next(
    counts: collections.Counter[str],
    caller: FrameType | None,
    bits: int = 31,
    most: int = sys.maxsize,
) -> int:
    site = f"{caller.f_code.co_name}:{caller.f_lineno}" if caller else ""
    counts[site] = min(counts[site] + 1, most)
    base = _seeds.base if counts is _seeds.for_inputs else _seeds.job or _seeds.base
    key = f"{base}:{_seeds.lineage}:{_seeds.trainings}:{site}:{counts[site]}"
    return int.from_bytes(hashlib.sha256(key.encode()).digest(), "big") >> max(256 - bits, 0)


def for_input(caller: FrameType) -> int:
    return _next(_seeds.for_inputs, caller)


def for_op(caller: FrameType) -> int:
    """TensorFlow keeps a kernel for each seed, which draws on. So one line gets only so many."""
    return _next(_seeds.for_others, caller, most=64)


def fresh_seed() -> int:
    """A new seed that all workers share, in the place of the clock or the process's id."""
    return _next(_seeds.for_others, sys._getframe(1))


def restart_seeds(trained: bool) -> None:
    """Called when a model has used an input, which one worker alone may have made."""
    _seeds.for_inputs.clear()
    if trained:
        _seeds.trainings += 1
        _seeds.for_others.clear()


def start_from(base: int | None) -> None:
    """Set the run's seed. With None, every run draws the same until it is set.

    An evaluator starts when it likes and cannot ask for it, so all then go by their addresses.
    """
    task = current_task()
    _seeds.job = " ".join(task.addresses) if "evaluator" in task.cluster else ""
    was_fixed, _seeds.base = _seeds.base is None, base
    for seed in _unseeded.values() if was_fixed else ():
        seed(fresh_seed())


def _caller_outside(package: str) -> FrameType:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == package:
        frame = frame.f_back
    return frame


def numpy_entropy(bits: int) -> int:
    return _next(_seeds.for_others, _caller_outside("numpy"), bits)


def share_global(module: Any) -> None:
    """Seed the generator behind `random` or `numpy.random`, now and whenever it is given None."""
    own = _unseeded[module.__name__] = module.seed

    @functools.wraps(own)
    def seed(*args: Any, **kwargs: Any) -> Any:
        if all(each is None for each in (*args[:1], kwargs.get("a"), kwargs.get("seed"))):
            return own(_next(_seeds.for_others, sys._getframe(1)))
        _unseeded.pop(module.__name__, None)
        return own(*args, **kwargs)

    module.seed = seed
    own(_next(collections.Counter(), None) + (module is random))


def share_python_generators() -> None:
    own = random.Random.seed

    @functools.wraps(own)
    def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        caller = _caller_outside("random")
        # Temporary files must get different names.
        if a is None and caller.f_globals.get("__name__") != "tempfile":
            a = _next(_seeds.for_others, caller, 128)
        own(generator, a, version)

    random.Random.seed = seed  # type: ignore[assignment, method-assign]
    share_global(random)
    if hasattr(os, "register_at_fork"):  # Python gives a child a new state of its own.
        os.register_at_fork(after_in_child=random.seed)


def _count_fork() -> None:
    _seeds.forks += 1


def _enter_child() -> None:
    _seeds.lineage += f"/{_seeds.forks}"


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_fork, after_in_child=_enter_child)
