"""What running a piece of model code does, beyond computing values."""

import ast
import enum
from collections.abc import Iterable

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.project import Project


class Effect(enum.IntEnum):
    NONE = 0
    OUTPUT = 1  # Prints, logs or records. Its place among the other statements does not matter.
    STATE = 2  # Makes, finds or changes variables or collections. Its place does.
    START = 3  # As STATE, and gives variables their values, which every mode needs.


_PURE_SUPPORT = tuple(
    """
    Mode distribute.all_sum distribute.average distribute.moments
    distribute.sequence_mask distribute.whole_batch get_global_step
    initializers. metrics. python2. regularizers. v1.no_regularizer v1.ops. v1.ragged_array
    v1.as_texts v1.by_position v1.in_nanoseconds v1.scalar v1.widened weight_name
    """.split()
)
_OUTPUT_SUPPORT = tuple(
    """
    callbacks.Evaluation callbacks.LogValues callbacks.Periodic callbacks.Profile
    callbacks.StopAtStep record summarize
    """.split()
)
_STARTING_SUPPORT = tuple(
    """
    callbacks.Checkpoint callbacks.VocabularyChange callbacks.WarmStart
    callbacks.init_from_checkpoint callbacks.restore_as
    """.split()
)
_OUTPUT = ("builtins.print", "tf.print", "tf.get_logger", "logging.", "absl.logging.")
_PURE_LIBRARIES = """
    absl builtins collections copy functools itertools json keras math numpy os pathlib re six tf
    """.split()


def effect_of_name(name: str) -> Effect:
    if name.startswith("keras_support."):
        member = name.removeprefix("keras_support.")
        if member.startswith(_STARTING_SUPPORT):
            return Effect.START
        if member.startswith(_OUTPUT_SUPPORT):
            return Effect.OUTPUT
        return Effect.NONE if member.startswith(_PURE_SUPPORT) else Effect.STATE
    if name.startswith(_OUTPUT):
        return Effect.OUTPUT
    if name.startswith(("tf.compat.", "tf.contrib.", "tf.Variable", "keras.applications")):
        return Effect.STATE
    return Effect.NONE if name.partition(".")[0] in _PURE_LIBRARIES else Effect.STATE


def effect_of(project: Project, roots: Iterable[ast.AST]) -> Effect:
    """The strongest effect of `roots` and of the functions that they may call."""
    found = Effect.NONE
    for node in project.code_reached(roots):
        if isinstance(node, ast.Call):
            found = max(found, _effect_of_call(project, node))
        elif isinstance(node, ast.Name | ast.Attribute):
            name = project.name_of(node)  # Such as a layer function that is passed on.
            if support.is_member(name):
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
