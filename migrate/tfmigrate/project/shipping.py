"""Makes the support package part of a project that is installed, not only run in place."""

import ast
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from tfmigrate.analysis.modules import Module
from tfmigrate.project import SUPPORT_PACKAGE, syntax
from tfmigrate.project.settings import parse_toml
from tfmigrate.project.splicing import Splice, splice
from tfmigrate.project.text import Unreadable

_CFG_PACKAGES = re.compile(r"^packages[ \t]*=(?P<value>.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_CFG_INCLUDE = re.compile(r"^include[ \t]*=(?P<value>.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_CFG_FOLDER = re.compile(r"^package_dir[ \t]*=\s*=[ \t]*(\S+)", re.MULTILINE)


@dataclass(frozen=True)
class Distribution:
    path: PurePosixPath  # The file that says which packages are installed.
    text: str
    package_folder: PurePosixPath
    lists_packages: bool  # Otherwise the build tool guesses them.
    own_packages: list[str]


def find_distributions(
    texts: Mapping[PurePosixPath, str], sources: Collection[PurePosixPath]
) -> list[Distribution]:
    """One for each folder that is built: the file there that says most about its packages."""
    readers = {"setup.py": _read_script, "setup.cfg": _read_cfg, "pyproject.toml": _read_toml}
    found: dict[PurePosixPath, Distribution] = {}
    for path, text in texts.items():
        try:
            layout = readers[path.name](text) if path.name in readers else None
        except Unreadable:
            continue
        if layout is None or (path.parent in found and found[path.parent].lists_packages):
            continue
        named, listed = layout
        if not listed and any(source.is_relative_to(path.parent / "src") for source in sources):
            named = named or "src"
        folder = path.parent / (named if isinstance(named, str) else "")
        if not folder.is_absolute() and ".." not in folder.parts:
            inits = (source.parent for source in sources if source.name == "__init__.py")
            own = [init.name for init in inits if init.parent == folder and init.name != "tests"]
            found[path.parent] = Distribution(path, text, folder, listed, own)
    return list(found.values())


def ships_support(distribution: Distribution) -> bool:
    """Whether it names the package itself, and not a requirement or a pattern."""
    named = rf"""(?<!from )(?<!import )\b{SUPPORT_PACKAGE}(?=[ \t]*(?:["',]|$))"""
    return bool(re.search(named, distribution.text, re.MULTILINE))


def with_packages(distribution: Distribution, packages: list[str]) -> str | None:
    """The file's text once it ships `packages`; None if it cannot be made to."""
    text = distribution.text
    if not distribution.lists_packages:
        return _instead_of_guessing(distribution)
    if distribution.path.suffix == ".py":
        return _extend_script(text, packages)
    if distribution.path.suffix == ".cfg":
        return _extend_cfg(text, packages)
    return _extend_toml(text, packages)


def _instead_of_guessing(distribution: Distribution) -> str | None:
    """Setuptools takes all that is under src/, but will not guess beside a second package."""
    text, is_toml = distribution.text, distribution.path.suffix == ".toml"
    backend = _at(parse_toml(text), "build-system.build-backend") if is_toml else None
    if not str(backend or "setuptools").startswith("setuptools") or "[tool.poetry" in text:
        return None
    if distribution.package_folder != distribution.path.parent:
        return text
    if not is_toml or not distribution.own_packages or "py-modules" in text:
        return None
    patterns = json.dumps([f"{name}*" for name in (*distribution.own_packages, SUPPORT_PACKAGE)])
    return f"{text}\n[tool.setuptools.packages.find]\ninclude = {patterns}\n"


def _setup_arguments(tree: ast.Module) -> dict[str | None, ast.expr] | None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
            return {keyword.arg: keyword.value for keyword in node.keywords}
    return None


def _read_script(text: str) -> tuple[object, bool] | None:
    arguments = _setup_arguments(syntax.parse(text))
    if not arguments:
        return None
    folder = None
    if isinstance(mapping := arguments.get("package_dir"), ast.Dict):
        for key, value in zip(mapping.keys, mapping.values, strict=True):
            if isinstance(key, ast.Constant) and key.value == "":
                folder = getattr(value, "value", None)
    return folder, "packages" in arguments or "py_modules" in arguments


def _extend_script(text: str, packages: list[str]) -> str:
    script = Module(PurePosixPath("setup.py"), text)
    arguments = _setup_arguments(script.tree) or {}
    missing = [name for name in packages if not re.search(f"[\"']{re.escape(name)}[\"']", text)]
    items = ", ".join(script.quote + name + script.quote for name in missing)
    listed = arguments.get("packages")
    if not missing or (listed and _finds_every_package(listed)):
        return text
    if isinstance(listed, ast.List | ast.Tuple) and listed.elts:
        end = script.span(listed.elts[-1])[1]
        return splice(text, [Splice(end, end, f", {items}")])
    if listed:
        spelled = script.source(listed)
        is_atom = isinstance(listed, ast.Name | ast.Call | ast.Attribute)
        spread = spelled if is_atom else f"({spelled})"
        return splice(text, [Splice(*script.span(listed), f"[*{spread}, {items}]")])
    end = script.span(arguments["py_modules"])[1]
    return splice(text, [Splice(end, end, f", packages=[{items}]")])


def _finds_every_package(node: ast.expr) -> bool:
    return (
        isinstance(node, ast.Call)
        and bool(re.search(r"find_(namespace_)?packages$", ast.unparse(node.func)))
        and len(node.args) < 3
        and all(keyword.arg != "include" for keyword in node.keywords)
    )


def _read_cfg(text: str) -> tuple[object, bool] | None:
    folder = _CFG_FOLDER.search(text)
    return (folder and folder[1], True) if _CFG_PACKAGES.search(text) else None


def _extend_cfg(text: str, packages: list[str]) -> str:
    listed = _CFG_PACKAGES.search(text)
    if listed and listed["value"].strip().startswith("find"):
        listed = _CFG_INCLUDE.search(text, max(text.find("[options.packages.find]"), 0))
    if not listed:
        return text
    missing = [name for name in packages if name not in re.split(r"[\s,]+", listed["value"])]
    indent = re.search(r"\n[ \t]+", listed["value"])
    added = "".join((indent[0] if indent else ", ") + name for name in missing)
    return splice(text, [Splice(listed.end(), listed.end(), added)])


def _at(table: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        table = table.get(key) if isinstance(table, Mapping) else None
    return table


def _read_toml(text: str) -> tuple[object, bool] | None:
    document = parse_toml(text)
    if not (_at(document, "project") or _at(document, "tool.poetry")):
        return None
    hatch = _at(document, "tool.hatch.build.targets.wheel.packages")
    poetry = _at(document, "tool.poetry.packages")
    where = _at(document, "tool.setuptools.packages.find.where")
    folders = _at(document, "tool.setuptools.package-dir")
    if isinstance(hatch, list) and hatch:
        return str(PurePosixPath(str(hatch[0])).parent), True
    if isinstance(poetry, list) and poetry:
        return _at(poetry[0], "from"), True
    if isinstance(where, list) and where:
        return where[0], True
    listed = _at(document, "tool.setuptools.packages") is not None
    return folders.get("") if isinstance(folders, dict) else None, listed


def _extend_toml(text: str, packages: list[str]) -> str | None:
    import tomlkit

    document = tomlkit.parse(text)
    setuptools = _at(document, "tool.setuptools.packages")
    wanted: list[Any] = [*packages]
    if isinstance(listed := _at(document, "tool.hatch.build.targets.wheel.packages"), list):
        wanted = [str(PurePosixPath(str(item)).parent / SUPPORT_PACKAGE) for item in listed[:1]]
    elif isinstance(listed := _at(document, "tool.poetry.packages"), list) and listed:
        wanted = [tomlkit.inline_table()]
        origin = _at(listed[0], "from")
        wanted[0].update({"include": SUPPORT_PACKAGE} | ({"from": str(origin)} if origin else {}))
    elif isinstance(setuptools, Mapping):
        listed = _at(setuptools, "find.include")
        if listed is None:
            return text
    else:
        listed = setuptools
    if not isinstance(listed, list):
        return None
    for item in wanted:
        if item not in listed and f"{SUPPORT_PACKAGE}*" not in listed:
            listed.append(item)
    return tomlkit.dumps(document)
