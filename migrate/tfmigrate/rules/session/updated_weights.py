"""A gradient that waited for an update saw the new weights, unless they were resource variables.

`keras_support` keeps the first meaning by itself. This marks the blocks that had the second.
"""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import Module, module_of, parent
from tfmigrate.analysis.node_forms import all_arguments, identifier
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.recursion import reachable
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule

_TRAINING = ("minimize", "optimize_loss", "create_train_op")
_DIFFERENTIATING = ("gradients", "compute_gradients", *_TRAINING)
_OPTIMIZING = ("apply_gradients", *_TRAINING)
_ASSIGNING = ("assign", "assign_add", "assign_sub")
_PLAIN_WEIGHTS = (
    "tf.get_variable",
    "tf.layers.",
    "tf.contrib.layers.",
    "tf.contrib.slim.",
    "tf.nn.rnn",
)
_KERAS_LAYERS = ("tf.keras.layers.", "keras.layers.")


@project_rule
def gradients_after_updates(context: Context) -> None:
    project = context.project
    for call in project.calls_of("tf.control_dependencies"):
        item, original = parent(call), context.run.originals[module_of(call).path]
        if not isinstance(item, ast.withitem) or original.is_converted:
            continue
        inside = {_function(x) for x in project.code_reached(parent(item).body)}
        awaited = set() if inside.isdisjoint(_DIFFERENTIATING) else _functions_behind(project, call)
        if awaited.isdisjoint((*_OPTIMIZING, *_ASSIGNING)):
            continue
        resources, doubt = _has_resource_variables(context, module_of(call))
        if doubt and not awaited.isdisjoint(_OPTIMIZING):
            message = f"whether this gradient saw the update is not known, since {doubt}"
            remedy = (
                "It now sees the new weights. If they were resource variables, add "
                "`keras_support.v1.earlier_weights()` to the `with`."
            )
            context.report(NOT_CONVERTED, call, message, remedy)
        elif resources:
            end = module_of(call).span(item.optional_vars or call)[1]
            mark = context.support(call, "v1.earlier_weights")
            context.editor(call).replace_between(end, end, f", {mark}()")


def _function(node: ast.AST) -> str:
    return identifier(node.func) if isinstance(node, ast.Call) else ""


def _functions_behind(project: Project, call: ast.Call) -> set[str]:
    """The names of the functions whose results may be among the arguments of `call`."""

    def behind(node: ast.AST) -> Iterator[ast.AST]:
        is_named = isinstance(node, ast.Name | ast.Attribute | ast.arg)
        roots = (
            project.ingredients(node) if is_named else project.results(getattr(node, "func", None))
        )
        return (each for root in roots for each in own_nodes(root))

    given = (node for each in all_arguments(call) for node in own_nodes(each))
    return set(map(_function, reachable(given, behind)))


def _has_resource_variables(context: Context, here: Module) -> tuple[bool, str]:
    """Whether the programs that use `here` had only such weights; or why that cannot be told."""
    project, version = context.project, context.run.source_version
    programs = map(project.imported_by, project.modules.values())
    near = {module for modules in programs if here in modules for module in modules}

    def calls(*starts: str) -> list[ast.Call]:
        names = (name for name in project.called_names() if name.startswith(starts))
        return [call for call in project.calls_of(*names) if module_of(call) in near]

    switched_off = calls("tf.disable_v2_behavior", "tf.disable_resource_variables")
    switched_on = calls("tf.enable_v2_behavior", "tf.enable_resource_variables")
    if switched_on or (not switched_off and (version or "").startswith("2")):
        return True, ""
    if not calls(*_PLAIN_WEIGHTS) and all(map(_is_counter, calls("tf.Variable"))):
        return bool(calls(*_KERAS_LAYERS)), ""
    asked = (keyword for module in near for keyword in module.keywords.get("use_resource", ()))
    if any(constant(keyword.value) not in (False, None) for keyword in asked):
        return False, "some variables ask for `use_resource`"
    if any(map(estimators(project).in_model, calls(*_KERAS_LAYERS))):
        return False, "the model has both Keras's weights and TF1's"
    return False, "" if version or switched_off else "nothing tells the version of TensorFlow"


def _is_counter(variable: ast.Call) -> bool:
    return any(x.arg == "trainable" and constant(x.value) is False for x in variable.keywords)
