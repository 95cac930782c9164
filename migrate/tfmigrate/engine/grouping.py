"""Divides a project into groups of files that know nothing of each other."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.import_graph import module_parts
from tfmigrate.analysis.names import is_common_library
from tfmigrate.analysis.recursion import reachable
from tfmigrate.base.conversion import Request

_Parts = tuple[str, ...]
_COMPUTED_IMPORTS = (
    *("import_module(", "__import__(", "load_source(", "load_module(", "run_module("),
    *("spec_from_file_location(", "run_path(", "execfile(", "%run "),
)
_NO_CODE = re.compile(r'(?:\s|#[^\n]*\n|"""(?:[^"]|"(?!""))*""")*')


def split(request: Request) -> list[Request]:
    """Files that may run in one process stay together. Groups come in the order of their paths."""
    if request.imports is None:
        return [request]
    sources, imports = dict(sorted(request.sources.items())), request.imports
    finder, linked = _Finder(sources, request.root_name), defaultdict(set)
    # An empty `__init__.py` must not tie together all that its package holds.
    empty = {path for path, text in sources.items() if _is_empty(text)}
    borrowed: dict[PurePosixPath, set[PurePosixPath]] = {}
    unplaced: set[str] = set()
    for path, text in sources.items():
        found = {name: set(finder.files_run(name, path)) for name in imports[path]}
        needed = {each for files in found.values() for each in files}
        unplaced.update(*(_unplaced_words(name, files) for name, files in found.items()))
        if any(word in text for word in _COMPUTED_IMPORTS):
            needed.update(finder.files_around(path, edits_path="sys.path" in text))
        borrowed[path] = needed & empty
        for other in needed - empty:
            linked[path].add(other)
            linked[other].add(path)
    groups, placed = [], set(empty)
    request = dataclasses.replace(request, unplaced_imports=frozenset(unplaced))
    for path in sources:
        if path not in placed:
            members = set(reachable([path], linked.__getitem__)) - empty
            placed |= members
            groups.append(_part(request, members.union(*(borrowed[x] for x in members))))
    return groups


def _unplaced_words(name: str, files: set[PurePosixPath]) -> list[str]:
    """As in `from installed_name import ops`, where the folder is called otherwise."""
    root, *rest = name.split(".")
    is_library = is_common_library(root) or root.startswith(("tensorflow", "keras", "tf_"))
    return [] if files or is_library else rest


def _is_empty(text: str) -> bool:
    found = _NO_CODE.match(text)
    return found is not None and found.end() == len(text) and "TODO(tfmigrate " not in text


def _part(request: Request, paths: set[PurePosixPath]) -> Request:
    return dataclasses.replace(
        request,
        sources={path: request.sources[path] for path in sorted(paths)},
        selected=None if request.selected is None else request.selected & paths,
        imports=None,
    )


def _shared_depth(one: _Parts, other: _Parts) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((depth for depth, (x, y) in pairs if x != y), min(len(one), len(other)))


class _Finder:
    """Finds at least the files that `analysis.names` would."""

    def __init__(self, paths: Iterable[PurePosixPath], root_name: str) -> None:
        self._root_name = root_name
        self._files: dict[_Parts, list[PurePosixPath]] = defaultdict(list)
        self._under: dict[_Parts, list[PurePosixPath]] = defaultdict(list)
        self._by_ending: dict[_Parts, list[_Parts]] = defaultdict(list)
        for path in paths:
            parts = module_parts(path)
            self._files[parts].append(path)
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(parts)
            for depth in range(len(path.parts)):
                self._under[path.parts[:depth]].append(path)

    def files_run(self, name: str, importer: PurePosixPath) -> Iterator[PurePosixPath]:
        """Those that the import of a dotted name may run, with the packages above them."""
        parts, folder = tuple(name.split(".")), importer.parts[:-1]
        if parts[0] in ("tensorflow", "keras", "keras_support") and parts[:1] != folder[:1]:
            return
        starts = [folder[:depth] for depth in range(len(folder) + 1)]
        found = [x for start in starts for x in self._modules_along(start, parts)]
        if parts[0] == self._root_name:
            found += [(), *self._modules_along((), parts[1:])]
        if not any(x in self._files for x in found) and not is_common_library(parts[0]):
            found += self._elsewhere(parts, folder)
        for module in found:
            for depth in range(len(module) + 1):
                yield from self._files.get(module[:depth], ())

    def _modules_along(self, start: _Parts, parts: _Parts) -> Iterator[_Parts]:
        for end in range(1, len(parts) + 1):
            module = start + parts[:end]
            if module not in self._files and module not in self._under:
                return
            yield module

    def _elsewhere(self, parts: _Parts, folder: _Parts) -> list[_Parts]:
        """Programs edit `sys.path`. Of several modules of one name, the nearest are meant."""
        named = [x for end in range(len(parts)) for x in self._by_ending.get(parts[: end + 1], ())]
        nearness = [_shared_depth(folder, each) for each in named]
        nearest = max(nearness, default=0)
        return [each for each, near in zip(named, nearness, strict=True) if near == nearest]

    def files_around(self, path: PurePosixPath, edits_path: bool) -> list[PurePosixPath]:
        """What a file may import under a computed name: all in its folder, or its top package."""
        folder = path.parts[:-1]
        while folder and folder in self._files and folder[:-1] in self._files:
            folder = folder[:-1]
        return self._under[folder[:-1] if edits_path else folder]
