"""Whether all that refers to a function can be seen, and be rewritten."""

import ast
import functools

from tfmigrate.analysis.computed_imports import IMPORTERS
from tfmigrate.analysis.modules import (
    Module,
    module_of,
    parent,
    scope_of,
)
from tfmigrate.analysis.names import Package, Variable
from tfmigrate.analysis.node_forms import identifier, positional
from tfmigrate.engine.context import Context


class References:
    def __init__(self, context: Context) -> None:
        self.context, self.project = context, context.project

    def is_open(self, node: ast.AST) -> bool:
        """Whether its file is converted in this run."""
        path = module_of(node).path
        run = self.context.run
        return path in run.writable and not run.originals[path].is_converted

    def is_direct(self, use: ast.AST, definition: ast.AST) -> bool:
        """Whether another name of the defining file could be written in the same way."""
        home, names = module_of(definition), self.project.names

        def is_home(symbol: object) -> bool:
            return isinstance(symbol, Package) and names.module_at(symbol) is home

        if isinstance(use, ast.Attribute):
            return is_home(names.resolve(use.value))
        if isinstance(use, ast.alias):
            statement = parent(use)
            source = names.import_target(module_of(use), statement.module or "", statement.level)
            return is_home(source) and not use.asname and self.is_open(use)
        assert isinstance(use, ast.Name)
        if owner := scope_of(use).owner_of(use.id):
            bindings = owner.bindings[use.id]
            aliases = (x for x in bindings if isinstance(x, ast.alias))
            return bindings == [definition] or (
                len(bindings) == 1 and any(self.is_direct(x, definition) for x in aliases)
            )
        stars = module_of(use).scope.bindings.get("*", [])
        return "__all__" not in home.scope.bindings and any(
            is_home(names.resolve(each)) for each in stars
        )

    def is_quoted(self, name: str) -> bool:
        """Whether a text holds the name alone, other than to name a scope or a layer."""
        texts = (x for each in self.project.mentioning(name) for x in each.all(ast.Constant))
        return any(
            x.value == name
            and (
                isinstance(parent(x), ast.List | ast.Tuple)
                or identifier(getattr(parent(x), "func", x)) in ("getattr", "hasattr", "object")
            )
            for x in texts
        )

    def is_found_by_text(
        self, variable: Variable, uses: list[ast.Name | ast.Attribute | ast.alias]
    ) -> bool:
        modules = {variable.scope.module, *map(module_of, uses)}
        searched = self._searched_modules
        if searched is None or modules & searched or self.is_quoted(variable.name):
            return True
        return self._may_be_imported_unseen(variable, modules)

    def _may_be_imported_unseen(self, variable: Variable, modules: set[Module]) -> bool:
        """By an import whose file could not be told, or by a file that is not read."""
        if self.context.is_named_by_excluded(variable.name):
            return True
        stems = {self.project.names.package_of(each).path.name for each in modules}
        if stems & self.context.run.unplaced_imports:
            return True
        others = self.project.mentioning(variable.name)
        imported = (self.project.name_of(x) for module in others for x in module.all(ast.alias))
        own = (x for x in imported if not x.startswith(("tf.", "keras", "numpy", "scipy")))
        return any(stems.intersection(each.split(".")) for each in own)

    @functools.cached_property
    def _searched_modules(self) -> set[Module] | None:
        """Those in which a name may be looked up as the program runs. None is for any."""
        project, names = self.project, self.project.names
        if project.calls_of(*IMPORTERS):
            return None
        if any(project.name_of(x) == "sys.modules" for x in project.attributes("modules")):
            return None
        callers = [*map(module_of, project.calls_of("builtins.globals", "builtins.eval"))]
        found = {each for module in callers for each in project.near(module)}
        holders = [*map(positional, project.calls_of("builtins.getattr", "builtins.vars"))]
        for holder in filter(None, [*holders, *(x.value for x in project.attributes("__dict__"))]):
            packages = (x for x in project.flow.values(holder) if isinstance(x, Package))
            found.update(*map(project.near, filter(None, map(names.module_at, packages))))
        return found
