"""Notices when the original's own code asks for its role in a cluster. It runs in none."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from .patching import Function, after_import, user_line, wrap
from .recording import Writer

_OF_THE_ROLE = "task_type task_id is_chief cluster_spec num_worker_replicas num_ps_replicas"
_PASSING_ON = ("os", "collections.abc", "_collections_abc")


def watch(project: str, writer: Writer) -> None:
    def note() -> None:
        frame: Any = sys._getframe()
        while frame.f_globals["__name__"] in _PASSING_ON or _is_ours(frame):
            frame = frame.f_back
        if user_line(project, [(frame.f_code.co_filename, frame.f_lineno)]):
            writer.log("role")

    @wrap(type(os.environ), "__getitem__")
    def _(original: Function, environment: Any, name: Any) -> Any:
        if name == "TF_CONFIG":
            note()
        return original(environment, name)

    def asked(getter: Function, config: Any) -> Any:
        note()
        return getter(config)

    def patch(module: Any) -> None:
        for name in _OF_THE_ROLE.split():
            getter = getattr(module.RunConfig, name).fget
            setattr(module.RunConfig, name, property(functools.partial(asked, getter)))

    after_import("tensorflow_estimator.python.estimator.run_config", patch)


def _is_ours(frame: Any) -> bool:
    return os.path.dirname(str(frame.f_code.co_filename)) == os.path.dirname(__file__)
