"""Reads a whole project into memory. A file that cannot be read becomes a finding."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.import_graph import ImportGraph, uses
from tfmigrate.base.errors import ToolError
from tfmigrate.base.faults import fault_in
from tfmigrate.base.findings import Finding, Severity
from tfmigrate.base.memory import collector_paused
from tfmigrate.base.processes import ALONE, Progress, Workers
from tfmigrate.project import codes, is_support, pins
from tfmigrate.project.discovery import is_source, list_files
from tfmigrate.project.python2.programs import ported_programs
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings, load_settings, read_config
from tfmigrate.project.sources import Source, read_source
from tfmigrate.project.text import SavedText, Unreadable

_FRAMEWORKS = ("tensorflow", "tensorflow_estimator", "tf_slim", "horovod", "keras")


@dataclass
class Project:
    target: Target
    settings: Settings
    sources: dict[PurePosixPath, Source] = field(default_factory=dict)
    unreadable: set[PurePosixPath] = field(default_factory=set)
    support_files: list[PurePosixPath] = field(default_factory=list)
    setting_files: list[PurePosixPath] = field(default_factory=list)
    requirements: dict[PurePosixPath, SavedText] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return self.target.root

    def import_graph(self, sources: Mapping[PurePosixPath, Source] | None = None) -> ImportGraph:
        imports = {path: source.imports for path, source in (sources or self.sources).items()}
        unknown = dict.fromkeys(self.unreadable, frozenset[str]())
        return ImportGraph(unknown | imports, self.root.name)


@collector_paused()
def load_project(target: Target, overrides: Settings, workers: Workers = ALONE) -> Project:
    listed, code = list_project(target, overrides)
    return with_sources(listed, read_files(target.root, code, workers))


def list_project(target: Target, overrides: Settings) -> tuple[Project, list[PurePosixPath]]:
    """A project that lacks its sources, and their paths."""
    project = Project(target, load_settings(target.root).overridden_by(overrides))
    for path in target.named:
        if (target.root / path).is_file() and not is_source(path):
            raise ToolError(
                f"{target.root / path} is no .py or .ipynb file. Name one, or a folder."
            )
    listing = list_files(target, project.settings.exclude)
    project.findings += listing.findings
    project.setting_files = listing.settings
    code: list[PurePosixPath] = []
    for path in listing.files:
        if pins.declares_requirements(path):
            try:
                project.requirements[path] = read_config(target.root / path)
            except Unreadable as error:
                message = f"These requirements were not read or updated: {error}."
                project.findings.append(codes.PIN_CONFLICTS.at(path, error.line, message))
        if not is_source(path):
            continue
        (project.support_files if is_support(path) else code).append(path)
    return project, code


def read_files(root: Path, code: list[PurePosixPath], workers: Workers) -> list[Source | Finding]:
    read, sizes = functools.partial(_read, root), [_size(root / x) for x in code]
    return workers.map("Reading", read, code, sizes)


def with_sources(listed: Project, outcomes: list[Source | Finding]) -> Project:
    target = listed.target
    project = replace(listed, sources={}, unreadable=set(), findings=[*listed.findings])
    for outcome in _spread_python2(listed, outcomes):
        if isinstance(outcome, Finding):
            project.unreadable.add(outcome.path)
            project.findings.append(outcome)
        else:
            project.sources[outcome.path] = outcome
    _keep_to_tensorflow_code(project)
    project.findings += _imports_of_unread_code(project)
    project.findings = [finding for finding in project.findings if target.includes(finding.path)]
    return project


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0  # Reading it will say why.


def _read(root: Path, path: PurePosixPath, progress: Progress) -> Source | Finding:
    try:
        return read_source(root, path)
    except Unreadable as error:
        return error.finding(path)
    except Exception as error:
        return fault_in(path, error)


def _spread_python2(listed: Project, outcomes: list[Source | Finding]) -> list[Source | Finding]:
    sources = {x.path: x for x in outcomes if isinstance(x, Source)}
    if not any(source.ported for source in sources.values()):
        return outcomes
    try:
        ported = ported_programs(sources, listed.import_graph(sources))
    except Exception as error:  # Any of them may be Python 2, whose meaning would be lost.
        return [fault_in(x.path, error) if x.path in sources else x for x in outcomes]
    return [ported.get(x.path, x) for x in outcomes]


def _keep_to_tensorflow_code(project: Project) -> None:
    """Port and comment on only the programs that have TensorFlow code, and Python 2 beside them."""
    special = [source for source in project.sources.values() if source.findings]
    if not special:
        return
    graph = project.import_graph()
    direct = [
        path for path, source in project.sources.items() if uses(source.imports, *_FRAMEWORKS)
    ]
    connected = graph.reached_from(graph.reaching(direct))
    homes = {source.path.parent for source in special if source.path in connected and source.ported}
    beside = (x.path for x in special if x.ported and not homes.isdisjoint(x.path.parents))
    connected |= graph.reached_from(beside)
    for source in special:
        if source.path in connected:
            project.findings += [*source.findings, *_implicit_imports(project, source)]
        elif source.ported:
            del project.sources[source.path]
            message = "This is Python 2 that uses no TensorFlow code, so it was left as it was."
            project.findings.append(codes.PYTHON2_LEFT.at(source.path, 1, message))


def _imports_of_unread_code(project: Project) -> list[Finding]:
    found = []
    skipped = {x.id: x for x in (codes.LINK_SKIPPED, codes.SUBMODULE_SKIPPED)}
    for path, code in ((x.path, skipped[x.code]) for x in project.findings if x.code in skipped):
        is_data = code is codes.LINK_SKIPPED and path.suffix != ".py"
        if is_data and not any((project.root / path).glob("*.py")):
            continue
        for source in project.sources.values():
            names = (name.split(".") for name in source.imports)
            if any(path.stem in parts and parts[0] in (*path.parts, path.stem) for parts in names):
                message = f"This imports {path}, which was not read and may need converting."
                found.append(code.at(source.path, 1, message).as_severe(Severity.ERROR))
    return found


def _implicit_imports(project: Project, source: Source) -> Iterator[Finding]:
    """Python 2 let a package's modules import each other without the dot."""
    if source.ported and source.path.with_name("__init__.py") in project.sources:
        for name in sorted(
            {name.partition(".")[0] for name in source.imports} - {source.path.stem}
        ):
            is_bare = re.search(rf"^(?:import(?: .*,)?|from) +{name}\b", source.text, re.MULTILINE)
            if is_bare and source.path.with_name(f"{name}.py") in project.sources:
                message = f"`import {name}` now finds its neighbour only in a script run from here."
                yield codes.PYTHON2_IMPORT.at(source.path, 1, message)
