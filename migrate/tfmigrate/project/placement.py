"""Where the support package goes, so that every way of starting the program can import it."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tfmigrate.analysis.import_graph import uses
from tfmigrate.project import SUPPORT_PACKAGE
from tfmigrate.project.loading import Project
from tfmigrate.project.sources import Source
from tfmigrate.project.support_uses import narrowed
from tfmigrate.project.text import split_lines

ROOT = PurePosixPath()
_PATH_HOOK = "sys.path.append(os.path.dirname(os.path.abspath(__file__)))"


@dataclass
class Placement:
    # The folder of each real copy, with the names that are imported from it.
    homes: dict[PurePosixPath, set[str]] = field(default_factory=lambda: defaultdict(set))
    forwarders: dict[PurePosixPath, PurePosixPath] = field(default_factory=dict)  # To its home.


def place_support(
    project: Project,
    sources: Mapping[PurePosixPath, Source],
    entry_points: Collection[PurePosixPath],
    package_folders: Mapping[PurePosixPath, PurePosixPath],
) -> Placement:
    """`sources` are the project's files as they will be after the run.

    There is one real copy, or one in each part of the project that is installed by itself:
    `package_folders` gives the folder of such a part's packages.
    """
    placement = Placement()
    users = {path for path, source in sources.items() if uses(source.imports, SUPPORT_PACKAGE)}
    graph = project.import_graph(sources)
    imported = graph.imported()
    existing = {x.parents[1] for x in project.support_files if x.parent.name == SUPPORT_PACKAGE}
    homes = {folder: folder for folder in existing} | dict(package_folders)
    for path in sorted(graph.reaching(users)):
        source, reached = sources[path], graph.reached_from([path]) & users
        user = path if path in users else min(reached)
        home = next((homes[folder] for folder in user.parents if folder in homes), ROOT)
        for user in reached:
            placement.homes[home] |= sources[user].imports
        in_package = path.with_name("__init__.py") in sources
        starts = path in entry_points or not (in_package or path in imported)
        for folder in (*([path.parent] if starts else []), *_import_roots(source, sources)):
            placement.forwarders.setdefault(folder, home)
    for home, imports in placement.homes.items():
        placement.homes[home] = set(narrowed(imports, sources.values()))
    for path in project.support_files:  # A forwarder that no program needs now must still work.
        above = [folder for folder in path.parents if folder in placement.homes]
        if path.stem == SUPPORT_PACKAGE and above:
            placement.forwarders.setdefault(path.parent, above[0])
    for home in (*placement.homes, *existing):
        placement.forwarders.pop(home, None)
    return placement


def with_path_hook(text: str) -> str:
    """For the `__init__.py` of a root that is itself a package, and so is not on `sys.path`."""
    if _PATH_HOOK in text:
        return text
    lines, tree = split_lines(text), ast.parse(text)
    position = next((n for n, line in enumerate(lines) if not line.startswith("#")), len(lines))
    for index, statement in enumerate(tree.body):
        is_docstring = index == 0 and ast.get_docstring(tree) is not None
        if not is_docstring and getattr(statement, "module", None) != "__future__":
            break
        position = statement.end_lineno or position
    hook = (
        f"import os\nimport sys\n\n# This package's modules import {SUPPORT_PACKAGE}, "
        f"which lies in this folder.\n{_PATH_HOOK}\n"
    )
    before, after = "".join(lines[:position]), "".join(lines[position:])
    return "\n".join(part for part in (before, hook, after.lstrip("\n")) if part)


def _import_roots(
    source: Source, sources: Mapping[PurePosixPath, Source]
) -> Iterator[PurePosixPath]:
    """The folders from which this file runs with `-m`, or is imported as part of a package."""
    for folder in source.path.parents[:-1]:
        is_top_package = folder / "__init__.py" in sources and (
            folder.with_name("__init__.py") not in sources
        )
        if is_top_package or (
            uses(source.imports, folder.name) and folder / f"{folder.name}.py" not in sources
        ):
            yield folder.parent
