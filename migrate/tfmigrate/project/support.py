"""Writes and refreshes `keras_support/`, with only the modules that the project uses."""

import ast
import os
import posixpath
import re
from collections.abc import Iterable
from functools import cache
from importlib import resources
from pathlib import Path, PurePosixPath

from tfmigrate.errors import ToolError
from tfmigrate.findings import Finding
from tfmigrate.project import SUPPORT_PACKAGE, codes
from tfmigrate.project.files import Change, read_if_present
from tfmigrate.project.imports import imported_names
from tfmigrate.project.stamps import read_stamp, stamp

# Parsing the whole of each module would be a sixth of the time that one file takes to convert.
_RELATIVE_IMPORT = re.compile(rb"^ *(from \.[\w.]* import (?:\([^)]*\)|.*))", re.MULTILINE)
_FORWARDER = '''\
"""Lets the programs that start in this folder import the project's one keras_support package."""

import os

__path__ = [os.path.join(os.path.dirname(os.path.abspath(__file__)), {steps})]
'''


@cache
def _templates() -> Path:
    return Path(str(resources.files("tfmigrate.templates.support")))


def needed_modules(imports: Iterable[str]) -> dict[PurePosixPath, bytes]:
    """The sources of the support modules behind `imports`, and of all that those import."""
    modules: dict[PurePosixPath, bytes] = {}
    pending = [name for name in imports if name.partition(".")[0] == SUPPORT_PACKAGE]
    while pending:
        for path in _files_behind(pending.pop()):
            if path not in modules and (template := _template(path)) is not None:
                modules[path], imported = template
                pending += imported
    return modules


@cache
def _template(path: PurePosixPath) -> tuple[bytes, frozenset[str]] | None:
    """A module's source, and what it imports of the package."""
    if (body := read_if_present(_templates() / path)) is None:
        return None
    imports_only = ast.parse(b"\n".join(_RELATIVE_IMPORT.findall(body)))
    return body, imported_names(imports_only, SUPPORT_PACKAGE / path)


def package_names(imports: Iterable[str]) -> list[str]:
    folders = {SUPPORT_PACKAGE / path.parent for path in needed_modules(imports)}
    return sorted(".".join(folder.parts) for folder in folders)


@cache
def _files_behind(name: str) -> list[PurePosixPath]:
    package, _, part = name.rpartition(".")
    if not package:
        return [PurePosixPath("__init__.py")]
    found, folder = _files_behind(package), PurePosixPath(*package.split(".")[1:])
    present = _listing(folder)
    module = [folder / f"{part}.py"] if f"{part}.py" in present else []
    return [*found, *module, *([folder / part / "__init__.py"] if part in present else [])]


@cache
def _listing(folder: PurePosixPath) -> list[str]:
    """Listed, not probed: where case is ignored, the class `Model` would find model.py."""
    is_listed = not folder.name or folder.name in _listing(folder.parent)
    return os.listdir(_templates() / folder) if is_listed else []


def package_changes(
    root: Path, home: PurePosixPath, imports: Iterable[str]
) -> tuple[list[Change], list[Finding]]:
    """What brings the package in the folder `home` up to date."""
    package = home / SUPPORT_PACKAGE
    present = {
        PurePosixPath(file.relative_to(root / package).as_posix()): file.read_bytes()
        for file in sorted((root / package).rglob("*.py"))
    }
    stamps = {path: read_stamp(content) for path, content in present.items()}
    taken = (root / package).is_file() or (present and not any(stamps.values()))
    if taken or (root / package).is_symlink():
        raise _name_taken(root / package)
    kept = (".".join([SUPPORT_PACKAGE, *path.with_suffix("").parts]) for path in present)
    modules = needed_modules([*imports, *kept])
    edited = [
        path
        for path, found in stamps.items()
        if (found.edited if found else path in modules)  # A module that the user added is theirs.
    ]
    frozen = edited or any(found.from_newer_tool for found in stamps.values() if found)
    changes = []
    for path, body in sorted(modules.items()):
        found = stamps.get(path)
        if path not in present or (not frozen and found and found.body != body):
            changes.append(Change(package / path, present.get(path), stamp(body)))
    message = f"This file was edited, so {package}/ is not refreshed."
    return changes, [codes.SUPPORT_EDITED.at(package / path, 1, message) for path in edited]


def forwarder_changes(root: Path, folder: PurePosixPath, home: PurePosixPath) -> list[Change]:
    """What makes the package in `home` importable for a program that starts in `folder`."""
    path = folder / f"{SUPPORT_PACKAGE}.py"
    steps = posixpath.relpath(f"/{home / SUPPORT_PACKAGE}", f"/{folder}").split("/")
    body = _FORWARDER.format(steps=", ".join(map(_literal, steps))).encode()
    present = read_if_present(root / path)
    found = None if present is None else read_stamp(present)
    if present is not None and found is None:
        raise _name_taken(root / path)
    if found and (found.edited or found.from_newer_tool or found.body == body):
        return []
    return [Change(path, present, stamp(body))]


def _literal(text: str) -> str:
    return f'"{text}"' if ascii(text) == f"'{text}'" and '"' not in text else ascii(text)


def _name_taken(path: Path) -> ToolError:
    return ToolError(
        f"{path} is not tfmigrate's, and converted code needs that name. "
        "Rename it and run again. Nothing was written."
    )
