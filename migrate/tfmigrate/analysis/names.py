"""What a dotted name means, through imports, aliases and the project's own modules."""

import ast
import builtins
import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.modules import (
    Definition,
    Module,
    Scope,
    assigned_value,
    module_of,
    parent,
    scope_of,
)

T = TypeVar("T")
Code = TypeVar("Code", Module, Scope)
_UNRESOLVED: Any = object()
_NAMING = frozenset({ast.Name, ast.Attribute, ast.alias})


class Package(NamedTuple):
    """A module or a folder of the project."""

    path: PurePosixPath  # With no suffix.


class Variable(NamedTuple):
    scope: Scope
    name: str

    @property
    def bindings(self) -> list[ast.AST]:
        return self.scope.bindings.get(self.name, [])

    @property
    def definition(self) -> Definition | None:
        last = self.bindings[-1] if self.bindings else None
        return last if isinstance(last, Definition) else None


Symbol = str | Package | Variable  # A string is a full name from outside the project.

_TENSORFLOW_ROOTS = (
    ("tensorflow_estimator.python.estimator.api._v1.estimator", "tensorflow.compat.v1.estimator"),
    ("tensorflow_estimator.estimator", "tensorflow.estimator"),
    ("tensorflow_core", "tensorflow"),
    ("tf_slim", "tensorflow.contrib.slim"),
)


@functools.lru_cache(maxsize=2**14)
def canonical(name: str) -> tuple[str, str]:
    """A TensorFlow name as "tf.x", and "v1" or "v2" if it was reached through `compat`."""
    for old, new in _TENSORFLOW_ROOTS:
        if f"{name}.".startswith(f"{old}."):
            name = new + name[len(old) :]
    root, *parts = name.split(".")
    if root != "tensorflow":
        return name, ""
    flavor = ""
    while parts[:1] == ["compat"] and parts[1:2] in (["v1"], ["v2"]):
        flavor, parts = parts[1], parts[2:]
    return ".".join(["tf", *parts]), flavor


class Names:
    def __init__(self, modules: dict[PurePosixPath, Module], root_name: str) -> None:
        self.modules, self.root_name = modules, root_name
        self._files = {self.package_of(module).path: module for module in modules.values()}
        self._known = {*self._files, *(folder for path in modules for folder in path.parents)}
        self._by_name: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path in sorted(self._known):
            self._by_name[path.name].append(path)
        self._targets: dict[tuple[PurePosixPath, str, int], Symbol | None] = {}
        self._variables: dict[Scope, dict[str, Symbol]] = defaultdict(dict)
        self._kept: dict[Module | Scope, dict[Callable[..., Any], Any]] = defaultdict(dict)
        # All that one file has learnt about another.
        self._members: dict[Package, dict[str, Symbol | None]] = defaultdict(dict)
        self._starred_names: dict[tuple[PurePosixPath, str], Symbol | None] = {}
        self._forget_all()

    def kept(self, derive: Callable[["Names", Code], T], code: Code) -> T:
        """`derive(self, code)`, kept until that file or scope, or a name's meaning, changes."""
        kept = self._kept[code]
        if derive not in kept:
            kept[derive] = derive(self, code)
        return kept[derive]  # type: ignore[no-any-return]

    def replace(self, edited: Mapping[PurePosixPath, Module]) -> None:
        """Go on to new texts of some files. What is known stays if it still holds."""
        members, variables, starred = {}, {}, self._starred_names
        for path, module in edited.items():
            old, package = self.modules[path], self.package_of(module)
            variables[module] = self._variables[module.scope]
            self._forget(x for x in old.scopes.values() if x not in module.undisturbed)
            self._kept.pop(old, None)
            if self._files[package.path] is old:
                self._files[package.path] = module
            members[package] = self._members.pop(package, {})
        self.modules, self._starred_names = {**self.modules, **edited}, {}
        for module, known in variables.items():
            self._forget(self._misled(module, known))
        same_members = all(
            self.member(package, name) == symbol
            for package, known in members.items()
            for name, symbol in known.items()
        )
        if not same_members or any(
            self._from_star(self.modules[path], name) != symbol
            for (path, name), symbol in starred.items()
        ):
            self._forget_all()

    def _forget_all(self) -> None:
        self._forget(x for module in self.modules.values() for x in module.scopes.values())
        for cache in (self._variables, self._kept, self._members, self._starred_names):
            cache.clear()

    def _misled(self, module: Module, known: dict[str, Symbol]) -> list[Scope]:
        """The scopes that may have taken a name from the top of the file which has changed."""
        changed = module.rebound | {
            name
            for name, symbol in known.items()
            if name not in module.rebound and self._follow(module.scope, name) != symbol
        }
        using = {scope_of(use) for name in changed for use in module.uses.get(name, ())}
        outer = {scope.outermost_function or scope for scope in using}
        return [x for x in module.undisturbed if outer and (x.outermost_function or x) in outer]

    def _forget(self, scopes: Iterable[Scope]) -> None:
        for scope in scopes:
            for node in scope.resolved:
                node.tfm_symbol = _UNRESOLVED
            scope.resolved.clear()
            self._variables.pop(scope, None)
            self._kept.pop(scope, None)

    @staticmethod
    def package_of(module: Module) -> Package:
        path = module.path
        return Package(path.parent if path.stem == "__init__" else path.with_suffix(""))

    def module_at(self, package: Package) -> Module | None:
        return self._files.get(package.path)

    def resolve(self, node: Any) -> Symbol | None:
        """The answer hangs on the node, since no question is asked more often."""
        kind = type(node)
        if kind not in _NAMING:
            return None
        symbol: Symbol | None = getattr(node, "tfm_symbol", _UNRESOLVED)
        if symbol is _UNRESOLVED:
            scope = node.tfm_scope
            if kind is ast.Name:
                symbol = self.lookup(scope, node.id)
            elif kind is ast.Attribute:
                symbol = self.member(self.resolve(node.value), node.attr)
            else:
                symbol = self._imported(node)
            node.tfm_symbol = symbol
            scope.resolved.append(node)
        return symbol

    def lookup(self, scope: Scope, name: str) -> Symbol | None:
        owner = scope.owner_of(name)
        if owner is not None:
            return self._variables[owner].get(name) or self._follow(owner, name)
        found = self._from_star(module_of(scope.node), name)
        return found or (f"builtins.{name}" if hasattr(builtins, name) else None)

    def member(self, owner: Symbol | None, name: str) -> Symbol | None:
        if type(owner) is str:
            ours = owner == support.PACKAGE
            return support.full_name(name) if ours else sys.intern(f"{owner}.{name}")
        if type(owner) is not Package:
            return None
        known = self._members[owner]
        if name not in known:
            known[name] = self._find_member(owner, name)
        return known[name]

    def _find_member(self, owner: Package, name: str) -> Symbol | None:
        module, child = self.module_at(owner), owner.path / name
        if module is not None and name in module.scope.bindings:
            symbol = self._follow(module.scope, name)
            # `from . import child` in a package's own file leads back to itself.
            own_import = isinstance(symbol, Variable) and isinstance(symbol.bindings[0], ast.alias)
            return Package(child) if own_import and child in self._known else symbol
        if child in self._known:
            return Package(child)
        return self._from_star(module, name) if module else None

    def import_target(self, importer: Module, dotted: str, level: int = 0) -> Symbol | None:
        """The module that `import dotted` in `importer` gives."""
        key = importer.path, dotted, level
        if key not in self._targets:
            self._targets[key] = self._find_target(importer, dotted, level)
        return self._targets[key]

    def _find_target(self, importer: Module, dotted: str, level: int) -> Symbol | None:
        parts = dotted.split(".") if dotted else []
        if level:
            folders = importer.path.parents
            path = folders[level - 1].joinpath(*parts) if level <= len(folders) else None
            return Package(path) if path in self._known else None
        if parts[0] in ("tensorflow", "keras", "keras_support"):
            return dotted
        # Which folders are on sys.path is not known, so the nearest that fits is taken.
        for folder in importer.path.parents:
            path = folder.joinpath(*parts)
            is_code = path in self._files or len(parts) > 1 or not is_common_library(parts[0])
            if is_code and path in self._known and path != self.package_of(importer).path:
                return Package(path)
        if parts[0] == self.root_name and PurePosixPath(*parts[1:]) in self._known:
            return Package(PurePosixPath(*parts[1:]))
        elsewhere = [
            top.joinpath(*parts[1:])
            for top in self._by_name.get(parts[0], [])
            if top.joinpath(*parts[1:]) in self._files
        ]
        if len(elsewhere) == 1 and not is_common_library(parts[0]):
            return Package(elsewhere[0])
        return dotted

    def _imported(self, alias: ast.alias) -> Symbol | None:
        statement, module = parent(alias), module_of(alias)
        if isinstance(statement, ast.ImportFrom):
            source = self.import_target(module, statement.module or "", statement.level)
            return source if alias.name == "*" else self.member(source, alias.name)
        target = self.import_target(module, alias.name)
        if alias.asname or "." not in alias.name:
            return target
        if isinstance(target, Package) and alias.name.count(".") <= len(target.path.parents):
            return Package(target.path.parents[alias.name.count(".") - 1])
        return alias.name.partition(".")[0]

    def _from_star(self, module: Module, name: str) -> Symbol | None:
        if "*" not in module.scope.bindings:
            return None
        key = module.path, name
        if key not in self._starred_names:
            found = self._starred(module, name, set(), _listed_member)
            self._starred_names[key] = found or self._starred(module, name, set(), _possible_member)
        return self._starred_names[key]

    def _starred(
        self, module: Module, name: str, seen: set[Module], member: Callable[[str, str], str]
    ) -> Symbol | None:
        seen.add(module)
        for alias in reversed(module.scope.bindings.get("*", [])):
            source = self.resolve(alias)
            other = self.module_at(source) if isinstance(source, Package) else None
            if other is not None and other not in seen:
                if name in other.scope.bindings:
                    return self._follow(other.scope, name)
                if found := self._starred(other, name, seen, member):
                    return found
            elif str(source).startswith("tensorflow") and not hasattr(builtins, name):
                found = member(str(source), name)
                if found:
                    return found
        return None

    def _follow(self, scope: Scope, name: str) -> Symbol:
        """What the variable stands for, if all that binds it is an import or an alias."""
        known = self._variables[scope]
        if name not in known:
            variable = known[name] = Variable(scope, name)  # Ends a cycle.
            known[name] = self._aliased(variable) or variable
        return known[name]

    def _aliased(self, variable: Variable) -> Symbol | None:
        targets: list[Symbol] = []
        for binding in variable.bindings:
            if isinstance(binding, ast.alias):
                target = self._imported(binding)
            elif isinstance(variable.scope.node, ast.ClassDef):
                return None
            else:
                target = self._alias_value(variable, binding, targets)
            if target is None:
                return None
            targets.append(target)
        meanings = {canonical(each)[0] if isinstance(each, str) else each for each in targets}
        if len(meanings) == 1:
            outside = (x for x in targets if isinstance(x, str))
            return next((x for x in outside if ".compat.v1" in x), targets[-1])
        # Imports of one thing from two places, as in a `try`. Aliases would be a real choice.
        imported = all(isinstance(binding, ast.alias) for binding in variable.bindings)
        return targets[0] if imported and targets else None

    def _alias_value(
        self, variable: Variable, binding: ast.AST, earlier: list[Symbol]
    ) -> Symbol | None:
        node = assigned_value(binding)
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name) or any(name.isupper() for name in attributes):
            return None  # A constant, or FLAGS and what is read from it.
        same = node.id == variable.name and earlier
        symbol = earlier[0] if same else self.lookup(scope_of(node), node.id)
        for name in attributes:
            symbol = self.member(symbol, name)
        if isinstance(symbol, str):
            return symbol if canonical(symbol)[0].startswith(("tf", "keras")) else None
        return symbol if isinstance(symbol, Package) else None


def _listed_member(module: str, name: str) -> str:
    """What `from module import *` is known to give for `name`, or ""."""
    full = canonical(f"{module}.{name}")[0]
    if not catalog.within(full, "tf.python", "tf.contrib"):
        return f"{module}.{name}" if catalog.existed_in_tf1(full) or catalog.exists(full) else ""
    if name in catalog.members("past.json", "public", full.rpartition(".")[0]):
        return f"{module}.{name}"
    # A private module also hands on those that it imports.
    is_module = name.endswith("_ops") and catalog.existed_in_tf1(f"tf.python.ops.{name}")
    return f"tensorflow.python.ops.{name}" if is_module else ""


def _possible_member(module: str, name: str) -> str:
    """The catalog lacks much of what private modules hold, so one may supply any name."""
    is_known = not catalog.within(canonical(module)[0], "tf.python", "tf.contrib", "tf.keras")
    is_known = is_known and catalog.existed_in_tf1(canonical(module)[0])
    return "" if is_known else f"{module}.{name}"


def is_common_library(name: str) -> bool:
    libraries = ("numpy", "pandas", "absl", "horovod", "sklearn", "scipy", "six", "tf_slim")
    return name in sys.stdlib_module_names or name in libraries
