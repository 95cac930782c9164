"""Writes and refreshes `keras_support/`, with only the modules that the project uses."""

import ast
import itertools
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.catalog import support, within
from tfmigrate.analysis.import_graph import imported_names
from tfmigrate.analysis.recursion import reachable
from tfmigrate.base.errors import ToolError
from tfmigrate.base.findings import Finding, Severity
from tfmigrate.project import SUPPORT_PACKAGE, codes, is_support
from tfmigrate.project.discovery import list_files
from tfmigrate.project.files import Change, read_if_present
from tfmigrate.project.roots import Target
from tfmigrate.project.stamps import Stamped, read_stamp, stamp

# Parsing the whole of each module would be a sixth of the time that one file takes to convert.
_RELATIVE_IMPORT = re.compile(rb"^ *(from \.[\w.]* import (?:\([^)]*\)|.*))", re.MULTILINE)
_ATTRIBUTES = ".gitattributes"
_IMPORTS_US = re.compile(rb"^[ \t]*(from \.|(from|import) keras_support)", re.MULTILINE)
_FORWARDER = '''\
"""Lets the programs that start in this folder import the project's one keras_support package."""

import importlib.util
import os
import sys

folder = os.path.join(os.path.dirname(os.path.abspath(__file__)), {steps})
spec = importlib.util.spec_from_file_location(__name__, os.path.join(folder, "__init__.py"))
sys.modules[__name__] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
'''


def needed_modules(imports: Iterable[str]) -> dict[PurePosixPath, bytes]:
    """The sources of the support modules behind `imports`, and of all that those import.

    A package loads its names on first use. So a name that is imported from it needs only its own
    module, and the package itself needs those of all its names.
    """
    files = support.modules()
    modules: dict[PurePosixPath, bytes] = {}

    def take(name: str) -> Iterator[str]:
        """Adds the modules along `name`, and gives the names that these need in turn."""
        along = [x for x in itertools.accumulate(name.split("."), "{}.{}".format) if x in files]
        for module in along:
            if (path := files[module]) not in modules:
                modules[path] = support.source_of(module)
                yield from _relative_imports(path, modules[path])
        for member, target in support.exports(along[-1]).items():
            if name in (along[-1], f"{along[-1]}.*") or within(name, f"{along[-1]}.{member}"):
                yield target

    reachable((name for name in imports if within(name, SUPPORT_PACKAGE)), take)
    return modules


@cache
def _relative_imports(path: PurePosixPath, body: bytes) -> frozenset[str]:
    run_at_once = body.partition(b"\nif TYPE_CHECKING:")[0] if path.stem == "__init__" else body
    imports_only = ast.parse(b"\n".join(_RELATIVE_IMPORT.findall(run_at_once)))
    return imported_names(imports_only, SUPPORT_PACKAGE / path)


def package_names(imports: Iterable[str]) -> list[str]:
    folders = {SUPPORT_PACKAGE / path.parent for path in needed_modules(imports)}
    return sorted(".".join(folder.parts) for folder in folders)


def package_changes(
    root: Path, home: PurePosixPath, imports: Iterable[str], has_new_code: bool
) -> tuple[list[Change], list[Finding]]:
    """What brings the package in the folder `home` up to date. New code relies on all of that."""
    package = home / SUPPORT_PACKAGE
    present = {
        PurePosixPath(file.relative_to(root / package).as_posix()): file.read_bytes()
        for file in sorted([*(root / package).rglob("*.py"), *(root / package).glob(_ATTRIBUTES)])
    }
    stamps = {path: read_stamp(content) for path, content in present.items()}
    taken = (root / package).is_file() or (present and not any(stamps.values()))
    if taken or (root / package).is_symlink():
        raise _name_taken(root / package)
    known = {path for path in present if (support.sources() / path).is_file()}
    flat = any(found.has_flat_layout for found in stamps.values() if found)
    kept = (".".join([SUPPORT_PACKAGE, *path.with_suffix("").parts]) for path in known)
    modules = needed_modules([*imports, *([] if flat else kept)])
    if stamps.get(attributes := PurePosixPath(_ATTRIBUTES), True):
        modules[attributes] = b"* linguist-generated\n"  # Reviews fold such files.
    edited = [
        path
        for path, found in stamps.items()
        if (found.edited if found else path in modules)  # A module that the user added is theirs.
    ]
    if flat:
        _check_replaceable(root / package, present, edited)
    frozen = edited or any(found.from_newer_tool for found in stamps.values() if found)
    changes = []
    for path, body in sorted(modules.items()):
        found = stamps.get(path)
        if path not in present or (not frozen and found and _is_outdated(found, body)):
            changes.append(Change(package / path, present.get(path), stamp(body)))
    stale = [] if frozen else [x for x in present if stamps[x] and x not in modules]
    changes += (Change(package / path, present[path], None) for path in stale)
    message = f"This file was edited, so {package}/ is not refreshed."
    findings = [codes.SUPPORT_EDITED.at(package / path, 1, message) for path in edited]
    stamped = ((stamps.get(path), body) for path, body in modules.items() if path not in edited)
    if has_new_code and any(found and _is_outdated(found, body) for found, body in stamped):
        findings = [finding.as_severe(Severity.ERROR) for finding in findings]
    return changes, findings


def removal_changes(root: Path, files: list[PurePosixPath]) -> list[Change]:
    """What takes the copy away, since it would hide the package that is installed."""
    changes, tops = [], {x.parent for x in files if x.parent.name == SUPPORT_PACKAGE}
    for path in sorted({*files, *(top / _ATTRIBUTES for top in tops)}):
        content = read_if_present(root / path)
        found = read_stamp(content or b"")
        if found and not found.edited:
            changes.append(Change(path, content, None))
        elif path.name != _ATTRIBUTES:
            raise _was_edited(root / path)
    return changes


def _is_outdated(found: Stamped, body: bytes) -> bool:
    return found.body != body or found.has_flat_layout


def _check_replaceable(
    package: Path, present: Mapping[PurePosixPath, bytes], edited: list[PurePosixPath]
) -> None:
    """Going on would lose the user's edits, or leave a module of theirs broken or hidden."""
    for path, content in present.items():
        if read_stamp(content) and path in edited:
            raise _was_edited(package / path)
        hidden = (support.sources() / path.parts[0].removesuffix(".py")).is_dir()
        if not read_stamp(content) and (path in edited or hidden or _IMPORTS_US.search(content)):
            raise ToolError(
                f"{package / path} is yours, and depends on the layout of keras_support 0.1. Move "
                "it among your own modules, with absolute imports, and run again. Nothing was "
                "written."
            )


def _was_edited(path: Path) -> ToolError:
    return ToolError(
        f"{path} holds a change of yours, and this run would remove it. Move the change into "
        "your own code, delete the file and run again. Nothing was written."
    )


def require_current_layout(root: Path) -> None:
    for path in filter(is_support, list_files(Target(root)).files):
        found = read_stamp((root / path).read_bytes()) if path.name == "__init__.py" else None
        if found and found.has_flat_layout:
            raise ToolError(
                f"{root / path.parent} is from tfmigrate {found.version}, which this version "
                f"cannot follow. Run `tfmigrate convert {shlex.quote(str(root))}` again first."
            )


def forwarder_changes(root: Path, folder: PurePosixPath, home: PurePosixPath) -> list[Change]:
    """What makes the package in `home` importable for a program that starts in `folder`."""
    path = folder / f"{SUPPORT_PACKAGE}.py"
    steps = posixpath.relpath(f"/{home / SUPPORT_PACKAGE}", f"/{folder}").split("/")
    body = _FORWARDER.format(steps=", ".join(map(_literal, steps))).encode()
    present = read_if_present(root / path)
    found = None if present is None else read_stamp(present)
    if present is not None and found is None:
        raise _name_taken(root / path)
    if found and found.edited and found.has_flat_layout:
        raise _was_edited(root / path)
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
