"""A model's state in Keras's files: every variable, under its TF1 name.

Keras goes by the places of layers, which must be built before they can load. Here the optimizer's
state and much else belong to no layer, and come to exist only when the model's code first runs.
"""

import functools
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, unquote

import keras
import numpy as np
import tensorflow as tf

from .._core import cluster, effects, variables
from .._core.checkpoint_files import assign_stored
from .._core.weights import OPTIONAL
from .._private import internals, model_internals
from . import lending

_FORMAT_KEY, _FORMAT = f"{OPTIONAL}format", 1
_TEXT = ":text"  # Ends the key of a variable of strings, which is stored as bytes.


class Loaded:
    """What a file holds of the variables that did not yet exist when it was read."""

    def __init__(self, values: dict[str, Any], is_strict: bool) -> None:
        self._values, self._is_strict = values, is_strict
        self._missed: set[str] = set()

    def name_for(self, name: str) -> str:
        return name

    def value_for(self, name: str, trainable: bool) -> Any:
        if name not in self._values and self._is_strict:
            self._missed.add(name)
        return self._values.pop(name, None)

    def unclaimed(self) -> dict[str, Any]:
        return self._values

    def check(self, model: Any) -> None:
        """An optimizer's state may start afresh, but no weight."""
        if self._missed and (missed := self._missed & _weight_names(model)):
            raise ValueError(_fault(f"lacks {min(missed)}"))


def _fault(what: str) -> str:
    return (
        f"The file that the model is loaded from {what}. Use the settings that it was saved with, "
        "or call the model on a batch and then `load_weights` with skip_mismatch=True."
    )


def _weight_names(model: Any) -> set[str]:
    ids = {id(weight.value) for weight in model.weights}
    return {name for name, variable in _by_name(model).items() if id(variable) in ids}


def _by_name(model: Any) -> dict[str, tf.Variable]:
    """Also the weights of layers that were built elsewhere, the learning rate and the seeds."""
    own_names = {alias: name for name, alias in model.store.aliases.items()}
    found = {own_names.get(name, name): x for name, x in model.store.saved.items()}
    known = set(map(id, found.values()))
    for weight in (x for x in model.weights if id(x.value) not in known):
        name = weight.path.replace(">", "/").removeprefix(f"{model.name}/")
        while name in found:
            name += "_"
        found[name] = weight.value
    seeds = [x for layer in model.own_layers() for x in layer.variables if _is_seed(x.name)]
    found |= {f"{OPTIONAL}seed_generator_state_{i}": x.value for i, x in enumerate(seeds)}
    is_keras = isinstance(model.optimizer, keras.Optimizer)
    if is_keras and isinstance(rate := internals.schedule_of(model.optimizer), keras.Variable):
        found[f"{OPTIONAL}{type(model.optimizer).__name__}/learning_rate"] = rate.value
    return found


def _is_seed(name: str) -> bool:
    return "seed_generator_state" in name


def save(model: Any, entries: Any) -> None:
    source = model.store.source
    state = {_FORMAT_KEY: _FORMAT, **(source.unclaimed() if source else {}), **_by_name(model)}
    for name, held in state.items():
        value = np.asarray(held.numpy() if isinstance(held, tf.Variable) else held)
        if value.dtype.kind in "OS":
            name, value = (
                name + _TEXT,
                np.frombuffer(tf.io.serialize_tensor(value).numpy(), np.uint8),
            )
        entries[quote(name, safe="")] = value


def _read(entries: Any) -> Iterator[tuple[str, Any]]:
    for key in list(entries.keys()):
        name, value = unquote(key), entries[key]
        if name.endswith(_TEXT):
            value = tf.io.parse_tensor(value.tobytes(), tf.string).numpy()
        yield name.removesuffix(_TEXT), value


def load(model: Any, entries: Any, is_strict: bool) -> bool:
    """False for a file in Keras's own layout. Nothing changes unless all weights can."""
    values = dict(_read(entries))
    if _FORMAT_KEY not in values:
        warnings.warn("The file holds no global step, so the model keeps its own.", stacklevel=2)
        return False
    if values.pop(_FORMAT_KEY) > _FORMAT:
        raise ValueError("A newer keras_support wrote this file. Upgrade to load it.")
    present, weights = _by_name(model), _weight_names(model)
    for name, variable in present.items():
        if name in values and not variable.shape.is_compatible_with(np.shape(values[name])):
            fault = f"holds {name} with shape {np.shape(values[name])}, not {variable.shape}"
        elif name in weights and name not in values:
            fault = f"lacks {name}"
        else:
            continue
        if is_strict:
            raise ValueError(_fault(fault))
        warnings.warn(f"The file {fault}, so that is not loaded.", stacklevel=2)
        values = {key: x for key, x in values.items() if f"/{name}/" not in f"/{key}/"}
    _assign(model, present, values, weights)
    model.store.source = Loaded(values, is_strict)
    return True


def _assign(model: Any, present: dict[str, Any], values: dict[str, Any], weights: set[str]) -> None:
    store, loaded = model.store, set()
    for name in present.keys() & values.keys():
        value = values.pop(name)
        if _is_seed(name):  # Workers must not draw alike.
            value = value + np.array([0, cluster.worker_index(store.strategy) << 20], value.dtype)
        assign_stored(present[name], value)
        loaded.add(id(present[name]))
    for name, variable in store.saved.items():
        if id(variable) in loaded:
            store.untouched.discard(name)
        elif name not in weights:  # The state of a training that had not begun in the file.
            variables.outside_step(functools.partial(store.draw_again, name))
    if isinstance(model.optimizer, keras.Optimizer) and "global_step" in store.saved:
        model_internals.step_count(model.optimizer).assign(int(store.saved["global_step"].numpy()))


def layers_with_assets(model: Any, folder: str) -> Iterator[tuple[keras.Layer, str]]:
    """Such as those that have learnt a vocabulary, each with a folder of its own."""
    layers = [x for layer in model.own_layers() for x in internals.nested_layers(layer)]
    for index, layer in enumerate(x for x in layers if hasattr(x, "save_assets")):
        yield layer, os.path.join(folder, str(index))


def write(model: Any, save_to: Callable[[Any], None], path: Any, at_once: bool) -> None:
    """Have the chief call `save_to`. With `at_once`, no reader finds half of a local file."""
    lending.give_back(model)
    if model.checkpoint is not None:
        model.checkpoint.restore_once()
    if not isinstance(path, str | os.PathLike):
        return save_to(path)
    folder, name = os.path.split(os.fspath(path))

    def replace() -> None:
        partial = os.path.join(folder, f".{os.getpid()}.{name}")
        try:
            save_to(partial)
            os.replace(partial, path)
        finally:
            if os.path.exists(partial):
                os.remove(partial)

    is_local = at_once and "://" not in os.fspath(path) and not os.path.islink(path)
    return effects.write_once(replace if is_local else lambda: save_to(path), path)
