"""A model class that was made inside a function moves to the top of its file.

The variables that it took from that function become its constructor's parameters. A function that
did nothing but make it is gone, and its callers call the class.
"""

import ast
import functools

from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    block_of,
    contains,
    function_of,
    is_called,
    module_of,
    parent,
    position,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, keyword_value
from tfmigrate.analysis.statements import always_assigned
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.editing.calls import Argument, as_written, rewrite_call
from tfmigrate.editing.editor import REMOVED_LINE
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.model.classes import generated_classes, may_be_looked_up
from tfmigrate.rules.estimator.model.docstrings import docstring_for_class
from tfmigrate.rules.estimator.model.makers import join_calls, make_partial
from tfmigrate.rules.estimator.model.settings import attribute_for, can_read_from_self

STAYS_NESTED = Code(
    "TFM406",
    Severity.NOTE,
    "A model's class stays inside a function",
    "It reads a variable of that function which could not become an argument of its constructor. "
    "It computes the same, but `keras.saving.load_model` cannot find it by name.",
    "Nothing is needed. To load it by name, move the class and pass it those values.",
)


@project_rule
def top_level_classes(context: Context) -> None:
    project = context.project
    classes = generated_classes(context)
    for node in classes:
        if isinstance(function_of(node), ast.Module):
            _keep_params_visible(context, node)
            continue
        hoisting = _Hoisting(context, node)
        if obstacle := hoisting.obstacle(classes):
            context.report(STAYS_NESTED, node, f"{node.name} stays where it is, since {obstacle}")
            _keep_params_visible(context, node)
        else:
            hoisting.write()
    for call in project.calls_of("functools.partial") if classes else ():
        match project.flow.values(call.args[0]) if call.args else []:
            case [Class(node)] if node in classes and isinstance(function_of(node), ast.Module):
                join_calls(context, call, context.text(call.args[0]), as_written(call)[1:])


def _keep_params_visible(context: Context, node: ast.ClassDef) -> None:
    """Layers move into a constructor later, whose usual `params` would hide the program's own."""
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    reads = (x for x in module_of(node).uses.get("params", ()) if contains(node, x))
    is_outer = any(not any(contains(node, each) for each in bindings_of(x)) for x in reads)
    if is_outer and methods[0].name != "__init__":
        editor = context.editor(node)
        header, body = "def __init__(self, *args, **kwargs)", "super().__init__(*args, **kwargs)"
        editor.insert_before(methods[0], f"{editor.nested(header, body)}\n")


class _Hoisting:
    def __init__(self, context: Context, node: ast.ClassDef) -> None:
        self.context, self.project, self.node = context, context.project, node
        self.editor, self.module = context.editor(node), module_of(node)
        self.references = uses_of(node, node.name)
        self.methods = {x.name: x for x in node.body if isinstance(x, ast.FunctionDef)}
        self.top = [node, *ancestors(node)][-2]
        names = sorted((x for x in ast.walk(node) if isinstance(x, ast.Name)), key=position)
        self.reads = [name for name in names if self._is_captured(name)]
        by_origin = sorted(self.reads, key=lambda read: position(bindings_of(read)[0]))
        self.captured = {read.id: read for read in by_origin}

    def _is_captured(self, name: ast.Name) -> bool:
        owner = scope_of(name).owner_of(name.id) or self.module.scope
        return owner is not self.module.scope and not contains(self.node, owner.node)

    def obstacle(self, classes: list[ast.ClassDef]) -> str | None:
        if any(contains(each, x) for each in classes for x in self.references):
            return "a model's own code names it"
        for name, read in self.captured.items():
            if any(isinstance(each, ast.alias) for each in bindings_of(read)):
                return f"`{name}` is imported inside the function"
            if name == "kwargs" or (name == "params" and self._is_given_params()):
                return f"its constructor has another use for the name `{name}`"
            if not all(_is_settled(read, reference) for reference in self.references):
                return f"`{name}` may be set or changed after the model is made"
        for read in self.reads:
            method = next((x for x in self.methods.values() if contains(x, read)), self.node)
            if method is self.node or not can_read_from_self(read, method):
                return f"`{read.id}` is read where the model's `self` is out of reach"
        return None

    def _is_given_params(self) -> bool:
        made = self.project.flow.constructions.get(self.node, [])
        partials = [x for x in map(parent, self.references) if isinstance(x, ast.Call)]
        return any(keyword_value(call, "params") for call in [*made, *partials])

    def write(self) -> None:
        attributes = {name: attribute_for(name, self.captured) for name in self.captured}
        for read in self.reads:
            self.editor.replace(read, f"self.{attributes[read.id]}")
        kept = [f"self.{attribute} = {name}" for name, attribute in attributes.items()]
        factory = self._mere_factory()
        if factory is None:
            self._add_constructor(", ".join(self.captured), [], kept)
            self._pass_captured()
            self.editor.defer(self.node, self._move)
            return
        docstring = docstring_for_class(self.context, factory)
        is_new = docstring and ast.get_docstring(factory) != ast.get_docstring(self.node)
        docstring = _shifted(docstring, "", self.module.indent_unit)
        self._add_constructor(ast.unparse(factory.args), [docstring] if is_new else [], kept)
        self._call_class(factory)
        self.editor.defer(factory, functools.partial(self._replace, factory))

    def _mere_factory(self) -> ast.FunctionDef | None:
        """The function around the class, if it only returns it, and is only ever called."""
        factory = parent(self.node)
        if factory is not self.top or not isinstance(factory, ast.FunctionDef):
            return None
        match factory.body[ast.get_docstring(factory) is not None :]:
            case [ast.ClassDef(), ast.Return(ast.Name(self.node.name))]:
                pass
            case _:
                return None
        own = self.module.scopes[factory].bindings
        if factory.decorator_list or factory.args.kwarg or "__init__" in self.methods:
            return None
        if {"self", "kwargs"} & own.keys() or ("params" in own and self._is_given_params()):
            return None
        if len(self.module.scope.bindings[factory.name]) > 1:
            return None
        references = self.project.references(Variable(self.module.scope, factory.name))
        plain = all(isinstance(x, ast.alias) or is_called(x) for x in references)
        plain = plain and not self.context.is_needed_as_it_is(factory)
        return factory if plain and not may_be_looked_up(self.project, factory) else None

    def _add_constructor(self, parameters: str, docstring: list[str], kept: list[str]) -> None:
        if not parameters:
            _keep_params_visible(self.context, self.node)
            return
        if constructor := self.methods.get("__init__"):
            end = self.module.span(constructor.args.args[0])[1]
            self.editor.replace_between(end, end, f", {parameters}")
            self.editor.insert_after(constructor.body[0], "\n".join(kept))
            return
        header = f"def __init__(self, {parameters}, **kwargs)"
        method = self.editor.nested(header, *docstring, "super().__init__(**kwargs)", *kept)
        self.editor.insert_before(next(iter(self.methods.values())), f"{method}\n")

    def _pass_captured(self) -> None:
        values = [self._outer_value(read) for read in self.captured.values()]
        for reference in self.references if values else ():
            call = parent(reference)
            if is_called(reference):
                arguments = [*(Argument(None, x) for x in values), *as_written(call)]
                self.editor.replace(call, rewrite_call(self.editor.text(call), None, arguments))
            else:
                partial = self.context.spell(reference, "functools.partial")
                self.editor.replace(reference, f"{partial}({', '.join([reference.id, *values])})")

    def _outer_value(self, read: ast.Name) -> str:
        """`owner = self` was written only for the class's sake."""
        (binding, *others) = bindings_of(read)
        value = assigned_value(binding)
        is_alias = read.id == "owner" and not others and value and identifier(value) == "self"
        if not is_alias or not all(x in self.reads for x in uses_of(binding, read.id)):
            return read.id
        self.editor.remove(parent(binding))
        return "self"

    def _call_class(self, factory: ast.FunctionDef) -> None:
        for node in self.project.references(Variable(self.module.scope, factory.name)):
            editor = self.context.editor(node)
            if factory.name == (node.name if isinstance(node, ast.alias) else identifier(node)):
                editor.rename(node, self.node.name)
            if not isinstance(node, ast.alias):
                call, function = parent(node), editor.text(node)
                if not join_calls(self.context, call, function, as_written(call)):
                    make_partial(self.context, call)

    def _code(self) -> str:
        """The class at the margin, with the comments above it and at its end."""
        prefix = self.editor.indentation(self.node)
        documented: list[ast.ClassDef | ast.FunctionDef] = [self.node, *self.methods.values()]
        for each in documented:
            if ast.get_docstring(each) is not None:
                text = _shifted(self.editor.text(each.body[0]), prefix, "")
                self.editor.replace_between(*self.module.span(each.body[0]), text)
        text = self.editor.text_between(self.editor.comments_start(self.node), self._end())
        return texts.dedent_rest(text.lstrip(" \t"), prefix)

    def _end(self) -> int:
        """That of the class's last line, which may be a comment."""
        row = last = self.node.end_lineno or 0
        depth = len(self.editor.indentation(self.node))
        while (line := self.module.lines[row : row + 1]) and line[0].strip()[:1] in ("", "#"):
            row += 1
            last = row if len(texts.leading_space(line[0])) > depth and line[0].strip() else last
        return self.module.line_starts[last] - 1

    def _move(self) -> None:
        assert isinstance(self.top, ast.stmt)
        code, start = self._code(), self.editor.comments_start(self.node)
        filler = f"{self.editor.indentation(self.node)}pass"
        is_alone = block_of(self.node) == [self.node]
        self.editor.replace_between(start, self._end(), filler if is_alone else REMOVED_LINE)
        self.editor.insert_before(self.top, f"{code}\n\n")

    def _replace(self, factory: ast.FunctionDef) -> None:
        code, start = self._code(), self.module.span(factory)[0]
        kept = {comment for _, comment in texts.comments(code)}
        written = texts.comments(self.module.text[start : self.editor.line_end(factory)])
        others = [comment for _, comment in written if comment not in kept]
        self.editor.replace_lines(factory, "\n".join([*others, code]))


def _shifted(docstring: str, old: str, new: str) -> str:
    """With `new` for the start `old` of each later line."""
    first, *rest = docstring.split(texts.STRING_NEWLINE)
    return texts.STRING_NEWLINE.join([first, *(x and new + x.removeprefix(old) for x in rest)])


def _is_settled(read: ast.Name, reference: ast.Name) -> bool:
    """Whether the variable of `read` has its last value wherever `reference` is evaluated."""
    owner, bindings = scope_of(read).owner_of(read.id), bindings_of(read)
    if (owner, read.id) in module_of(read).outer_variables:
        return False
    if scope_of(reference).owner_of(read.id) is not owner:
        return False
    around = [x for x in ancestors(reference) if isinstance(x, ast.stmt)]
    loops = [x for x in around if isinstance(x, ast.For | ast.While)]
    for binding in bindings:
        if position(binding) > position(reference) or contains(around[0], binding):
            return False
        if any(
            contains(loop, binding) and function_of(loop) is function_of(binding) for loop in loops
        ):
            return False
    earlier = [
        each
        for statement in around
        if scope_of(statement) is owner
        for each in block_of(statement)[: block_of(statement).index(statement)]
    ]
    certain = (isinstance(x, ast.arg) or x in earlier for x in bindings)
    return any(certain) or read.id in always_assigned(earlier)
