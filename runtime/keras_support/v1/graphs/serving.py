"""A part of a model's trace as a function of its own, which an export can hold."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from ..._core import variables
from ..._distribute.copying import Copier
from ..._private.masked_rnns import cudnn_replaced
from . import pruning
from .trace import Trace


def detached(
    trace: Trace, inputs: Sequence[tf.Tensor], outputs: Any, copies: dict[str, tf.Variable]
) -> Callable[..., Any]:
    """Computes the nest `outputs` with the weights as they are now, which it adds to `copies`."""
    fed = [tensor.name for tensor in inputs]
    with cudnn_replaced(trace.graph):
        ops = pruning.needed_ops(trace, tf.nest.flatten(outputs), fed)
    used = {tensor.name for op in ops for tensor in op.outputs}
    weights = {
        name: _copy_of(trace.variables[id(handle)].variable, copies)
        for name, handle in trace.captures().items()
        if name in used and id(handle) in trace.variables
    }

    def serve(*values: tf.Tensor) -> Any:
        copier = Copier(trace, dict(zip(fed, values, strict=True)), None, 0)
        for name, weight in weights.items():
            copier.graph.watch_variable(weight)
            copier.captures[name] = weight.handle
        with cudnn_replaced(trace.graph):
            copier.copy_all(ops)
        return tf.nest.map_structure(copier.whole, outputs)

    return serve


def _copy_of(variable: tf.Variable, copies: dict[str, tf.Variable]) -> tf.Variable:
    name = variable.name.removesuffix(":0")
    if name not in copies:
        copies[name] = variables.outside_step(lambda: tf.Variable(variable.numpy(), name=name))
    return copies[name]


def endpoint(model: Any, inputs: Sequence[str] | None, outputs: Sequence[str] | str | None) -> Any:
    """A `tf.function` for the model's `call`, or else for the attributes that `outputs` names."""
    parts = vars(model.parts)
    if outputs is None:
        named, results = model._forward_pass()
    else:
        named = {name: x for name, x in parts.items() if _is_input(x)}
        results = parts[outputs] if isinstance(outputs, str) else {x: parts[x] for x in outputs}
    with model.tracing():
        results = tf.nest.map_structure(tf.convert_to_tensor, results)
    chosen = named if inputs is None else {name: model._input(name) for name in inputs}
    return _function(model.trace, chosen, results)


def _is_input(value: Any) -> bool:
    return bool(tf.is_symbolic_tensor(value) and value.op.type.startswith("Placeholder"))


def _function(trace: Trace, named: Mapping[str, Any], outputs: Any) -> Any:
    """It takes the `named` inputs that `outputs` need, in order. Constant defaults stay."""
    given = {name: x for name, x in named.items() if _is_open(x)}
    needed = pruning.needed_ops(trace, tf.nest.flatten(outputs), [x.name for x in given.values()])
    captures = trace.captures()
    sources = (op for op in needed if op.type in ("Placeholder", "IteratorGetNext"))
    if unfed := [op.name for op in sources if op.outputs[0].name not in captures]:
        raise ValueError(
            f"The export needs the input {unfed[0]}, which is none of {list(given)}. Name the "
            "tensors that clients send with `inputs`."
        )
    read = {x.name for op in needed for x in op.inputs} | {x.name for x in tf.nest.flatten(outputs)}
    once = {x.name: (name, x) for name, x in given.items() if x.name in read}
    specs = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in once.values()]
    serve = detached(trace, [x for _, x in once.values()], outputs, {})
    return tf.function(serve, input_signature=specs, autograph=False)


def _is_open(x: tf.Tensor) -> bool:
    return x.op.type != "PlaceholderWithDefault" or tf.get_static_value(x.op.inputs[0]) is None
