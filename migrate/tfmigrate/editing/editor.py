"""Collects the edits of one pass to one file, and composes those that nest."""

import ast
import bisect
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from tfmigrate.analysis.modules import Module, block_of, parent, position, statement_of
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.editing import text as texts


class EditConflict(Exception):
    """An edit fell inside text that another had already replaced: a fault in a rule."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Editor:
    """Edit inner nodes first: `text` of an outer one then includes those edits."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.edits: list[Edit] = []
        self.removed: set[ast.stmt] = set()
        self._deferred: list[tuple[int, int, Callable[[], None]]] = []
        self._own_line: set[ast.stmt] = set()

    @functools.cached_property
    def source(self) -> str:
        return texts.protect_strings(self.module.text)

    def text(self, node: ast.AST) -> str:
        """The source of `node` with the edits so far. Its later lines keep their indentation."""
        return self.text_between(*self.module.span(node))

    def text_between(self, start: int, end: int) -> str:
        pieces, at = [], start
        for edit in self.edits[slice(*self._inside(start, end))]:
            pieces += [self.source[at : edit.start], edit.text]
            at = edit.end
        return "".join([*pieces, self.source[at:end]])

    def code(self, node: ast.AST) -> str:
        """`text`, ready to move: indented as if its statement stood at the margin."""
        return self.at_margin(self.text(node), node)

    def at_margin(self, text: str, node: ast.AST) -> str:
        """The same for a `text` that is made of parts of the statement of `node`."""
        prefix = self.indentation(statement_of(node))
        indents = {prefix, *map(texts.leading_space, text.split("\n")[1:])}
        is_mixed = len(indents) > 1 and {" ", "\t"} <= set("".join(indents))
        if is_mixed and indents & self._odd_indents:
            text, prefix = texts.with_spaces(text), texts.with_spaces(prefix)
        return texts.dedent_rest(text, prefix)

    @functools.cached_property
    def _odd_indents(self) -> set[str]:
        return texts.odd_indents(self.module.text)

    def block(self, statements: list[ast.stmt], whole_lines: bool = False) -> str:
        """Adjacent statements and their comments, at the margin.

        The comment behind the last one stays where it is, unless `whole_lines` is set.
        """
        first, last = statements[0], statements[-1]
        whole_lines |= not self.removed.isdisjoint(statements)
        end = self._after(last) if whole_lines else self.module.span(last)[1]
        return self.at_margin(self.text_between(self._before(first), end).lstrip(" \t"), first)

    def nested(self, header: str, *body: str) -> str:
        """A compound statement, from code at the margin."""
        return f"{header}:\n" + texts.indent("\n".join(body), self.module.indent_unit)

    def replace(self, node: ast.AST, text: str) -> None:
        """Replace an expression, adding the parentheses that its place needs, or any other node."""
        start, end = self.module.span(node)
        if isinstance(node, ast.expr) and not self._in_parentheses(node, start, end):
            text = texts.parenthesized(text, texts.precedence_needed(node, parent(node)))
        self.replace_between(start, end, text)

    def rename(self, node: ast.AST, name: str) -> None:
        """Replace the word of a name, attribute, keyword, parameter, import or function."""
        (start, end), old = self.module.span(node), identifier(node) or getattr(node, "name", "")
        if isinstance(node, ast.FunctionDef):
            start = self.module.text.index(old, self.module.offset(*position(node)) + len("def"))
        start = end - len(old) if isinstance(node, ast.Attribute) else start
        self.replace_between(start, start + len(old), name)

    def replace_between(self, start: int, end: int, text: str) -> None:
        first, last = self._inside(start, end)
        before = self.edits[first - 1] if first else None
        after = self.edits[last] if last < len(self.edits) else None
        if (before and before.end > start) or (after and after.start < end):
            raise EditConflict(f"line {self.source.count(chr(10), 0, start) + 1}")
        self.edits[first:last] = [Edit(start, end, text)]

    def defer(self, node: ast.AST, edit: Callable[[], None]) -> None:
        """Run `edit` when the pass ends, after the deferred edits inside `node`."""
        start, end = self.module.span(node)
        self._deferred.append((end - start, len(self._deferred), edit))

    def wrap(self, node: ast.expr, template: str, needed: int = texts.ARGUMENT) -> None:
        """Put `node` in the place of "{}" in `template`, whatever else edits its inside."""

        def edit() -> None:
            inner = texts.parenthesized(self.text(node), needed)
            self.replace(node, inner.join(template.split("{}")))

        self.defer(node, edit)

    def indentation(self, statement: ast.stmt) -> str:
        start = self.module.span(statement)[0]
        before = self.module.text[self.module.text.rfind("\n", 0, start) + 1 : start]
        if not before.strip():
            return before
        first = block_of(statement)[0]
        if first is not statement:
            return self.indentation(first)
        line = self.module.lines[getattr(parent(statement), "lineno", statement.lineno) - 1]
        return texts.leading_space(line) + self.module.indent_unit

    def replace_statement(self, statement: ast.stmt, code: str) -> None:
        """`code` starts at the margin, and may be several statements."""
        if "\n" in code:
            self.break_line(statement)
        start, end = self.module.span(statement)
        self.replace_between(start, end, texts.indent_rest(code, self.indentation(statement)))

    def replace_lines(self, first: ast.stmt, code: str, last: ast.stmt | None = None) -> None:
        """The same up to the end of the last line, for `code` that has taken its comment along."""
        start, end = self.module.span(first)[0], self.line_end(last or first)
        self.replace_between(start, end, texts.indent_rest(code, self.indentation(first)))

    def nest(self, header: str, statements: list[ast.stmt]) -> None:
        """Put adjacent statements, with their comments, under `header`."""
        first, code = statements[0], self.nested(header, self.block(statements, whole_lines=True))
        indent = texts.indent if self.starts_line(first) else texts.indent_rest
        start, end = self._before(first), self._after(statements[-1])
        self.replace_between(start, end, indent(code, self.indentation(first)))

    def insert_before(self, statement: ast.stmt, code: str, above_comments: bool = True) -> None:
        prefix = self.indentation(statement)
        self.break_line(statement)
        at = self.module.span(statement)[0]
        if self.starts_line(statement):
            at = self.comments_start(statement) if above_comments else at - len(prefix)
            self.replace_between(at, at, texts.indent(code, prefix) + "\n")
        else:
            self.replace_between(at, at, f"{texts.indent_rest(code, prefix)}\n{prefix}")

    def insert_after(self, statement: ast.stmt, code: str) -> None:
        self.break_line(statement)
        at = self._after(statement)
        self.replace_between(at, at, "\n" + texts.indent(code, self.indentation(statement)))

    def remove(self, statement: ast.stmt, with_comments: bool = False) -> None:
        """Comments inside it move to the next statement; an emptied block gets `pass`."""
        if statement in self.removed:
            return
        self.removed.add(statement)
        start, end = self.module.span(statement)
        emptied = self.removed.issuperset(block_of(statement))
        alone = self.starts_line(statement) and self._ends_line(statement)
        if not alone or (emptied and not isinstance(parent(statement), ast.Module)):
            self.replace_between(start, end, "pass")
        else:
            own_start = start - len(self.indentation(statement))
            first = self.comments_start(statement) if with_comments else own_start
            self.replace_between(first, self.line_end(statement), REMOVED_LINE)

    def remove_later(self, statement: ast.stmt) -> None:
        """For a statement inside which this pass may still make edits."""
        self.defer(statement, lambda: self.remove(statement))

    def comments_start(self, statement: ast.stmt) -> int:
        """Where the comment lines that stand right above `statement` begin."""
        row = self.module.row(self.module.span(statement)[0])
        prefix, starts = self.indentation(statement), self.module.line_starts
        while row > 2 and self.source[starts[row - 1] : starts[row]].startswith(f"{prefix}#"):
            if self.source[starts[row - 1] - 1] != "\n":
                break
            row -= 1
        return starts[row]

    def line_end(self, node: Any) -> int:
        return int(self.module.line_starts[node.end_lineno] - 1)

    @property
    def has_deferred(self) -> bool:
        return bool(self._deferred)

    def finish(self) -> list[Edit]:
        while self._deferred:
            due, self._deferred = sorted(self._deferred), []
            for _, _, edit in due:
                edit()
        return self.edits

    def _inside(self, start: int, end: int) -> tuple[int, int]:
        """The range of the edits within a span. Insertions at its ends are outside it."""
        first = bisect.bisect_left(self.edits, (start, start + 1))
        last = first
        while last < len(self.edits) and self.edits[last].start < end >= self.edits[last].end:
            last += 1
        return first, last

    def _in_parentheses(self, node: ast.AST, start: int, end: int) -> bool:
        before, after = self.source[max(start - 80, 0) : start], self.source[end : end + 80]
        sole_argument = isinstance(parent(node), ast.Call) and parent(node).func is not node
        return before.rstrip()[-1:] == "(" and after.lstrip()[:1] == ")" and not sole_argument

    def _before(self, statement: ast.stmt) -> int:
        own_line = self.starts_line(statement)
        return self.comments_start(statement) if own_line else self.module.span(statement)[0]

    def _after(self, statement: ast.stmt) -> int:
        own_line = self._ends_line(statement)
        return self.line_end(statement) if own_line else self.module.span(statement)[1]

    def starts_line(self, statement: ast.stmt) -> bool:
        start = self.module.span(statement)[0]
        return not self.module.text[self.module.text.rfind("\n", 0, start) + 1 : start].strip()

    def _ends_line(self, statement: ast.stmt) -> bool:
        rest = self.source[self.module.span(statement)[1] : self.line_end(statement)]
        return rest.strip(" \t;")[:1] in ("", "#")

    def break_line(self, statement: ast.stmt) -> None:
        """Give the statements of `if x: a; b` lines of their own."""
        if self.starts_line(statement) and self._ends_line(statement):
            return
        for each in block_of(statement):
            if not self.starts_line(each) and each not in self._own_line:
                self._own_line.add(each)
                start = self.module.span(each)[0]
                gap = start
                while gap and self.source[gap - 1] in " \t;":
                    gap -= 1
                self.replace_between(gap, start, f"\n{self.indentation(each)}")


REMOVED_LINE = "\U000f0a0e"  # A line that holds only this goes, with any blank lines it doubles.
