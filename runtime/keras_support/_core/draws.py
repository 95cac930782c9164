"""A variable's first values: a new one each time that it is initialized, as in TF1.

A seeded series starts again in each session, which is what `rewind` stands for.
"""

import copy
import random
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from .._private import internals
from . import initial_values


class Draws:
    """Calls the function that `start` gives, and asks for a new one when it is rewound."""

    def __init__(self, start: Callable[[], Callable[[], Any]]) -> None:
        self._start = start
        self._next: Callable[[], Any] | None = None

    def __call__(self) -> Any:
        self._next = self._next or self._start()
        return self._next()

    def rewind(self) -> None:
        self._next = None


class StockDraws(Draws):
    """Those of a Keras initializer, which by itself returns the same values on every call."""

    def __init__(self, initializer: keras.Initializer, shape: Sequence[int], dtype: str) -> None:
        self.initializer, self._shape, self._dtype = initializer, shape, dtype
        self._count = 0
        self._is_random = isinstance(getattr(initializer, "seed", None), int)
        self._is_seeded = self._is_random and (
            initializer.get_config().get("seed") is not None or internals.global_seed() is not None
        )

    def __call__(self) -> Any:
        initializer = self.initializer
        if self._count and self._is_random:
            initializer = copy.copy(initializer)
            initializer.seed = random.Random(f"{initializer.seed}:{self._count}").getrandbits(30)
        self._count += 1
        return initial_values.drawn(initializer, self._shape, self._dtype)

    def rewind(self) -> None:
        if self._is_seeded:
            self._count = 0


class OwnDraws(Draws):
    """Those of the program's own initializer. TF1 ran its Python once, and its ops each time."""

    def __init__(self, initialize: Callable[[], Any]) -> None:
        self._initialize, self._is_seeded = initialize, internals.global_seed() is not None
        self._first: Any = None
        self._is_fixed = self._is_rewound = False

    def __call__(self) -> Any:
        repeats, self._is_rewound = self._is_fixed or self._is_rewound, False
        if repeats and self._first is not None:
            return self._first
        before = _python_states()
        value = self._initialize()
        self._is_fixed = _python_states() != before
        if self._first is None and (self._is_fixed or self._is_seeded):
            self._first = value
        return value

    def rewind(self) -> None:
        self._is_rewound = True


def _python_states() -> Any:
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), state[2:]
