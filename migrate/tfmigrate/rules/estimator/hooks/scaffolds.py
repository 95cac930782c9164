"""A model function's `Scaffold`, with its saver and its `init_fn`, becomes a callback."""

import ast

from tfmigrate.analysis.estimators import estimators, hook_names
from tfmigrate.analysis.flow import Function
from tfmigrate.analysis.modules import followed, parameters, parent, uses_of
from tfmigrate.analysis.node_forms import all_arguments, method_name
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
    "Give the variables their values in an `init_fn` that restores a checkpoint or assigns them, "
    "and convert again.",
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
    "tf.train.Scaffold.default_local_init_op",
)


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
    plans.carry_out()


def _scaffold(plan: Plan, call: Call) -> None:
    call.refuse("init_feed_dict", "local_init_feed_dict", "copy_from_scaffold")
    added = {}
    for name in filter(call.given, ("init_op", "local_init_op")):
        moves = name == "init_op" and not call.given("init_fn")
        if moves and (code := _moved_assignments(plan, call.arguments[name])):
            added["init_fn"] = f"lambda: {code}"
        elif not _is_usual_start(call.context, call.arguments[name]):
            raise Unsupported(f"the scaffold's `{name}` runs more than the usual initializers")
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
        if op is not None and is_none(feeds) and (code := _moved_assignments(plan, op)):
            return plan.replace(run, code)
        match op, feeds:
            case ast.Attribute(variable, "initializer"), ast.Dict([ast.expr() as key], [value]):
                if ast.unparse(key) == f"{ast.unparse(variable)}.initial_value":
                    text = context.text
                    return plan.replace(run, lambda: f"{text(variable)}.assign({text(value)})")
    raise Unsupported(f"the scaffold's `init_fn` uses its session in `{ast.unparse(above)[:60]}`")


def _moved_assignments(plan: Plan, node: ast.expr) -> str | None:
    """The code of the assignments that `node` stands for, which then leave the step."""
    context, op = plan.context, followed_alone(node)
    if not _only_assigns(context, op):
        return None
    if op is not node:
        statement = parent(op)
        outer = parent(statement)
        alone = isinstance(outer, ast.With) and outer.body == [statement]
        waits = alone and all(_is_usual_start(context, x.context_expr) for x in outer.items)
        plan.remove(outer if waits else statement)
    return context.editor(op).code(op)


def _only_assigns(context: Context, node: ast.expr) -> bool:
    if isinstance(node, ast.ListComp | ast.Starred):
        return _only_assigns(context, node.elt if isinstance(node, ast.ListComp) else node.value)
    name = context.project.called(node)
    if name == "tf.group" or isinstance(node, ast.List | ast.Tuple):
        parts = getattr(node, "elts", None) or getattr(node, "args", ())
        return bool(parts) and all(_only_assigns(context, part) for part in parts)
    return name == "tf.assign" or method_name(node) == "assign"
