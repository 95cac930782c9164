"""The arguments and defaults of `tf.keras` that Keras 3 changed."""

import ast
import re
from dataclasses import dataclass, field

from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import node_rule
from tfmigrate.rules.api.models.keras_layers import is_keras_1, kept, keras_name, may_be_compiled
from tfmigrate.rules.api.models.layers import (
    DROPPED_BATCH_NORM,
    has_other_floats,
    is_from_tf2,
    refuse_batch_norm_options,
)

FROZEN_BUT_TRAINED = Code(
    "TFM204",
    Severity.NOTE,
    "A frozen Keras layer is trained all the same",
    "In a model function, `trainable=False` did not keep a tf.keras layer's weights out of "
    "`tf.trainable_variables()`. The converted program trains them too.",
    "To freeze the layer, leave its weights out of the optimizer's `var_list`.",
    before="tf.keras.layers.Embedding(size, 64, trainable=False)(ids)",
    after="keep_layer(tf.keras.layers.Embedding(size, 64, trainable=False))(ids)",
)

# By class, the parameters that were taken by position. Others are only ever given by keyword.
_POSITIONAL = {
    "layers.BatchNormalization": "axis, momentum, epsilon, center, scale",
    "layers.Embedding": "input_dim, output_dim, embeddings_initializer",
    "layers.LSTM": "units, activation, recurrent_activation",
    "layers.GRU": "units, activation, recurrent_activation",
    "layers.LSTMCell": "units, activation, recurrent_activation",
    "layers.GRUCell": "units, activation, recurrent_activation",
    "layers.Activation": "activation",
    "regularizers.l1_l2": "l1, l2",
}
_GATED = re.compile(r"layers\.(LSTM|GRU)(Cell)?|layers\.ConvLSTM2D")
_FIRST_IN_A_MODEL = re.compile(r"layers\.(Dense|Conv\dD|Flatten|LSTM|GRU|SimpleRNN)")
_RENAMED = {
    "layers.LeakyReLU": {"alpha": "negative_slope"},
    "regularizers.l1": {"l": "l1"},
    "regularizers.l2": {"l": "l2"},
}


@dataclass
class _Change:
    function: str | None = None
    drop: list[str] = field(default_factory=lambda: ["input_length", "implementation", "dynamic"])
    rename: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    add: dict[str, str] = field(default_factory=dict)


@node_rule(ast.Call)
def keras_call(site: Site) -> str | None:
    called = site.project.called(site.node)
    name = keras_name(called)
    if not site.in_model and not may_be_compiled(site.project):
        return _in_keras_program(site, name) if called.startswith("tf.") else None
    if not name.startswith(("layers.", "regularizers.", "initializers.")):
        return kept(site, site.text()) if name or not called else None
    call = _bound(site, name)
    change = _Change(rename=_RENAMED.get(name, {}))
    if name.startswith("layers."):
        _layer(call, name, change)
    elif name.startswith("initializers."):
        change.drop.append("dtype")
    elif name == "regularizers.l1_l2":
        change.add = {key: "0.01" for key in ("l1", "l2") if key not in call.arguments}
    changed = {*change.drop, *change.rename, *change.values} & call.arguments.keys()
    if not (changed or change.add or change.function):
        return kept(site, site.text())
    return kept(site, call.rewrite(**vars(change)))


def _bound(site: Site, name: str) -> Call:
    signature = ", ".join(filter(None, (_POSITIONAL.get(name), "*rest, **more")))
    return site.context.call(site.node, signature, unpacking=True)


def _in_keras_program(site: Site, name: str) -> str | None:
    """Its `fit` stays Keras's own, but a layer must not compute something else unnoticed."""
    if not name.startswith("layers.") or site.was_converted or not is_keras_1(site):
        return None
    call, change = _bound(site, name), _Change(drop=[])
    _old_gates(call, name, change)
    return call.rewrite(**vars(change)) if change.values or change.add else None


def _old_gates(call: Call, name: str, change: _Change) -> None:
    for parameter in ("activation", "recurrent_activation"):
        if call.constant(parameter) == "hard_sigmoid":
            change.values[parameter] = call.support("v1.subclassing.hard_sigmoid")
    if _GATED.fullmatch(name):
        old = is_keras_1(call)
        if (old or "Conv" in name) and "recurrent_activation" not in call.arguments:
            change.add["recurrent_activation"] = call.support("v1.subclassing.hard_sigmoid")
        if old and "GRU" in name and "reset_after" not in call.arguments:
            change.add["reset_after"] = "False"


def _layer(call: Call, name: str, change: _Change) -> None:
    _old_gates(call, name, change)
    if isinstance(label := call.constant("name"), str) and "/" in label:
        change.values["name"] = call.literal(label.replace("/", ">"))
    if call.constant("time_major"):
        call.refuse("time_major")
    change.drop.append("time_major")
    if call.given("batch_input_shape"):
        change.rename = change.rename | {"batch_input_shape": "input_shape"}
        change.values["batch_input_shape"] = f"{call.operand('batch_input_shape')}[1:]"
    if call.in_model:
        _in_model_function(call, name, change)


def _in_model_function(call: Call, name: str, change: _Change) -> None:
    """`CompiledModel` sees to these itself, when it copies a layer."""
    if call.constant("trainable") is False:
        call.report(FROZEN_BUT_TRAINED, "an optimizer's `minimize` trains this frozen layer")
    casts = not is_keras_1(call) and is_from_tf2(call) and has_other_floats(call.project)
    if casts and _FIRST_IN_A_MODEL.fullmatch(name) and "dtype" not in call.arguments:
        change.add["dtype"] = call.literal("float32")  # Else it would follow its input, as in TF1.
    if name == "layers.Dropout":
        change.function = call.support("layers.Dropout")
    elif name == "layers.BatchNormalization":
        _batch_normalization(call, change)
    elif name == "layers.Embedding" and call.given("weights"):
        # Keras would assign them anew in every step.
        matrix = f"{call.support('initializers.Constant')}({call['weights']})"
        change.drop += ["weights", "embeddings_initializer"]
        change.add["embeddings_initializer"] = matrix


def _batch_normalization(call: Call, change: _Change) -> None:
    refuse_batch_norm_options(call)
    change.function = call.support("layers.BatchNormalization")
    change.drop += [*DROPPED_BATCH_NORM, "synchronized"]
    change.add["updates"] = call.literal("manual")  # They reached no collection.
    if is_from_tf2(call):
        change.add["fused_ranks"] = "(4, 5)"
    if not is_keras_1(call) and call.project.matches(r"\btrainable\s*="):
        change.add["infers_when_frozen"] = "True"
