"""Lets a run that evaluates or predicts change the weights, as to their averages, for a while."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from .._core.checkpoint_files import assign_stored


def lend(model: Any, sources: Mapping[str, tf.Variable]) -> None:
    """Give variables the values that the model keeps under other names, until `give_back`."""
    store, lent = model.store, model._state.lent
    for name in store.saved.keys() - lent.keys():
        lent[name] = store.saved[name].numpy()
    unclaimed = store.source.unclaimed() if store.source and sources.keys() - lent.keys() else {}
    for key, variable in sources.items():
        assign_stored(variable, lent.get(key, unclaimed.get(key)))


def give_back(model: Any) -> None:
    while model._state.lent:
        name, value = model._state.lent.popitem()
        assign_stored(model.store.saved[name], value)
