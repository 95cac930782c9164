"""The functions and classes of `tf.layers`."""

import ast
import functools
import re
from dataclasses import dataclass

from tfmigrate.analysis.modules import followed, statement_of
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import UNKNOWN, Call, Site, Unsupported, constant
from tfmigrate.engine.registry import calls, calls_in, name_rule
from tfmigrate.engine.tables import equivalents

BATCH_NORM_OPTION = Code(
    "TFM202",
    Severity.ERROR,
    "Batch normalization uses an option that Keras 3 dropped",
    "Renormalization, virtual batches and `adjustment` change the numbers, and are gone.",
    "Remove the option if the model can do without it, or subclass BatchNormalization.",
    before="tf.layers.batch_normalization(x, renorm=True, training=training)",
    after="get_layer(BatchNormalization)(x, training=training)",
)


@dataclass(frozen=True)
class Layer:
    kind: str
    parameters: str  # After `inputs`.
    same_order: int  # How many of them Keras takes in the same places.


_STATE = (
    "activation, use_bias, kernel_initializer, bias_initializer, kernel_regularizer, "
    "bias_regularizer, activity_regularizer, kernel_constraint, bias_constraint, "
    "trainable, name, reuse"
)
_WINDOW = "filters, kernel_size, strides, padding, data_format"
_SEPARABLE = (
    f"{_WINDOW}, dilation_rate, depth_multiplier, activation, use_bias, depthwise_initializer, "
    "pointwise_initializer, bias_initializer, depthwise_regularizer, pointwise_regularizer, "
    "bias_regularizer, activity_regularizer, depthwise_constraint, pointwise_constraint, "
    "bias_constraint, trainable, name, reuse"
)
_WEIGHTED = {
    "dense": Layer("Dense", f"units, {_STATE}", 2),
    **{f"conv{n}d": Layer(f"Conv{n}D", f"{_WINDOW}, dilation_rate, {_STATE}", 4) for n in "123"},
    **{f"conv{n}d_transpose": Layer(f"Conv{n}DTranspose", f"{_WINDOW}, {_STATE}", 4) for n in "23"},
    **{f"separable_conv{n}d": Layer(f"SeparableConv{n}D", _SEPARABLE, 4) for n in "12"},
}
_WEIGHTLESS = {
    "flatten": Layer("Flatten", "name, data_format", 0),
    **{
        f"{kind}_pooling{n}d": Layer(
            f"{kind.title()}Pooling{n}D", "pool_size, strides, padding, data_format, name", 3
        )
        for kind in ("max", "average")
        for n in "123"
    },
}
_BATCH_NORM = (
    "inputs, axis, momentum, epsilon, center, scale, beta_initializer, gamma_initializer, "
    "moving_mean_initializer, moving_variance_initializer, beta_regularizer, gamma_regularizer, "
    "beta_constraint, gamma_constraint, training, trainable, name, reuse, renorm, "
    "renorm_clipping, renorm_momentum, fused, virtual_batch_size, adjustment"
)
DROPPED_BATCH_NORM = (
    "renorm",
    "renorm_clipping",
    "renorm_momentum",
    "virtual_batch_size",
    "adjustment",
)

_STOCK = _WEIGHTED | _WEIGHTLESS
equivalents(
    {
        f"tf.layers.{name}": f"v1.layers.{name}"
        for name in (*_STOCK, *(layer.kind for layer in _STOCK.values()), "dropout", "Dropout")
    }
    | {"tf.layers.Layer": "v1.ScopedLayer", "tf.layers.InputSpec": "keras.InputSpec"}
)


@name_rule("tf.layers.BatchNormalization", "tf.layers.batch_normalization")
def batch_norm_as_value(site: Site) -> str:
    name = site.member
    later = "5D" if name[0].isupper() else "_5d"
    return site.support(f"v1.layers.{name}{later if is_from_tf2(site) else ''}")


def has_other_floats(project: Project) -> bool:
    return project.matches(r"float64|float16|\.double\b|\.half\b")


def is_from_tf2(site: Site) -> bool:
    return (site.context.run.source_version or "1").startswith("2")


def refuse_batch_norm_options(call: Call) -> None:
    for option in ("renorm", "virtual_batch_size", "adjustment"):
        if call.constant(option):
            raise Unsupported(f"batch normalization is given `{option}`", code=BATCH_NORM_OPTION)


@functools.lru_cache(maxsize=1)
def _splits_text(project: Project) -> bool:
    """Whether a list of sizes may come from a flag such as "64,32" and stay text."""
    splits = (call for call, _ in project.method_calls("split"))
    return any(
        [constant(each) for each in call.args] == [","]
        and not re.search(r"\b(int|float)\b", ast.unparse(statement_of(call)))
        for call in splits
    )


def _may_be_no_int(call: Call, parameter: str) -> bool:
    """TF1 made an int of whatever it was given, and Keras does not."""
    node = call.arguments.get(parameter)
    if node is None or call.project.called(followed(node)) in ("builtins.int", "builtins.len"):
        return False
    if (value := constant(node)) is not UNKNOWN:
        return not isinstance(value, int)
    divides = any(isinstance(each, ast.Div) for each in ast.walk(followed(node)))
    return divides or _splits_text(call.project)


def _made(
    call: Call,
    function: str,
    first: list[str],
    same_order: int,
    drop: tuple[str, ...] = (),
    add: dict[str, str] | None = None,
) -> str:
    """The call that makes the layer, which has all arguments but the input."""
    by_position = [name for name, node in call.arguments.items() if node in call.node.args]
    values = {"units": f"int({call['units']})"} if _may_be_no_int(call, "units") else {}
    if first and by_position:  # The class takes the input's place, which keeps the layout.
        values["inputs"] = first[0]
        return call.rewrite(function, drop=drop, values=values, by_position=same_order + 1, add=add)
    moved = by_position[1 : same_order + 1]
    first = [*first, *(call[name] for name in moved)]
    return call.rewrite(
        function, drop=("inputs", *moved, *drop), first=first, values=values, add=add
    )


@calls_in({f"tf.layers.{name}": f"inputs, {layer.parameters}" for name, layer in _STOCK.items()})
def stock_layer(call: Call) -> str:
    layer = _STOCK[call.member]
    kind = call.spell(f"keras.layers.{layer.kind}")
    if call.member in _WEIGHTED:
        made = _made(call, call.support("v1.get_layer"), [kind], layer.same_order)
    else:
        uncast = {"autocast": "False"} if has_other_floats(call.project) else None
        made = _made(call, kind, [], layer.same_order, ("name",), uncast)
    return f"{made}({call['inputs']})"


def _mode(call: Call) -> str:
    return f"({call['inputs']}, training={call.get('training', 'False')})"


@calls("tf.layers.dropout", signature="inputs, rate, noise_shape, seed, training, name")
def dropout(call: Call) -> str:
    return _made(call, call.support("layers.Dropout"), [], 3, ("training", "name")) + _mode(call)


@calls("tf.layers.batch_normalization", signature=_BATCH_NORM)
def batch_normalization(call: Call) -> str:
    refuse_batch_norm_options(call)
    made = _made(
        call,
        call.support("v1.get_layer"),
        [call.support("layers.BatchNormalization")],
        3,
        ("training", *DROPPED_BATCH_NORM),
        {"fused_ranks": "(4, 5)"} if is_from_tf2(call) else None,
    )
    return made + _mode(call)
