"""Replaces model functions by classes, wherever the class can flow as the function did."""

import ast
import functools
import re
from collections import Counter
from collections.abc import Container

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modes import ModeTests
from tfmigrate.analysis.modules import default_of, module_of, parameters, parent, scope_of, uses_of
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, keyword_value
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.editing.templates import render
from tfmigrate.engine.context import Context
from tfmigrate.rules.estimator.model.class_names import class_name
from tfmigrate.rules.estimator.model.docstrings import docstring_for_class, report_mentions
from tfmigrate.rules.estimator.model.handover import Handover
from tfmigrate.rules.estimator.model.methods import Method, MethodWriter
from tfmigrate.rules.estimator.model.parts import Indivisible, Parts
from tfmigrate.rules.estimator.model.settings import attribute_for, can_read_from_self
from tfmigrate.rules.estimator.model.stages import Staging

UNDIVIDED = Code(
    "TFM401",
    Severity.NOTE,
    "A model function stays in one piece",
    "It could not be divided into call, compute_loss and minimize with certainty, for the reason "
    "given. It computes the same, and returns a dict.",
    "Nothing is needed. To get separate methods, divide it by hand and run `tfmigrate verify`.",
)

_BASES = (".DistributedModel", ".ScopedModel", ".OutputsModel")
_FROM_ESTIMATOR = ("features", "labels", "mode", "params", "config")


def generated_classes(context: Context) -> list[ast.ClassDef]:
    """The classes that this run made of model functions."""
    names = context.run.generated_names
    modules = (module for module in context.modules if module.path in names)
    classes = (x for each in modules for x in each.all(ast.ClassDef) if x.name in names[each.path])
    return [
        x
        for x in classes
        if any(getattr(each, "name", "") == "call" for each in x.body)
        and context.project.name_of(x.bases[0]).endswith(_BASES)
    ]


def convertible_functions(
    project: Project, writable: set[ast.AST], kept: Container[ast.AST]
) -> set[ast.FunctionDef]:
    """The model functions that can become classes. Those that share a site all do or none does."""
    found = estimators(project)
    given = filter(None, map(found.model_function_of, found.sites))
    groups = [{function.node for function in project.functions(node)} for node in given]
    unresolved = not all(groups)
    chosen = {
        function
        for group in groups
        for function in group
        if isinstance(function, ast.FunctionDef)
        and module_of(function).tree in writable
        and function not in kept
        and not why_no_class(project, function)
        and not (unresolved and may_be_looked_up(project, function))
    }
    for site in found.subclasses:  # Its model function stays a part of that class.
        chosen -= {function.node for function in project.functions(found.model_function_of(site))}
    while mixed := [group for group in groups if group & chosen and not group <= chosen]:
        chosen -= set().union(*mixed)
    return chosen


def why_no_class(project: Project, function: ast.AST) -> str | None:
    """What keeps this model function a function, as far as that lies with itself."""
    if not isinstance(function, ast.FunctionDef):
        return "it is a lambda"
    if any(project.called(call) != "functools.partial" for call in project.callers(function)):
        return f"the program also calls {function.name} itself"
    if function.decorator_list:
        return f"{function.name} is decorated"
    named = any(parameter.arg == "features" for parameter in parameters(function))
    if function.args.vararg or function.args.kwarg or not named:
        return f"{function.name} does not name all of its parameters"
    names = {x.id for x in walk(function) if isinstance(x, ast.Name)}
    private = any(re.fullmatch(r"__.*[^_]", getattr(x, "attr", "")) for x in walk(function))
    return f"{function.name} is tied to its class" if private or "super" in names else None


def may_be_looked_up(project: Project, function: ast.FunctionDef) -> bool:
    """Whether an object of unknown kind, such as a module imported by name, may give it out."""
    words = (x.value for each in project.mentioning(function.name) for x in each.all(ast.Constant))
    members = project.attributes(function.name)
    return function.name in words or not all(map(project.flow.values, members))


class ClassWriter:
    def __init__(self, context: Context, function: ast.FunctionDef) -> None:
        self.context, self.project, self.function = context, context.project, function
        self.editor, self.module = context.editor(function), module_of(function)
        self._support = functools.partial(context.support, function)
        every = [*parameters(function), *function.args.kwonlyargs]
        self.owner = every.pop(0) if is_method(self.function) else None
        self.given = {parameter.arg: parameter for parameter in every}
        self.extras = [x for x in every if x.arg not in _FROM_ESTIMATOR or self._is_own_config(x)]
        self.name = class_name(context, function)

    def _is_own_config(self, parameter: ast.arg) -> bool:
        partials = self.project.callers(self.function)
        given = [keyword_value(call, "config") for call in partials]
        return parameter.arg == "config" and bool(given) and all(given)

    @property
    def has_settings(self) -> bool:
        """Whether its constructor takes, or will take, more than `params`."""
        return (
            bool(self.extras or self.owner)
            or scope_of(self.function).outermost_function is not None
        )

    @functools.cached_property
    def is_made_directly(self) -> bool:
        """Whether a method needs no stand-in, since only Estimators of its file are given it."""
        found, name = estimators(self.project), self.function.name
        given = {found.model_function_of(site) for site in found.sites}
        members = self.project.attributes(name)
        if (
            self.owner is None
            or self.extras
            or self.project.methods_by_name[name] != [self.function]
        ):
            return False
        own = all(x in given and module_of(x) is self.module for x in members)
        alone = all(len(self.project.functions(x)) == 1 for x in members)
        return own and alone and not may_be_looked_up(self.project, self.function)

    def write(self) -> None:
        for node in self._outer_selves():
            self.editor.replace(node, "self.owner" if self.owner else "owner")
        settings = {"params": "self.params"} if "params" in self.given else {}
        if "config" in self.given and self.given["config"] not in self.extras:
            settings["config"] = f"{self._support('v1.settings_of')}(self)"
        known = {*settings, *(each.arg for each in self.extras)}
        for each in self.extras:
            settings |= self._read_from_self(each)
        tests = ModeTests(self.project, self.given.get("mode"))
        try:
            staging = Staging(Parts(self.project, self.function, tests), known)
            Handover(staging).avoid()
            writer = MethodWriter(self.context, staging, settings)
        except Indivisible as obstacle:
            message = f"{self.function.name} stays in one piece, since {obstacle}"
            self.context.report(UNDIVIDED, self.function, message)
            base, methods = "v1.OutputsModel", [self._whole_body(settings)]
        else:
            base, methods = "ScopedModel", writer.methods()
        code = render(
            "model_class",
            name=self.name,
            base=self._support(base),
            docstring=self._docstring(),
            methods=[*self._constructor(), *methods],
            unit=self.module.indent_unit,
        )
        code = self._with_outer_comments(code)
        report_mentions(self.context, self.function, code)
        if self.owner is None:
            self._replace_function(code)
        else:
            self._replace_method(self.owner.arg, code)

    def _attribute(self, extra: ast.arg) -> str:
        return f"self.{attribute_for(extra.arg, [*self.given, 'owner'])}"

    def _read_from_self(self, extra: ast.arg) -> dict[str, str]:
        """Put the attribute in the place of each read, or else say how a method gets the value."""
        reads = uses_of(extra, extra.arg)
        is_fixed = len(self.module.scopes[self.function].bindings[extra.arg]) == 1
        if (
            self.owner
            or not is_fixed
            or not all(can_read_from_self(x, self.function) for x in reads)
        ):
            return {extra.arg: self._attribute(extra)}
        for read in reads:
            if isinstance(read.ctx, ast.Load):
                self.editor.replace(read, self._attribute(extra))
        return {}

    def _with_outer_comments(self, code: str) -> str:
        """Keep those of the function's first line and of its last statements within the class."""
        start = self.module.span(self.function)[0]
        written = list(
            texts.comments(self.module.text[start : self.editor.line_end(self.function)])
        )
        missing = Counter(comment for _, comment in written)
        missing.subtract(comment for _, comment in texts.comments(code))
        lines, ending = code.split("\n"), []
        for row, comment in reversed(written):
            if missing[comment] <= 0:
                break
            missing[comment] -= 1
            ending += [self.module.indent_unit * 2 + comment] if row else []
            missing[comment] += not row
        if written and not written[0][0] and missing[written[0][1]] > 0:
            lines[0] += f"  {written[0][1]}"
        return "\n".join([*lines, *reversed(ending)])

    def _outer_selves(self) -> list[ast.Name]:
        """The uses of a `self` that is not the new class's."""
        inside = {self.module.scopes.get(node) for node in walk(self.function)}
        wanted = self.owner.arg if self.owner else "self"
        return [
            node
            for node in walk(self.function)
            if isinstance(node, ast.Name) and node.id == wanted
            for owner in [scope_of(node).owner_of(wanted)]
            if owner is self.module.scopes[self.function] or owner not in inside
        ]

    def _whole_body(self, settings: dict[str, str]) -> Method:
        body = self.function.body[ast.get_docstring(self.function) is not None :]
        text = self.editor.block(body, whole_lines=True)
        used = {x.id for x in walk(self.function) if isinstance(x, ast.Name)}
        lines = [f"{name} = {how}" for name, how in settings.items() if name in used]
        mode = f"mode={self._support('Mode.PREDICT')}"
        return Method("call", ["features", "labels=None", mode], [*lines, text])

    def _constructor(self) -> list[Method]:
        if not self.extras and self.owner is None:
            return []

        def declared(parameter: ast.arg) -> str:
            default = default_of(parameter)
            return parameter.arg + (f"={self.editor.code(default)}" if default else "")

        listed = [declared(each) for each in self.extras]
        by_keyword = [x for x in self.extras if x in self.function.args.kwonlyargs]
        if by_keyword:
            listed.insert(self.extras.index(by_keyword[0]), "*")
        body = ["super().__init__(**kwargs)", *(["self.owner = owner"] if self.owner else [])]
        body += [f"{self._attribute(each)} = {each.arg}" for each in self.extras]
        return [Method("__init__", [*(["owner"] if self.owner else []), *listed, "**kwargs"], body)]

    def _docstring(self) -> str:
        # The class stands where the function did, so the lines inside keep their indentation.
        text = docstring_for_class(self.context, self.function)
        if self.owner is None:
            return text
        unit = self.module.indent_unit
        return text.replace(texts.STRING_NEWLINE + unit, texts.STRING_NEWLINE)

    def _references(self) -> list[ast.Name | ast.Attribute | ast.alias]:
        return self.project.references(Variable(scope_of(self.function), self.function.name))

    def _is_rebound(self) -> bool:
        """Such as when each branch of an `if` defines a function of this name."""
        return len(scope_of(self.function).bindings[self.function.name]) > 1

    def rename(self) -> None:
        """Write the class's name wherever the function's stood."""
        old = self.function.name
        for node in [] if self.owner or self._is_rebound() else self._references():
            if old == (node.name if isinstance(node, ast.alias) else identifier(node)):
                self.context.editor(node).rename(node, self.name)

    def _replace_function(self, code: str) -> None:
        if self._outer_selves():
            code = f"owner = self\n\n{code}"
        if self._is_rebound():
            code += f"\n\n{self.function.name} = {self.name}"
        self.editor.replace_lines(self.function, code)

    def _replace_method(self, own: str, code: str) -> None:
        if self.is_made_directly:
            start = self.editor.comments_start(self.function)
            above = self.editor.source[start : self.module.span(self.function)[0]].strip()
            code = "\n".join([*map(str.strip, above.splitlines()), code])
            self.editor.remove(self.function, with_comments=True)
        else:
            header = f"def {self.function.name}({own}, **options)"
            factory = self.editor.nested(header, f"return {self.name}({own}, **options)")
            self.editor.replace_lines(self.function, factory)
        self.editor.insert_before(parent(self.function), f"{code}\n\n")
