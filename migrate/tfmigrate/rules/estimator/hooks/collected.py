"""The collections that a model fills for its hooks to fetch."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import ancestors, parent
from tfmigrate.analysis.node_forms import all_arguments, argument, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import constant
from tfmigrate.engine.edit_plan import Plan

_RECORDED = ("keras_support.record", "keras_support.callbacks.record_in")
_REPEATING = (ast.For, ast.While, ast.ListComp, ast.FunctionDef, ast.Lambda)


def collection_key(project: Project, call: ast.Call) -> ast.expr | None:
    """The key, if `call` asks TensorFlow or a graph for a collection."""
    name = project.called(call)
    of_graph = not name and method_name(call) == "get_collection"
    return argument(call, 0, "key", "name") if of_graph or name == "tf.get_collection" else None


def record_collection(plan: Plan, call: ast.Call) -> bool:
    """Have the model record what it adds to the collection, and `call` name that. Say if it did."""
    context, project = plan.context, plan.context.project
    key, above = constant(collection_key(project, call)), parent(call)
    adds = _adds(project, call)
    values = [value for each in adds if (value := argument(each, 1, "value"))]
    if not isinstance(key, str) or len(all_arguments(call)) != 1 or not values:
        return False
    if not all(map(estimators(project).in_model, adds)):
        return False
    single = is_single(project, call)
    for value in values:
        if project.called(value) not in _RECORDED:
            record = context.support(value, "record" if single else "callbacks.record_in")
            source = context.editor(value).module.source(value)
            plan.replace(value, f"{record}({context.literal(value, key)}, {source})")
    literal = context.literal(call, key)
    if not single:
        plan.replace(call, f"{context.support(call, 'callbacks.Recorded')}({literal})")
    elif isinstance(above, ast.Subscript) and constant(above.slice) in (0, -1):
        plan.replace(above, literal)
    else:
        plan.replace(call, f"[{literal}]")
    return True


def _adds(project: Project, call: ast.Call) -> list[ast.Call]:
    key, every = constant(collection_key(project, call)), project.calls_of("tf.add_to_collection")
    return [each for each in every if constant(argument(each, 0, "name")) == key]


def is_single(project: Project, call: ast.Call) -> bool:
    """Whether one tensor is added to the collection: in a model function, and in no loop."""
    first, *others = _adds(project, call)
    around = (x for x in ancestors(first) if isinstance(x, _REPEATING))
    return not others and next(around, None) in estimators(project).model_functions
