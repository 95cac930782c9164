"""Numbers the variables of several models as TF1 did, where they shared its default graph."""

import collections
import random

import tensorflow as tf

from ..._core.step import Step
from ..._private import internals


class GraphSeeds(random.Random):
    """Seeds Keras's initializers from TensorFlow's seed, whenever the program sets that.

    Models that shared a graph drew different values from one seed, so each has its own `salt`.
    """

    def __init__(self, salt: int) -> None:
        super().__init__()
        self._salt = salt
        self._source: int | None = None

    def randint(self, a: int, b: int) -> int:
        if (source := internals.global_seed()) != self._source:
            self._source = source
            self.seed(None if source is None else source + self._salt)
        return super().randint(a, b)


class Numbering:
    """The names that models have taken. Each has weights of its own, as each session had."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self.salt = 0  # For the graph's seed, which gave each model other values.

    def restart(self) -> None:
        """Let the models that are made from now on start again at `Variable` and `dense`."""
        self._steps = []

    def joined_by(self, this: Step) -> "Numbering":
        """Have `this` number on from the others. The result keeps to them after a `restart`."""
        if self._steps:
            first = self._steps[0]
            this.names, this.layer_counts = first.names, first.layer_counts
            this.unshared = first.unshared
        self._steps.append(this)
        members = Numbering()
        members._steps, members.salt = self._steps, 1_000_003 * (len(self._steps) - 1)
        return members

    def variables(self) -> dict[str, tf.Variable]:
        """Those of all the models, by name."""
        listed = collections.ChainMap(*(each.model.listed_variables for each in self._steps))
        return dict(listed)

    def has(self, name: str) -> bool:
        return any(name in each.variables for each in self._steps)


#: The numbering of the models that stand for TF1's default graph, where a program has several.
default_numbering = Numbering()
