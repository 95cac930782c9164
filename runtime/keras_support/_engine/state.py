"""What a model keeps beside its Keras attributes, and the scope in which it is made."""

import collections
import functools
import inspect
import random
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .._core import variables
from .._private import internals


class State:
    """What Keras must not wrap or track."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.arguments = args, kwargs  # Those of the constructor.
        self.store = variables.VariableStore(tf.distribute.get_strategy())
        self.seeds = random.Random(internals.global_seed())
        self.params: Any = None
        self.tables: dict[str, Any] = {}
        self.lasting: dict[str, list[Any]] = {}
        self.callbacks: list[keras.callbacks.Callback] = []
        self.inputs: dict[str, Any] = {}  # The spec of the latest features, by mode.
        self.lent: dict[str, Any] = {}  # The values that `lending` will give back.
        self.measures = False  # Whether the running `fit` computes metrics.
        self.scales_loss = True

    def replace_argument(self, given: Any, other: Any) -> None:
        """Have `other` be saved in the place of one of the constructor's arguments."""
        if given is not None:
            args = tuple(other if x is given else x for x in self.arguments[0])
            self.arguments = (
                args,
                {k: other if x is given else x for k, x in self.arguments[1].items()},
            )

    def is_setting(self, value: Any) -> bool:
        """Whether `value` is a container that the constructor was given, with nothing to track."""
        if not isinstance(value, dict | list | set | tuple):
            return False
        is_given = any(value is x for x in (*self.arguments[0], *self.arguments[1].values()))
        return is_given and not _holds_state(value)


def _holds_state(value: Any) -> bool:
    if isinstance(value, dict | list | set | tuple):
        return any(map(_holds_state, value.values() if isinstance(value, dict) else value))
    return isinstance(value, keras.Layer | keras.Metric | keras.Variable | tf.Variable)


def making_variables(method: Callable[..., None]) -> Callable[..., None]:
    """For a model's constructor and `compile`."""

    @functools.wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> None:
        if "_state" not in self.__dict__:
            self.__dict__["_state"] = State(args, kwargs)
        state = self._state
        counts: dict[str, int] = collections.defaultdict(int)
        with state.store.creating(self), internals.isolated_keras(counts, state.seeds):
            method(self, *args, **kwargs)

    wrapper.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return wrapper
