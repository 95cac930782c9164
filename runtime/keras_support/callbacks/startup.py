"""What a model's own code says about its first values and its checkpoints."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._core.checkpoint_files import CheckpointFiles, assign_stored, open_checkpoint, unclaimed
from .._core.effects import write_once
from .._core.weights import all_weights, by_name, weight_name
from .checkpoints import restore_as
from .step_callbacks import with_weights


class StoredWeights:
    """Variables under the names that a checkpoint has them by: a dict, a list, or all so far."""

    def __init__(
        self,
        var_list: Any = None,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
    ) -> None:
        self.renames = isinstance(var_list, Mapping)
        self.by_name = by_name(all_weights() if var_list is None else var_list)
        self.kept = max_to_keep, keep_checkpoint_every_n_hours
        running, self._written = step.running_step(), set[str]()
        self._strategy = tf.distribute.get_strategy() if running is None else running.model.strategy
        self._files = CheckpointFiles(*self.kept, self._written.__contains__)

    def build(self) -> None:
        """Does nothing: saving and restoring need no ops."""

    def save(
        self, save_path: Any, global_step: Any = None, latest_filename: str | None = None
    ) -> str:
        """Write a checkpoint of these variables, on the chief, and return its path."""
        path: str = os.fspath(save_path)
        if global_step is not None:
            path = unclaimed(f"{path}-{int(global_step)}")
        self._written.add(path)
        pointer = latest_filename or "checkpoint"
        write_once(lambda: self._files.write(path, self.by_name, self._strategy, pointer), path)
        return path

    def govern(self, checkpoint: Any, saved: Mapping[str, Any]) -> None:
        """Choose which checkpoints of a training stay. They hold all of `saved`, by those names."""
        for name, variable in self.by_name.items():
            if saved.get(name, variable) is not variable:
                raise ValueError(
                    f"This saver would store {weight_name(variable)} as {name}, but training saves "
                    "each variable under its own name. Use it only to evaluate and to predict."
                )
        checkpoint.keep(*self.kept)

    def restore(self, save_path: str, ignore_missing: bool = False) -> None:
        reader = open_checkpoint(save_path)
        for name, variable in self.by_name.items():
            if reader.has_tensor(name):
                assign_stored(variable, reader.get_tensor(name))
            elif not ignore_missing:
                raise ValueError(f"The checkpoint {save_path} has no variable {name}.")


def weights_loader(
    model_path: str, var_list: Any, ignore_missing_variables: bool = False
) -> Callable[[], None]:
    """A function that gives `var_list` the values in a checkpoint."""
    weights = StoredWeights(var_list)
    return lambda: weights.restore(model_path, ignore_missing_variables)


class Startup(keras.callbacks.Callback):
    """Calls `init_fn` if a run starts with no checkpoint. Make it in the model's code.

    `saver` says how many checkpoints stay, and which names evaluation and prediction read.
    `ready_fn` is called at the start of every run, once the variables have their values.
    """

    _scoring = False

    def __init__(
        self,
        init_fn: Callable[[], Any] | None = None,
        saver: StoredWeights | None = None,
        ready_fn: Callable[[], Any] | None = None,
    ) -> None:
        super().__init__()
        self.init_fn, self.saver, self.ready_fn = init_fn, saver, ready_fn
        if saver is not None and saver.renames:
            restore_as(saver.by_name)

    def on_train_begin(self, logs: Any = None) -> None:
        if self.saver is not None and self.model.checkpoint is not None:
            self.saver.govern(self.model.checkpoint, self.model.store.saved)
        self._start(scoring=False)

    def on_test_begin(self, logs: Any = None) -> None:
        self._start(scoring=True)

    @with_weights
    def _call(self, function: Callable[[], Any]) -> None:
        function()

    def _start(self, scoring: bool) -> None:
        self._scoring = scoring
        restored = self.model.checkpoint is not None and self.model.checkpoint.loaded
        if self.init_fn is not None and not restored and not self.model.global_step:
            self._call(self.init_fn)
        if self.ready_fn is not None:
            self._call(self.ready_fn)

    on_predict_begin = on_test_begin
