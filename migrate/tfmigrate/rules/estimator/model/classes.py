"""Replaces model functions by classes, wherever the class can flow as the function did."""

import ast
import functools
import re
from collections.abc import Container

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modes import ModeTests
from tfmigrate.analysis.modules import default_of, module_of, parameters, parent, scope_of
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.editing.templates import render
from tfmigrate.engine.context import Context
from tfmigrate.rules.estimator.model.methods import Method, MethodWriter
from tfmigrate.rules.estimator.model.parts import Indivisible, Parts
from tfmigrate.rules.estimator.model.stages import Staging

UNDIVIDED = Code(
    "TFM401",
    Severity.NOTE,
    "A model function stays in one piece",
    "It is wrapped, chosen at run time, or returns from a helper or a nested block, so it could "
    "not be divided into call, compute_loss and minimize. It computes the same, and returns a "
    "dict.",
    "Nothing is needed. To get separate methods, divide it by hand and run `tfmigrate verify`.",
)

_FROM_ESTIMATOR = ("features", "labels", "mode", "params", "config")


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
        and _can_be_class(project, function)
        and not (unresolved and _may_be_looked_up(project, function))
    }
    for site in found.subclasses:  # Its model function stays a part of that class.
        chosen -= {function.node for function in project.functions(found.model_function_of(site))}
    while mixed := [group for group in groups if group & chosen and not group <= chosen]:
        chosen -= set().union(*mixed)
    return chosen


def _can_be_class(project: Project, function: ast.FunctionDef) -> bool:
    called = any(project.called(call) != "functools.partial" for call in project.callers(function))
    names = {x.id for x in ast.walk(function) if isinstance(x, ast.Name)}
    private = any(re.fullmatch(r"__.*[^_]", getattr(x, "attr", "")) for x in ast.walk(function))
    decorated = function.decorator_list or function.args.vararg or function.args.kwarg
    takes_features = any(parameter.arg == "features" for parameter in parameters(function))
    return takes_features and not (called or decorated or private or "super" in names)


def _may_be_looked_up(project: Project, function: ast.FunctionDef) -> bool:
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
        self.extras = [each for each in every if each.arg not in _FROM_ESTIMATOR]

    def write(self) -> None:
        for node in self._outer_selves():
            self.editor.replace(node, "self.owner" if self.owner else "owner")
        settings = {"params": "self.params"} if "params" in self.given else {}
        if "config" in self.given:
            settings["config"] = f"{self._support('v1.settings_of')}(self)"
        settings |= {each.arg: f"self.options.{each.arg}" for each in self.extras}
        tests = ModeTests(self.project, self.given.get("mode"))
        try:
            parts = Parts(self.project, self.function, tests)
            writer = MethodWriter(self.context, Staging(parts, set(settings)), settings)
        except Indivisible:
            message = f"{self.function.name} stays in one piece"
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
        if self.owner is None:
            self._replace_function(code)
        else:
            self._replace_method(self.owner.arg, code)

    def _outer_selves(self) -> list[ast.Name]:
        """The uses of a `self` that is not the new class's."""
        inside = {self.module.scopes.get(node) for node in ast.walk(self.function)}
        wanted = self.owner.arg if self.owner else "self"
        return [
            node
            for node in ast.walk(self.function)
            if isinstance(node, ast.Name) and node.id == wanted
            for owner in [scope_of(node).owner_of(wanted)]
            if owner is self.module.scopes[self.function] or owner not in inside
        ]

    def _whole_body(self, settings: dict[str, str]) -> Method:
        body = self.function.body[ast.get_docstring(self.function) is not None :]
        text = self.editor.block(body, whole_lines=True)
        used = {x.id for x in ast.walk(self.function) if isinstance(x, ast.Name)}
        lines = [f"{name} = {how}" for name, how in settings.items() if name in used]
        mode = f"mode={self._support('Mode.PREDICT')}"
        return Method("call", ["features", "labels=None", mode], [*lines, text])

    def _constructor(self) -> list[Method]:
        if not self.extras and self.owner is None:
            return []

        def declared(parameter: ast.arg) -> str:
            default = default_of(parameter)
            return parameter.arg + (f"={self.editor.code(default)}" if default else "")

        order = list(self.given)
        leading = [x for x in self.extras if order.index(x.arg) < order.index("features")]
        trailing = [declared(each) for each in self.extras if each not in leading]
        listed = [*(["owner"] if self.owner else []), *map(declared, leading), "params=None"]
        body = ["super().__init__(params)", *(["self.owner = owner"] if self.owner else [])]
        if self.extras:
            pairs = ", ".join(f"{each.arg}={each.arg}" for each in self.extras)
            namespace = self.context.spell(self.function, "types.SimpleNamespace")
            body.append(f"self.options = {namespace}({pairs})")
        return [Method("__init__", [*listed, *(["*", *trailing] if trailing else [])], body)]

    def _docstring(self) -> str:
        if ast.get_docstring(self.function) is None:
            return ""
        # The class stands where the function did, so the lines inside keep their indentation.
        text = self.editor.text(self.function.body[0])
        if self.owner is None:
            return text
        unit = self.module.indent_unit
        return text.replace(texts.STRING_NEWLINE + unit, texts.STRING_NEWLINE)

    def _class_name(self) -> str:
        stem = re.sub(r"_?(model_?)?(fn|func|function)\b|_?model\b", "", self.function.name.lower())
        if self.owner is not None:
            stem = parent(self.function).name
        elif not stem.strip("_"):
            stem = self._variable_name()
        words = "".join(word[:1].upper() + word[1:] for word in stem.split("_"))
        standalone = words.endswith(("Classifier", "Regressor", "er")) and self.owner is None
        name = words if standalone else f"{words.removesuffix('Model')}Model"
        modules = {self.module, *map(module_of, self._references())}
        taken = [module.identifiers for module in modules]
        taken.append(self.context.run.generated_names.setdefault(self.module.path, set()))
        options = (name, f"Keras{name}", *(f"{name}{number}" for number in range(2, 99)))
        name = next(option for option in options if not any(option in names for names in taken))
        self.context.run.generated_names[self.module.path].add(name)
        return name

    def _variable_name(self) -> str:
        """What the program calls the Estimator, if that says more than "estimator"."""
        found = estimators(self.project)
        for site in found.sites:
            functions = self.project.functions(found.model_function_of(site))
            target = getattr(parent(site), "targets", [None])[0]
            if isinstance(target, ast.Name) and any(x.node is self.function for x in functions):
                name = re.sub(r"_?(estimator|model)", "", target.id.lower())
                return name if len(name) > 3 else ""
        return ""

    def _references(self) -> list[ast.Name | ast.Attribute | ast.alias]:
        return self.project.references(Variable(scope_of(self.function), self.function.name))

    def _is_rebound(self) -> bool:
        """Such as when each branch of an `if` defines a function of this name."""
        return len(scope_of(self.function).bindings[self.function.name]) > 1

    def rename(self) -> None:
        """Choose the class's name, and write it wherever the function's stood."""
        self.name, old = self._class_name(), self.function.name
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
        more = ", **options" if self.extras else ""
        header = f"def {self.function.name}({own}, params=None{more})"
        factory = self.editor.nested(header, f"return {self.name}({own}, params{more})")
        self.editor.replace_lines(self.function, factory)
        self.editor.insert_before(parent(self.function), f"{code}\n\n")
