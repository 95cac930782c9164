"""Takes the place of the server that a program started for its cluster."""

import json
import os
from typing import Any

import tensorflow as tf

from .._core import cluster as clusters
from .._core.task import current_task


class ClusterMember:
    """Tells the strategy which task this process is. The strategy starts the only server."""

    target = ""

    def __init__(self, cluster: Any, job_name: str | None = None, task_index: int | None = None):
        jobs = tf.train.ClusterSpec(getattr(cluster, "cluster", cluster)).as_dict()
        job_name = job_name or getattr(cluster, "job_name", None) or next(iter(jobs))
        index = getattr(cluster, "task_index", 0) if task_index is None else task_index
        self.is_parameter_server = job_name == "ps"
        trainers = [address for job in jobs if job != "ps" for address in jobs[job]]
        if len(trainers) < 2 or self.is_parameter_server or current_task().cluster:
            return
        if job_name not in ("chief", "master", "worker", "evaluator"):
            raise ValueError(f"The job {job_name!r} must be called 'worker' to train in a cluster.")
        config = json.dumps({"cluster": jobs, "task": {"type": job_name, "index": int(index)}})
        if clusters.multi_worker_strategy.cache_info().currsize:
            raise RuntimeError(
                "The strategy was made before this process named its cluster, so it would train "
                f"alone. Name the cluster first, or start the process with TF_CONFIG='{config}'"
            )
        os.environ["TF_CONFIG"] = config

    def start(self) -> None:
        """The strategy starts when the program first asks for it."""

    def join(self) -> None:
        if not self.is_parameter_server:
            raise RuntimeError(
                "A worker no longer waits for a client's graph. Have it run the training itself."
            )
        clusters.leave_as_parameter_server()
