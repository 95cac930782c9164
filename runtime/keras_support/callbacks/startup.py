"""What a model's own code says about its first values and its checkpoints."""

from collections.abc import Callable, Mapping
from typing import Any

import keras

from .._core.checkpoint_files import assign_stored, open_checkpoint
from .._core.weights import all_weights, by_name, weight_name
from .checkpoints import restore_as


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
    """

    def __init__(
        self, init_fn: Callable[[], Any] | None = None, saver: StoredWeights | None = None
    ) -> None:
        super().__init__()
        self.init_fn, self.saver = init_fn, saver
        if saver is not None and saver.renames:
            restore_as(saver.by_name)

    def on_train_begin(self, logs: Any = None) -> None:
        if self.saver is not None and self.model.checkpoint is not None:
            self.saver.govern(self.model.checkpoint, self.model.store.saved)
        self.on_test_begin()

    def on_test_begin(self, logs: Any = None) -> None:
        restored = self.model.checkpoint is not None and self.model.checkpoint.loaded
        if self.init_fn is not None and not restored and not self.model.global_step:
            self.init_fn()

    on_predict_begin = on_test_begin
