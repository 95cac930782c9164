"""Puts a TODO above each statement with manual work, and reports those of earlier runs."""

import ast
import itertools
import re
from collections import defaultdict
from difflib import SequenceMatcher

from tfmigrate.analysis.modules import Module, ancestors, block_of, is_elif, module_of, statement_of
from tfmigrate.base.findings import CODES, TODO_GOES_ON, Finding, Severity
from tfmigrate.editing.editor import Editor
from tfmigrate.engine.codes import todo_comment
from tfmigrate.engine.context import Context, Original
from tfmigrate.engine.registry import project_rule

_TODO = re.compile(r"[ \t]*# TODO\(tfmigrate (TFM\d+)\):? ?(.*)")


@project_rule
def todos(context: Context) -> None:
    manual = defaultdict(list)
    for finding in context.run.findings:
        if finding.severity is Severity.ERROR:
            manual[finding.path].append(finding)
    for module in context.modules:
        if manual[module.path] or "TODO(tfmigrate " in module.text:
            _mark(context, module, manual[module.path])


def _mark(context: Context, module: Module, findings: list[Finding]) -> None:
    editor = context.editor(module.tree)
    statement_at: dict[int, ast.stmt] = {}
    for node in module.nodes:
        if isinstance(node, ast.stmt):
            start = min(x.lineno for x in [node, *getattr(node, "decorator_list", [])])
            for row in range(start - 1, node.end_lineno or start):
                statement_at[row] = node
    rows = defaultdict(list)
    for row in sorted(statement_at):
        rows[module.origins[row]].append(row)
    left = [(finding, node) for finding, node in context.run.leftovers if module_of(node) is module]
    placed = {finding for finding, _ in left}
    by_statement = defaultdict(list)
    for finding in findings if rows else []:
        if finding not in placed:
            near = [finding.line] if finding.line in rows else rows
            nearest = min(near, key=lambda origin: abs(origin - finding.line))
            row = _most_alike(module, rows[nearest], context.run.originals[module.path], nearest)
            by_statement[_first_on_line(editor, statement_at[row])].append(finding)
    for finding, node in left:
        found = by_statement[_first_on_line(editor, statement_of(node))]
        found += [finding] if all(each.line != finding.line for each in found) else []

    answered: set[int] = set()
    for statement, found in by_statement.items():
        above = module.text[editor.comments_start(statement) : module.span(statement)[0]]
        last = module.row(module.span(statement)[0])
        first = last - above.count("\n")
        # The first lines of a file are never taken for a statement's comments.
        while first and module.lines[first - 1].lstrip().startswith("#"):
            first -= 1
        answered.update(range(min(first, last - 2), last))
        if not any(map(_TODO.match, module.lines[first:last])):
            editor.insert_before(
                statement, todo_comment(found[0], len(found)), above_comments=False
            )
    for row, line in enumerate(module.lines):
        match = _TODO.match(line)
        if match and row not in answered and match[1] in CODES:
            below = (each.strip() for each in itertools.islice(module.lines, row + 1, row + 3))
            more = itertools.takewhile(lambda each: each.startswith(TODO_GOES_ON), below)
            words = [match[2], *(each.removeprefix(TODO_GOES_ON) for each in more)]
            message = f"a TODO is still open: {' '.join(words)}"
            finding = CODES[match[1]].at(module.path, module.origins[row], message)
            context.run.findings.append(finding.as_severe(Severity.ERROR))


def _most_alike(module: Module, rows: list[int], original: Original, line: int) -> int:
    """New lines take the origin of their neighbours, so several rows may claim one line."""
    before = original.lines[line - 1]
    return max(rows, key=lambda row: SequenceMatcher(None, before, module.lines[row]).ratio())


def _first_on_line(editor: Editor, statement: ast.stmt) -> ast.stmt:
    """A comment can stand only above a statement that starts its line, and not above `elif`."""
    if editor.starts_line(statement) and not is_elif(statement):
        return statement
    block = block_of(statement)
    if index := block.index(statement):
        return _first_on_line(editor, block[index - 1])
    above = next((each for each in ancestors(statement) if isinstance(each, ast.stmt)), None)
    return _first_on_line(editor, above) if above else statement
