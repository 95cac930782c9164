"""A run that only gives a variable a value is no step: it becomes the variable's `assign`."""

import ast
from typing import Any

from tfmigrate.analysis.modules import ancestors, bindings_of, parent, scope_of, uses_of
from tfmigrate.analysis.node_forms import argument, is_store, keyword_value, method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule


@project_rule
def run_assignments(context: Context) -> None:
    """It writes TF1's `load`, which has a session and adds no op. A later pass converts that."""
    project, program = context.project, program_of(context.project)
    has_any = program.openings and (project.calls_of("tf.assign") or project.method_calls("assign"))
    for run, _ in project.method_calls("run", "eval") if has_any else ():
        if isinstance(parent(run), ast.Expr) and program.is_run(run) and program.owns(run):
            _convert(context, program, run)


def _convert(context: Context, program: Program, run: ast.Call) -> None:
    project, fetches = context.project, program.fetches_of(run)
    on_session = fetches is not receiver(run)
    given = try_bind(
        run, "fetches, feed_dict=None" if on_session else "feed_dict=None, session=None"
    )
    if fetches is None or given is None:
        return
    kept = _only_use(project, fetches)
    if not (parts := _assignment(project, kept.value if kept else fetches)):
        return
    around = (x for x in ancestors(parts[0]) if isinstance(x, ast.With))
    if any("control_dependencies" in ast.unparse(item) for x in around for item in x.items):
        return
    (variable, value), feed = parts, given.get("feed_dict")
    gone = [kept] if kept else []
    if isinstance(feed, ast.Dict) and len(feed.keys) == 1:
        fed = _only_use(project, feed.keys[0], value)
        if not fed or project.called(fed.value) != "tf.placeholder":
            return
        gone, value = [*gone, fed], feed.values[0]
    elif not is_none(feed) or (kept and not isinstance(value, ast.Constant)):
        return
    owner = _seen_from(project, variable, fetches) if kept else context.text(variable)
    is_variable = program.values.is_made_by(variable, *tf1_names.VARIABLES)
    if not owner or not is_variable or program.builds(variable):
        return
    if program.values.is_graph_piece(value) or program.drives(value):
        return
    session = receiver(run) if on_session else given.get("session")
    arguments = (
        texts.parenthesized(context.text(x), texts.ARGUMENT) for x in (value, session) if x
    )
    context.editor(run).replace(run, f"{texts.parenthesized(owner)}.load({', '.join(arguments)})")
    for statement in gone:
        context.editor(statement).remove(statement)


def _assignment(project: Project, op: ast.expr) -> tuple[ast.expr, ast.expr] | None:
    """The variable and its new value."""
    if keyword_value(op, "validate_shape") or not isinstance(op, ast.Call):
        return None
    if project.called(op) == "tf.assign" and len(op.args) < 3:
        variable, value = argument(op, 0, "ref"), argument(op, 1, "value")
    elif method_name(op) == "assign" and not project.called(op):
        variable, value = receiver(op), argument(op, 0, "value")
    else:
        return None
    return (variable, value) if variable and value else None


def _only_use(project: Project, *uses: Any) -> ast.Assign | None:
    """The one assignment of a variable or an attribute that nothing but `uses` reads."""
    mentions: list[Any]
    if isinstance(uses[0], ast.Attribute):
        mentions = project.attributes(uses[0].attr)
    elif isinstance(uses[0], ast.Name) and not project.attributes(uses[0].id):
        mentions = [*bindings_of(uses[0]), *uses_of(uses[0], uses[0].id)]
        mentions += (x for x in project.all(ast.alias) if x.name in (uses[0].id, "*"))
    else:
        return None
    others = [each for each in mentions if each not in uses]
    if len(others) != 1 or len(mentions) != len(uses) + 1 or not is_store(others[0]):
        return None
    statement = parent(others[0])
    if not isinstance(statement, ast.Assign) or statement.targets != others:
        return None
    # An op with a name may be fetched by it.
    return None if keyword_value(statement.value, "name") and len(uses) == 1 else statement


def _seen_from(project: Project, variable: ast.expr, op: ast.expr) -> str:
    """How the code that ran the kept `op` names the variable; "" if it may mean another there."""
    if isinstance(variable, ast.Name) and isinstance(op, ast.Name):
        same_place = scope_of(variable) is scope_of(op)
        return variable.id if same_place and len(bindings_of(variable)) == 1 else ""
    if not isinstance(variable, ast.Attribute) or not isinstance(op, ast.Attribute):
        return ""
    (store,) = filter(is_store, project.attributes(op.attr))
    same_object = ast.dump(store.value) == ast.dump(variable.value)
    is_fixed = sum(map(is_store, project.attributes(variable.attr))) == 1
    return f"{ast.unparse(op.value)}.{variable.attr}" if same_object and is_fixed else ""
