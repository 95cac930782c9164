"""Initializers. Several kept their names in later versions and changed their defaults."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from tfmigrate.analysis.modules import module_of, parent
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, calls_in, name_rule, node_rule
from tfmigrate.engine.tables import equivalents, spell, within
from tfmigrate.rules.api.models.contrib_paths import layers_module


@dataclass(frozen=True)
class Equivalent:
    kind: str  # In keras.initializers.
    signature: str = "seed, dtype"
    defaults: Mapping[str, str] = field(default_factory=dict)  # TF1's, where Keras's differ.


_NORMAL = "mean, stddev, seed, dtype"
_CORE = {
    "zeros": Equivalent("Zeros", "dtype"),
    "ones": Equivalent("Ones", "dtype"),
    "random_normal": Equivalent("RandomNormal", _NORMAL, {"stddev": "1.0"}),
    "truncated_normal": Equivalent("TruncatedNormal", _NORMAL, {"stddev": "1.0"}),
    "random_uniform": Equivalent(
        "RandomUniform",
        "minval, maxval, seed, dtype",
        {"minval": "0.0", "maxval": "1.0"},
    ),
    "glorot_uniform": Equivalent("GlorotUniform"),
    "glorot_normal": Equivalent("GlorotNormal"),
    "variance_scaling": Equivalent("VarianceScaling", "scale, mode, distribution, seed, dtype"),
    "orthogonal": Equivalent("Orthogonal", "gain, seed, dtype"),
}
_EQUIVALENTS = {
    **{f"tf.{name}_initializer": equivalent for name, equivalent in _CORE.items()},
    **{f"tf.initializers.{name}": equivalent for name, equivalent in _CORE.items()},
    "tf.initializers.identity": Equivalent("Identity", "gain, dtype"),
    "tf.initializers.he_normal": Equivalent("HeNormal"),
    "tf.initializers.he_uniform": Equivalent("HeUniform"),
    "tf.initializers.lecun_normal": Equivalent("LecunNormal"),
    "tf.initializers.lecun_uniform": Equivalent("LecunUniform"),
}
_CONSTANT = ("tf.constant_initializer", "tf.initializers.constant")
_CONTRIB = within(
    layers_module("initializers"),
    {
        "xavier_initializer": "initializers.xavier",
        "xavier_initializer_conv2d": "initializers.xavier",
        "variance_scaling_initializer": "initializers.variance_scaling",
    },
)
_NAMES = {
    **{
        name: f"{'' if equivalent.defaults else 'keras.'}initializers.{equivalent.kind}"
        for name, equivalent in _EQUIVALENTS.items()
    },
    **dict.fromkeys(_CONSTANT, "initializers.Constant"),
    "tf.uniform_unit_scaling_initializer": "initializers.uniform_unit_scaling",
    "tf.initializers.uniform_unit_scaling": "initializers.uniform_unit_scaling",
    **_CONTRIB,
}
equivalents(_NAMES)


@calls_in({name: equivalent.signature for name, equivalent in _EQUIVALENTS.items()})
def initializer(call: Call) -> str:
    equivalent = _EQUIVALENTS[call.name]
    missing = {key: value for key, value in equivalent.defaults.items() if not call.given(key)}
    added = {key: value for key, value in missing.items() if key not in call.arguments}
    kind = call.spell(f"keras.initializers.{equivalent.kind}")
    return call.rewrite(kind, drop=["dtype"], values=missing, add=added)


@calls(*_CONSTANT, signature="value, dtype, verify_shape")
def constant_initializer(call: Call) -> str:
    scalar = isinstance(call.constant("value", 0), int | float)
    kind = spell(call, "keras.initializers.Constant" if scalar else "initializers.Constant")
    return call.rewrite(kind, drop=["dtype", "verify_shape"])


@calls(*(name for name in _CONTRIB if "xavier" in name), signature="uniform, seed, dtype")
def xavier(call: Call) -> str:
    if call.constant("uniform", True) is True:
        kind = call.spell("keras.initializers.GlorotUniform")
        return call.rewrite(kind, drop=["uniform", "dtype"])
    return call.rewrite(call.support("initializers.xavier"), drop=["dtype"])


@name_rule("tf.contrib.layers.python.layers.initializers", "tf.contrib.slim.initializers")
def module_as_value(site: Site) -> str | None:
    if isinstance(parent(site.node), ast.Attribute):
        return None
    members = {name.rpartition(".")[2]: target for name, target in _CONTRIB.items()}
    listed = ", ".join(f"{name}={site.support(target)}" for name, target in members.items())
    return f"{site.spell('types.SimpleNamespace')}({listed})"


@node_rule(ast.Call)
def direct_call(site: Site) -> None:
    """An initializer that the program calls itself has to give new values each time."""
    function = site.node.func
    if isinstance(function, ast.Call) or site.project.name_of(function):
        return
    legacy = (
        made.name.startswith("tf.keras.initializers.")
        or (made.name in _NAMES and site.context.is_tf1(made.node.func))
        for made in site.project.made(function)
    )
    if any(legacy) and (site.in_model or module_of(function).path in site.context.run.tf1_files):
        fresh = site.support("v1.fresh_initializer")
        site.editor.replace(function, f"{fresh}({site.text(function)})")
