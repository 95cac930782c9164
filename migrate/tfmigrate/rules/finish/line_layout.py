"""Keeps changed lines within the file's own width, and aligned as the file aligns them."""

import ast
import bisect
import itertools
import re
from collections.abc import Iterator

from tfmigrate.analysis.indexing import blocks
from tfmigrate.analysis.modules import Module
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import Editor
from tfmigrate.editing.layout import import_lines, tidy
from tfmigrate.engine.context import Context, Original
from tfmigrate.engine.registry import project_rule

_WIDEST = 120
_PRAGMA = re.compile(r"noqa|nosec|\b(py\w+|type|fmt|isort|pragma|yapf|tfmigrate):|@param")


def _width(original: Original) -> int:
    """The common limit that nearly all of the file's lines keep to."""
    lengths = sorted(map(len, original.lines))
    longest = lengths[int(len(lengths) * 0.98) - 1] if len(lengths) > 1 else 0
    limits = (80, 100, _WIDEST) if len(lengths) > 60 else (100, _WIDEST)
    return limits[min(bisect.bisect_left(limits, longest), len(limits) - 1)]


@project_rule
def line_layout(context: Context) -> None:
    for module in context.modules:
        original = context.run.originals[module.path]
        if module.text == original.text:
            continue
        editor, old, width = context.editor(module.tree), set(original.lines), _width(original)
        for node in _with_new_lines(module, module.tree, old):
            span = _own_lines(editor, node)
            if span is None or old.issuperset(module.text[slice(*span)].split("\n")):
                continue
            lines = editor.source[slice(*span)].split("\n")
            if "\\\n" in module.text[slice(*span)]:
                # Only what follows a line such as `a, b = \` can be laid out by itself.
                if not lines[0].endswith(("= \\", "=\\")) or "\\" in "".join(lines[1:]):
                    continue
                if lines[0].count("(") != lines[0].count(")"):
                    continue
                span, lines = (span[0] + len(lines[0]) + 1, span[1]), lines[1:]
            if len(lines) == 1 and len(lines[0]) <= width:
                continue
            if isinstance(node, ast.ImportFrom):
                new = _wrapped_import(node, lines, width)
            else:
                start = _wrapped_test(module, node, lines) if len(lines) == 1 else lines
                new = tidy(start, [line not in old for line in start], width, module.indent_unit)
                if "\\\n" not in module.text[module.span(node)[0] : span[1]]:
                    new = [x for line in new for x in _with_comment_above(line, original)]
            if new != lines:
                editor.replace_between(*span, "\n".join(new))


def _with_new_lines(module: Module, outer: ast.AST, old: set[str]) -> Iterator[ast.stmt]:
    for node in itertools.chain(*blocks(outer)):
        if isinstance(node, ast.stmt):
            if old.issuperset(module.lines[_first_row(node) : node.end_lineno]):
                continue
            yield node
        yield from _with_new_lines(module, node, old)


def _own_lines(editor: Editor, node: ast.stmt) -> tuple[int, int] | None:
    """The whole lines of a simple statement, or of the head of a compound one."""
    module, last = editor.module, node.end_lineno or node.lineno
    if body := getattr(node, "body", None):
        if not editor.starts_line(body[0]):
            return None
        last = module.row(module.span(body[0])[0])
    elif module.text[module.span(node)[1] : module.line_starts[last] - 1].strip()[:1] == ";":
        return None
    if hasattr(node, "cases") or not editor.starts_line(node):
        return None
    return module.line_starts[_first_row(node)], module.line_starts[last] - 1


def _first_row(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1


def _wrapped_test(module: Module, node: ast.stmt, lines: list[str]) -> list[str]:
    """An `if` whose conditions are far too long for a line gets one for each."""
    (line,) = lines
    match node:
        case ast.If(ast.BoolOp(op, terms) as test) if len(line) > _WIDEST and "#" not in line:
            before, _, after = line.partition(module.source(test))
            needed, word = texts.precedence(op) + 1, type(op).__name__.lower()
            first, *rest = (texts.parenthesized(module.source(x), needed) for x in terms)
            if after == ":":
                lead = texts.leading_space(line) + 2 * module.indent_unit
                *rows, last = f"{before}({first}", *(f"{lead}{word} {x}" for x in rest)
                return [*rows, f"{last}):"]
    return lines


def _with_comment_above(line: str, original: Original) -> list[str]:
    """For a comment that fitted beside its code, and no longer does. A linter's must stay."""
    if len(line) <= _WIDEST or texts.STRING_NEWLINE in line:
        return [line]
    for _, comment in texts.comments(line):
        code = line.rstrip().removesuffix(comment).rstrip()
        was_long = any(len(x) > _WIDEST and comment in x for x in original.lines)
        if code and not was_long and not _PRAGMA.search(comment):
            return [texts.leading_space(line) + comment, code]
    return [line]


def _wrapped_import(node: ast.ImportFrom, lines: list[str], width: int) -> list[str]:
    if len(lines) > 1 or "#" in lines[0] or node.col_offset:
        return lines
    return import_lines(lines[0].partition(" import ")[0], map(ast.unparse, node.names), width)
