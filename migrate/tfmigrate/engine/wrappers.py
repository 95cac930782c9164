"""Puts code under the strategy, and takes away the wrappers whose work that now does."""

import ast

from tfmigrate.analysis.modules import is_elif, parent
from tfmigrate.analysis.statements import lone_guard
from tfmigrate.engine.context import Call, Context


def under_strategy(context: Context, node: ast.AST, code: str) -> str:
    return context.editor(node).nested(f"with {context.strategy(node)}.scope()", code)


def put_under_strategy(context: Context, statement: ast.stmt) -> None:
    """Whatever else edits its inside."""
    editor = context.editor(statement)

    def edit() -> None:
        editor.replace_statement(
            statement, under_strategy(context, statement, editor.code(statement))
        )

    editor.defer(statement, edit)


def unwrapped(call: Call, parameter: str) -> str:
    """The text of what the call wrapped. An `x = wrap(x)` goes altogether."""
    statement, inner = call.statement, call[parameter]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    if parent(call.node) is statement and list(map(call.text, targets)) == [inner]:
        remove_with_guard(call)
    return inner


def remove_with_guard(call: Call) -> None:
    """Remove the call's statement, and an `if` that held nothing else and has a plain test."""
    gone = call.statement
    if (guard := lone_guard(gone)) and not is_elif(guard):
        calls = [each for each in ast.walk(guard.test) if isinstance(each, ast.Call)]
        gone = guard if all(call.project.called(x) or not x.args for x in calls) else gone
    call.editor.remove_later(gone)


def dissolve_device_block(call: Call) -> None:
    """Replace a `with tf.device(call):` by its body."""
    block, editor = call.statement, call.editor
    if isinstance(block, ast.With) and [x.context_expr for x in block.items] == [parent(call.node)]:
        editor.defer(block, lambda: editor.replace_statement(block, editor.block(block.body)))
