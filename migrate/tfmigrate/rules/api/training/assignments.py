"""Assignments go through keras_support, which keeps replicas equal and acts only in training."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import ancestors, parent
from tfmigrate.engine.context import Call, Context, Site
from tfmigrate.engine.registry import calls_in, name_rule, node_rule, project_rule

_IGNORED = ("validate_shape", "use_locking", "name", "read_value")
_OPTIONS = "use_locking=None, name=None"
_ROWS = ("update", "add", "sub", "mul", "div", "min", "max", "nd_update", "nd_add", "nd_sub")

FUNCTIONS = {
    "tf.assign": f"ref, value, validate_shape=None, {_OPTIONS}",
    "tf.assign_add": f"ref, value, {_OPTIONS}",
    "tf.assign_sub": f"ref, value, {_OPTIONS}",
    **{f"tf.scatter_{kind}": f"ref, indices, updates, {_OPTIONS}" for kind in _ROWS},
}
METHODS = {
    "assign": f"value, {_OPTIONS}, read_value=True",
    "assign_add": f"delta, {_OPTIONS}, read_value=True",
    "assign_sub": f"delta, {_OPTIONS}, read_value=True",
    **{f"scatter_{kind}": f"sparse_delta, {_OPTIONS}" for kind in _ROWS if "nd_" not in kind},
    **{f"scatter_{kind}": "indices, updates, name=None" for kind in _ROWS if "nd_" in kind},
}


def _target(site: Site, operation: str) -> tuple[str, list[str]]:
    """The function that does `operation`, and the arguments that it takes first."""
    if operation.startswith("scatter_"):
        return site.support("scatter"), [site.literal(operation.removeprefix("scatter_"))]
    return site.support(operation), []


@calls_in(FUNCTIONS)
def assignment(call: Call) -> str:
    function, first = _target(call, call.name.removeprefix("tf."))
    return call.rewrite(
        function, first=first, drop=_IGNORED, rename={"ref": "variable"}, by_position=3
    )


@name_rule(*FUNCTIONS)
def assignment_function(site: Site) -> str:
    function, first = _target(site, site.name.removeprefix("tf."))
    arguments = [*first, "ref", "indices, updates" if first else "value"]
    return f"lambda {FUNCTIONS[site.name]}: {function}({', '.join(arguments)})"


def _in_optimizer(site: Site) -> bool:
    classes = (each for each in ancestors(site.node) if isinstance(each, ast.ClassDef))
    bases = (base for each in classes for base in site.project.outside_bases(each))
    return any(base.startswith("tf.train.") and base.endswith("Optimizer") for base in bases)


@node_rule(ast.Call, members=METHODS)
def assigning_method(site: Site) -> str | None:
    method = site.node.func
    if site.project.name_of(method) or site.project.functions(method):
        return None
    call = site.context.try_call(site.node, METHODS[method.attr])  # A data frame's takes others.
    if not call or not call.arguments or not (site.in_model or _in_optimizer(site)):
        return None
    function, first = _target(site, method.attr)
    return call.rewrite(
        function,
        first=[*first, site.argument(method.value)],
        drop=_IGNORED,
        rename={"delta": "value", "sparse_delta": "indices"},
        by_position=2,
    )


@project_rule
def summed_variables(context: Context) -> None:
    """The rules for variables drop `aggregation`, which only assignments need."""
    project = context.project
    for call in project.calls_of("tf.Variable", "tf.get_variable"):
        given = {keyword.arg: project.name_of(keyword.value) for keyword in call.keywords}
        if given.get("aggregation") == "tf.VariableAggregation.SUM":
            wrapped = project.called(parent(call)) == "keras_support.summed"
            if estimators(project).in_model(call) and not wrapped:
                context.editor(call).wrap(call, f"{context.support(call, 'summed')}({{}})")
