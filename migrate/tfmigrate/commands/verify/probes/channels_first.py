"""Runs ops whose channels come first on a CPU, where TensorFlow has few kernels for them.

Each becomes the op with its channels last, between transposes. Its gradient follows from that.
"""

from __future__ import annotations

import functools
import inspect
import sys
from typing import Any

from .patching import Function, after_import, tf, wrap

_LAST = {"NCHW": "NHWC", "NCDHW": "NDHWC"}
# The parameters of all these ops, by what the layout does to them.
_IMAGES = ("input", "value", "x", "out_backprop", "y_backprop", "grad", "orig_input", "orig_output")
_BY_AXIS = ("strides", "ksize", "dilations", "input_sizes", "orig_input_shape")
_GIVES_NO_IMAGE = ("backpropfilter", "biasaddgrad")


def _with_channels_last(kind: str, original: Function, *args: Any, **kwargs: Any) -> Any:
    texts = (tf.compat.as_str(x) for x in (*args, *kwargs.values()) if isinstance(x, (str, bytes)))
    layout = next((text for text in texts if text in _LAST), None)
    if layout is None:
        return original(*args, **kwargs)
    options = dict(inspect.signature(original).bind(*args, **kwargs).arguments)
    images = {name: tf.convert_to_tensor(options[name]) for name in _IMAGES if name in options}
    # A bias is added in "NCHW" at any rank.
    rank = next(iter(images.values())).shape.ndims or len(layout)
    order, back = [0, *range(2, rank), 1], [0, rank - 1, *range(1, rank - 1)]
    options.update({name: tf.transpose(x, order) for name, x in images.items()})
    for name in _BY_AXIS:
        if options.get(name) is not None:
            options[name] = _reordered(options[name], order)
    if options.get("explicit_paddings"):
        pads = options["explicit_paddings"]
        options["explicit_paddings"] = [pads[2 * axis + end] for axis in order for end in (0, 1)]
    options["data_format"] = _LAST[layout]
    if any(word in kind for word in _GIVES_NO_IMAGE):
        return original(**options)
    name = options.pop("name", None)  # The program may ask its graph for the result by that.
    found = original(**options)
    if isinstance(found, tuple):
        return type(found)(tf.transpose(found[0], back, name=name), *found[1:])
    return tf.transpose(found, back, name=name)


def _reordered(values: Any, order: list[int]) -> Any:
    if not tf.is_tensor(values):
        return [values[axis] for axis in order] if len(values) == len(order) else values
    if values.shape.num_elements() not in (None, len(order)):
        return values  # Only the height and the width.
    # The result's shape is inferred from the sizes that are constants.
    util = sys.modules["tensorflow.python.framework.tensor_util"]
    known = util.constant_value_as_shape(values).with_rank(len(order)).as_list()
    return tf.stack([known[axis] or values[axis] for axis in order])


def patch(module: Any) -> None:
    for name, function in list(vars(module).items()):
        is_op = inspect.isfunction(function) and not name.endswith("_eager_fallback")
        if is_op and "data_format" in inspect.signature(function).parameters:
            kind = name.replace("_", "").lower()
            wrap(module, name)(functools.partial(_with_channels_last, kind))


def install() -> None:
    for module in ("gen_nn_ops", "gen_array_ops"):
        after_import(f"tensorflow.python.ops.{module}", patch)
