"""A Session program converts whole or stays whole, and one that stays is told why.

A later pass that cannot go on calls `give_up`. The conversion then starts again from the user's
text, with a TODO above each session concerned. That keeps all passes away, in later runs too.
"""

import ast
import functools
from collections.abc import Callable
from typing import NoReturn, TypeVar

from tfmigrate.analysis.modules import (
    function_of,
    is_elif,
    module_of,
    parent,
    statement_of,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.openings import has_todo
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.codes import todo_comment
from tfmigrate.engine.context import Context, Retreat, Site, Unsupported
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import SESSION_LEFT, SETTINGS_DROPPED

T = TypeVar("T")

_AGAIN = "Run `tfmigrate undo` before you change it, and then convert again."


def give_up(context: Context, node: ast.AST, refusal: Unsupported) -> NoReturn:
    """Leave the sessions that `node` belongs to, and all that may share a graph with them."""
    program, here = program_of(context.project), module_of(node)
    statements = map(statement_of, program.sessions.near(function_of(node)))
    code, refusals = refusal.code or SESSION_LEFT, {}
    for statement in statements:
        module = module_of(statement)
        where = f"line {here.origin(node)}" + ("" if module is here else f" of {here.path}")
        cause = f"this session stays, since {refusal.cause} ({where})"
        remedy = f"{refusal.remedy or code.remedy} {_AGAIN}"
        place = module.path, module.origin(statement)
        if module.path in context.run.writable and place not in context.run.retreats:
            refusals[place] = code.at(*place, cause, remedy)
    raise Retreat(refusals) if refusals else refusal


def essential(convert: Callable[[Site], T]) -> Callable[[Site], T]:
    """The rule `convert`, without whose edit the rest of a session's conversion is of no use."""

    @functools.wraps(convert)
    def rule(site: Site) -> T:
        try:
            return convert(site)
        except Unsupported as refusal:
            give_up(site.context, site.node, refusal)

    return rule


@project_rule
def mark_retreats(context: Context) -> None:
    for (path, line), finding in context.run.retreats.items():
        module = context.project.modules[path]
        statement = next(x for x in module.nodes if isinstance(x, ast.stmt) and x.lineno == line)
        while is_elif(statement):
            statement = parent(statement)
        context.editor(statement).insert_before(statement, todo_comment(finding, 1), False)
        context.run.findings.append(finding)


@project_rule
def configuring_sessions(context: Context) -> None:
    """A session that is only handed to Keras just carried its settings."""
    project = context.project
    for call in project.calls_of(*tf1_names.PLAIN_SESSIONS):
        name = assigned_name(parent(call))
        takers = list(map(taker_of, uses_of(name, name.id) if name else [call]))
        handed = all(
            project.called(x).endswith(".set_session") and isinstance(parent(x), ast.Expr)
            for x in takers
        )
        asked_back = project.calls_any(".get_session")
        imported = (alias.name for alias in project.all(ast.alias))
        exported = name is not None and (name.id in imported or project.attributes(name.id))
        if takers and handed and not (asked_back or exported or has_todo(call)):
            context.report(SETTINGS_DROPPED, call, "Keras no longer has a session to configure")
            first, *others = dict.fromkeys(map(statement_of, [call, *takers]))
            options = [x.value for x in call.keywords if isinstance(x.value, ast.Call)]
            editor = context.editor(call)
            if options:  # Later passes carry over what they can of them, and remove the rest.
                target = free_name(call, "config")
                editor.replace_statement(first, f"{target} = {editor.code(options[0])}")
            for statement in others if options else [first, *others]:
                editor.remove(statement)


@project_rule
def report_sessions_left(context: Context) -> None:
    program = program_of(context.project)
    for opening, reason in program.sessions.left.items():
        if not has_todo(opening):
            remedy = f"{SESSION_LEFT.remedy} {_AGAIN}"
            context.report(SESSION_LEFT, opening, f"this session stays, since {reason}", remedy)


@project_rule
def refuse_keras_training(context: Context) -> None:
    """Layers that are traced into a session's model cannot also be fitted by themselves."""
    project, program = context.project, program_of(context.project)
    fits = project.method_calls("fit", "fit_generator", "train_on_batch")
    for call, method in fits if program.openings else ():
        of_keras = any("keras." in each.name for each in project.made(method.value))
        if of_keras and function_of(call) in program.drivers and program.owns(call):
            remedy = "Train the Keras model in a function that uses no session."
            give_up(context, call, Unsupported("Keras trains a model in its graph", remedy))


@project_rule
def refuse_mixed_functions(context: Context) -> None:
    """A function that runs an Estimator cannot be traced, so its inputs would be in no model."""
    project, program = context.project, program_of(context.project)
    stateful = filter(tf1_names.needs_model, project.called_names()) if program.openings else ()
    for call in project.calls_of(*stateful):
        function = function_of(call)
        mixed = function not in program.drivers and function in program.apart
        for caller in project.callers(function) if mixed else []:
            used = function_of(caller) in program.drivers and program.values.is_graph_piece(caller)
            if used and program.owns(caller):
                cause = "one function adds to its graph and runs an Estimator or another session"
                give_up(context, call, Unsupported(cause, "Write two functions."))


@project_rule
def check_converted(context: Context) -> None:
    """Whatever the passes before have missed, no half of a conversion is kept."""
    project = context.project
    marks = (x for y in context.modules for x in y.keywords.get(tf1_names.MODEL_ARGUMENT, ()))
    for node in [*marks, *program_of(project).openings]:
        if module_of(node).path in context.run.writable:
            give_up(context, node, Unsupported("its model could not be found"))
