"""Brings model functions into the shapes that can be divided. Each step leaves them TF1's."""

import ast
import functools

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.estimators import SPEC, arguments, estimators
from tfmigrate.analysis.graph_building import is_traced
from tfmigrate.analysis.modules import (
    bindings_of,
    followed,
    function_of,
    module_of,
    parameters,
    parent,
    position,
    scope_of,
    statement_of,
)
from tfmigrate.analysis.node_forms import end_position, identifier, is_store, positional
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.analysis.statements import always_assigned, followed_alone, is_changed_in_place
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Context
from tfmigrate.engine.inlining import inline_returned, sole_helper
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.inputs import asked_for

_FROM_ESTIMATOR = ("features", "labels", "mode", "params", "config")
_ALWAYS_EVALUATED = ast.Call | ast.keyword | ast.BinOp | ast.UnaryOp | ast.Subscript | ast.Tuple


def _given_functions(context: Context) -> list[ast.FunctionDef]:
    """The model functions that an Estimator is given, in the files that may change."""
    found = estimators(context.project)
    given = (
        x.node
        for site in found.sites
        for x in context.project.functions(found.model_function_of(site))
    )
    functions = (x for x in dict.fromkeys(given) if isinstance(x, ast.FunctionDef))
    return [x for x in functions if module_of(x).path in context.run.writable]


@project_rule
def statistics_blocks(context: Context) -> None:
    """In an Estimator's model `update_statistics` acts at once, so nothing need wait for it."""
    project = context.project
    for guard in project.calls_of("tf.control_dependencies"):
        block, given = parent(parent(guard)), positional(guard)
        if given is None or not isinstance(block, ast.With) or len(block.items) > 1:
            continue
        update = followed_alone(given)
        if (
            project.called(update) != "keras_support.update_statistics"
            or block.items[0].optional_vars
        ):
            continue
        if estimators(project).in_model(block) and not is_traced(project, block):
            context.editor(block).defer(
                parent(block), functools.partial(_unwrap, context, block, update, update is given)
            )


def _unwrap(context: Context, block: ast.With, update: ast.expr, is_inside: bool) -> None:
    editor = context.editor(block)
    if not is_inside:
        editor.replace_statement(statement_of(update), editor.code(update))
    first = [editor.code(update)] if is_inside else []
    editor.replace_statement(block, "\n".join([*first, editor.block(block.body)]))


@project_rule
def spec_helpers(context: Context) -> None:
    """A helper that makes the specs of only one model function becomes part of it."""
    functions = _given_functions(context)
    for function in functions:
        last = function.body[-1]
        call = last.value if isinstance(last, ast.Return) else None
        helper = sole_helper(context, call) if isinstance(call, ast.Call) else None
        if helper is None or helper in functions or not isinstance(call, ast.Call):
            continue
        specs = [x for x in context.project.calls_of(SPEC) if function_of(x) is helper]
        mode = (try_bind(call, ast.unparse(helper.args)) or {}).get("mode")
        if specs and mode is not None and identifier(mode) == "mode":
            inline_returned(context, helper, call, [last])


@project_rule
def wrapping_lambdas(context: Context) -> None:
    """`lambda features, labels, mode: model_fn(features, labels, mode, size)` becomes a partial."""
    project, found = context.project, estimators(context.project)
    for site in (x for x in found.sites if x not in found.subclasses):
        wrapper = found.model_function_of(site)
        if not isinstance(wrapper, ast.Lambda) or not isinstance(call := wrapper.body, ast.Call):
            continue
        functions = project.functions(call.func)
        if (
            len(functions) != 1
            or functions[0].bound
            or not _is_constant(project, call.func, wrapper)
        ):
            continue
        function = functions[0].node
        given = try_bind(call, ast.unparse(function.args)) or {}
        own = {each.arg for each in parameters(wrapper)}
        fixed = {
            x: value for x, value in given.items() if x not in own or getattr(value, "id", "") != x
        }
        asked = {each.arg for each in parameters(function)}.intersection(_FROM_ESTIMATOR)
        if "features" not in given or asked - fixed.keys() != own or wrapper.args.defaults:
            continue
        if (
            function.args.vararg
            or function.args.kwarg
            or fixed.keys() & {"features", "labels", "mode"}
        ):
            continue
        if "params" in fixed and not _can_be_params(project, fixed["params"]):
            continue
        if all(_is_constant(project, value, wrapper) for value in fixed.values()):
            pairs = [f"{name}={context.text(value)}" for name, value in fixed.items()]
            partial = context.spell(wrapper, "functools.partial")
            text = f"{partial}({', '.join([context.text(call.func), *pairs])})"
            context.editor(wrapper).replace(wrapper, text if pairs else context.text(call.func))


def _can_be_params(project: Project, value: ast.expr) -> bool:
    """A model keeps a copy of its `params`, and gives that to an input function which asks."""
    inputs = (x for use in estimators(project).uses for x in project.functions(use.input_fn))
    if not isinstance(value, ast.Name) or any("params" in asked_for(each) for each in inputs):
        return False
    return isinstance(followed(value), ast.Dict) and not is_changed_in_place(value, value.id)


def _is_constant(project: Project, value: ast.expr, wrapper: ast.Lambda) -> bool:
    """Whether it is the same where `wrapper` stands as whenever that is called."""
    if isinstance(value, ast.Attribute):
        is_set = any(map(is_store, project.attributes(value.attr)))
        return not is_set and _is_constant(project, value.value, wrapper)
    if not isinstance(value, ast.Name):
        return isinstance(value, ast.Constant)
    bindings = bindings_of(value)
    if len(bindings) != 1 or function_of(bindings[0]) is wrapper:
        return False
    binding = bindings[0]
    is_plain = isinstance(binding, ast.arg) or parent(statement_of(binding)) is function_of(binding)
    is_earlier = position(binding) < position(wrapper) or function_of(binding) is not function_of(
        wrapper
    )
    return is_plain and is_earlier and not isinstance(statement_of(binding), ast.For)


@project_rule
def forward_passes(context: Context) -> None:
    """`loss = f(labels, network(features))` becomes two statements, so that `call` gets one."""
    project = context.project
    for function in _given_functions(context):
        specs = [x for x in project.calls_of(SPEC) if function_of(x) is function]
        fields = [arguments(spec, SPEC) or {} for spec in specs]
        if not specs or not all(is_none(each.get("predictions")) for each in fields):
            continue
        inputs, targets = {"features"}, {"labels"}  # And what is computed from each.
        for statement in function.body:
            reads = _names(statement)
            if reads & inputs and reads & targets:
                _extract_network(context, statement, inputs, targets)
                break
            for derived in (x for x in (inputs, targets) if reads & x):
                derived |= always_assigned([statement])


def _extract_network(
    context: Context, statement: ast.stmt, inputs: set[str], targets: set[str]
) -> None:
    project, editor = context.project, context.editor(statement)
    if not isinstance(statement, ast.Assign) or not editor.starts_line(statement):
        return
    network: ast.AST = statement.value
    while _names(network) & targets or isinstance(network, ast.keyword):
        inner = [x for x in ast.iter_child_nodes(network) if _names(x) & inputs]
        if len(inner) != 1 or not isinstance(network, _ALWAYS_EVALUATED):
            return
        (network,) = inner
    if not isinstance(network, ast.Call):
        return
    own = _names(network) & scope_of(statement).bindings.keys()
    if not own > {"features"} and effect_of(project, [network]) < Effect.STATE:
        return
    calls = (x for x in own_nodes(statement.value) if isinstance(x, ast.Call))
    if not effect_of(project, [x for x in calls if end_position(x) <= position(network)]):
        name = free_name(statement, "predictions")
        editor.insert_before(statement, f"{name} = {texts.parenthesized(editor.code(network), 0)}")
        editor.replace(network, name)


def _names(node: ast.AST) -> set[str]:
    return {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}
