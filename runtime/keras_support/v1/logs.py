"""Messages for TensorFlow's logger that are written only now and then."""

import collections
import inspect
from typing import Any

import tensorflow as tf

_calls: collections.Counter[tuple[str, int]] = collections.Counter()


def _earlier_calls() -> int:
    """How often the line that is logging has run before."""
    caller = inspect.stack(0)[2]
    _calls[caller.filename, caller.lineno] += 1
    return _calls[caller.filename, caller.lineno] - 1


def log_if(level: int, msg: str, condition: Any, *args: Any) -> None:
    """Log `msg` if `condition` holds."""
    if condition:
        tf.get_logger().log(level, msg, *args)


def log_every_n(level: int, msg: str, n: int, *args: Any) -> None:
    """Log `msg` the first time that this line runs, and then every `n`th time."""
    log_if(level, msg, _earlier_calls() % n == 0, *args)


def log_first_n(level: int, msg: str, n: int, *args: Any) -> None:
    """Log `msg` the first `n` times that this line runs."""
    log_if(level, msg, _earlier_calls() < n, *args)
