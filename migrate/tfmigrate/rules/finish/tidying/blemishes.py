"""What a search for needless code gives, and what all searches ask."""

import ast
import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from tfmigrate.analysis.modules import Module, block_of, module_of, parent
from tfmigrate.analysis.names import Names, canonical
from tfmigrate.analysis.node_forms import keyword_value
from tfmigrate.editing.editor import Editor
from tfmigrate.editing.text import indent_rest

Mend = Callable[[Editor], None]


class Blemish(NamedTuple):
    node: Any  # All that `mend` edits is inside it, or between it and `last`.
    kind: str
    subject: str  # Tells it from others of its kind, wherever it moves.
    mend: Mend
    last: Any = None


_PURE_CALLS = {
    *(f"builtins.{x}" for x in "bool dict float hasattr int isinstance len max min str".split()),
    *("os.path.exists", "os.path.join", "tf.io.gfile.exists", "time.time"),
    *("tf.constant", "tf.convert_to_tensor", "tf.no_op", "tf.shape"),
    *("keras_support.all_weights", "keras_support.trainable_weights"),
    *("keras_support.v1.metrics_initializer", "keras_support.v1.weights_initializer"),
}
_ACTING = (ast.Await, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Starred, ast.comprehension)


def outside_name(names: Names, node: ast.AST) -> str:
    symbol = names.resolve(node)
    return canonical(symbol)[0] if isinstance(symbol, str) else ""


def is_pure(names: Names, value: ast.AST) -> bool:
    """Whether nothing is lost if it is not evaluated. An op with a name may be found by it."""
    if isinstance(value, ast.Call):
        if outside_name(names, value.func) not in _PURE_CALLS or keyword_value(value, "name"):
            return False
    elif isinstance(value, ast.Attribute):
        # TF1 models often built their ops in properties.
        if any(value.attr in names.kept(_decorated_methods, x) for x in names.modules.values()):
            return False
    elif isinstance(value, (*_ACTING, ast.Lambda)):
        return isinstance(value, ast.Lambda) and is_pure(names, value.args)
    return all(is_pure(names, part) for part in ast.iter_child_nodes(value))


def _decorated_methods(names: Names, module: Module) -> set[str]:
    members = (member for each in module.all(ast.ClassDef) for member in each.body)
    return {x.name for x in members if isinstance(x, ast.FunctionDef) and x.decorator_list}


def has_comment(first: Any, last: Any = None) -> bool:
    """On the lines from the start of `first` to the end of `last`. A `#` in a string counts."""
    lines = module_of(first).lines[first.lineno - 1 : (last or first).end_lineno]
    return any("#" in line for line in lines)


def is_empty(block: list[ast.stmt]) -> bool:
    """A `pass` with a comment may stand for a notebook's magic."""
    return bool(block) and all(isinstance(x, ast.Pass) and not has_comment(x) for x in block)


def next_statement(statement: ast.stmt) -> ast.stmt | None:
    return _successors(parent(statement)).get(statement)


@functools.lru_cache(maxsize=8)
def _successors(owner: ast.AST) -> dict[ast.stmt, ast.stmt]:
    found: dict[ast.stmt, ast.stmt] = {}
    for name in ("body", "orelse", "finalbody"):
        block = getattr(owner, name, [])
        found.update(itertools.pairwise(block))
    return found


def removing(statement: ast.stmt) -> Mend:
    return lambda editor: editor.remove(statement)


def keeping(statement: ast.stmt, block: list[ast.stmt]) -> Mend:
    """Put one of its blocks in the place of a compound statement."""

    def mend(editor: Editor) -> None:
        if block and not (is_empty(block) and len(block_of(statement)) > 1):
            start, end = _with_all_comments(editor, block)
            code = editor.at_margin(editor.source[start:end].strip(), block[0])
            whole = editor.module.span(statement)[0], max(end, editor.line_end(statement))
            editor.replace_between(*whole, indent_rest(code, editor.indentation(statement)))
        else:
            editor.remove(statement)

    return mend


def _with_all_comments(editor: Editor, block: list[ast.stmt]) -> tuple[int, int]:
    """The span of a block, with the comments that open and close it."""
    module, inside = editor.module, f"{editor.indentation(block[0])}#"
    start, end = module.span(block[0])[0], editor.line_end(block[-1])
    if not editor.starts_line(block[0]):
        return start, end
    for row in range(module.row(start) - 1, -1, -1):
        if module.lines[row].strip()[:1] not in ("", "#"):
            break
        start = module.line_starts[row]
    for row in range(module.row(end) + 1, len(module.lines)):
        if module.lines[row].startswith(inside):
            end = module.line_starts[row + 1] - 1
        elif module.lines[row].strip():
            break
    return start, end
