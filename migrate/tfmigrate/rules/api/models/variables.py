"""`get_variable`, `tf.Variable`, and what only the variables of a graph had."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.graph_building import has_traced_code
from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites

# Where and how a variable is stored is now for the strategy to say.
PLACEMENT = ("caching_device", "use_resource", "validate_shape", "synchronization", "aggregation")

_VARIABLE_CLASSES = ("tf.Variable", "tf.contrib.eager.Variable")
_AFTER_TRAINABLE = {
    True: "collections, validate_shape, caching_device, name, variable_def, dtype, expected_shape",
    False: "validate_shape, caching_device, name, variable_def, dtype, import_scope, constraint",
}

equivalents({"tf.get_variable": "v1.get_weight", "tf.no_regularizer": "v1.no_regularizer"})


def is_legacy_model_code(site: Site) -> bool:
    """Whether the node may run in a model: also in a TF1 function that no call is seen to reach."""
    if site.in_model:
        return True
    in_function = not isinstance(function_of(site.node), ast.Module)
    old = module_of(site.node).path in site.context.run.tf1_files
    has_model = estimators(site.project).model_functions or has_traced_code(site.project)
    return old and in_function and bool(has_model)


_GET_VARIABLE = (
    "name shape dtype initializer regularizer trainable collections -caching_device partitioner "
    "-validate_shape -use_resource custom_getter constraint -synchronization -aggregation"
)
_GET_LOCAL = _GET_VARIABLE.replace("trainable", "-trainable")
rewrites("tf.get_variable", Rewrite("v1.get_weight", _GET_VARIABLE, 4))
rewrites("tf.get_local_variable", Rewrite("v1.get_weight", _GET_LOCAL, 4, add={"local": "True"}))


@calls(
    *_VARIABLE_CLASSES,
    signature="initial_value, trainable, *later, **more",
    any_version=True,
    unpacking=True,
)
def variable(call: Call) -> str | None:
    old = call.context.is_tf1(call.node.func) and call.name == "tf.Variable"
    in_model = is_legacy_model_code(call) or (old and call.given("collections"))
    if not in_model and not (old and call.project.calls_any("enable_eager_execution")):
        return None
    order = _AFTER_TRAINABLE[old].split(", ")
    call.arguments = {
        order[int(name[5:])] if name.startswith("later") else name: value
        for name, value in call.arguments.items()
    }
    call.refuse("variable_def", "shape")
    return call.rewrite(
        call.support("v1.new_weight") if in_model else call.spell("tf.Variable"),
        drop=(*PLACEMENT, "expected_shape", "import_scope", "variable_def", "shape"),
        by_position=1,
    )


equivalents({"tf.contrib.eager.Variable": "tf.Variable"})


@node_rule(ast.Attribute, members=["name", "initialized_value"])
def graph_attribute(site: Site) -> str | None:
    node = site.node
    if not isinstance(node.ctx, ast.Load):
        return None
    if node.attr == "initialized_value":
        called = isinstance(parent(node), ast.Call) and is_legacy_model_code(site)
        return f"{site.text(node.value)}.read_value" if called else None
    owner = node.value
    if isinstance(owner, ast.Attribute) and owner.attr == "op":
        drives_model = has_traced_code(site.project) and site.context.is_tf1(node)
        if not (drives_model or is_legacy_model_code(site)):
            return None
        is_own_attribute = isinstance(owner.value, ast.Name) and owner.value.id == "self"
        if not is_own_attribute:
            return f"{site.support('weight_name')}({site.text(owner.value)})"
    return None
