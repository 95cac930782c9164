"""The index of a project at one moment of its conversion."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.flow import Class, Flow, Function, Instance, Made, Value
from tfmigrate.analysis.modules import Module, module_of, parent
from tfmigrate.analysis.names import Names, Package, Variable, canonical

# Calls of these on an unknown object say nothing about the project's own methods.
_COMMON_METHODS = {*dir(dict), *dir(list), *dir(str), *dir(set), "read", "write", "close", "run"}


class Project:
    def __init__(self, modules: dict[PurePosixPath, Module], root_name: str = "") -> None:
        self.modules, self.root_name = modules, root_name
        self.names = Names(modules, root_name)
        self._referenced: dict[ast.AST, list[ast.AST]] = {}
        self._imports: dict[Module, list[Module]] = {}
        self._direct_imports: dict[Module, list[Module]] = {}

    @functools.cached_property
    def flow(self) -> Flow:
        return Flow(self.names, self.modules.values())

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
        return self.name_of(node.func) if isinstance(node, ast.Call) else ""

    @functools.cached_property
    def _calls_by_name(self) -> dict[str, list[ast.Call]]:
        found = defaultdict(list)
        for module in self.modules.values():
            for call in module.all(ast.Call):
                found[self.name_of(call.func)].append(call)
        return found

    def calls_of(self, *names: str) -> list[ast.Call]:
        return [call for name in names for call in self._calls_by_name.get(name, [])]

    def called_names(self) -> list[str]:
        return [name for name in self._calls_by_name if name]

    def method_calls(self, *names: str) -> Iterator[tuple[ast.Call, ast.Attribute]]:
        for call in self._calls_by_name.get("", []):
            if isinstance(call.func, ast.Attribute) and call.func.attr in names:
                yield call, call.func

    def functions(self, node: ast.AST | None) -> list[Function]:
        """The project's functions that `node` may evaluate to."""
        values = [] if node is None else self.flow.values(node)
        return [value for value in values if isinstance(value, Function)]

    def made(self, node: ast.AST | None) -> list[Made]:
        values = [] if node is None else self.flow.values(node)
        return [value for value in values if isinstance(value, Made)]

    def outside_bases(self, node: ast.ClassDef) -> list[str]:
        """The full names of a class's ancestors from outside the project."""
        bases = [base for each in self.flow.lineage(node) for base in each.bases]
        return [name for name in map(self.name_of, bases) if name and name != "builtins.object"]

    def references(self, variable: Variable) -> list[ast.Name | ast.Attribute | ast.alias]:
        """Every name, attribute and import in the project that means `variable`."""
        found: list[ast.Name | ast.Attribute | ast.alias] = []
        for module in self.modules.values():
            if variable.name in module.text:
                nodes = [*module.all(ast.Name), *module.all(ast.Attribute), *module.all(ast.alias)]
                found += [node for node in nodes if self.names.resolve(node) == variable]  # type: ignore[misc]
        return found

    def reach(self, roots: Iterable[ast.AST]) -> set[ast.AST]:
        """The functions that `roots` may run, those among `roots` included.

        A root is a function, a module's tree, or any other node, for the code inside it.
        """
        seen: set[ast.AST] = set()
        pending = []
        for root in roots:
            whole = root in module_of(root).scopes and not isinstance(root, ast.ClassDef | ast.expr)
            if whole or isinstance(root, ast.Lambda):
                pending.append(root)
            else:
                pending += self._functions_in(own_nodes(root))
        while pending:
            function = pending.pop()
            if function not in seen:
                seen.add(function)
                if function not in self._referenced:
                    code = module_of(function).code_in[function]
                    self._referenced[function] = self._functions_in(code)
                pending += self._referenced[function]
        return seen

    def code_reached(self, roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
        """Every node that `roots` may run, in a fixed order."""
        roots = list(roots)
        reached = self.reach(roots)
        for root in roots:
            if root not in reached:
                yield from own_nodes(root)
        for function in sorted(reached, key=place):
            yield from module_of(function).code_in[function]

    def _functions_in(self, code: Iterable[ast.AST]) -> list[ast.AST]:
        found: list[ast.AST] = []
        for node in code:
            if not isinstance(
                node, ast.Name | ast.Attribute | ast.Lambda | ast.Call | ast.Subscript
            ):
                continue
            if isinstance(getattr(node, "ctx", None), ast.Store):
                continue
            values = self.flow.values(node)
            for value in values:
                found += self._runnable(value, node)
            if isinstance(node, ast.Attribute) and not values and not self.name_of(node):
                found += self._guessed_methods(node)
        return found

    def _runnable(self, value: Value, node: ast.AST) -> list[ast.AST]:
        if isinstance(value, Function):
            return [value.node]
        called = isinstance(parent(node), ast.Call) and parent(node).func is node
        if isinstance(value, Class) or (isinstance(value, Instance) and called):
            # A library may call any method of a class that extends one of its own.
            everything = bool(self.outside_bases(value.node))
            return [
                method
                for each in self.flow.lineage(value.node)
                for method in each.body
                if isinstance(method, ast.FunctionDef)
                and (everything or method.name.startswith("__") or method.decorator_list)
            ]
        return []

    def _guessed_methods(self, node: ast.Attribute) -> list[ast.AST]:
        """For an object of unknown class, the methods of that name in the modules it imports."""
        if node.attr in _COMMON_METHODS or node.attr not in self._methods:
            return []
        if any(not isinstance(value, Instance) for value in self.flow.values(node.value)):
            return []
        near = self.imported_by(module_of(node))
        return [method for method in self._methods[node.attr] if module_of(method) in near]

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
        module, targets = module_of(statement), []
        for alias in statement.names:
            if isinstance(statement, ast.ImportFrom):
                source = self.names.import_target(module, statement.module or "", statement.level)
                targets += [source, self.names.resolve(alias)]
            else:
                targets.append(self.names.import_target(module, alias.name))
        packages = [each for x in targets if isinstance(x, Package) for each in _from_the_top(x)]
        found = map(self.names.module_at, dict.fromkeys(packages))
        return [each for each in found if each is not None and each is not module]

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
            statements: list[ast.Import | ast.ImportFrom]
            statements = [*module.all(ast.Import), *module.all(ast.ImportFrom)]
            found = (each for x in statements for each in self.modules_of_import(x))
            self._direct_imports[module] = list(dict.fromkeys(found))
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


@functools.lru_cache(maxsize=2**12)
def _from_the_top(package: Package) -> tuple[Package, ...]:
    """The packages that importing `package` runs."""
    return (*map(Package, package.path.parents), package)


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
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            children = [x for x in ast.iter_child_nodes(node) if hasattr(x, "tfm_parent")]
            pending += reversed(children)


def place(node: ast.AST) -> tuple[PurePosixPath, int, int]:
    """A key that sorts nodes by file and position."""
    return module_of(node).path, getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
