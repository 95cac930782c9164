"""What running a piece of model code does, beyond computing values."""

import ast
import enum
from collections.abc import Iterable

from tfmigrate.analysis.project import Project


class Effect(enum.IntEnum):
    NONE = 0
    OUTPUT = 1  # Prints, logs or records. Its place among the other statements does not matter.
    STATE = 2  # Makes, finds or changes variables or collections. Its place does.
    START = 3  # As STATE, and gives variables their values, which every mode needs.


_PURE_SUPPORT = (
    "arrays.",
    "python2.",
    "ops.",
    "replicas.",
    "initializers.",
    "regularizers.",
    "step.Mode",
    "step.get_global_step",
    "weights.weight_name",
    "weights.no_regularizer",
    "metrics.",
)
_OUTPUT_SUPPORT = ("step.record", "step.summarize", "callbacks.")
_OUTPUT = ("builtins.print", "tf.print", "tf.get_logger", "logging.", "absl.logging.")
_KNOWN_PURE = (
    "tf.",
    "keras.",
    "builtins.",
    "numpy.",
    "math.",
    "os.",
    "functools.",
    "absl.",
    "six.",
)


def effect_of_name(name: str) -> Effect:
    if name.startswith("keras_support."):
        member = name.removeprefix("keras_support.")
        if member.startswith(("warm_start.", "checkpoints.")):
            return Effect.START
        if member.startswith(_OUTPUT_SUPPORT):
            return Effect.OUTPUT
        return Effect.NONE if member.startswith(_PURE_SUPPORT) else Effect.STATE
    if name.startswith(_OUTPUT):
        return Effect.OUTPUT
    if name.startswith(("tf.compat.", "tf.contrib.", "tf.Variable", "keras.applications")):
        return Effect.STATE
    standard = name.partition(".")[0] in (
        "collections",
        "itertools",
        "json",
        "re",
        "copy",
        "pathlib",
    )
    return Effect.NONE if standard or name.startswith(_KNOWN_PURE) else Effect.STATE


def effect_of(project: Project, roots: Iterable[ast.AST]) -> Effect:
    """The strongest effect of `roots` and of the functions that they may call."""
    found = Effect.NONE
    for node in project.code_reached(roots):
        if isinstance(node, ast.Call):
            found = max(found, _effect_of_call(project, node))
        elif isinstance(node, ast.Name | ast.Attribute):
            name = project.name_of(node)  # Such as a layer function that is passed on.
            if name.startswith("keras_support.") and name.count(".") > 1:
                found = max(found, effect_of_name(name))
        if found is Effect.START:
            break
    return found


_DATA_METHODS = {
    *dir(dict),
    *dir(list),
    *dir(str),
    *("get_shape", "as_list", "set_shape", "lookup", "info", "warning", "debug", "open", "read"),
}


def _effect_of_call(project: Project, call: ast.Call) -> Effect:
    if name := project.called(call):
        return effect_of_name(name)
    if project.functions(call.func):
        return Effect.NONE  # Its own code is looked at.
    if isinstance(call.func, ast.Attribute) and call.func.attr in _DATA_METHODS:
        return Effect.NONE
    return Effect.STATE  # Perhaps a layer, or an optimizer's method.
