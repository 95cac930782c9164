"""Small edits that the passes of Session programs share."""

import ast
from typing import Any

from tfmigrate.analysis.modules import block_of, module_of, parent
from tfmigrate.analysis.node_forms import keyword_value
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.editing.editor import Editor
from tfmigrate.engine.context import Context, Site

STEP_GETTERS = ("tf.train.get_global_step", "tf.contrib.framework.get_global_step")


def is_for_sessions(site: Site) -> bool:
    """Code that is shared with an Estimator is not, except where it asks for the step."""
    return program_of(site.project).owns(site.node) or site.name in STEP_GETTERS


def add_argument(context: Context, call: ast.Call, keyword: str, value: str) -> None:
    module, given = module_of(call), [*call.args, *call.keywords]
    at = module.span(call)[1] - 1
    last_end = max((module.span(each)[1] for each in given), default=at)
    tail = "".join(line.partition("#")[0] for line in module.text[last_end:at].split("\n"))
    comma = ", " if given and "," not in tail else ""
    context.editor(call).replace_between(at, at, f"{comma}{keyword}={value}")


def add_parameter(context: Context, function: Any, name: str) -> None:
    """Add one that is passed by keyword, so that no other changes its place."""
    module, args, editor = module_of(function), function.args, context.editor(function)
    new = name if args.vararg or args.kwonlyargs else f"*, {name}"
    if args.kwarg is not None:
        at = module.text.rindex("**", 0, module.span(args.kwarg)[0])
        editor.replace_between(at, at, f"{new}, ")
        return
    written = [x for x in ast.iter_child_nodes(args) if hasattr(x, "lineno")]
    if written:
        at = max(module.span(each)[1] for each in written)
        open_default = module.text.count("(", module.offset(function.lineno, 0), at)
        while open_default - module.text.count(")", module.offset(function.lineno, 0), at) > 1:
            at = module.text.index(")", at) + 1  # A default in parentheses of its own.
        editor.replace_between(at, at, f", {new}")
    else:
        at = module.text.index("(", module.offset(function.lineno, 0)) + 1
        editor.replace_between(at, at, new)


def model_argument(call: ast.AST) -> str:
    """The model that `graph_models` named for a session or a run, or ""."""
    model = keyword_value(call, tf1_names.MODEL_ARGUMENT)
    return ast.unparse(model) if model else ""


def drop_call(site: Site) -> str:
    """Remove the statement that is, or only stores the result of, this call."""
    statement = parent(site.node)
    if not isinstance(statement, ast.Expr | ast.Assign):
        return "None"
    site.editor.remove_later(statement)
    return site.text()


def stand_alone(editor: Editor, block: list[ast.stmt]) -> bool:
    """Whether each statement has its lines to itself, so that `lines_of` can move it."""
    return all(map(editor.starts_line, block))


def body_start(editor: Editor, owner: Any) -> int:
    """Where the line after the header of a function or a `with` begins."""
    module = editor.module
    row = module.row(module.span(owner.body[0])[0])
    while module.lines[row - 1].strip()[:1] in ("", "#"):
        row -= 1
    return module.line_starts[row]


def lines_of(editor: Editor, statement: Any) -> str:
    """A statement at the margin, with the comments and the one blank line that precede it."""
    block = block_of(statement)
    before = block[: block.index(statement)]
    start = editor.line_end(before[-1]) + 1 if before else body_start(editor, parent(statement))
    text = editor.text_between(start - 1, editor.line_end(statement))
    lines = editor.at_margin(text, statement)[1:]
    return f"\n{lines.lstrip()}" if not lines.partition("\n")[0].strip() else lines


def joined(pieces: list[str]) -> str:
    return "\n".join(pieces).strip("\n")


def dissolve(editor: Editor, block: ast.With) -> None:
    """Replace a `with` by its body, whatever else edits that."""

    def edit() -> None:
        if not editor.starts_line(block.body[0]):
            return editor.replace_statement(block, editor.block(block.body))
        text = editor.text_between(body_start(editor, block) - 1, editor.line_end(block))
        code = editor.at_margin(text, block.body[0])
        editor.replace_lines(block, code.lstrip("\n"))

    editor.defer(block, edit)


def insert_definition(context: Context, before: ast.stmt, code: str) -> None:
    """Put a definition above a statement, with blank lines on either side."""
    editor, blank_lines = context.editor(before), 2 if _is_top_level(before) else 1
    above = editor.module.text[: editor.comments_start(before)]
    blank = len(above) - len(above.rstrip("\n")) - 1
    first = before is block_of(before)[0] and blank_lines == 1
    missing = 0 if first else max(blank_lines - blank, 0)
    editor.insert_before(before, "\n" * missing + code + "\n" * blank_lines)


def _is_top_level(statement: ast.stmt) -> bool:
    return isinstance(parent(statement), ast.Module)
