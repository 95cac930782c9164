"""The public API of keras_support, read from its sources without running them.

Rules and analyses know each member by one full name, such as "keras_support.callbacks.Checkpoint".
The package itself exports the everyday ones too, and converted code imports those from there.
"""

import ast
import importlib.util
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.import_graph import module_parts
from tfmigrate.analysis.recursion import reachable

PACKAGE = "keras_support"
# A script imports one of these first, for its effect. So the package does not export them.
SAME_DATA, SAME_DATA_ALWAYS = FIRST_IMPORTS = f"{PACKAGE}.same_data", f"{PACKAGE}.same_data_always"


@cache
def sources() -> Path:
    spec = importlib.util.find_spec("tfmigrate.runtime")
    assert spec and spec.origin
    return Path(spec.origin).parent


def modules() -> Mapping[str, PurePosixPath]:
    """Each module's file, by its full name. Listed, since a file system may ignore case."""
    return _modules_in(sources())


@cache
def _modules_in(root: Path) -> dict[str, PurePosixPath]:
    files = sorted(PurePosixPath(*x.parts[len(root.parts) :]) for x in root.rglob("*.py"))
    return {".".join([PACKAGE, *module_parts(file)]): file for file in files}


def source_of(module: str) -> bytes:
    return (sources() / modules()[module]).read_bytes()


def exports(package: str) -> Mapping[str, str]:
    """The full name behind each name that its `__init__.py` imports under `TYPE_CHECKING`."""
    return _exports_in(sources(), package)


@cache
def _exports_in(root: Path, package: str) -> dict[str, str]:
    file = _modules_in(root).get(package)
    source = (root / file).read_bytes() if file and file.stem == "__init__" else b""
    if b"\nif TYPE_CHECKING:" not in source:
        return {}
    (block,) = (x for x in ast.parse(source).body if isinstance(x, ast.If))
    found: dict[str, str] = {}
    for statement in (x for x in block.body if isinstance(x, ast.ImportFrom)):
        found |= imported_from(statement, package)
    return found


def imported_from(statement: ast.ImportFrom, package: str) -> dict[str, str]:
    """The full name behind each name that `statement` binds, in a module of `package`."""
    home = importlib.util.resolve_name("." * statement.level + (statement.module or ""), package)
    return {x.asname or x.name: f"{home}.{x.name}" for x in statement.names}


@cache
def namespaces() -> frozenset[str]:
    """The packages and modules that users may import from."""

    def inside(name: str) -> list[str]:
        return [target for member, target in exports(name).items() if target == f"{name}.{member}"]

    return frozenset(reachable([PACKAGE], inside))


@cache
def members(namespace: str) -> frozenset[str]:
    """What a namespace exports, or else lists in `__all__`, or else defines."""
    if exported := exports(namespace):
        return frozenset(exported)
    defined = set()
    for node in ast.parse(source_of(namespace)).body:
        match node:
            case ast.Assign([ast.Name("__all__")], listed):
                return frozenset(ast.literal_eval(listed))
            case ast.FunctionDef(name) | ast.ClassDef(name):
                defined.add(name)
            case ast.Assign(targets):
                defined.update(x.id for x in targets if isinstance(x, ast.Name))
    return frozenset(name for name in defined if not name.startswith("_"))


@cache
def _shortcuts() -> dict[str, str]:
    exported = exports(PACKAGE).items()
    return {name: target for name, target in exported if target.rpartition(".")[0] in namespaces()}


def full_name(member: str) -> str:
    """For a name that is imported from the package itself."""
    return _shortcuts().get(member, f"{PACKAGE}.{member}")


def shortest(name: str) -> str:
    """The path by which converted code imports what has this full name."""
    member = name.rpartition(".")[2]
    return f"{PACKAGE}.{member}" if full_name(member) == name else name


def namespace_of(name: str) -> str:
    """The longest namespace that this full name starts with."""
    while name not in namespaces():
        name = name.rpartition(".")[0]
    return name


def is_member(name: str) -> bool:
    """Whether this full name is a class, a function or a value of the package, not a module."""
    return name.startswith(f"{PACKAGE}.") and name not in namespaces() and name not in FIRST_IMPORTS


def public_name(definition: str) -> str:
    """The full name of what a private module defines, if a namespace exports it."""
    return _exported_as().get(definition, definition)


@cache
def _exported_as() -> dict[str, str]:
    return {
        target: f"{namespace}.{member}"
        for namespace in namespaces()
        for member, target in exports(namespace).items()
        if target.rpartition(".")[0] not in namespaces()
    }
