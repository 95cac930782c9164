"""This process's place in the cluster, and its line to the others. Needs no TensorFlow."""

import atexit
import dataclasses
import json
import os
import sys

from .line import Line


@dataclasses.dataclass(frozen=True)
class Task:
    """This process's place in the cluster that TF_CONFIG describes."""

    type: str = "worker"
    index: int = 0
    cluster: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    @property
    def addresses(self) -> list[str]:
        """Those of the tasks that train, from the chief on."""
        return [*self.cluster.get("chief", []), *self.cluster.get("worker", [])]

    @property
    def trains(self) -> bool:
        return self.type in ("chief", "worker")

    @property
    def num_workers(self) -> int:
        return max(len(self.addresses), 1)

    @property
    def has_company(self) -> bool:
        """Whether another task reads the same data."""
        return self.num_workers > 1 or "evaluator" in self.cluster

    @property
    def worker_index(self) -> int:
        """Counts from the chief, which is 0."""
        chiefs = len(self.cluster.get("chief", []))
        return self.index + chiefs if self.type == "worker" else 0

    @property
    def workers_on_host(self) -> int:
        """How many workers have this one's host name, itself included."""
        hosts = [address.rpartition(":")[0] for address in self.addresses]
        known = self.trains and self.worker_index < len(hosts)
        return hosts.count(hosts[self.worker_index]) if known else 1

    @property
    def is_chief(self) -> bool:
        return self.type != "evaluator" and self.worker_index == 0


def current_task() -> Task:
    """What TF_CONFIG says, or said when the strategy was made. TF1's "master" is the chief."""
    return _joined[0] if _joined else _configured_task()


_joined: list[Task] = []


def _configured_task() -> Task:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
    except json.JSONDecodeError as error:
        raise ValueError(f"TF_CONFIG is not valid JSON ({error}). Correct or unset it.") from None
    task, jobs = config.get("task") or {}, config.get("cluster") or {}
    if not jobs:
        return Task()
    renamed = {"master": "chief"}
    cluster = {renamed.get(job, job): list(hosts) for job, hosts in jobs.items()}
    kind = task.get("type", "worker")
    return Task(renamed.get(kind, kind), int(task.get("index", 0)), cluster)


def join() -> Task:
    """Keep to the task that TF_CONFIG now names, whatever it says later."""
    _joined[:] = [current_task()]
    return _joined[0]


_lines: list[Line] = []


def open_line() -> Line | None:
    return _lines[0] if _lines else None


def connected_line() -> Line:
    """Wait for all workers to start, unless that is done. A program may change TF_CONFIG first."""
    task, line = current_task(), open_line()
    if line is None or (line.addresses, line.index) != (task.addresses, task.worker_index):
        _hang_up(farewell=True)
        _lines[:] = [Line(task.addresses, task.worker_index)]
    return _lines[0]


def _hang_up(farewell: bool) -> None:
    for line in _lines:
        line.close(farewell)


# Python sets `last_value` for an exception that nothing has caught.
atexit.register(lambda: _hang_up(farewell=not hasattr(sys, "last_value")))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _hang_up(farewell=False))
