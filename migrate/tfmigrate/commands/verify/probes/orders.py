"""Gives both programs one order for sets and listings, and one seed where they read the clock.

No hash seed does that for sets, since each Python hashes strings in its own way. So the program's
own files are changed as they are compiled.
"""

from __future__ import annotations

import ast
import builtins
import importlib.machinery
import itertools
import os
import runpy
import sys
import zlib
from typing import Any, Callable, Iterator

from .job import Job
from .patching import Function, after_import, in_project, wrap, wrap_os

_ORDERED, _HASH = "__tfmigrate_ordered__", "__tfmigrate_hash__"
_MAKING = "set frozenset union intersection difference symmetric_difference".split()
_READING = "list tuple enumerate zip map filter iter sorted join fromkeys extend".split()


class _Instrumenter(ast.NodeTransformer):
    """Passes each set through a function where it is made, and where a library's is read."""

    def __init__(self, seeds: list[ast.expr], seed: int) -> None:
        self._seeds, self._seed = seeds, seed

    def visit(self, node: Any) -> Any:
        if node in self._seeds:
            return ast.copy_location(ast.Constant(value=self._seed), node)
        self.generic_visit(node)
        name = getattr(getattr(node, "func", None), "id", "")
        if name == "classic_dict":  # The original runs as its port, which has no such orders.
            return node.args[0]
        if name == "classic_set":
            node.func.id = "set"
        called = isinstance(node, ast.Call) and getattr(
            node.func, "id", getattr(node.func, "attr", "")
        )
        if isinstance(node, (ast.For, ast.comprehension)):
            node.iter = _through(node.iter)
        elif called in _READING:
            node.args = [x if isinstance(x, ast.Starred) else _through(x) for x in node.args]
        elif called == "hash" and isinstance(node.func, ast.Name):
            node.args, node.func = [node.func, *node.args], ast.Name(_HASH, ast.Load())
        operators = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Sub)
        combines = isinstance(node, ast.BinOp) and isinstance(node.op, operators)
        makes = combines or called in _MAKING or isinstance(node, (ast.Set, ast.SetComp))
        return _through(node) if makes else node


def _through(node: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(_ORDERED, ast.Load()), [node], []), node)


class _Set(set):  # type: ignore[type-arg]
    order: Callable[[list[Any]], list[Any]]

    def __iter__(self) -> Iterator[Any]:
        return iter(_Set.order(list(super().__iter__())))

    def __repr__(self) -> str:
        return "{{{}}}".format(", ".join(map(repr, self))) if self else "set()"


class _FrozenSet(frozenset):  # type: ignore[type-arg]
    def __iter__(self) -> Iterator[Any]:
        return iter(_Set.order(list(super().__iter__())))


def install(job: Job, seed: int, workers_are_alike: Callable[[], bool]) -> None:
    """Workers that would really differ in their sets are left to differ."""
    order = runpy.run_path(job.set_order)["in_order_of_values"]
    varying_seeds = runpy.run_path(job.varying_seeds)["varying_seeds"]
    _Set.order = order
    kinds: dict[type, Any] = {set: _Set, frozenset: _FrozenSet}

    def ordered(value: Any) -> Any:
        is_set = type(value) in kinds and workers_are_alike()
        return kinds[type(value)](value) if is_set else value

    def hashed(function: Function, *args: Any, **kwargs: Any) -> Any:
        is_text = function is hash and len(args) == 1 and isinstance(args[0], str)
        if is_text and workers_are_alike() and not _is_in_dunder():
            return zlib.crc32(args[0].encode(errors="replace"))
        return function(*args, **kwargs)

    def compiled(source: Any, path: str, *_: Any, **__: Any) -> Any:
        tree = ast.parse(source, path)
        tree = _Instrumenter(varying_seeds(tree), seed).visit(tree)
        return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)

    @wrap(importlib.machinery.SourceFileLoader, "get_code")
    def _(original: Function, loader: Any, name: str) -> Any:
        path = loader.get_filename(name)
        if in_project(job.project, path) and "keras_support" not in os.path.relpath(
            path, job.project
        ):
            return compiled(loader.get_data(path), path)
        return original(loader, name)

    vars(builtins).update({_ORDERED: ordered, _HASH: hashed})
    vars(runpy)["compile"] = compiled  # For the script.
    _sort_listings()


def _is_in_dunder() -> bool:
    """An object that stands for a string must hash as that does."""
    return sys._getframe(2).f_code.co_name == "__hash__"


class _Entries(itertools.chain):  # type: ignore[type-arg]
    """Stands in for the iterator of `os.scandir`."""

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    close = __exit__


def _sort_listings() -> None:
    """The two programs may see different copies of a folder."""

    def by_name(original: Function, *args: Any, **kwargs: Any) -> Any:
        return sorted(original(*args, **kwargs))

    def scanned(original: Function, *args: Any, **kwargs: Any) -> _Entries:
        with original(*args, **kwargs) as entries:
            return _Entries(sorted(entries, key=lambda entry: entry.name))

    def patch_tensorflow(module: Any) -> None:
        for name in ("list_directory_v2", "get_matching_files_v2"):
            wrap(module, name)(by_name)

    for name, replacement in (("listdir", by_name), ("scandir", scanned)):
        wrap_os(name, replacement)
    after_import("tensorflow.python.lib.io.file_io", patch_tensorflow)
