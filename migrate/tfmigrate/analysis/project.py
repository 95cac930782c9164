"""The index of a project at one moment of its conversion."""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis import file_summaries
from tfmigrate.analysis.file_summaries import Mentions
from tfmigrate.analysis.indexing import depth_first
from tfmigrate.analysis.modules import Module, N, ancestors, module_of, parent
from tfmigrate.analysis.names import Package, Variable, canonical
from tfmigrate.analysis.recursion import cached, grouped, reachable
from tfmigrate.analysis.tracer import Tracer
from tfmigrate.analysis.values import Class, Function, Instance

_FUNCTIONS = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda})
_RUNNING = _FUNCTIONS | {ast.Module}


class Project(Tracer):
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

    def flavor_of(self, node: ast.AST) -> str:
        """ "v1" or "v2" if `node` reaches TensorFlow through that `compat` module."""
        symbol = self.names.resolve(node)
        return canonical(symbol)[1] if isinstance(symbol, str) else ""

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

    @cached
    def calls_any(self, endings: str | tuple[str, ...]) -> bool:
        """Whether it calls something from outside whose full name ends so."""
        return any(name.endswith(endings) for name in self.called_names())

    def calls_near(self, node: ast.AST, *names: str) -> bool:
        """Whether the file of `node`, or one that it imports, calls one of these."""
        return any(module_of(call) in self.near(module_of(node)) for call in self.calls_of(*names))

    def method_calls(self, *names: str) -> list[tuple[ast.Call, ast.Attribute]]:
        return self._calls_of_methods(names)

    @cached
    def _calls_of_methods(self, names: tuple[str, ...]) -> list[tuple[ast.Call, ast.Attribute]]:
        numbered = sorted(x for name in set(names) for x in self._calls_by_method.get(name, ()))
        return [(call, method) for _, call, method in numbered]

    @functools.cached_property
    def _calls_by_method(self) -> dict[str, list[tuple[int, ast.Call, ast.Attribute]]]:
        found = defaultdict(list)
        for number, call in enumerate(self._calls_by_name.get("", ())):
            if type(call.func) is ast.Attribute:
                found[call.func.attr].append((number, call, call.func))
        return found

    @cached
    def outside_bases(self, node: ast.ClassDef) -> list[str]:
        """The full names of a class's ancestors from outside the project."""
        names = (self.name_of(base) for each in self.lineage(node) for base in each.bases)
        return [name for name in names if name and name != "builtins.object"]

    def all(self, kind: type[N]) -> list[N]:
        return [node for module in self.modules.values() for node in module.all(kind)]

    def keywords(self, name: str) -> list[ast.keyword]:
        return [node for module in self.modules.values() for node in module.keywords.get(name, ())]

    def attributes(self, name: str) -> list[ast.Attribute]:
        return [x for module in self.modules.values() for x in module.attributes.get(name, ())]

    @cached
    def mentioning(self, word: str) -> list[Module]:
        """The files whose text has `word`."""
        return [module for module in self.modules.values() if word in module.text]

    def mentions(self, *words: str) -> bool:
        return any(map(self.mentioning, words))

    @cached
    def matches(self, pattern: str) -> bool:
        """Whether the text of some file does."""
        return any(module.matches(pattern) for module in self.modules.values())

    def references(self, variable: Variable) -> list[ast.Name | ast.Attribute | ast.alias]:
        """Every name, attribute and import in the project that means `variable`."""
        modules = self.mentioning(variable.name)
        found = (self.names.kept(file_summaries.references, module) for module in modules)
        return [node for each in found for node in each.get(variable, ())]

    def reach(self, roots: Iterable[ast.AST]) -> set[ast.AST]:
        """The functions that `roots` may run, those among `roots` included.

        A root is a function, a module's tree, or any other node, for the code inside it.
        """
        found: set[ast.AST] = set()
        for root in roots:
            found.update([root] if type(root) in _RUNNING else self._referenced(root))
        new = found
        while new := set[ast.AST]().union(*map(self._referenced, new)) - found:
            found |= new
        return found

    @cached
    def _referenced(self, root: ast.AST) -> frozenset[ast.AST]:
        if type(root) in _RUNNING:
            found = self.names.kept(file_summaries.mentions_in, module_of(root).scopes[root])
        else:
            found = file_summaries.mentions(self.names, own_nodes(root))
        return frozenset(self._functions_in(found))

    def code_reached(
        self, roots: Iterable[ast.AST], only: Callable[[ast.AST], object] | None = None
    ) -> Iterator[ast.AST]:
        """Every node that `roots` may run, in a fixed order.

        What passes the test `only` is remembered, which pays where many roots share their code.
        """
        roots = list(roots)
        reached, (passing, without) = self.reach(roots), self._passing(only)
        others = (root for root in roots if root not in reached)
        for root in (*others, *sorted(reached - without, key=self._place)):
            if root not in passing:
                code = module_of(root).code_in[root] if root in reached else own_nodes(root)
                passing[root] = list(filter(only, code))
                without.update(() if passing[root] else [root])
            yield from passing[root]

    @cached
    def _passing(self, only: object) -> tuple[dict[ast.AST, list[ast.AST]], set[ast.AST]]:
        """What `code_reached` has found in each root so far, and the roots that had nothing."""
        return {}, set()

    @functools.cached_property
    def _place(self) -> Callable[[ast.AST], tuple[tuple[str, ...], int, int]]:
        return functools.cache(place)

    def _functions_in(self, mentions: Mentions) -> list[ast.AST]:
        found: list[ast.AST] = []
        held = self.flow.cells.get
        for cell, called in mentions.cells.items():
            for value in held(cell, ()):
                if type(value) is Function:
                    found.append(value.node)
                elif type(value) is Class or (called and type(value) is Instance):
                    found += self._run_by_others(value.node)
        for node in mentions.attributes:
            if node.attr in self.methods_by_name and not self.flow.values(node):
                found += self._guessed_methods(node)
        return found

    @cached
    def _run_by_others(self, node: ast.ClassDef) -> list[ast.AST]:
        """The methods that may run without being named."""
        # A library may call any method of a class that extends one of its own.
        everything = bool(self.outside_bases(node))
        return [
            method
            for each in self.lineage(node)
            for method in each.body
            if isinstance(method, ast.FunctionDef)
            and (everything or method.name.startswith("__") or method.decorator_list)
        ]

    def _guessed_methods(self, node: ast.Attribute) -> list[ast.AST]:
        """For an object of unknown class, the methods of that name in the modules it imports."""
        if any(not isinstance(value, Instance) for value in self.flow.values(node.value)):
            return []
        if self.called(node.value) == "builtins.super" and self._has_known_bases(node):
            return []  # The method is a library's.
        near = self.near(module_of(node))
        return [each for each in self.methods_by_name[node.attr] if module_of(each) in near]

    def _has_known_bases(self, inside: ast.AST) -> bool:
        owner = next((x for x in ancestors(inside) if isinstance(x, ast.ClassDef)), None)
        return owner is not None and all(map(self.name_of, owner.bases))

    @functools.cached_property
    def methods_by_name(self) -> dict[str, list[ast.FunctionDef]]:
        methods = (x for x in self.all(ast.FunctionDef) if isinstance(parent(x), ast.ClassDef))
        return grouped(methods, lambda method: method.name)

    def modules_of_import(self, statement: ast.Import | ast.ImportFrom) -> list[Module]:
        """The project's modules that `statement` runs, packages included."""
        return self._modules_at(
            file_summaries.packages_run(self.names, statement), module_of(statement)
        )

    def _modules_at(self, packages: Iterable[Package], importer: Module) -> list[Module]:
        found = map(self.names.module_at, packages)
        return [each for each in found if each is not None and each is not importer]

    @cached
    def imported_by(self, module: Module) -> list[Module]:
        """`module`, and all of the project that importing it may import."""
        return reachable([module], self._imported_directly)

    @cached
    def near(self, module: Module) -> set[Module]:
        """The same, to look things up in."""
        return set(self.imported_by(module))

    @cached
    def _imported_directly(self, module: Module) -> list[Module]:
        return self._modules_at(self.names.kept(file_summaries.imports, module), module)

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
    return depth_first(root, _FUNCTIONS)


def place(node: ast.AST) -> tuple[tuple[str, ...], int, int]:
    """A key that sorts nodes by file and position."""
    return module_of(node).path.parts, getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
