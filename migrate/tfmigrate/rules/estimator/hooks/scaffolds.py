"""A model function's `Scaffold`, with its saver and its `init_fn`, becomes a callback."""

import ast
import re

from tfmigrate.analysis.estimators import estimators, hook_names
from tfmigrate.analysis.flow import Function
from tfmigrate.analysis.modules import contains, followed, parameters, parent, uses_of
from tfmigrate.analysis.node_forms import all_arguments, method_name, positional
from tfmigrate.analysis.sessions.tf1_names import adds_to_graph
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Context, Unsupported
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.hooks.savers import convert_restore, convert_savers

SCAFFOLD_LEFT = Code(
    "TFM313",
    Severity.ERROR,
    "A scaffold runs ops of its own",
    "No session starts any more, so nothing could run these ops or take these feeds.",
    "Give the variables their values in an `init_fn` that restores a checkpoint, or assigns them "
    "arrays or expressions that are written out in the assignment, and convert again.",
    before="tf.train.Scaffold(init_feed_dict={start: vectors})",
    after="Startup(init_fn=lambda: table.assign(vectors))",
)

_SCAFFOLD = (
    "init_op, init_feed_dict, init_fn, ready_op, ready_for_local_init_op, local_init_op, "
    "summary_op, saver, copy_from_scaffold, local_init_feed_dict"
)
_USUAL_STARTS = (
    "tf.group",
    "tf.control_dependencies",
    "tf.global_variables_initializer",
    "tf.local_variables_initializer",
    "tf.tables_initializer",
    *(
        f"tf.initializers.{x}"
        for x in ("global_variables", "local_variables", "tables_initializer")
    ),
    "tf.no_op",
    "tf.train.Scaffold.default_local_init_op",
)
_LASTING = re.compile(r"variable|collection|global_step|\.[A-Z]")  # Variables, and their owners.


@project_rule
def scaffolds(context: Context) -> None:
    project, plans = context.project, Plan(context)
    hooks = project.calls_of(*hook_names("CheckpointSaverHook"))
    made = [*project.calls_of("tf.train.Scaffold"), *hooks]
    for node in filter(estimators(project).in_model, made):
        plan = Plan(context)
        try:
            if node in hooks:
                for argument in all_arguments(node):
                    convert_savers(plan, argument)
            else:
                _scaffold(plan, context.call(node, _SCAFFOLD))
        except Unsupported as refusal:
            context.report(SCAFFOLD_LEFT, node, refusal.cause)
        else:
            plans.include(plan)
    for node in filter(estimators(project).in_model, project.calls_of("tf.add_to_collection")):
        _default_saver(plans, context.try_call(node, "name, value"))
    plans.carry_out()


def _default_saver(plan: Plan, call: Call | None) -> None:
    """A scaffold that had no saver took the one in this collection."""
    key = call and call.arguments.get("name")
    if not (call and key) or call.project.name_of(key) != "tf.GraphKeys.SAVERS":
        return
    is_alone = isinstance(parent(call.node), ast.Expr) and not call.project.keywords("saver")
    if is_alone and convert_savers(plan, call.require("value")):
        add, startup = call.support("add_callbacks"), call.support("callbacks.Startup")
        plan.replace(call.node, lambda: f"{add}([{startup}(saver={call['value']})])")


def _scaffold(plan: Plan, call: Call) -> None:
    call.refuse("init_feed_dict", "local_init_feed_dict", "copy_from_scaffold")
    added = {}
    for name, new in (("init_op", "init_fn"), ("local_init_op", "ready_fn")):
        code = _moved_assignments(plan, call.arguments[name]) if call.given(name) else ""
        if code is None or (code and call.given(new)):
            raise Unsupported(f"the scaffold's `{name}` runs more than the usual initializers")
        if code:
            added[new] = f"lambda: {code}"
    if "ready_fn" in added and call.project.matches(r"export_saved_?model|Exporter\b"):
        raise Unsupported("the scaffold's `local_init_op` would not run in an export")
    if call.given("saver") and not convert_savers(plan, call.arguments["saver"]):
        raise Unsupported("the scaffold's saver was not traced to its tf.train.Saver")
    functions = call.project.functions(call.arguments.get("init_fn"))
    if call.given("init_fn") and not functions:
        raise Unsupported("the scaffold's `init_fn` was not traced to its definition")
    for function in functions:
        _init_function(plan, function)
    dropped = call.arguments.keys() - {"init_fn", "saver"}
    startup = call.support("callbacks.Startup")
    plan.replace(call.node, lambda: call.rewrite(startup, drop=dropped, by_position=0, add=added))


def _is_usual_start(context: Context, node: ast.expr) -> bool:
    node = followed(node)
    if isinstance(node, ast.List | ast.Tuple):
        return all(_is_usual_start(context, each) for each in node.elts)
    if context.project.called(node) in ("tf.variables_initializer", "tf.initializers.variables"):
        return context.project.called(positional(node)) == "tf.local_variables"
    if not isinstance(node, ast.Call) or context.project.called(node) not in _USUAL_STARTS:
        return False
    return all(_is_usual_start(context, each) for each in node.args)


def _init_function(plan: Plan, function: Function) -> None:
    """It loses its last two parameters, the scaffold and the session."""
    if len(parameters(function.node)) < 2:
        raise Unsupported("the scaffold's `init_fn` does not name its two parameters")
    *kept, scaffold, session = parameters(function.node)
    for use in uses_of(scaffold, scaffold.arg):
        if not isinstance(parent(use), ast.Delete):
            raise Unsupported("the scaffold's `init_fn` uses the scaffold itself")
        plan.remove(parent(use))
    for use in uses_of(session, session.arg):
        _session_use(plan, use)
    names = ", ".join(each.arg for each in kept)
    plan.header(function.node, getattr(function.node, "name", ""), names)


def _session_use(plan: Plan, session: ast.Name) -> None:
    context, above = plan.context, parent(session)
    if convert_restore(plan, session):
        return None
    run = parent(above)
    if isinstance(above, ast.Attribute) and above.attr == "run" and isinstance(run, ast.Call):
        given = context.call(run, "fetches, feed_dict").arguments
        op, feeds = given.get("fetches"), given.get("feed_dict")
        code = _moved_assignments(plan, op) if op is not None and is_none(feeds) else None
        if code is not None:
            is_idle = not code and isinstance(parent(run), ast.Expr)
            return plan.remove(parent(run)) if is_idle else plan.replace(run, code or "None")
        match op, feeds:
            case ast.Attribute(variable, "initializer"), ast.Dict([ast.expr() as key], [value]):
                if ast.unparse(key) == f"{ast.unparse(variable)}.initial_value":
                    text = context.text
                    return plan.replace(run, lambda: f"{text(variable)}.assign({text(value)})")
    raise Unsupported(f"the scaffold's `init_fn` uses its session in `{ast.unparse(above)[:60]}`")


def _moved_assignments(plan: Plan, node: ast.expr) -> str | None:
    """The code of the assignments that `node` stands for, which then leave the step.

    It is empty if there are only the usual initializers, and None if there is any other op.
    """
    context, op = plan.context, followed_alone(node)
    code: str | None = None
    if _only_assigns(context, op):
        _refuse_traced(context, op)
        code = context.editor(op).code(op)
    elif _is_usual_start(context, op) and not any(map(_is_name, _parts(context, op))):
        code = ""
    elif parts := _parts(context, op):
        codes = [_moved_assignments(plan, each) for each in parts]
        kept = [each for each in codes if each]
        code = None if None in codes else f"[{', '.join(kept)}]" if kept[1:] else "".join(kept)
    if code is not None and op is not node:
        statement = parent(op)
        outer = parent(statement)
        alone = isinstance(outer, ast.With) and outer.body == [statement]
        waits = alone and all(_is_usual_start(context, x.context_expr) for x in outer.items)
        plan.remove(outer if waits else statement)
    return code


def _refuse_traced(context: Context, op: ast.expr) -> None:
    """The assignment runs after the trace has ended, and the trace's tensors with it."""
    for name in filter(_is_name, ast.walk(op)):
        for origin in context.project.values_of(name):
            maker = context.project.called(origin)
            if adds_to_graph(maker) and not _LASTING.search(maker) and not contains(op, origin):
                cause = f"the scaffold assigns `{ast.unparse(name)}`, which a step computes"
                raise Unsupported(cause)


def _is_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Name)


def _parts(context: Context, node: ast.expr) -> list[ast.expr]:
    """The ops of a group or a list."""
    if context.project.called(node) == "tf.group":
        return list(getattr(node, "args", ()))
    return list(node.elts) if isinstance(node, ast.List | ast.Tuple) else []


def _only_assigns(context: Context, node: ast.expr) -> bool:
    if isinstance(node, ast.ListComp | ast.Starred):
        return _only_assigns(context, node.elt if isinstance(node, ast.ListComp) else node.value)
    if parts := _parts(context, node):
        return all(_only_assigns(context, part) for part in parts)
    return context.project.called(node) == "tf.assign" or method_name(node) == "assign"
