"""Checkpoints in TF1's format and under TF1's names, so either program resumes from the other."""

import functools
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import cluster, meetings, step, variables
from .._core.checkpoint_files import (
    CheckpointFiles,
    assign_stored,
    open_checkpoint,
    read_stored,
    unclaimed,
)
from .._core.checkpoint_names import stored_names
from .._core.meetings import Company
from .._core.task import current_task
from .._core.weights import OPTIONAL, weight_name
from .._engine import lending
from .._engine import model as _model  # noqa: F401  # Lets `load_model` find canned models too.
from .._engine.weights_file import Loaded


class _AllTrainable:
    """What a path means as a warm start. A `WarmStart` chooses among the weights."""

    def __init__(self, path: str) -> None:
        self.path = path

    @functools.cached_property
    def reader(self) -> Any:
        return open_checkpoint(self.path)

    def key_for(self, name: str, trainable: bool) -> str | None:
        return name if trainable else None

    def value_for(self, name: str, trainable: bool) -> Any:
        return read_stored(self.reader, name, self.path) if trainable else None


def _index_of(path: str | None) -> bytes:
    if path is None or not tf.io.gfile.exists(f"{path}.index"):
        return b""
    with tf.io.gfile.GFile(f"{path}.index", "rb") as file:
        return bytes(file.read())


class Checkpoint(keras.callbacks.Callback):
    """Keeps a model and its directory in step: restores before each run, and saves in training.

    The chief alone writes, so all workers must be able to read the directory. Each of the
    attribute `listeners` has `on_checkpoint(step)` called after a save, and any
    `before_save(step)` ahead of it.

    Args:
        directory: The model directory, which TF1 may have written. By default, a temporary one.
        max_to_keep: How many of its own checkpoints stay. Those of TF1 always do.
        every_secs: How often to save, besides at the end of training.
        every_steps: The same in steps, which then counts in the place of the time.
        keep_every_n_hours: How often one is kept for good.
        warm_start_from: A path or a `WarmStart`, for as long as the directory has no checkpoint.

    Methods: restore, save

    Example:
        model.attach(Checkpoint("runs", every_steps=50))
        model.fit(data.repeat(), steps_per_epoch=model.steps_until(100))
    """

    basename = "model.ckpt"

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        max_to_keep: int | None = 5,
        every_secs: float | None = 600,
        every_steps: int | None = None,
        keep_every_n_hours: float | None = 10000,
        warm_start_from: Any = None,
    ) -> None:
        super().__init__()
        self._shared = bool(directory)
        self.directory = os.fspath(directory or tempfile.mkdtemp())
        self._files = CheckpointFiles(max_to_keep, keep_every_n_hours)
        self.every_secs, self.every_steps = every_secs, every_steps
        is_path = isinstance(warm_start_from, str | os.PathLike)
        self.warm_start = _AllTrainable(os.fspath(warm_start_from)) if is_path else warm_start_from
        self.listeners: list[Any] = []
        self._reader: Any = None
        self._paired: dict[str, str] = {}  # The variables that it knows by other names.
        self.loaded: str | None = None  # The one that the model was last restored from or saved to.
        self._index = b""  # Its index file, which holds a checksum of every value.
        self._requested: str | None = None
        self._borrowed = self._training = self._draws_differ = False
        self._is_behind = False  # The program has given the model other weights than are saved.
        self._saved_step, self._saved_at = -1, 0.0

    def origin_of(self, variable: tf.Variable) -> tuple[str, str] | None:
        """The checkpoint that `variable` takes its value from, and its name there."""
        name, warm = weight_name(variable), self.warm_start
        if self.loaded:
            return self.loaded, name
        key = warm and warm.key_for(name, variable.trainable)
        return (warm.path, key) if key else None

    def keep(self, max_to_keep: int | None, keep_every_n_hours: float | None) -> None:
        """Change which checkpoints stay."""
        self._files = CheckpointFiles(max_to_keep, keep_every_n_hours)

    def latest(self) -> str | None:
        path: str | None = tf.train.latest_checkpoint(self.directory)
        return path

    def evaluation_directory(self, name: str | None = None) -> str:
        """Where the summaries of evaluations of that name go."""
        return os.path.join(self.directory, f"eval_{name}" if name else "eval")

    def variable_names(self) -> list[str]:
        return [name for name, _ in tf.train.list_variables(self.directory)]

    def variable_value(self, name: str) -> Any:
        return tf.train.load_variable(self.directory, name)

    def restore(self, path: str | None = None) -> None:
        """Load `path` or the latest checkpoint. Variables made later load as they are made."""
        store = self.model.store
        if self._training and path is None:
            return
        lending.give_back(self.model)
        path = os.fspath(path) if path else self.latest()
        if store.source is None and path is None:
            store.source = self
            for name, variable in store.saved.items():
                assign_stored(variable, self.value_for(name, variable.trainable))
        if path is None and self.loaded:
            self._start_afresh()
        if path is None or (self._is_loaded(path) and not self._borrowed):
            return
        self._reader, store.source = open_checkpoint(path), self
        self._note_loaded(path)
        self._borrowed = self._is_behind = False
        for name, variable in store.saved.items():
            assign_stored(variable, self.value_for(name, variable.trainable))
        store.untouched.clear()
        self._saved_step = self.model.global_step

    def restore_once(self) -> None:
        """Restore, unless the model has done so before and may have changed since."""
        if self.model.store.source is None or self._borrowed:
            self.restore(self.loaded)

    def keep_weights(self) -> None:
        """Have the weights that the program has just set outrank what the directory now holds."""
        self._note_loaded(self.latest())
        self._borrowed, self._is_behind, self._saved_step = False, True, -1

    def unclaimed(self) -> dict[str, Any]:
        """The values of the variables that the model is yet to make, such as Adam's."""
        names = self._reader.get_variable_to_shape_map() if self._reader else {}
        claimed = {*self.model.store.saved, *self._paired.values()}
        return {name: self._reader.get_tensor(name) for name in sorted(names.keys() - claimed)}

    def _note_loaded(self, path: str | None) -> None:
        self.loaded, self._index = path, _index_of(path)

    def _is_loaded(self, path: str) -> bool:
        """The program may have put another checkpoint in the place of the one that was loaded."""
        return path == self.loaded and _index_of(path) == self._index

    def _start_afresh(self) -> None:
        """The program has deleted or moved the checkpoints, which were all that TF1 kept."""
        store = self.model.store
        self._reader, self.loaded, self._paired, self._borrowed = None, None, {}, False
        self._saved_step, store.source = -1, self
        store.rewind_seeds(store.saved)
        for name, variable in store.saved.items():
            warm = self.value_for(name, variable.trainable)
            if warm is None:
                variables.outside_step(functools.partial(store.draw_again, name))
                store.untouched.add(name)
                store.outdated.add(name)
            assign_stored(variable, warm)
        self._draws_differ = True
        if cluster.all_offer(store.strategy, "starting afresh"):
            self._share_draws()

    def _share_draws(self) -> None:
        if self._draws_differ:
            self._draws_differ = False
            for name in self.model.store.saved:
                variables.outside_step(functools.partial(self.model.store.take_from_chief, name))

    def restore_next(self, path: str) -> None:
        """Have the next evaluation or prediction use `path` and not the latest checkpoint."""
        self._requested = path

    def borrow(self, sources: dict[str, tf.Variable]) -> None:
        """Give variables the values that are saved under other names, until the next restore."""
        if self._training or self._is_behind or isinstance(self.model.store.source, Loaded):
            lending.lend(self.model, sources)
        elif self.loaded is not None:
            reader, self._borrowed = open_checkpoint(self.loaded), True
            for key, variable in sources.items():
                assign_stored(variable, reader.get_tensor(key))

    def name_for(self, name: str) -> str:
        """Keras 2 left some enclosing layers out of a weight's name, depending on its version."""
        reader = self._reader or (self.warm_start.reader if self.warm_start else None)
        if reader is None or reader.has_tensor(name):
            return name
        parts = name.split("/")
        shorter = ["/".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts) - 1)]
        stem = re.escape(re.sub(r"(?<=cond)_\d+(?=/)|_\d+$", "", name))
        if "cond" in stem.split("/"):  # TF1 numbered all the branches of a graph, unlike this.
            pattern = stem.replace("cond/", r"(cond(_\d+)?/)+") + r"(_\d+)?"
            stored = sorted(reader.get_variable_to_shape_map(), key=lambda x: (len(x), x))
            shorter = [x for x in stored if re.fullmatch(pattern, x)] + shorter
        taken = self.model.store.saved
        return next((x for x in shorter if reader.has_tensor(x) and x not in taken), name)

    def value_for(self, name: str, trainable: bool) -> Any:
        if self._reader is None:
            return self.warm_start.value_for(name, trainable) if self.warm_start else None
        stored = self._stored_name(name)
        if not self._reader.has_tensor(stored):
            if name.startswith(OPTIONAL):
                return None
            raise KeyError(
                f"The model has a variable {name}, which the checkpoint {self.loaded} lacks. Use "
                "another model directory, or the settings that the checkpoint was trained with."
            )
        return self._reader.get_tensor(stored)

    def _stored_name(self, name: str) -> str:
        """A new variable that is named after an op may show that its elders were paired wrongly."""
        store = self.model.store
        if name not in store.named_after_ops:
            return name
        before, self._paired = self._paired, stored_names(store, self._reader, whole=False)
        for other, stored in self._paired.items():
            if other in store.saved and stored != before.get(other, other):
                assign_stored(store.saved[other], self._reader.get_tensor(stored))
        return str(self._paired.get(name, name))

    def save(self) -> None:
        """Have the chief write a checkpoint, and wait for it. Call this on every worker."""
        self._save()
        cluster.agree(self.model.strategy, f"saved step {self.model.global_step}")
        self._note_loaded(self.latest())

    def steps_until_due(self) -> int:
        if not self.every_steps:
            return sys.maxsize
        return int(self._saved_step + self.every_steps - self.model.global_step)

    def on_train_begin(self, logs: Any = None) -> None:
        self._training = False
        # An evaluator stays at the step from which it has counted the steps that remain.
        if current_task().type != "evaluator":
            self.restore()
            self._share_draws()  # A worker may have started afresh alone, for an evaluation.
            self._training = True
        self._saved_step, self._saved_at = self.model.global_step, time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.every_steps:
            due = self.steps_until_due() <= 0
        else:
            due = bool(self.every_secs) and time.monotonic() - self._saved_at > self.every_secs  # type: ignore[operator]
        if due:  # Clocks differ between workers, so nobody may wait for this save.
            self._save()

    def on_train_end(self, logs: Any = None) -> None:
        if self._training:
            self._training = False
            self.save()

    def on_test_begin(self, logs: Any = None) -> None:
        path, self._requested = self._requested, None
        self.restore(path)

    def on_test_end(self, logs: Any = None) -> None:
        lending.give_back(self.model)
        if self._borrowed:
            self.restore(self.loaded)

    on_predict_begin, on_predict_end = on_test_begin, on_test_end

    def _save(self) -> None:
        lending.give_back(self.model)
        now, self._saved_at = self.model.global_step, time.monotonic()
        if now == self._saved_step and (self.latest() or len(self.model.store.saved) == 1):
            return
        self._saved_step, self._is_behind = now, False
        # Without a directory from the program, each worker has a temporary one to itself.
        if cluster.worker_index(self.model.strategy) == 0 or not self._shared:
            is_chief = cluster.worker_index(self.model.strategy) == 0
            with meetings.keeping(Company.NONE if is_chief else Company.UNATTENDED):
                for listener in self.listeners:
                    getattr(listener, "before_save", lambda _: None)(now)
                self._note_loaded(self._write(now))
                for listener in self.listeners:
                    listener.on_checkpoint(now)

    def _write(self, now: int) -> str:
        path = unclaimed(os.path.join(self.directory, f"{self.basename}-{now}"))
        store = self.model.store
        waiting = store.source.unclaimed() if isinstance(store.source, Loaded) else {}
        self._files.write(path, store.saved, store.strategy, values=waiting)
        tf.get_logger().info("Saved the checkpoint for step %d to %s.", now, path)
        return path


def restore_as(sources: dict[str, tf.Variable] | Sequence[tf.Variable]) -> None:
    """Evaluate or predict with each variable read from the checkpoint under the given name."""
    this = step.current()
    if not isinstance(sources, dict):
        sources = {weight_name(variable): variable for variable in sources}
    if not this.training:
        checkpoint = this.model.checkpoint
        borrow = checkpoint.borrow if checkpoint else functools.partial(lending.lend, this.model)
        variables.outside_step(lambda: borrow(sources))
