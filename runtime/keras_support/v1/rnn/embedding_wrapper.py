"""A cell that reads ids."""

import math
from typing import Any

import keras
import tensorflow as tf

from ..embeddings import embedding_lookup
from ..scope_state import current_scope
from ..variable_sharing import get_weight
from .cells import RNNCell
from .wrappers import Wrapper


class EmbeddingWrapper(Wrapper):
    """Gives the cell each id's row of a table, which by default starts with a variance of 1."""

    def __init__(
        self,
        cell: RNNCell,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._embedding_classes, self._embedding_size = embedding_classes, embedding_size
        self._initializer = initializer

    def call(self, inputs: Any, state: Any) -> Any:
        uniform = keras.initializers.RandomUniform(-math.sqrt(3), math.sqrt(3))
        table = get_weight(
            "embedding",
            [self._embedding_classes, self._embedding_size],
            tf.nest.flatten(state)[0].dtype,
            self._initializer or current_scope().initializer or uniform,
        )
        return self._cell(embedding_lookup(table, tf.reshape(inputs, [-1])), state)
