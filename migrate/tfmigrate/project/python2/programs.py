"""Decides, from all of a project's files, which of them ran on Python 2."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from tfmigrate.analysis.import_graph import ImportGraph
from tfmigrate.base.findings import Finding
from tfmigrate.project import codes
from tfmigrate.project.python2.porting import differences, needs_python3
from tfmigrate.project.sources import Source, in_package, in_python2_program

Sources = Mapping[PurePosixPath, Source]


def ported_programs(sources: Sources, graph: ImportGraph) -> dict[PurePosixPath, Source]:
    """One file that needed Python 2 shows that its whole program ran on it."""
    old = {path for path, source in sources.items() if _needed_python2(source, sources, graph)}
    if not old:
        return dict(sources)
    users = (x for x in graph.reaching(old) if x in sources and not needs_python3(sources[x].text))
    modules = graph.reached_from({*old, *users})
    # A script beside the program that shares one of its modules is another way to start it.
    folders = {path.parent for path in old}
    beside = (x for x in graph.reaching(modules) if x in sources and x.parent in folders)
    ran = modules | graph.reached_from(x for x in beside if not needs_python3(sources[x].text))
    # A module that another program uses too may have its numbers from Python 3.
    others = graph.reaching(ran) - ran
    newer = (x for x in others if x in sources and needs_python3(sources[x].text))
    ran -= (graph.reached_from(others) - modules) | (graph.reached_from(newer) - old)
    found = {
        path: replace(in_python2_program(x), ran_on_python2=True) if path in ran else x
        for path, x in sources.items()
    }
    for path in (modules - ran) & sources.keys():
        source = sources[path]
        if not source.ported:
            found[path] = replace(
                source, findings=list(map(_unsettled, differences(path, source.text)))
            )
    members = _package_members(sources)
    for path in ran & found.keys():
        if path.parent in members and _is_imported_from_outside(path, sources, graph):
            found[path] = in_package(found[path], members[path.parent] - {path.stem})
    return found


def _unsettled(finding: Finding) -> Finding:
    """A division that two programs share gives the Python 2 one other numbers than it had."""
    if finding.code != codes.PYTHON2_DIVISION.id:
        return finding
    return codes.PYTHON2_MEANING.at(finding.path, finding.line, finding.message)


def _needed_python2(source: Source, sources: Sources, graph: ImportGraph) -> bool:
    """A function that only Python 2 can run proves nothing until another module uses it."""
    if source.needed_python2 or not source.python2_functions:
        return source.needed_python2
    used = re.compile(rf"\b(?:{'|'.join(source.python2_functions)})\b")
    users = [sources[x].text for x in graph.reaching([source.path]) - {source.path} if x in sources]
    return any(map(used.search, users)) and not any(map(needs_python3, users))


def _package_members(sources: Sources) -> dict[PurePosixPath, set[str]]:
    """The modules and packages that each package holds."""
    found = defaultdict(set)
    for path in (path for path in sources if path.suffix == ".py"):
        member = path.parent if path.stem == "__init__" else path.with_suffix("")
        if member.name and member.with_name("__init__.py") in sources:
            found[member.parent].add(member.name)
    return dict(found)


def _is_imported_from_outside(path: PurePosixPath, sources: Sources, graph: ImportGraph) -> bool:
    """Through its package's name, that is. A folder on `sys.path` is no package to its files."""
    name = path.parent.name
    outside = (x for x in graph.reaching([path]) if x in sources and path.parent not in x.parents)
    return any(name in imported.split(".") for x in outside for imported in sources[x].imports)
