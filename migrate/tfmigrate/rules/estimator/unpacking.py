"""Writes out the `**options` of an Estimator's calls, so that each argument can be converted."""

import ast
import keyword

from tfmigrate.analysis.estimators import ESTIMATOR, RUN_CONFIG, SIGNATURES, TPU_ESTIMATORS
from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.modules import (
    FunctionNode,
    bindings_of,
    block_of,
    function_of,
    module_of,
    parameters,
    parent,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import assigned_name, method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import parse_signature
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Context
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.subclass_members import estimator_base, inherited_call

_MODULES = (
    "tf.estimator.",
    "tf.contrib.estimator.",
    "tf.contrib.learn.",
    "tf.metrics.",
    *TPU_ESTIMATORS,
)
_RUNS = ("train", "evaluate", "predict")
# What defaults to None in every kind of Estimator that has it.
_OPTIONAL = "model_dir config params warm_start_from weight_column label_vocabulary dropout"

Items = dict[str, ast.expr]


@project_rule
def unpacked_options(context: Context) -> None:
    plan = Plan(context)
    for spread in context.all(ast.keyword):
        if spread.arg is None and not plan.covers(spread) and _kind(context.project, spread):
            _write_out(plan, spread)
    plan.carry_out()


def _kind(project: Project, spread: ast.keyword) -> str:
    """The name of the legacy class, function or Estimator's method that gets `spread`."""
    call = parent(spread)
    if not isinstance(call, ast.Call):
        return ""
    name, method = project.called(call), method_name(call)
    if owner := inherited_call(project, call):
        return estimator_base(project, owner) if method == "__init__" else method
    if not name and any(mark in module_of(call).text for mark in ("Classifier", "Regressor")):
        chosen = [x for x in project.flow.values(call.func) if isinstance(x, str)]
        name = chosen[0] if chosen else ""
    if name or method not in _RUNS or project.functions(call.func):
        return name if name.startswith(_MODULES) else ""
    for value in project.flow.values(receiver(call) or call):
        subclass = isinstance(value, Instance) and estimator_base(project, value.node)
        if subclass or getattr(value, "name", "").startswith(_MODULES):
            return method
    return ""


def _defaults(project: Project, spread: ast.keyword) -> dict[str, str]:
    kind = _kind(project, spread)
    if kind in SIGNATURES:
        return parse_signature(SIGNATURES[kind]).defaults
    return dict.fromkeys(_OPTIONAL.split(), "None") if kind else {}


def _items(node: ast.AST | None) -> Items | None:
    """Those of `{"a": 1}`, `dict(a=1)`, or an `update` with either."""
    if isinstance(node, ast.Dict):
        keys, values = [getattr(key, "value", None) for key in node.keys], node.values
    elif not isinstance(node, ast.Call):
        return None
    elif method_name(node) == "update" and len(node.args) == 1 and not node.keywords:
        return _items(node.args[0])
    elif node.args or (method_name(node) != "update" and getattr(node.func, "id", "") != "dict"):
        return None
    else:
        keys, values = [x.arg for x in node.keywords], [x.value for x in node.keywords]
    names = [key for key in keys if _is_keyword(key)]
    return dict(zip(map(str, names), values, strict=True)) if names == keys else None


def _is_keyword(key: object) -> bool:
    return isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key)


def _write_out(plan: Plan, spread: ast.keyword) -> None:
    context, value = plan.context, spread.value
    if items := _items(value):
        plan.replace(spread, lambda: ", ".join(f"{k}={context.text(v)}" for k, v in items.items()))
        return
    bindings = bindings_of(value) if isinstance(value, ast.Name) else []
    if len(bindings) == 1 and (_dissolve(plan, bindings[0]) or _declare(plan, spread, bindings[0])):
        return
    if isinstance(value, ast.Name | ast.Attribute) and (
        keys := _remaining(context.project, spread)
    ):
        defaults, mapping = _defaults(context.project, spread), context.text(value)

        def read(key: str) -> str:
            literal = context.literal(spread, key)
            if key not in defaults:
                return f"{mapping}[{literal}]"
            return f"{mapping}.get({literal}, {defaults[key]})".replace(", None)", ")")

        plan.replace(spread, ", ".join(f"{key}={read(key)}" for key in keys))


def _remaining(project: Project, spread: ast.keyword) -> list[str]:
    """The parameters that the call does not fill otherwise, where there are few."""
    call, kind = parent(spread), _kind(project, spread)
    alone = sum(each.arg is None for each in call.keywords) == 1
    if kind not in SIGNATURES or kind == RUN_CONFIG or not alone:
        return []
    if any(isinstance(each, ast.Starred) for each in call.args):
        return []
    named = {each.arg for each in call.keywords}
    open_ones = parse_signature(SIGNATURES[kind]).positional[len(call.args) :]
    return [name for name in open_ones if name not in named]


def _declare(plan: Plan, spread: ast.keyword, binding: ast.AST) -> bool:
    """A function that only hands on its `**kwargs` gets them as parameters."""
    project, function = plan.context.project, function_of(spread)
    if not isinstance(function, FunctionNode) or function.args.kwarg is not binding:
        return False
    assert isinstance(binding, ast.arg)
    own = {None, *(each.arg for each in [*parameters(function), *function.args.kwonlyargs])}
    passed = [[each.arg for each in call.keywords] for call in project.callers(function)]
    keys = list(dict.fromkeys(str(key) for given in passed for key in given if key not in own))
    if _kind(project, spread) in (ESTIMATOR, *_RUNS):
        keys = _remaining(project, spread)
    elif any(None in given for given in passed):
        return False
    defaults, scope = _defaults(project, spread), scope_of(binding)
    always = [key for key in keys if passed and all(key in given for given in passed)]
    if not keys or len(uses_of(binding, binding.arg)) > 1 or set(keys) - {*defaults, *always}:
        return False
    if any(free_name(spread, key) != key or key in scope.bindings for key in keys):
        return False
    starred = function.args.vararg or function.args.kwonlyargs
    declared = [f"{key}={defaults[key]}" if key in defaults else key for key in keys]
    module, editor = module_of(binding), plan.context.editor(binding)
    start, end = module.span(binding)
    text = ", ".join(declared if starred else ["*", *declared])
    editor.replace_between(module.text.rindex("**", 0, start), end, text)
    plan.replace(spread, ", ".join(f"{key}={key}" for key in keys))
    return True


def _dissolve(plan: Plan, binding: ast.AST) -> bool:
    """A dict that is only filled, read by key and unpacked becomes a variable for each key."""
    context, definition = plan.context, parent(binding)
    first = _items(definition.value) if assigned_name(definition) is binding else None
    if first is None or not isinstance(binding, ast.Name):
        return False
    uses, scope = uses_of(binding, binding.id), scope_of(binding)
    outside = scope.parent is None and context.project.references(Variable(scope, binding.id))
    if isinstance(scope.node, ast.ClassDef) or set(outside or ()) - {binding, *uses}:
        return False
    spreads: list[ast.keyword] = []
    subscripts: dict[ast.Subscript, str] = {}
    updates: dict[ast.stmt, Items] = {definition: first}
    stores: dict[str, list[ast.stmt]] = {}
    for use in uses:
        above, statement, stored = parent(use), statement_of(use), []
        key = getattr(getattr(above, "slice", None), "value", None)
        if isinstance(above, ast.keyword) and above.arg is None:
            spreads.append(above)
        elif _is_keyword(key) and not isinstance(above.ctx, ast.Del):
            subscripts[above] = str(key)
            stored = [str(key)] if isinstance(above.ctx, ast.Store) else []
        elif isinstance(statement, ast.Expr) and receiver(statement.value) is use:
            updates[statement] = _items(statement.value) or {}
            if not (stored := list(updates[statement])):
                return False
        else:
            return False
        if stored and scope_of(use) is not scope:
            return False
        for each in stored:
            stores.setdefault(each, []).append(statement)

    # A key that may be missing starts at the default of the parameter that it stands for.
    missing, earliest = {}, min(spread.lineno for spread in spreads)
    for key in stores.keys() - first.keys():
        if not any(x in block_of(definition) and x.lineno < earliest for x in stores[key]):
            found = {_defaults(context.project, spread).get(key) for spread in spreads}
            if len(found) > 1 or None in found:
                return False
            missing[key] = found.pop()
    if not {*subscripts.values()} <= {*first, *stores} or not (first or stores):
        return False

    taken, plain = set(), {k for k, v in first.items() if k not in stores and _is_fixed(v)}
    names = {key: context.text(value) for key, value in first.items() if key in plain}
    for key in [*first, *stores]:
        if key not in names:
            wanted = f"{binding.id}_{key}" if plan.claims(scope, key) else key
            names[key] = free_name(binding, wanted)
            taken.add(names[key])
    if any(free_name(use, name) != name for use in uses for name in taken):
        return False

    def assignments(statement: ast.stmt) -> str:
        items = {k: context.text(v) for k, v in updates[statement].items() if k not in plain}
        lines = [f"{names[key]} = {texts.parenthesized(text, 0)}" for key, text in items.items()]
        if statement is definition:
            lines += [f"{names[key]} = {missing[key]}" for key in sorted(missing)]
        return "\n".join(context.editor(statement).at_margin(line, statement) for line in lines)

    for statement in updates:
        plan.replace_statement(statement, lambda x=statement: assignments(x))  # type: ignore[misc]
    for subscript, key in subscripts.items():
        plan.replace(subscript, names[key])
    for spread in spreads:
        plan.replace(spread, ", ".join(f"{key}={name}" for key, name in names.items()))
    return True


def _is_fixed(node: ast.expr) -> bool:
    """Whether `node` has the same value wherever in its function it is read."""
    if isinstance(node, ast.Name):
        bindings = bindings_of(node)
        return len(bindings) == 1 and not isinstance(parent(bindings[0]), ast.For)
    return isinstance(node, ast.Constant) and not isinstance(node.value, str)
