"""Takes away a wrapper whose work the strategy now does, and leaves no idle statement."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Call


def unwrapped(call: Call, parameter: str) -> str:
    """The text of what the call wrapped. An `x = wrap(x)` goes altogether."""
    statement, inner = call.statement, call[parameter]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    if parent(call.node) is statement and list(map(call.text, targets)) == [inner]:
        remove_with_guard(call)
    return inner


def remove_with_guard(call: Call) -> None:
    """Remove the call's statement, and an `if` that held nothing else and has a plain test."""
    guard, gone = parent(call.statement), call.statement
    if isinstance(guard, ast.If) and guard.body == [gone] and not guard.orelse:
        calls = [each for each in ast.walk(guard.test) if isinstance(each, ast.Call)]
        plain = all(call.project.called(each) or not each.args for each in calls)
        gone = guard if plain and not call.text(guard).startswith("elif") else gone
    call.editor.remove_later(gone)


def dissolve_device_block(call: Call) -> None:
    """Replace a `with tf.device(call):` by its body."""
    block, editor = call.statement, call.editor
    if isinstance(block, ast.With) and [x.context_expr for x in block.items] == [parent(call.node)]:
        editor.defer(block, lambda: editor.replace_statement(block, editor.block(block.body)))
