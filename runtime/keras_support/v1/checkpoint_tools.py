"""Looks into checkpoints, and starts a model's variables from one."""

import math
import re
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from .._core.weights import all_weights, trainable_weights, weight_name
from ..callbacks.warm_start import init_from_checkpoint


def stored_step(checkpoint_dir: Any) -> int:
    """The global step of a folder's latest checkpoint, or 0 if there is none."""
    path = tf.train.latest_checkpoint(checkpoint_dir)
    reader = path and tf.train.load_checkpoint(path)
    has_step = reader and reader.has_tensor("global_step")
    return int(reader.get_tensor("global_step")) if has_step else 0


def print_checkpoint(
    file_name: str,
    tensor_name: str | None,
    all_tensors: bool,
    all_tensor_names: bool = False,
    count_exclude_pattern: str = "",
) -> None:
    """Print the tensors of a checkpoint, or one of them, or their names or shapes."""
    reader = tf.train.load_checkpoint(file_name)
    shapes = reader.get_variable_to_shape_map()
    is_whole = all_tensors or all_tensor_names
    if not (is_whole or tensor_name):
        print(reader.debug_string().decode())
    for name in sorted(shapes) if is_whole else filter(None, [tensor_name]):
        print("tensor_name: ", name)
        if all_tensors or not is_whole:
            print(reader.get_tensor(name))
    is_left_out = re.compile(count_exclude_pattern or "(?!)").search
    total = sum(math.prod(shape) for name, shape in shapes.items() if not is_left_out(name))
    print(f"# Total number of params: {total}")


def warm_start(
    path: str, variables: Any = ".*", old_names: Mapping[str, str] | None = None
) -> None:
    """Start the variables that exist by now from `path`, unless they were restored or trained.

    One pattern chooses among the trainable weights, and a list of them among all variables.
    """
    if isinstance(variables, str):
        chosen = trainable_weights(variables)
    else:
        groups = (all_weights(x) if isinstance(x, str) else [x] for x in variables or ())
        chosen = [each for group in groups for each in group]
    names, old_names = dict.fromkeys(map(weight_name, chosen)), old_names or {}
    if unused := sorted(old_names.keys() - names):
        raise ValueError(f"{unused} have old names, but are not among those that start warm.")
    init_from_checkpoint(path, {old_names.get(name, name): name for name in names})
