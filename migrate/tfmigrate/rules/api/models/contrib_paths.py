"""The paths by which programs reached the modules of contrib and slim."""

SLIM = "tf.contrib.slim"
_LAYERS = ("tf.contrib.layers", "tf.contrib.layers.python.layers", SLIM, f"{SLIM}.layers")


def layers_module(file: str) -> tuple[str, ...]:
    """For a name that is defined in `file` of contrib.layers."""
    inner = (f"tf.contrib.layers.python.layers.{file}", f"{SLIM}.layers.{file}", f"{SLIM}.{file}")
    return tuple(dict.fromkeys((*_LAYERS, *inner)))


def framework_module(file: str) -> tuple[str, ...]:
    """For a name that is defined in `file` of contrib.framework."""
    ops = "tf.contrib.framework.python.ops"
    return ("tf.contrib.framework", ops, f"{ops}.{file}", SLIM, f"{SLIM}.ops.{file}")
