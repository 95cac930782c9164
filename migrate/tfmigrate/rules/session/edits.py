"""Small edits that the passes of Session programs share."""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any

from tfmigrate.analysis.modules import module_of, parent
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import Editor
from tfmigrate.engine.context import Call, Context, Site
from tfmigrate.engine.registry import calls
from tfmigrate.engine.tables import Rewrite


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


def code_of(editor: Editor, statements: list[ast.stmt]) -> str:
    """Consecutive statements and their comments, at the margin."""
    start, end, starts_line = _extent(editor, statements)
    text, prefix = editor.text_between(start, end), editor.indentation(statements[0])
    return texts.dedent_rest(text[len(prefix) :] if starts_line else text, prefix)


def replace_statements(editor: Editor, statements: list[ast.stmt], code: str) -> None:
    """Put `code` in the place of what `code_of` gave."""
    start, end, starts_line = _extent(editor, statements)
    indent = texts.indent if starts_line else texts.indent_rest
    editor.replace_between(start, end, indent(code, editor.indentation(statements[0])))


def _extent(editor: Editor, statements: list[ast.stmt]) -> tuple[int, int, bool]:
    source, first, last = editor.module.text, statements[0], statements[-1]
    start, end = editor.module.span(first)[0], editor.module.span(last)[1]
    starts_line = not source[source.rfind("\n", 0, start) + 1 : start].strip()
    ends_line = source[end : editor.line_end(last)].strip(" \t;")[:1] in ("", "#")
    start = editor.comments_start(first) if starts_line else start
    return start, editor.line_end(last) if ends_line else end, starts_line


def model_argument(call: ast.AST) -> str:
    """The model that `graph_models` named for a session or a run, or ""."""
    marks = [x for x in getattr(call, "keywords", []) if x.arg == tf1_names.MODEL_ARGUMENT]
    return ast.unparse(marks[0].value) if marks else ""


def drop_call(site: Site) -> str:
    """Remove the statement that is, or only stores the result of, this call."""
    statement = parent(site.node)
    if not isinstance(statement, ast.Expr | ast.Assign):
        return "None"
    site.editor.remove_later(statement)
    return site.text()


def owned(convert: Callable[[Any], str | None]) -> Callable[[Site], str | None]:
    """The rule `convert`, for Session programs alone."""

    @functools.wraps(convert)
    def rule(site: Site) -> str | None:
        return convert(site) if program_of(site.project).owns(site.node) else None

    return rule


def owned_rewrites(table: Mapping[str, Rewrite]) -> None:
    """As `rewrites`, for Session programs alone."""

    @owned
    def rewrite(call: Call) -> str:
        return table[call.name](call)

    for name, row in table.items():
        calls(name, signature=row.signature)(rewrite)
