"""Placeholders in an Estimator program: those fed once become their values, others stay fed."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    bindings_of,
    followed,
    function_of,
    parent,
    position,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import argument, keyword_value, method_name, positional
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.hooks.hook_ops import own_attribute

IDLE_HOOK = Code(
    "TFM315",
    Severity.NOTE,
    "A hook that started an iterator has nothing left to do",
    "The dataset now holds the arrays that the hook fed, and needs no start.",
    "Delete the hook, and take it off the lists of callbacks.",
    before="hook.start = lambda session: session.run(iterator.initializer, {rows: array})",
    after="rows = tf.convert_to_tensor(array, tf.float32)",
)

PLACEHOLDERS = {
    "tf.placeholder": "dtype, shape=None, name=None",
    "tf.placeholder_with_default": "input, shape, name=None",
}


def model_placeholders(project: Project) -> list[ast.Call]:
    found = estimators(project)
    return [x for x in project.calls_of(*PLACEHOLDERS) if found.sites and found.in_model(x)]


def _fill(plan: Plan, feeds: ast.expr | None, as_array: bool = False) -> bool:
    """Have each placeholder of a feed be the value that it is fed, if all can.

    An array can be used after the model's code has been traced, as a tensor cannot.
    """
    context, filled = plan.context, {}
    if feeds is not None and not isinstance(feeds, ast.Dict):
        return False
    for key, value in zip(feeds.keys, feeds.values, strict=True) if feeds else ():
        placeholder = followed(key) if key is not None else value
        if context.project.called(placeholder) != "tf.placeholder":
            return False
        dtype = keyword_value(placeholder, "dtype") or positional(placeholder)
        if dtype is None or not _is_known_at(value, placeholder):
            return False
        converted = context.spell(placeholder, "tf.convert_to_tensor")
        # A feed was cast, where `convert_to_tensor` would refuse an array of another kind.
        array = f"{context.spell(placeholder, 'numpy.asarray')}({context.text(value)})"
        cast = f"{context.spell(placeholder, 'tf.cast')}({array}, {context.text(dtype)})"
        is_text = context.project.name_of(dtype) == "tf.string"
        filled[placeholder] = f"{converted}({context.text(value)})" if is_text else cast
        uses = uses_of(key, key.id) if isinstance(key, ast.Name) else []
        if as_array and not is_text and not any(isinstance(parent(x), ast.Attribute) for x in uses):
            filled[placeholder] = f"{array[:-1]}, {context.text(dtype)}.as_numpy_dtype)"
    for placeholder, text in filled.items():
        plan.replace(placeholder, text)
    return True


def _is_known_at(value: ast.expr, place: ast.expr) -> bool:
    here = function_of(place)
    names = (each for each in ast.walk(value) if isinstance(each, ast.Name))
    for binding in (each for name in names for each in bindings_of(name)):
        owner = function_of(binding)
        if owner is here and position(binding) > position(place):
            return False
        if owner is not here and owner is function_of(value):
            return False
    return True


@project_rule
def fed_once(context: Context) -> None:
    """By a scaffold, by its `init_fn`, or by the function with which a hook starts an iterator."""
    project, plan = context.project, Plan(context)
    starts: dict[str, list[ast.stmt]] = {}
    defines_hooks = any("after_create_session" in module.text for module in context.modules)
    for scaffold in project.calls_of("tf.train.Scaffold"):
        _scaffold_feeds(plan, scaffold)
    for run, _ in project.method_calls("run"):
        function, statement = function_of(run), statement_of(run)
        if getattr(positional(run), "attr", "") != "initializer" or parent(run) is not function:
            continue
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        if not isinstance(target, ast.Attribute) or not defines_hooks:
            continue
        if _fill(plan, argument(run, 1, "feed_dict")):
            starts.setdefault(target.attr, []).append(statement)
            plan.remove(statement)
    for name, statements in starts.items():
        _retire_hook(plan, name, statements)
    plan.carry_out()


def _scaffold_feeds(plan: Plan, scaffold: ast.Call) -> None:
    context = plan.context
    if not estimators(context.project).in_model(scaffold):
        return
    functions = context.project.functions(keyword_value(scaffold, "init_fn"))
    runs = (x for each in functions for x in ast.walk(each.node) if method_name(x) == "run")
    starts = keyword_value(scaffold, "init_feed_dict")
    for feeds in (starts, *(argument(x, 1, "feed_dict") for x in runs)):
        is_assigned = feeds is not starts or keyword_value(scaffold, "init_op") is not None
        if feeds is not None and _fill(plan, feeds, as_array=is_assigned):
            plan.replace(feeds, "None")


def _retire_hook(plan: Plan, name: str, converted: list[ast.stmt]) -> None:
    """Remove the method that called the attribute `name`, once nothing sets that."""
    uses = [each for each in plan.context.all(ast.Attribute) if each.attr == name]
    stores = [statement_of(each) for each in uses if isinstance(each.ctx, ast.Store)]
    blanks = [x for x in stores if isinstance(getattr(x, "value", None), ast.Constant)]
    if set(stores) - {*converted, *blanks}:
        return
    for method in {function_of(each) for each in uses if own_attribute(each)}:
        if getattr(method, "name", "") != "after_create_session":
            continue
        assert isinstance(method, ast.FunctionDef)
        sessions = [x for each in method.args.args[1:2] for x in uses_of(each, each.arg)]
        if len(sessions) == 1 and own_attribute(getattr(parent(sessions[0]), "func", None)) == name:
            call = statement_of(sessions[0])
            alone = method.body[ast.get_docstring(method) is not None :] == [call]
            plan.remove(method if alone else call)
            plan.context.report(IDLE_HOOK, parent(method), f"{parent(method).name} can be deleted")


@project_rule
def fed_by_callbacks(context: Context) -> None:
    """Runs when the hooks have been converted. With nothing to feed it, a default is the value."""
    project = context.project
    placeholders = model_placeholders(project)
    if not placeholders:
        return
    fed = any(own_attribute(method) for _, method in project.method_calls("feed"))
    unknown = ("Session", "SessionRunArgs", "FeedFnHook", "Scaffold")
    if not fed and project.calls_any(unknown):
        return
    for node in placeholders:
        call = context.try_call(node, PLACEHOLDERS[project.called(node)])
        if call and fed:
            text = call.rewrite(call.support("callbacks.fed_value"), rename={"input": "default"})
            call.editor.replace(node, text)
        elif call and call.given("input"):
            call.editor.replace(node, f"{call.spell('tf.convert_to_tensor')}({call['input']})")
