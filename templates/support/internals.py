"""Every use of a private name of Keras or TensorFlow. Look here first after upgrading either."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.common import global_state
from keras.src.backend.common.name_scope import current_path
from keras.src.random import seed_generator


def layer_path() -> list[str]:
    """The names of the Keras layers that are being built or called, outermost first."""
    return [part for part in current_path().split("/") if part]


@contextlib.contextmanager
def isolated_keras(layer_counts: dict[str, int], seeds: random.Random) -> Iterator[None]:
    """Have Keras number layers and seed initializers from these, not from the process's state.

    TF1 numbered layers within one graph, and never drew from Python's `random`.
    """
    outer = global_state.get_global_attribute("object_name_uids"), seed_generator.python_random
    global_state.set_global_attribute("object_name_uids", layer_counts)
    seed_generator.python_random = seeds
    try:
        yield
    finally:
        global_state.set_global_attribute("object_name_uids", outer[0])
        seed_generator.python_random = outer[1]


def skip_gradient_reduction(optimizer: keras.Optimizer) -> None:
    """Stop `optimizer` from summing over the replicas: it is given combined gradients."""
    optimizer._all_reduce_sum_gradients = list


def schedule_of(optimizer: keras.Optimizer) -> Any:
    """The learning rate as it was given: a schedule, a function or a variable."""
    return optimizer._learning_rate


def global_seed() -> int | None:
    """What `tf.random.set_seed` was last given."""
    seed: int | None = tf.__internal__.FuncGraph("seed").seed
    return seed


def current_graph() -> tf.Graph | None:
    """The graph that is being traced, if any."""
    return None if tf.executing_eagerly() else tf.constant(0).graph


def detached(tensors: Sequence[tf.Tensor]) -> Callable[[], list[tf.Tensor]] | None:
    """A function that computes traced `tensors` by themselves; None if they need an input."""

    def compute() -> list[tf.Tensor]:
        target = tf.constant(0).graph
        copies = tf.__internal__.lift_to_graph(
            list(tensors), target, handle_captures=True, base_graph=tensors[0].graph
        )
        return [copies[tensor] for tensor in tensors]

    try:
        with tf.init_scope():
            function: Callable[[], list[tf.Tensor]] = tf.function(
                compute, autograph=False
            ).get_concrete_function()
    except Exception as error:
        if type(error).__name__ != "UnliftableError":
            raise
        return None
    return function
