"""Converts model functions, Estimators and their uses together, since each needs the others."""

import ast
import functools

from tfmigrate.analysis.estimators import (
    ESTIMATOR,
    EVAL_SPEC,
    SIGNATURES,
    TRAIN_AND_EVALUATE,
    TRAIN_SPEC,
    arguments,
    estimators,
)
from tfmigrate.analysis.modules import module_of
from tfmigrate.analysis.project import Project, place
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Call, Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator import strategies
from tfmigrate.rules.estimator.batch_sizes import BatchSizes
from tfmigrate.rules.estimator.construction import Construction, construct, estimator_kind
from tfmigrate.rules.estimator.estimator_members import convert_members
from tfmigrate.rules.estimator.model.classes import (
    UNDIVIDED,
    ClassWriter,
    convertible_functions,
    why_no_class,
)
from tfmigrate.rules.estimator.running import Runs
from tfmigrate.rules.estimator.subclasses import convert_subclass, make_instances_in_scope


@functools.lru_cache(maxsize=1)
def _classes(context: Context) -> set[ast.FunctionDef]:
    project, found = context.project, estimators(context.project)
    staying = (found.model_function_of(site) for site in found.sites if site in _staying(context))
    kept = {function.node for node in staying for function in project.functions(node)}
    kept.update(filter(functools.partial(_is_needed, context), found.model_functions))
    writable: set[ast.AST] = {module.tree for module in context.modules}
    return convertible_functions(project, writable, {*kept, *context.withdrawn})


def _is_needed(context: Context, function: ast.AST) -> bool:
    return isinstance(function, ast.FunctionDef) and context.is_needed_as_it_is(function)


@functools.lru_cache(maxsize=1)
def _writers(context: Context) -> dict[ast.AST, ClassWriter]:
    return {each: ClassWriter(context, each) for each in sorted(_classes(context), key=place)}


@functools.lru_cache(maxsize=1)
def _staying(context: Context) -> set[ast.Call]:
    """The calls that make, describe or run an Estimator that is left as it is.

    One refusal is enough, since a model would fit none of the Estimator's other uses.
    """
    project, found = context.project, estimators(context.project)
    staying = {x for x in context.withdrawn if isinstance(x, ast.Call)}
    if not staying:
        return staying
    together = [{use.call, *use.sites} for use in found.uses]
    for call in project.calls_of(TRAIN_AND_EVALUATE):
        given = (arguments(call, TRAIN_AND_EVALUATE) or {}).values()
        specs = [made.node for node in given for made in project.made(node)]
        together.append({call, *specs, *(x for node in given for x in found.sites_of(node))})
    while joined := [calls for calls in together if calls & staying and not calls <= staying]:
        staying.update(*joined)
    return staying


@estimator_kind(ESTIMATOR, signature=SIGNATURES[ESTIMATOR])
def custom_model(call: Call) -> Construction:
    functions = call.project.functions(call.arguments.get("model_fn"))
    params, before = [call["params"]] if call.given("params") else [], []
    if params and "\n" in params[0]:
        name = free_name(call.node, "params")
        params, before = [name], [f"{name} = {_as_statement(call, 'params')}"]
    if functions and functions[0].node in _classes(call.context):
        return _instance(call, [_writers(call.context)[x.node] for x in functions], params, before)
    reasons = (why_no_class(call.project, function.node) for function in functions)
    unknown = "it may be chosen as the program runs" if functions else "its code was not found"
    if any(_is_needed(call.context, function.node) for function in functions):
        unknown = "a file that is not converted may use it"
    reason = next(filter(None, reasons), unknown)
    call.report(UNDIVIDED, f"the model function is wrapped in a FunctionModel, since {reason}")
    model = call.support("v1.FunctionModel")
    return Construction(f"{model}({', '.join([call['model_fn'], *params])})", before=before)


def _instance(
    call: Call, writers: list[ClassWriter], params: list[str], before: list[str]
) -> Construction:
    given, maker = call.arguments["model_fn"], call.operand("model_fn")
    if any(writer.has_settings for writer in writers):
        params = [f"params={each}" for each in params]
    if writers[0].is_made_directly and isinstance(given, ast.Attribute):
        maker, params = writers[0].name, [call.argument(given.value), *params]
    elif isinstance(given, ast.Call):  # A later pass joins the two calls, where it can.
        name = free_name(call.node, "model_class")
        before, maker = [f"{name} = {_as_statement(call, 'model_fn')}", *before], name
    return Construction(f"{maker}({', '.join(params)})", before=before)


def _as_statement(call: Call, parameter: str) -> str:
    """An argument, with its later lines indented as if it began a statement."""
    line = module_of(call.node).lines[call.arguments[parameter].lineno - 1]
    value = texts.dedent_rest(call[parameter], texts.leading_space(line))
    return texts.indent_rest(value, call.editor.indentation(call.statement))


@project_rule
def estimator_program(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    if not _mentions_estimators(project):
        return
    sizes = BatchSizes(context)
    staying, later = _staying(context), context.defer_whole
    uses = [use for use in found.uses if use.call not in staying]
    sites = [site for site in found.sites if site not in staying]
    runs = Runs(context, {use: sizes.plan(use) for use in uses})
    if sites or not staying:
        strategies.replace_strategies(context)
    convert_members(context, staying)
    # Renaming comes first, since a function's name may stand inside another's body.
    writers = _writers(context).values()
    for writer in writers:
        writer.rename()
    for writer in writers:
        later(writer.function, writer.write)
    for site in sites:
        convert = convert_subclass if site in found.subclasses else construct
        later(site, functools.partial(convert, context, site))
    combined = [
        call
        for call in project.calls_of(TRAIN_AND_EVALUATE)
        if arguments(call, TRAIN_AND_EVALUATE) and call not in staying
    ]
    dissolved = set(map(runs.dissolved_spec, combined))
    for use in uses:
        edit = {EVAL_SPEC: runs.eval_spec, TRAIN_SPEC: runs.train_spec}.get(
            project.called(use.call)
        )
        if use.call not in dissolved:
            later(use.call, functools.partial(edit or runs.method, use))
    for call in combined:
        later(call, functools.partial(runs.train_and_evaluate, call))
    make_instances_in_scope(context, [site for site in sites if site in found.subclasses])


def _mentions_estimators(project: Project) -> bool:
    named = any("stimator" in name for name in project.called_names())
    return named or project.mentions("input_fn")
