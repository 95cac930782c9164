"""Changes libraries as the program imports them, which is after it has set their variables."""

from __future__ import annotations

import collections
import functools
import importlib.machinery
import os
import pathlib
import re
import sys
import traceback
from typing import Any, Callable, Iterable

Function = Callable[..., Any]
Patch = Callable[[Any], object]

_patches: dict[str, list[Patch]] = collections.defaultdict(list)


class _TensorFlow:
    """The program's own, which no probe may import before the program has."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules["tensorflow"], name)


tf: Any = _TensorFlow()


def _canonical(module: str) -> str:
    module = re.sub(r"^tensorflow_core\.", "tensorflow.", module)
    return re.sub(r"^.*\.(?=keras_support\b)", "", module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        patches = _patches.get(_canonical(name))
        spec: Any = patches and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec or spec.loader is None:
            return None

        @wrap(spec.loader, "exec_module")
        def _(original: Function, module: Any) -> None:
            original(module)
            for patch in patches or []:
                patch(module)

        return spec


def watch_imports() -> None:
    sys.meta_path.insert(0, _Finder())


def after_import(name: str, patch: Patch) -> None:
    """Call `patch` with the module once it has run, before anything imports names from it."""
    _patches[name].append(patch)
    if name in sys.modules:
        patch(sys.modules[name])


def wrap(owner: Any, name: str) -> Callable[[Function], Function]:
    """Put the decorated function in the place of `owner.name`, which it is passed first."""

    def install(replacement: Function) -> Function:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, wrapper)
        return replacement

    return install


def wrap_os(name: str, replacement: Function) -> None:
    takes_descriptors = getattr(os, name) in os.supports_fd
    wrap(os, name)(replacement)
    os.supports_fd.update([getattr(os, name)] * takes_descriptors)
    if hasattr(pathlib, "_NormalAccessor"):  # Before Python 3.11, it keeps its own references.
        setattr(pathlib._NormalAccessor, name, staticmethod(getattr(os, name)))


def in_project(project: str, filename: str) -> bool:
    """An environment may lie in the project, and so may these probes."""
    parts = os.path.relpath(filename, project).split(os.sep) if filename.endswith(".py") else None
    if parts is None or os.path.dirname(filename) == os.path.dirname(__file__):
        return False
    installed = filename.startswith(os.path.dirname(os.__file__) + os.sep)
    return not (installed or {os.pardir, "site-packages", "dist-packages"} & set(parts))


def user_line(project: str, frames: Iterable[Any] | None = None) -> str:
    """The innermost of `frames`, or of the running ones, in the user's own files: "FILE:LINE"."""
    if frames is None:
        walked = traceback.walk_stack(sys._getframe())
        frames = [(frame.f_code.co_filename, line) for frame, line in walked][::-1]
    for frame in reversed(list(frames)):
        filename, line = frame[0], frame[1]
        if in_project(project, filename):
            path = os.path.relpath(filename, project)
            if "keras_support" not in path.split(os.sep):
                return f"{path}:{line}"
    return ""
