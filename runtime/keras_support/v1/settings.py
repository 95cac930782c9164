"""Run settings that a program passes around or reads, and so are more than callback arguments."""

import dataclasses
from typing import Any

import tensorflow as tf

from .._core.task import current_task
from ..callbacks.checkpoints import Checkpoint
from ..callbacks.summaries import Summaries


@dataclasses.dataclass
class RunSettings:
    """Where and how often a model saves and logs, and which worker this is."""

    model_dir: str | None = None
    tf_random_seed: int | None = None
    save_summary_steps: int | None = 100
    save_checkpoints_steps: int | None = None
    save_checkpoints_secs: float | None = 600
    keep_checkpoint_max: int | None = 5
    keep_checkpoint_every_n_hours: float | None = 10000
    log_step_count_steps: int | None = 100

    @classmethod
    def among(cls, *args: Any, **options: Any) -> "RunSettings":
        """The settings among `options`, which may also hold those that TF1 had for its session."""
        for name in ("session_config", "device_fn", "protocol", "session_creation_timeout_secs"):
            options.pop(name, None)
        return cls(*args, **options)

    def replace(self, **changes: Any) -> "RunSettings":
        if changes.get("save_checkpoints_secs"):
            changes.setdefault("save_checkpoints_steps", None)
        return dataclasses.replace(self, **changes)

    def attach_to(self, model: Any, model_dir: str | None = None, **checkpointing: Any) -> None:
        """Give `model` its checkpoints and summaries, and seed what it draws from now on."""
        if self.tf_random_seed is not None:
            tf.random.set_seed(self.tf_random_seed)
            model.seed_initializers(self.tf_random_seed)
        checkpoint = Checkpoint(
            model_dir or self.model_dir,
            max_to_keep=self.keep_checkpoint_max,
            every_secs=self.save_checkpoints_secs,
            every_steps=self.save_checkpoints_steps,
            keep_every_n_hours=self.keep_checkpoint_every_n_hours,
            **checkpointing,
        )
        model.attach(
            checkpoint, Summaries(None, self.save_summary_steps, self.log_step_count_steps)
        )
        model.run_settings = self.replace(model_dir=checkpoint.directory)

    @property
    def is_chief(self) -> bool:
        return current_task().is_chief

    @property
    def task_type(self) -> str:
        return current_task().type

    @property
    def task_id(self) -> int:
        return current_task().index

    @property
    def global_id_in_cluster(self) -> int:
        return current_task().worker_index

    @property
    def num_worker_replicas(self) -> int:
        return current_task().num_workers

    @property
    def num_ps_replicas(self) -> int:
        return 0

    @property
    def master(self) -> str:
        """This task's address; empty for a process alone, or an evaluator."""
        task = current_task()
        trains = task.type != "evaluator" and sum(map(len, task.cluster.values())) > 1
        return f"grpc://{task.cluster[task.type][task.index]}" if trains else ""

    @property
    def evaluation_master(self) -> str:
        return ""

    @property
    def cluster_spec(self) -> tf.train.ClusterSpec:
        return tf.train.ClusterSpec(current_task().cluster)


def settings_of(model: Any) -> RunSettings:
    """The settings that were attached to `model`, or else the defaults with its directory."""
    attached: RunSettings | None = getattr(model, "run_settings", None)
    return attached or RunSettings(model.checkpoint.directory)
