"""What a program gets where it asks for TF1's debugger."""

import keras
import tensorflow as tf


def without_debugger() -> keras.callbacks.Callback:
    """Say what has taken the debugger's place, and return a callback that does nothing."""
    tf.get_logger().warning(
        "TF1's debugger is gone, so this runs without it. To step through the model, pass "
        "run_eagerly=True to compile. To find a NaN, call tf.debugging.enable_check_numerics()."
    )
    return keras.callbacks.Callback()
