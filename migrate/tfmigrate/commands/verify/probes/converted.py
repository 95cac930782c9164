"""The probe in the converted program. It listens to the hooks that keras_support declares."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
from typing import Any, Iterator

from . import accelerators, exports
from .converted_loops import LoopProbe
from .converted_runs import FollowedInference, FollowedTraining
from .converted_steps import Follower
from .converted_tracing import Tracer
from .job import Job
from .patching import Function, after_import, tf
from .randomness import SEED, Noise
from .recording import Writer

HOOKS_VERSION = 1
_FIRST_WITH_HOOKS = [0, 2]


class Probe:
    def __init__(self, follower: Follower, exporting: Function) -> None:
        self._follower, self.tracer = follower, Tracer(follower)
        self.hooks: dict[str, Function] = {
            "seed": self._seed,
            "shuffles_arrays": self._shuffles_arrays,
            "initialized": self.tracer.initialized,
            "detaching": self.tracer.detaching,
            "copying": self.tracer.copying,
            "outputs": self.tracer.outputs,
            "gradients": self.tracer.gradients,
            "optimizer": self.tracer.optimizer,
            "step_traced": self.tracer.step_traced,
            "fitting": self._fitting,
            "exporting": exporting,
            "sharing": self._sharing,
            "training": functools.partial(FollowedTraining, follower),
            "inference": functools.partial(FollowedInference, follower),
            "fed_step": LoopProbe(follower, self.tracer).fed_step,
        }

    def check_release(self, imported: Any) -> None:
        support = sys.modules[imported.__name__]  # A pointer to it puts the package in its place.
        version = getattr(support, "__version__", "0.1.0")
        if list(map(int, version.split(".")[:2])) < _FIRST_WITH_HOOKS:
            self._refuse(support)

    def listen(self, hooks: Any) -> None:
        support = sys.modules[hooks.__name__.rsplit(".", 2)[0]]
        if hooks.VERSION != HOOKS_VERSION:
            self._refuse(support)
        job, writer = self._follower.job, self._follower.writer
        facts = accelerators.configure(tf, job, writer)
        keras = importlib.import_module("keras")
        writer.log("runtime", keras=keras.__version__, **facts)
        self.tracer.support, self.tracer.hooks = support, hooks
        hooks.listen(**self.hooks)

    def _refuse(self, support: Any) -> None:
        folder, project = os.path.dirname(support.__file__), self._follower.job.project
        self._follower.writer.log(
            "other release",
            folder=folder[len(project) + 1 :] if folder.startswith(project + os.sep) else folder,
            version=getattr(support, "__version__", "0.1.0"),
        )
        self._follower.writer.stop()

    def _seed(self, drawn: int, asked_by: str = "") -> int:
        self._follower.seeds_asked += bool(asked_by) and "keras_support" not in asked_by
        return SEED

    def _shuffles_arrays(self) -> bool:
        self._follower.noise.used.add("array shuffle")
        return False

    def _sharing(self, kind: str, is_sharded: bool) -> bool:
        self._follower.writer.log("sharing", kind=kind)
        self._follower.is_sharded = is_sharded
        return self._follower.job.one_batch

    @contextlib.contextmanager
    def _fitting(self) -> Iterator[None]:
        self._follower.keys.in_training = True
        try:
            yield
        finally:
            self._follower.keys.in_training = False


def install(job: Job, writer: Writer, noise: Noise) -> None:
    follower = Follower(job, writer, noise)
    probe = Probe(follower, exports.install(job.project, writer, follower.keys).exporting)
    noise.switch, noise.shares_seeds = probe.tracer.switch, probe.tracer.in_fed_model
    after_import("keras", probe.tracer.patch_keras)
    after_import("keras_support", probe.check_release)
    after_import("keras_support._core.hooks", probe.listen)
