"""Writes the class for a helper, and the constructor of a model."""

import ast
import re

from tfmigrate.analysis.modules import ancestors, contains, parent, uses_of
from tfmigrate.analysis.signatures import is_none
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import REMOVED_LINE, Editor
from tfmigrate.engine.context import Context
from tfmigrate.rules.lift.helpers.helper import Helper, Parameter
from tfmigrate.rules.lift.helpers.own_scope import is_name_free
from tfmigrate.rules.lift.helpers.spelled_arguments import listed, on_one_line
from tfmigrate.rules.lift.helpers.spelling import Spelling


def body_text(editor: Editor, statements: list[ast.stmt], after: ast.AST) -> str:
    """The statements at the margin, with all comments that stand between `after` and them."""
    module, first = editor.module, statements[0]
    row = module.row(module.span(first)[0])
    while row > getattr(after, "end_lineno", 0) and module.lines[row - 1].strip()[:1] in ("", "#"):
        row -= 1
    text = editor.text_between(module.line_starts[row], editor.line_end(statements[-1]))
    has_removals = REMOVED_LINE in text
    text = re.sub(rf"(?m)(^\s*\n)?(^{REMOVED_LINE}\n?)+(?(1)(\s*\n)?)", r"\1", f"{text}\n")
    text = re.sub(r"(?m)^([^#\n]*:\n)\s*\n", r"\1", text) if has_removals else text
    return editor.at_margin(f"\n{text}", first).strip("\n") or "pass"


def dissolve_scope(context: Context, helper: Helper) -> None:
    """The layer opens the scope, so the `with` goes."""
    assert helper.scope is not None
    block, editor = helper.scope.block, context.editor(helper.function)
    code, target = (
        body_text(editor, block.body, block.items[0].context_expr),
        block.items[0].optional_vars,
    )
    reads = uses_of(target, target.id) if isinstance(target, ast.Name) else [target]
    switch = helper.scope.switch
    if target is not None and not all(switch and contains(switch, each) for each in reads):
        code = f"{ast.unparse(target)} = {context.support(block, 'v1.current_scope')}()\n{code}"
    if code == "pass" and len(helper.function.body) > 1:
        editor.replace_between(editor.comments_start(block), editor.line_end(block), REMOVED_LINE)
        return
    editor.replace_lines(block, code)


class ClassWriter:
    def __init__(self, context: Context, spelling: Spelling) -> None:
        assert spelling.helper is not None
        self.context, self.spelling, self.editor = context, spelling, spelling.editor
        self.helper, self.function = spelling.helper, spelling.helper.function
        self.has_docstring = ast.get_docstring(self.function) is not None

    def write(
        self, constructor: list[str], build: list[str], outside: dict[Parameter, str]
    ) -> None:
        """`outside` is how the place of the function writes what it read from around it."""
        helper, editor, function = self.helper, self.editor, self.function
        parts = [self._constructor(constructor), self._build(build), self._call()]
        if helper.scope and (default := helper.scope.default_name) and not is_none(default):
            parts.insert(0, f"default_name = {editor.text(default)}")
        if helper.scope and helper.scope.is_name_scope:
            parts.insert(0, "shares_by_name = False")
        if helper.is_network:
            self._give_base(parent(function))
            editor.replace_lines(function, "\n\n".join(filter(None, parts)))
            return
        base = self.context.support(function, "v1.scoped.Layer")
        body = "\n\n".join(filter(None, [self._docstring(1), *parts]))
        code = editor.nested(f"class {helper.class_name}({base})", body)
        wrapper = self._wrapper(outside) if helper.is_needed_as_function else ""
        if helper.is_top_level:
            editor.replace_lines(function, f"{code}\n\n\n{wrapper}" if wrapper else code)
            return
        if wrapper:
            editor.replace_lines(function, wrapper)
        else:
            above = editor.source[editor.comments_start(function) : editor.module.span(function)[0]]
            code = "\n".join([*map(str.strip, above.split("\n")[:-1]), code])
            editor.remove(function, with_comments=True)
        outermost = [function, *ancestors(function)][-2]
        assert isinstance(outermost, ast.stmt)
        editor.insert_before(outermost, f"{code}\n\n")

    def _docstring(self, depth: int) -> str:
        """Its later lines are indented for a place at this depth."""
        if not self.has_docstring:
            return ""
        node, start = self.function.body[0], texts.STRING_NEWLINE
        text = self.editor.text_between(
            self.editor.module.span(node)[0], self.editor.line_end(node)
        )
        old, new = self.editor.indentation(node), self.editor.module.indent_unit * depth
        return text if self.helper.is_network else text.replace(start + old, start + new)

    def _declared(self, wanted: list[Parameter], more: list[str]) -> str:
        """A list of parameters, in the order and with the defaults that they had."""
        by_position: list[str] = []
        by_keyword: list[str] = []
        for each in wanted:
            text = self.editor.text(each.node) if each.node else each.name
            if each.default is not None:
                equals = " = " if each.node and each.node.annotation else "="
                text += equals + texts.parenthesized(on_one_line(self.editor.text(each.default)), 1)
            after_default = each.node is None and any(x.default for x in wanted)
            named = after_default or each.node in self.function.args.kwonlyargs
            (by_keyword if named or by_keyword else by_position).append(text)
        return ", ".join(["self", *by_position, *(["*", *by_keyword] if by_keyword else []), *more])

    def _constructor(self, making: list[str]) -> str:
        given = [each for each in self.helper.parameters.values() if each.in_constructor]
        more, to_base = self._for_base()
        stored = [f"self.{each.attribute} = {each.name}" for each in given if each.attribute]
        docstring = self._docstring(2) if self.helper.is_network else ""
        if not (given or more or to_base or making or docstring):
            return ""
        first = f"super().__init__({', '.join([*to_base, '**kwargs'])})"
        head = f"def __init__({self._declared(given, [*more, '**kwargs'])})"
        return self.editor.nested(head, *filter(None, [docstring, first, *stored, *making]))

    def _for_base(self) -> tuple[list[str], list[str]]:
        """The constructor's parameters for the scope, and what it passes to the base."""
        scope = self.helper.scope
        if scope is None:
            return [], []

        def text(node: ast.AST) -> str:
            return on_one_line(self.spelling.moved(node, False))

        options = [f"{each.arg}={text(each.value)}" for each in scope.options]
        if scope.reusing and not isinstance(scope.reusing.default, ast.Constant | None):
            options.append(f"reuse={text(scope.reusing.default)}")
        if is_none(scope.name):
            return [], options
        assert scope.name is not None
        if scope.naming is not None:
            default = scope.naming.default
            if isinstance(scope.name, ast.Name) and is_none(default):
                return [], options
            return [f"name={text(default) if default else None}"], [
                f"name={text(scope.name)}",
                *options,
            ]
        if isinstance(scope.name, ast.Constant) and is_name_free(self.helper):
            return [f"name={text(scope.name)}"], ["name=name", *options]
        return [], [f"name={text(scope.name)}", *options]

    def _copies(self, wanted: set[Parameter]) -> list[str]:
        return [f"{x.name} = self.{x.attribute}" for x in self.spelling.copied if x in wanted]

    def _build(self, making: list[str]) -> str:
        if not making:
            return ""
        built = (each for each in self.spelling.plan.placed if each.in_build)
        copies = self._copies({x for each in built for x in each.needs.parameters})
        shapes = ", ".join(self.spelling.shapes.values()) or "input_shape"
        return self.editor.nested(f"def build(self, {shapes})", *copies, *making)

    def _call(self) -> str:
        helper, function = self.helper, self.function
        given = [each for each in helper.parameters.values() if each.in_call]
        more = [f"**{self.editor.text(function.args.kwarg)}"] if function.args.kwarg else []
        read = self.spelling.plan.remains.parameters_read(helper)
        copies = self._copies({each for each in read if each.attribute and not each.in_call})
        before = function.body[0] if self.has_docstring else self._last_of_head()
        body = body_text(self.editor, function.body[self.has_docstring :], before)
        result = f" -> {self.editor.text(function.returns)}" if function.returns else ""
        head = f"def call({self._declared(given, more)}){'' if helper.is_network else result}"
        return self.editor.nested(
            head, *copies, body, *(["return self"] if helper.is_network else [])
        )

    def _last_of_head(self) -> ast.AST:
        nodes = [x for x in ast.walk(self.function.args) if hasattr(x, "end_lineno")]
        return max(nodes, key=lambda node: getattr(node, "end_lineno", 0))

    def _wrapper(self, outside: dict[Parameter, str]) -> str:
        """The function, for callers that cannot be changed."""
        helper, editor, function = self.helper, self.editor, self.function
        row = editor.module.row(editor.module.span(function.body[0])[0])
        while editor.module.lines[row - 1].strip()[:1] in ("", "#"):
            row -= 1
        start, end = editor.module.span(function)[0], editor.module.line_starts[row] - 1
        head = editor.at_margin(editor.source[start:end], function)

        def passed(each: Parameter) -> tuple[str | None, str]:
            named = each.node is None or each.default or each.node in function.args.kwonlyargs
            return each.name if named else None, outside.get(each, each.name)

        made = [passed(each) for each in helper.parameters.values() if each.in_constructor]
        given = [passed(each) for each in helper.parameters.values() if each.in_call]
        if helper.scope and helper.scope.naming:
            made.append(("name", helper.scope.naming.name))
        if helper.scope and helper.scope.reusing:
            given.append(("reuse", helper.scope.reusing.name))
        given += [("**", function.args.kwarg.arg)] if function.args.kwarg else []
        code = f"return {helper.class_name}({listed(made)})({listed(given)})"
        return f"{head}\n{editor.module.indent_unit}{code}"

    def _give_base(self, owner: ast.ClassDef) -> None:
        base = self.context.support(owner, "v1.scoped.Network")
        if owner.bases:
            self.editor.replace(owner.bases[0], base)
            return
        start = self.editor.module.span(owner)[0]
        found = re.compile(rf"class\s+{owner.name}(\s*\(\s*\))?").match(self.editor.source, start)
        assert found is not None
        self.editor.replace_between(*found.span(), f"class {owner.name}({base})")
