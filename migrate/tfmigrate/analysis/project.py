"""The index of a project at one moment of its conversion."""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis import file_summaries
from tfmigrate.analysis.file_summaries import Mentions
from tfmigrate.analysis.flow import Flow
from tfmigrate.analysis.indexing import children_last_first
from tfmigrate.analysis.inheritance import Lineages
from tfmigrate.analysis.modules import Module, ancestors, module_of, parent
from tfmigrate.analysis.names import Names, Package, Variable, canonical
from tfmigrate.analysis.values import Class, Function, Instance, Made

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Project:
    def __init__(
        self, modules: dict[PurePosixPath, Module], root_name: str = "", names: Names | None = None
    ) -> None:
        self.modules, self.root_name = modules, root_name
        self.names = names or Names(modules, root_name)
        self.lineage = Lineages(self.names).of
        self._method_calls: dict[tuple[str, ...], list[tuple[ast.Call, ast.Attribute]]] = {}
        self._runnables: dict[ast.ClassDef, list[ast.AST]] = {}
        self._bases: dict[ast.ClassDef, list[str]] = {}
        self._passing: dict[tuple[object, ast.AST], list[ast.AST]] = {}
        self._naming: dict[str, list[Module]] = {}
        self._near: dict[Module, set[Module]] = {}
        self._referenced: dict[ast.AST, list[ast.AST]] = {}
        self._imports: dict[Module, list[Module]] = {}
        self._direct_imports: dict[Module, list[Module]] = {}

    def advance(self, edited: dict[PurePosixPath, Module]) -> "Project":
        """The index of the next moment, at which these files have new texts. This one ends."""
        names, root_name = self.names, self.root_name
        names.replace(edited)
        self.__dict__.clear()  # Frees the flow now, whoever still holds this object.
        return Project(names.modules, root_name, names)

    def discard(self) -> None:
        """Free the index and its trees now, as `Module.discard` does."""
        for module in self.modules.values():
            module.discard()
        self.names.__dict__.clear()
        self.__dict__.clear()

    @functools.cached_property
    def flow(self) -> Flow:
        return Flow(self.names, self.modules.values(), self.lineage)

    def name_of(self, node: ast.AST) -> str:
        """The full name of something from outside the project, or "". TensorFlow's start "tf."."""
        symbol = self.names.resolve(node)
        return canonical(symbol)[0] if isinstance(symbol, str) else ""

    def flavor_of(self, node: ast.AST) -> str:
        """ "v1" or "v2" if `node` reaches TensorFlow through that `compat` module."""
        symbol = self.names.resolve(node)
        return canonical(symbol)[1] if isinstance(symbol, str) else ""

    def called(self, node: ast.AST) -> str:
        """The full name of what `node` calls, if it is a call of something from outside."""
        symbol = self.names.resolve(node.func) if type(node) is ast.Call else None
        return canonical(symbol)[0] if type(symbol) is str else ""

    @functools.cached_property
    def _calls_by_name(self) -> dict[str, list[ast.Call]]:
        found: dict[str, list[ast.Call]] = defaultdict(list)
        for module in self.modules.values():
            for name, calls in self.names.kept(file_summaries.calls, module).items():
                found[name] += calls
        return found

    def calls_of(self, *names: str) -> list[ast.Call]:
        return [call for name in names for call in self._calls_by_name.get(name, [])]

    def called_names(self) -> list[str]:
        return [name for name in self._calls_by_name if name]

    def method_calls(self, *names: str) -> Iterator[tuple[ast.Call, ast.Attribute]]:
        if names not in self._method_calls:
            numbered = sorted(x for name in set(names) for x in self._calls_by_method.get(name, ()))
            self._method_calls[names] = [(call, method) for _, call, method in numbered]
        return iter(self._method_calls[names])

    @functools.cached_property
    def _calls_by_method(self) -> dict[str, list[tuple[int, ast.Call, ast.Attribute]]]:
        found = defaultdict(list)
        for number, call in enumerate(self._calls_by_name.get("", ())):
            if type(call.func) is ast.Attribute:
                found[call.func.attr].append((number, call, call.func))
        return found

    def functions(self, node: ast.AST | None) -> list[Function]:
        """The project's functions that `node` may evaluate to."""
        values = [] if node is None else self.flow.values(node)
        return [value for value in values if isinstance(value, Function)]

    def made(self, node: ast.AST | None) -> list[Made]:
        values = [] if node is None else self.flow.values(node)
        return [value for value in values if isinstance(value, Made)]

    def outside_bases(self, node: ast.ClassDef) -> list[str]:
        """The full names of a class's ancestors from outside the project."""
        if node not in self._bases:
            names = (self.name_of(base) for each in self.lineage(node) for base in each.bases)
            self._bases[node] = [name for name in names if name and name != "builtins.object"]
        return self._bases[node]

    def references(self, variable: Variable) -> list[ast.Name | ast.Attribute | ast.alias]:
        """Every name, attribute and import in the project that means `variable`."""
        if variable.name not in self._naming:
            modules = self.modules.values()
            self._naming[variable.name] = [x for x in modules if variable.name in x.text]
        found = (self.names.kept(file_summaries.references, x) for x in self._naming[variable.name])
        return [node for each in found for node in each.get(variable, ())]

    def reach(self, roots: Iterable[ast.AST]) -> set[ast.AST]:
        """The functions that `roots` may run, those among `roots` included.

        A root is a function, a module's tree, or any other node, for the code inside it.
        """
        seen: set[ast.AST] = set()
        pending: list[ast.AST] = []
        for root in roots:
            if isinstance(root, (*_FUNCTIONS, ast.Module)):
                pending.append(root)
            else:
                pending += self._functions_in(file_summaries.mentions(self.names, own_nodes(root)))
        while pending:
            function = pending.pop()
            if function not in seen:
                seen.add(function)
                if function not in self._referenced:
                    scope = module_of(function).scopes[function]
                    mentions = self.names.kept(file_summaries.mentions_in, scope)
                    self._referenced[function] = self._functions_in(mentions)
                pending += self._referenced[function]
        return seen

    def code_reached(
        self, roots: Iterable[ast.AST], only: Callable[[ast.AST], bool] | None = None
    ) -> Iterator[ast.AST]:
        """Every node that `roots` may run, in a fixed order.

        What passes the test `only` is remembered, which pays where many roots share their code.
        """
        roots = list(roots)
        reached = self.reach(roots)
        for root in roots:
            if root not in reached:
                yield from filter(only, own_nodes(root))
        for function in sorted(reached, key=place):
            code = module_of(function).code_in[function]
            if only is not None:
                if (only, function) not in self._passing:
                    self._passing[only, function] = list(filter(only, code))
                code = self._passing[only, function]
            yield from code

    def _functions_in(self, mentions: Mentions) -> list[ast.AST]:
        found: list[ast.AST] = []
        held_in = self.flow.held_in
        for cell, called in mentions.cells.items():
            for value in held_in(cell):
                if type(value) is Function:
                    found.append(value.node)
                elif type(value) is Class or (called and type(value) is Instance):
                    found += self._run_by_others(value.node)
        for node in mentions.attributes:
            if node.attr in self._methods and not self.flow.values(node):
                found += self._guessed_methods(node)
        return found

    def _run_by_others(self, node: ast.ClassDef) -> list[ast.AST]:
        """The methods that may run without being named."""
        if node not in self._runnables:
            # A library may call any method of a class that extends one of its own.
            everything = bool(self.outside_bases(node))
            self._runnables[node] = [
                method
                for each in self.lineage(node)
                for method in each.body
                if isinstance(method, ast.FunctionDef)
                and (everything or method.name.startswith("__") or method.decorator_list)
            ]
        return self._runnables[node]

    def _guessed_methods(self, node: ast.Attribute) -> list[ast.AST]:
        """For an object of unknown class, the methods of that name in the modules it imports."""
        if any(not isinstance(value, Instance) for value in self.flow.values(node.value)):
            return []
        if self.called(node.value) == "builtins.super" and self._has_known_bases(node):
            return []  # The method is a library's.
        module = module_of(node)
        if module not in self._near:
            self._near[module] = set(self.imported_by(module))
        return [x for x in self._methods[node.attr] if module_of(x) in self._near[module]]

    def _has_known_bases(self, inside: ast.AST) -> bool:
        owner = next((x for x in ancestors(inside) if isinstance(x, ast.ClassDef)), None)
        return owner is not None and all(map(self.name_of, owner.bases))

    @functools.cached_property
    def _methods(self) -> dict[str, list[ast.AST]]:
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for module in self.modules.values():
            for function in module.all(ast.FunctionDef):
                if isinstance(parent(function), ast.ClassDef):
                    found[function.name].append(function)
        return dict(found)

    def modules_of_import(self, statement: ast.Import | ast.ImportFrom) -> list[Module]:
        """The project's modules that `statement` runs, packages included."""
        return self._modules_at(
            file_summaries.packages_run(self.names, statement), module_of(statement)
        )

    def _modules_at(self, packages: Iterable[Package], importer: Module) -> list[Module]:
        found = map(self.names.module_at, packages)
        return [each for each in found if each is not None and each is not importer]

    def imported_by(self, module: Module) -> list[Module]:
        """`module`, and all of the project that importing it may import."""
        if module not in self._imports:
            found = {module: None}
            pending = [module]
            while pending:
                new = [x for x in self._imported_directly(pending.pop()) if x not in found]
                found.update(dict.fromkeys(new))
                pending += new
            self._imports[module] = list(found)
        return self._imports[module]

    def _imported_directly(self, module: Module) -> list[Module]:
        if module not in self._direct_imports:
            packages = self.names.kept(file_summaries.imports, module)
            self._direct_imports[module] = self._modules_at(packages, module)
        return self._direct_imports[module]

    @functools.cached_property
    def entry_points(self) -> list[Module]:
        """Modules with a `__main__` guard, and scripts that nothing imports."""
        imported = {x for module in self.modules.values() for x in self._imported_directly(module)}
        return [
            module
            for module in self.modules.values()
            if any(map(is_main_guard, module.tree.body))
            or (module not in imported and module.path.stem != "__init__" and _acts(module))
        ]


def is_main_guard(statement: ast.AST) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)


def _acts(module: Module) -> bool:
    return any(
        isinstance(node, ast.Call) and not isinstance(parent(node), ast.ClassDef)
        for node in module.code_in[module.tree]
    )


def own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """`root` and what is evaluated with it: not the bodies of the functions that it defines."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _FUNCTIONS):
            pending += children_last_first(node)


def place(node: ast.AST) -> tuple[tuple[str, ...], int, int]:
    """A key that sorts nodes by file and position."""
    return module_of(node).path.parts, getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
