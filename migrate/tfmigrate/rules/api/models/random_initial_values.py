"""A variable that starts from a random tensor gets a shape and a Keras initializer instead."""

import ast
from collections.abc import Mapping

from tfmigrate.analysis.signatures import try_bind
from tfmigrate.engine.context import Site, constant
from tfmigrate.engine.registry import node_rule

_Defaults = Mapping[str, str | None]
_NORMAL: _Defaults = {"mean": None, "stddev": "1.0"}
# The initializer, and its parameters with TF1's defaults where Keras's differ.
_DRAWS: dict[str, tuple[str, _Defaults]] = {
    f"tf.{spelling}": equivalent
    for spellings, equivalent in (
        ("truncated_normal random.truncated_normal", ("TruncatedNormal", _NORMAL)),
        ("random_normal random.normal", ("RandomNormal", _NORMAL)),
        ("random_uniform random.uniform", ("RandomUniform", {"minval": "0.0", "maxval": "1.0"})),
    )
    for spelling in spellings.split()
}


@node_rule(ast.Call)
def drawn_variable(site: Site) -> str | None:
    if site.project.called(site.node) != "tf.get_variable":
        return None
    if not (call := site.context.try_call(site.node, "name, *rest, **options")):
        return None
    draw = call.arguments.get("initializer")
    if not isinstance(draw, ast.Call) or {"rest0", "shape", "dtype"} & call.arguments.keys():
        return None
    if call.project.called(draw) not in _DRAWS:
        return None
    kind, defaults = _DRAWS[call.project.called(draw)]
    given = try_bind(draw, f"shape, {', '.join(defaults)}") or {}
    numbers = all(isinstance(constant(given.get(name), 0), int | float) for name in defaults)
    if not isinstance(given.get("shape"), ast.List | ast.Tuple) or not numbers:
        return None
    values = {name: call.text(given[name]) if name in given else x for name, x in defaults.items()}
    options = ", ".join(f"{name}={value}" for name, value in values.items() if value)
    initializer = f"{call.spell(f'keras.initializers.{kind}')}({options})"
    by_position = len(call.node.args) == 1
    shape = call.text(given["shape"])
    return call.rewrite(
        values={"initializer": initializer},
        drop=["name"] if by_position else [],
        first=[call["name"], shape] if by_position else [],
        add={} if by_position else {"shape": shape},
    )
