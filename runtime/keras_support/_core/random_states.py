"""Keeps NumPy's and Python's global generators in step between the workers of a cluster.

An input that calls Python draws from them on a thread that reads ahead, and each worker's has come
another distance when training pauses.
"""

import contextlib
import hashlib
import pickle
import random
import time
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from . import cluster

_QUIET_SECS, _MOST_WAITS = 0.05, 100


def _saved() -> bytes:
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


def _restore(saved: bytes) -> None:
    of_numpy, of_python = pickle.loads(saved)
    np.random.set_state(of_numpy)
    random.setstate(of_python)


def digest() -> str:
    return hashlib.sha256(_saved()).hexdigest()


def _at_rest() -> bytes:
    """The states, once the input has read as far ahead as it will."""
    saved = _saved()
    for _ in range(_MOST_WAITS):
        time.sleep(_QUIET_SECS)
        if saved == (saved := _saved()):
            break
    return saved


@contextlib.contextmanager
def as_on_chief(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """Start and end a training with the chief's states. All workers must come here."""
    if cluster.worker_count(strategy) == 1:
        yield
        return
    first = bytes.fromhex(cluster.exchange(strategy, _saved().hex())[0])
    _restore(first)
    yield
    last = first if _saved() == first else _at_rest()
    _restore(bytes.fromhex(cluster.exchange(strategy, last.hex())[0]))


@contextlib.contextmanager
def put_back(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """For what one worker does alone in the middle of a training."""
    saved = _at_rest() if cluster.worker_count(strategy) > 1 else None
    yield
    if saved is not None and saved != _saved():
        _at_rest()
        _restore(saved)
