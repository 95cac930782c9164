"""What a program gets where it asks for TF1's debugger or its profiler."""

import functools
from typing import Any

import keras
import tensorflow as tf


def without_debugger() -> keras.callbacks.Callback:
    """Say what has taken the debugger's place, and return a callback that does nothing."""
    tf.get_logger().warning(
        "TF1's debugger is gone, so this runs without it. To step through the model, pass "
        "run_eagerly=True to compile. To find a NaN, call tf.debugging.enable_check_numerics()."
    )
    return keras.callbacks.Callback()


_NO_PROFILER = (
    "TF1's profiler is gone, so nothing is measured. Put tf.profiler.experimental.start(folder) "
    "and stop() around the steps of interest."
)
# How the methods of tfprof's profilers, contexts and builders of options begin.
_METHODS = (
    *("account_", "add_", "advise", "build", "dump_", "float_operation", "order_by", "profile"),
    *("select", "time_and_memory", "trace_", "trainable_variables_", "with_", "write_"),
)


class _NoProfiler(dict[str, Any]):
    """Takes any settings and requests, and has no figures to give."""

    def __getattr__(self, name: str) -> "_NoProfiler":
        if not name.startswith(_METHODS):
            raise AttributeError(f"There is no {name}. {_NO_PROFILER}")
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> "_NoProfiler":
        return self

    def __enter__(self) -> "_NoProfiler":
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def __bool__(self) -> bool:
        return True

    def generate_chrome_trace_format(self, *args: Any, **kwargs: Any) -> str:
        return '{"traceEvents": []}'


@functools.cache
def without_profiler() -> Any:
    """Say once what has taken the profiler's place, and return an object that measures nothing."""
    tf.get_logger().warning(_NO_PROFILER)
    return _NoProfiler()
