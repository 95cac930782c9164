"""Writes checkpoints in TF1's format, lists them in the `checkpoint` file and removes old ones."""

import json
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from .._private import internals
from .._private.protos import meta_graph_pb2
from .weights import weight_name

# A file beside each checkpoint that this package wrote. No other checkpoint is ever removed.
_MARKER, _FORMAT = ".keras_support", 1
# Programs find checkpoints by their .meta files. Importing this one fails, and names its only op.
NO_GRAPH = meta_graph_pb2.MetaGraphDef(
    graph_def={"node": [{"name": "keras_support", "op": "ThisCheckpointHoldsNoGraph"}]}
).SerializeToString()
# A .meta file that holds a model's graph starts with this, and none that TF1 wrote does.
OWN_GRAPH = meta_graph_pb2.MetaGraphDef(
    meta_info_def={"meta_graph_version": "keras_support"}
).SerializeToString()


def checkpoint_prefix(path: str | os.PathLike[str]) -> str:
    """The checkpoint `path`, or that of the export in that directory, or the latest one there.

    A file system that has no real directories may take a checkpoint's prefix for one.
    """
    path = os.fspath(path)
    for prefix in (path, os.path.join(path, "variables", "variables")):
        if tf.io.gfile.exists(f"{prefix}.index"):
            return prefix
    return (tf.io.gfile.isdir(path) and tf.train.latest_checkpoint(path)) or path


def open_checkpoint(path: str | os.PathLike[str]) -> Any:
    path = checkpoint_prefix(path)
    if tf.io.gfile.exists(f"{path}.index"):
        return internals.checkpoint_reader(path)
    return tf.train.load_checkpoint(path)


def is_ours(path: str) -> bool:
    """TF1 may have saved over one of this package's, and then left a graph beside it."""
    if not tf.io.gfile.exists(path + _MARKER):
        return False
    if not tf.io.gfile.exists(f"{path}.meta"):
        return True
    with tf.io.gfile.GFile(f"{path}.meta", "rb") as meta:
        return bool(meta.read(len(NO_GRAPH)).startswith((NO_GRAPH, OWN_GRAPH)))


def unclaimed(path: str) -> str:
    """`path`, or else a name beside it, if TF1 wrote a checkpoint there."""
    if tf.io.gfile.exists(f"{path}.index") and not is_ours(path):
        return os.path.join(os.path.dirname(path), f"keras.{os.path.basename(path)}")
    return path


class CheckpointFiles:
    """Keeps the latest `max_to_keep` of the checkpoints that are `removable`."""

    def __init__(
        self,
        max_to_keep: int | None,
        keep_every_n_hours: float | None,
        removable: Callable[[str], bool] = is_ours,
    ) -> None:
        self.max_to_keep, self.keep_every_n_hours = max_to_keep, keep_every_n_hours
        self._removable, self._kept_at = removable, time.monotonic()

    def write(
        self,
        path: str,
        saved: Mapping[str, tf.Variable],
        strategy: tf.distribute.Strategy,
        pointer: str | None = "checkpoint",
        values: Mapping[str, Any] | None = None,
        graph: bytes | None = None,
    ) -> None:
        """`pointer` names the file beside `path` that lists the checkpoints, if one does.

        `values` are those of variables that do not exist yet. `graph` is for the .meta file.
        """
        directory = os.path.dirname(path)
        tf.io.gfile.makedirs(directory or ".")
        with tf.io.gfile.GFile(path + _MARKER, "w") as marker:
            marker.write(json.dumps({"format": _FORMAT}))
        local = strategy.experimental_local_results
        with tf.device("CPU:0"):
            values = {name: tf.constant(x) for name, x in (values or {}).items()}
            values |= {name: local(x)[0].read_value_no_copy() for name, x in saved.items()}
            for name, variable in saved.items():
                if hasattr(variable, "also_saved_as"):  # As a cuDNN layer's weight is, in parts.
                    values = variable.also_saved_as(values[name]) | values
            tf.raw_ops.SaveV2(
                prefix=path,
                tensor_names=list(values),
                shape_and_slices=[""] * len(values),
                tensors=list(values.values()),
            )
        if graph or not tf.io.gfile.exists(f"{path}.meta"):  # An earlier graph is better than none.
            with tf.io.gfile.GFile(f"{path}.meta.tmp", "wb") as meta:
                meta.write(graph or NO_GRAPH)
            tf.io.gfile.rename(f"{path}.meta.tmp", f"{path}.meta", overwrite=True)
        if pointer is None:
            return
        state = tf.train.get_checkpoint_state(directory or ".", pointer)
        listed = [os.path.basename(x) for x in state.all_model_checkpoint_paths] if state else []
        paths = [os.path.join(directory, name) for name in listed]
        paths = [x for x in paths if x != path and tf.io.gfile.exists(f"{x}.index")] + [path]
        stale = (
            list(filter(self._removable, paths))[: -self.max_to_keep] if self.max_to_keep else []
        )
        _point_to(os.path.join(directory, pointer), [x for x in paths if x not in stale])
        self._remove(stale)

    def _remove(self, paths: Sequence[str]) -> None:
        for path in paths:
            hours = (time.monotonic() - self._kept_at) / 3600
            if self.keep_every_n_hours and hours >= self.keep_every_n_hours:
                self._kept_at = time.monotonic()
                continue
            directory, stem = os.path.split(path)
            own = re.compile(re.escape(stem) + r"\.(index|meta|data-.*|keras_support)")
            for name in filter(own.fullmatch, sorted(tf.io.gfile.listdir(directory or "."))):
                tf.io.gfile.remove(os.path.join(directory, name))


def _point_to(pointer: str, paths: Sequence[str]) -> None:
    """A checkpoint counts only once this rename has happened."""
    names = [json.dumps(os.path.basename(path)) for path in paths]
    lines = [f"model_checkpoint_path: {names[-1]}\n"]
    lines += [f"all_model_checkpoint_paths: {name}\n" for name in names]
    with tf.io.gfile.GFile(f"{pointer}.tmp", "w") as file:
        file.write("".join(lines))
    tf.io.gfile.rename(f"{pointer}.tmp", pointer, overwrite=True)


def assign_stored(variable: tf.Variable, value: Any) -> None:
    """Give `variable` a value that was read from a checkpoint, if there is one."""
    if value is None:
        return
    with tf.device("CPU:0"):  # It may be too large for a GPU.
        value = tf.convert_to_tensor(value, variable.dtype)
    if not variable.shape.is_compatible_with(value.shape):
        raise ValueError(
            f"The checkpoint holds {weight_name(variable)} with shape {value.shape}, but the model "
            f"needs {variable.shape}. Use the settings that the checkpoint was trained with."
        )
    variable.assign(value)


def read_stored(reader: Any, key: str, path: Any) -> Any:
    if not reader.has_tensor(key):
        raise ValueError(f"The checkpoint {path} has no variable {key} to start from.")
    return reader.get_tensor(key)
