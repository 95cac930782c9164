"""What the project's index needs from each file. `Names.kept` keeps it from pass to pass."""

import ast
import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from tfmigrate.analysis.computed_imports import IMPORTERS, chosen_modules
from tfmigrate.analysis.modules import Module, Scope, module_of
from tfmigrate.analysis.names import Names, Package, Symbol, canonical
from tfmigrate.analysis.recursion import grouped

# Calls of these on an unknown object say nothing about the project's own methods.
_COMMON_METHODS = {*dir(dict), *dir(list), *dir(str), *dir(set), "read", "write", "close", "run"}
_MENTIONING = frozenset({ast.Name, ast.Attribute, ast.Lambda, ast.Call, ast.Subscript})


def calls(names: Names, module: Module) -> dict[str, list[ast.Call]]:
    """By the full name of what they call; under "" if that is not from outside the project."""
    found = defaultdict(list)
    for call in module.all(ast.Call):
        symbol = names.resolve(call.func)
        found[canonical(symbol)[0] if type(symbol) is str else ""].append(call)
    return found


def references(
    names: Names, module: Module
) -> dict[Symbol | None, list[ast.Name | ast.Attribute | ast.alias]]:
    return grouped(
        [*module.all(ast.Name), *module.all(ast.Attribute), *module.all(ast.alias)], names.resolve
    )


def imports(names: Names, module: Module) -> list[Package]:
    statements: list[ast.Import | ast.ImportFrom]
    statements = [*module.all(ast.Import), *module.all(ast.ImportFrom)]
    found = [each for x in statements for each in packages_run(names, x)]
    for call in (x for name in IMPORTERS for x in names.kept(calls, module).get(name, ())):
        found += [each for x in chosen_modules(names, call) for each in _from_the_top(x)]
    return list(dict.fromkeys(found))


def packages_run(names: Names, statement: ast.Import | ast.ImportFrom) -> list[Package]:
    module, targets = module_of(statement), []
    for alias in statement.names:
        if isinstance(statement, ast.ImportFrom):
            source = names.import_target(module, statement.module or "", statement.level)
            targets += [source, names.resolve(alias)]
        else:
            targets.append(names.import_target(module, alias.name))
    found = (each for x in targets if isinstance(x, Package) for each in _from_the_top(x))
    return list(dict.fromkeys(found))


@functools.lru_cache(maxsize=2**12)
def _from_the_top(package: Package) -> tuple[Package, ...]:
    """The packages that importing `package` runs."""
    return (*map(Package, package.path.parents), package)


class Mentions(NamedTuple):
    """Where a piece of code may name a function of the project."""

    cells: dict[Hashable, bool]  # Of the flow analysis, each with whether it is called.
    attributes: list[ast.Attribute]  # Those that may be methods of an object of unknown class.


def mentions(names: Names, code: Iterable[Any]) -> Mentions:
    cells: dict[Hashable, bool] = {}
    attributes = []
    for node in code:
        kind = type(node)
        if kind not in _MENTIONING or type(getattr(node, "ctx", None)) is ast.Store:
            continue
        symbol, above = names.resolve(node), node.tfm_parent
        if type(symbol) is str or type(symbol) is Package:
            continue
        if type(above) is ast.Call and above.func is node:
            cells[symbol or node] = True
        else:
            cells.setdefault(symbol or node, False)
        if kind is ast.Attribute and node.attr not in _COMMON_METHODS:
            attributes.append(node)
    return Mentions(cells, attributes)


def mentions_in(names: Names, scope: Scope) -> Mentions:
    """Those of a function's own code, or of a module's."""
    return mentions(names, module_of(scope.node).code_in[scope.node])
