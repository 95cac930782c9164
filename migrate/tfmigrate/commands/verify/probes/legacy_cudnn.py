"""cuDNN's recurrent ops for the original's CPU, from the equations that cuDNN documents.

The parameters lie in one vector: the matrices of every layer and direction, and then their biases.
Each has its gates' parts for the input, and then those for the state.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any

from . import graphs
from .patching import Function, after_import, tf, wrap
from .recording import Entry, Writer

_GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def _directions(given: Entry) -> int:
    return 2 if given["direction"] == "bidirectional" else 1


def _packed(given: Entry) -> Any:
    return tf.concat([tf.reshape(x, [-1]) for x in [*given["weights"], *given["biases"]]], 0)


def _unpacked(given: Entry) -> tuple[list[Any], list[Any]]:
    units, gates = given["num_units"], _GATES[given["rnn_mode"]]
    ways = _directions(given)
    inputs = [given["input_size"]] * ways + [units * ways] * (given["num_layers"] - 1) * ways
    widths = [width for first in inputs for width in [first] * gates + [units] * gates]
    parts = tf.split(given["params"], [units * x for x in widths] + [units] * len(widths))
    return [tf.reshape(x, [units, y]) for x, y in zip(parts, widths)], parts[len(widths) :]


def _next_state(mode: str, of_input: list[Any], of_state: list[Any], h: Any, c: Any) -> Any:
    sums = [x + y for x, y in zip(of_input, of_state)]
    if mode == "lstm":
        c = tf.sigmoid(sums[1]) * c + tf.sigmoid(sums[0]) * tf.tanh(sums[2])
        return tf.sigmoid(sums[3]) * tf.tanh(c), c
    if mode == "gru":
        kept, new = tf.sigmoid(sums[1]), tf.tanh(of_input[2] + tf.sigmoid(sums[0]) * of_state[2])
        return (1 - kept) * new + kept * h, c
    return (tf.tanh if mode == "rnn_tanh" else tf.nn.relu)(sums[0]), c


def _one_way(mode: str, pairs: list[Any], x: Any, live: Any, first: Any, backward: bool) -> Any:
    gates = _GATES[mode]

    def advance(state: Any, now: Any) -> Any:
        sources = [now[0]] * gates + [state[0]] * gates
        parts = [tf.matmul(y, w, transpose_b=True) + b for y, (w, b) in zip(sources, pairs)]
        new = _next_state(mode, parts[:gates], parts[gates:], *state)
        kept = [now[1] * y + (1 - now[1]) * old for y, old in zip(new, state)]
        return tuple(tf.ensure_shape(y, old.shape) for y, old in zip(kept, state))

    h, c = tf.scan(advance, (x, live), first, reverse=backward)
    return h * live, h[0 if backward else -1], c[0 if backward else -1]


def run(given: Entry) -> tuple[Any, ...]:
    """The outputs of the op that has these arguments."""
    mode, ways = given["rnn_mode"], _directions(given)

    def time_first(y: Any) -> Any:
        return y if given.get("time_major", True) else tf.transpose(y, [1, 0, 2])

    x, h = time_first(given["input"]), time_first(given["input_h"])
    c = time_first(given["input_c"]) if mode == "lstm" else h
    count, _, units = h.shape.as_list()
    sizes = {"num_layers": count // ways, "num_units": units, "input_size": int(x.shape[-1])}
    pairs, each = list(zip(*_unpacked({**given, **sizes}))), 2 * _GATES[mode]
    lengths, steps = given.get("sequence_lengths"), tf.shape(x)[0]
    lengths = tf.fill(tf.shape(x)[1:2], steps) if lengths is None else lengths
    live = tf.transpose(tf.sequence_mask(lengths, steps, x.dtype))[:, :, None]
    done: list[Any] = []
    for layer in range(0, count, ways):
        if layer and given["is_training"] and given["dropout"]:
            x = tf.nn.dropout(x, rate=given["dropout"])
        done += [
            _one_way(mode, pairs[i * each :][:each], x, live, (h[i], c[i]), i > layer)
            for i in range(layer, layer + ways)
        ]
        x = tf.concat([way[0] for way in done[layer:]], -1)
    states = [time_first(tf.stack([way[part] for way in done])) for part in (1, 2)]
    return (time_first(x), *states, None, None)


_OPS: dict[str, Function] = {
    "cudnn_rnn": lambda given: run(given)[:4],
    "cudnn_rnnv2": run,
    "cudnn_rnnv3": run,
    "cudnn_rnn_canonical_to_params": _packed,
    "cudnn_rnn_params_to_canonical": _unpacked,
}
_RAW_OPS = {"CudnnRNN": "cudnn_rnn", "CudnnRNNV2": "cudnn_rnnv2", "CudnnRNNV3": "cudnn_rnnv3"}


def install(writer: Writer) -> None:
    def stand_in(op: Any, compute: Function, original: Function, *args: Any, **kwargs: Any) -> Any:
        if graphs.in_function():  # Keras 2 traces one for GPUs beside each plain LSTM.
            return original(*args, **kwargs)
        given = inspect.signature(op).bind(*args, **kwargs)
        given.apply_defaults()
        writer.log("cuDNN")
        return compute(given.arguments)

    def patch(module: Any) -> None:
        for name in [*_RAW_OPS, *_OPS]:
            op = _RAW_OPS.get(name, name)
            wrap(module, name)(functools.partial(stand_in, getattr(module, op), _OPS[op]))

    def patch_layers(module: Any) -> None:
        @wrap(module._CudnnRNN, "_update_trainable_weights")
        def _(original: Function, *args: Any, **kwargs: Any) -> Any:
            return original(*args, **{**kwargs, "validate_shape": True})  # Its size is known here.

    after_import("tensorflow.python.ops.gen_cudnn_rnn_ops", patch)
    after_import("tensorflow.contrib.cudnn_rnn.python.layers.cudnn_rnn", patch_layers)
