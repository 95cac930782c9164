"""Saves and restores a `FedModel` when the program says so, in TF1's format."""

import functools
import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ..._core import step
from ..._core.checkpoint_files import CheckpointFiles, assign_stored, open_checkpoint, unclaimed
from ..._core.checkpoint_names import stored_names
from ..._core.effects import write_once
from ..._core.stored_shards import check_shards
from ..._core.weights import by_name
from . import meta_graphs
from .fed_model import FedModel, for_real


class WeightSaver:
    """Holds `var_list`: a list, a dict by name, or a model, for the variables that it has by now.

    Inside a model's code, that model is the default. The chief writes, to a directory that all
    workers can read.
    """

    def __init__(
        self,
        var_list: Any = None,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        pad_step_number: bool = False,
        model: FedModel | None = None,
    ) -> None:
        if isinstance(var_list, FedModel):
            model, var_list = var_list, None
        self._model: Any = model or getattr(step.running_step(), "model", None)
        # TF1 would not restore a checkpoint that lacks those of the graph's other models.
        self._others: dict[str, tf.Variable] = {}
        if var_list is None:
            self._others = (model or step.current().model).trace.numbering.variables()
            var_list = (model or step.current().model).listed_variables
        self._variables = by_name(var_list)
        if not self._variables:
            raise ValueError("There are no variables to save. Make the saver after the weights.")
        scope, hours = "save", keep_checkpoint_every_n_hours
        if isinstance(self._model, FedModel):
            with self._model.tracing():  # The saver of an imported graph may turn out to be this.
                scope = step.current().unique("op", "", "save")
                step.collection("savers").append((scope, self._variables))
        self._described = meta_graphs.Saver(scope, self._variables, max_to_keep, hours)
        self._graph: tuple[Any, bytes | None] = None, None  # After what it was made for.
        self._digits = 8 if pad_step_number else 0
        self._written: list[str] = []
        self._files = CheckpointFiles(max_to_keep, hours, self._written.__contains__)

    @property
    def last_checkpoints(self) -> list[str]:
        """Those that this object wrote and has kept, oldest first."""
        return [path for path in self._written if tf.io.gfile.exists(f"{path}.index")]

    def save(
        self,
        model: FedModel,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        write_state: bool = True,
        write_meta_graph: bool = True,
    ) -> str:
        """Write a checkpoint, wait until it is there, and return its path."""
        pointer = (latest_filename or "checkpoint") if write_state else None
        path: str = os.fspath(save_path)
        if global_step is not None:
            path = unclaimed(f"{path}-{int(model.value_of(global_step)):0{self._digits}d}")
        self._written[:] = [*(each for each in self._written if each != path), path]
        saved = self._others | self._variables
        graph = self._stored_graph(model) if write_meta_graph else None
        write = functools.partial(self._files.write, path, saved, model.strategy, pointer)
        write_once(lambda: for_real(functools.partial(write, graph=graph)), path)
        return path

    def _stored_graph(self, model: FedModel) -> bytes | None:
        """It is made again only once the model has grown."""
        if self._graph[0] != (id(model), model.trace.graph.num_operations()):
            try:
                stored = meta_graphs.write_meta_graph(model, self._described).SerializeToString()
            except Exception as error:  # As for one of over 2 GB. The weights must not be lost.
                tf.get_logger().warning("The checkpoint's .meta file holds no graph: %r", error)
                stored = None
            self._graph = (id(model), model.trace.graph.num_operations()), stored
        return self._graph[1]

    def export_meta_graph(self, filename: Any = None, as_text: bool = False) -> Any:
        """Write the model for `import_meta_graph`, which then restores what `save` wrote."""
        model = self._model or step.current().model
        return meta_graphs.write_meta_graph(model, self._described, filename, as_text)

    def restore(self, model: FedModel, save_path: Any) -> None:
        if save_path is None:
            raise ValueError("There is no checkpoint to restore: its path is None.")
        path = os.fspath(save_path)
        if not tf.io.gfile.exists(f"{path}.index") and not _is_single_file(path):
            raise ValueError(f"{path} is not a checkpoint. Give its path without any suffix.")
        # What was saved under a name that TF1 had taken stands in for that checkpoint.
        path = unclaimed(path) if tf.io.gfile.exists(f"{unclaimed(path)}.index") else path
        for_real(lambda: self._load(model, path))
        model.note_change()

    def _load(self, model: FedModel, path: str) -> None:
        reader = open_checkpoint(path)
        stored = {name: name for name in self._variables} | stored_names(model.store, reader)
        missing = [name for name in self._variables if not reader.has_tensor(stored[name])]
        if missing:
            message = (
                f"The checkpoint {path} lacks {', '.join(missing)}. Use the settings that it was "
                "trained with, or leave these out of the saver's list."
            )
            raise tf.errors.NotFoundError(None, None, message)
        for name, variable in self._variables.items():
            check_shards(variable, path, stored[name])
            assign_stored(variable, reader.get_tensor(stored[name]))


def weights_loader(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False
) -> Callable[[FedModel], None] | None:
    """A function that restores `var_list` into its model; None if there is nothing to restore."""
    var_list = by_name(var_list)
    if ignore_missing_vars and var_list:
        reader = open_checkpoint(model_path)
        var_list = {name: x for name, x in var_list.items() if reader.has_tensor(name)}
        if not var_list:
            return None
    return functools.partial(WeightSaver(var_list).restore, save_path=model_path)


def _is_single_file(path: str) -> bool:
    return bool(tf.io.gfile.exists(path) and not tf.io.gfile.isdir(path))
