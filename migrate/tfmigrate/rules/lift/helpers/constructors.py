"""Writes the code that makes a function's layers: its own branches and loops, and nothing else."""

import ast
from collections import defaultdict

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import contains, statement_of
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context
from tfmigrate.rules.lift.helpers.leaves import Kind
from tfmigrate.rules.lift.helpers.loops import Loops
from tfmigrate.rules.lift.helpers.needs import Loop
from tfmigrate.rules.lift.helpers.placing import Placed
from tfmigrate.rules.lift.helpers.settings import Settings
from tfmigrate.rules.lift.helpers.spelled_arguments import listed, on_one_line
from tfmigrate.rules.lift.helpers.spelling import Spelling, class_of

_SHORT_LINE = 72


class Making:
    """For the constructor, or else for `build`."""

    def __init__(
        self, context: Context, settings: Settings, spelling: Spelling, loops: Loops, in_build: bool
    ) -> None:
        self.context, self.settings, self.spelling, self.loops = context, settings, spelling, loops
        self.plan, self.editor, self.in_build = spelling.plan, spelling.editor, in_build
        self.placed = [x for x in self.plan.placed if x.in_build == in_build and not x.same_as]
        self.copied = {x for each in self.placed for x in each.needs.statements}
        self.copied -= spelling.kept.keys()
        self.commented: set[ast.stmt] = set()  # Statements whose comments have come along.
        self._by_statement: dict[ast.stmt, list[Placed]] = defaultdict(list)
        for each in self.placed:
            self._by_statement[statement_of(each.site.node)].append(each)

    def statements(self) -> list[str]:
        return self._block(self.plan.function.body) if self.placed else []

    def _text(self, node: ast.AST) -> str:
        return on_one_line(self.spelling.moved(node, self.in_build))

    def _block(self, statements: list[ast.stmt]) -> list[str]:
        found: list[str] = []
        for statement in statements:
            made = [self._assignment(each) for each in self._by_statement.get(statement, [])]
            found += [self._with_comments(statement, code) for code in made]
            if isinstance(statement, ast.If) and self.settings.is_copied(statement):
                found += self._branches(statement)
            elif isinstance(statement, ast.For) and self.settings.is_copied(statement):
                found += self._loop(statement)
            elif isinstance(statement, ast.If | ast.For | ast.With | ast.Try):
                for name in ("body", "orelse", "finalbody"):
                    found += self._block(getattr(statement, name, []))
            elif statement in self.copied:
                code = self.editor.at_margin(
                    self.spelling.moved(statement, self.in_build), statement
                )
                found.append(self._with_comments(statement, code))
        return found

    def _with_comments(self, statement: ast.stmt, code: str) -> str:
        if statement not in self.plan.remains.removed or statement in self.commented:
            return code
        if not self.editor.starts_line(statement):
            return code
        self.commented.add(statement)
        (start, end), source = self.editor.module.span(statement), self.editor.source
        above = source[self.editor.comments_start(statement) : start].split("\n")[:-1]
        behind = source[end : self.editor.line_end(statement)]
        code += behind if behind.strip().startswith("#") else ""
        return "\n".join([*map(str.strip, above), code])

    def _branches(self, branch: ast.If) -> list[str]:
        first, other, test = (
            self._block(branch.body),
            self._block(branch.orelse),
            self._text(branch.test),
        )
        if not first:
            negated = f"not {texts.parenthesized(test)}"
            if isinstance(branch.test, ast.UnaryOp) and isinstance(branch.test.op, ast.Not):
                negated = self._text(branch.test.operand)
            return [self.editor.nested(f"if {negated}", *other)] if other else []
        code = self.editor.nested(f"if {test}", *first)
        if len(other) == 1 and other[0].startswith("if "):
            return [f"{code}\nel{other[0]}"]
        return [f"{code}\n{self.editor.nested('else', *other)}" if other else code]

    def _head(self, loop: Loop, with_key: bool) -> str:
        return (
            f"for {self.loops.head(loop, self._text(loop.target), self._text(loop.iter), with_key)}"
        )

    def _loop(self, loop: ast.For) -> list[str]:
        inside = [each for each in self.placed if loop in each.loops]
        has_statements = any(x is not loop and contains(loop, x) for x in self.copied)
        plain = all(
            each.loops == [loop] and not any(contains(loop, x) for x, _ in each.branches)
            for each in inside
        )
        if plain and not has_statements:
            return [self._comprehension(each) for each in inside]
        body = self._block(loop.body)
        starts = [
            f"self.{each.attribute} = {'[]' if self.loops.is_list(each) else '{}'}"
            for each in inside
            if each.loops[0] is loop
        ]
        head = self._head(loop, not all(map(self.loops.is_list, inside)))
        return [*starts, self.editor.nested(head, *body)] if body else []

    def _comprehension(self, placed: Placed) -> str:
        loop, is_list = placed.loops[0], self.loops.is_list(placed)
        item = self._object(placed)
        item = item if is_list else f"{self.loops.rounds[loop].key}: {item}"
        rows = texts.indent(
            f"{item}\n{self._head(loop, not is_list)}", self.editor.module.indent_unit
        )
        opening, closing = "[]" if is_list else "{}"
        short = f"self.{placed.attribute} = {opening}{on_one_line(rows).strip()}{closing}"
        if len(short) <= _SHORT_LINE:
            return short
        return f"self.{placed.attribute} = {opening}\n{rows}\n{closing}"

    def _assignment(self, placed: Placed) -> str:
        if not placed.loops:
            return f"self.{placed.attribute} = {self._object(placed)}"
        if isinstance(placed.loops[0], ast.comprehension):
            return self._comprehension(placed)
        if self.loops.is_list(placed):
            return f"self.{placed.attribute}.append({self._object(placed)})"
        return f"{self.loops.reference(placed)} = {self._object(placed)}"

    def _object(self, placed: Placed) -> str:
        site = placed.site
        arguments: list[tuple[str | None, str]] = []
        for each in site.made:
            text = self._text(each.value)
            if placed.prefix and each.value is site.name:
                name = constant(site.name)
                joined = f"{self.context.literal(site.node, placed.prefix)} + "
                is_text = isinstance(name, str) and isinstance(site.name, ast.Constant)
                text = joined + texts.parenthesized(text, texts.PRODUCT)
                text = self.context.literal(site.node, placed.prefix + name) if is_text else text
            is_later = site.kind is Kind.VARIABLE and placed.prefix is None and not arguments
            if is_later and any(isinstance(x, ast.Call) for x in ast.walk(each.value)):
                text = f"lambda: {text}"
            arguments.append((each.keyword, text))
        if placed.prefix is None:
            return f"{class_of(self.context, site)}({listed(arguments)})"
        method = "add_weight" if site.kind is Kind.WEIGHT else "add_variable"
        return f"self.{method}({listed(arguments)})"
