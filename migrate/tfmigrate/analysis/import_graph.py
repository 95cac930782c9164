"""Which files may import which. It errs towards "may", since programs edit `sys.path`."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from tfmigrate.analysis.indexing import statements
from tfmigrate.analysis.recursion import reachable

_VERSION, _THREE = r"(sys\.)?version_info", r"\(3,( 0)?(, 0)?\)"
_MAJOR = rf"{_VERSION}(\[0\]|\.major)"
_IS_2 = re.compile(rf"(six\.)?PY2|{_MAJOR} (== 2|< 3)|{_VERSION} < {_THREE}")
_IS_3 = re.compile(rf"(six\.)?PY3|{_MAJOR} (== 3|>= 3|> 2)|{_VERSION} >=? {_THREE}")


def imported_names(tree: ast.Module, path: PurePosixPath) -> frozenset[str]:
    """Dotted names, with `from a import b` as "a.b" and relative ones spelled from the root."""
    names: set[str] = set()
    every = list(statements(tree))
    skipped = {x for node in every if isinstance(node, ast.If) for x in _python2_branch(node)}
    for node in (x for x in every if x not in skipped):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = list(path.parts[: -node.level]) if node.level else []
            module = [node.module] if node.module else []
            names.update(".".join([*package, *module, alias.name]) for alias in node.names)
    return frozenset(names)


def _python2_branch(branch: ast.If) -> list[ast.stmt]:
    """The side of a version test that Python 3 does not take, if it starts with an import."""
    sides = (branch.body, branch.orelse)
    if not any(isinstance(x, ast.Import | ast.ImportFrom) for side in sides for x in side[:1]):
        return []
    test = ast.unparse(branch.test)
    return branch.body if _IS_2.fullmatch(test) else branch.orelse if _IS_3.fullmatch(test) else []


def uses(imports: Iterable[str], *packages: str) -> bool:
    return any(name.partition(".")[0] in packages for name in imports)


def module_parts(path: PurePosixPath) -> tuple[str, ...]:
    return path.parent.parts if path.stem == "__init__" else (*path.parent.parts, path.stem)


class ImportGraph:
    def __init__(self, imports: Mapping[PurePosixPath, frozenset[str]], root_name: str) -> None:
        self._by_name: dict[tuple[str, ...], list[PurePosixPath]] = defaultdict(list)
        self._by_place: dict[tuple[str, ...], list[PurePosixPath]] = defaultdict(list)
        for path in (path for path in imports if path.suffix == ".py"):
            self._by_place[module_parts(path)].append(path)
            parts = (root_name, *module_parts(path))
            for start in range(len(parts)):
                self._by_name[parts[start:]].append(path)
        resolve = functools.cache(self._resolve)  # Neighbours import the same modules.
        self._edges: dict[PurePosixPath, set[PurePosixPath]] = {}
        for path, names in imports.items():
            dotted = (tuple(name.split(".")) for name in names)
            modules = {parts[: end + 1] for parts in dotted for end in range(len(parts))}
            known = (resolve(x, path.parts[:-1]) for x in modules if x in self._by_name)
            self._edges[path] = set().union(*known) - {path}

    def reached_from(self, paths: Iterable[PurePosixPath]) -> set[PurePosixPath]:
        """`paths`, and all that they import, directly or not."""
        return set(reachable(paths, lambda path: self._edges.get(path, ())))

    def reaching(self, paths: Iterable[PurePosixPath]) -> set[PurePosixPath]:
        """`paths`, and all that import them, directly or not."""
        importers = defaultdict(set)
        for importer, imported in self._edges.items():
            for path in imported:
                importers[path].add(importer)
        return set(reachable(paths, importers.__getitem__))

    def imported(self) -> set[PurePosixPath]:
        return set().union(*self._edges.values())

    def _resolve(self, module: tuple[str, ...], folder: tuple[str, ...]) -> set[PurePosixPath]:
        """Of several modules of one name, those that the importer's own folders offer win."""
        homes = (folder[:depth] for depth in range(len(folder) + 1))
        near = {path for home in homes for path in self._by_place.get(home + module, ())}
        return near or set(self._by_name[module])
