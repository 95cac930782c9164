"""Which of a project's classes extend which. Unlike `flow`, this is cheap to ask."""

import ast
from collections.abc import Callable

from tfmigrate.analysis.names import Names, Variable

Lineage = Callable[[ast.ClassDef], list[ast.ClassDef]]


class Lineages:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._found: dict[ast.ClassDef, list[ast.ClassDef]] = {}

    def of(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """A class, then its ancestors within the project."""
        if node not in self._found:
            found = self._found[node] = [node]
            for base in map(self._names.resolve, node.bases):
                if isinstance(base, Variable) and isinstance(base.definition, ast.ClassDef):
                    found += [each for each in self.of(base.definition) if each not in found]
        return self._found[node]
