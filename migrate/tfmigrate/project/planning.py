"""Works out, in memory, all that `convert` would do to a project."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tfmigrate.conversion import Conversion, EntryPoint, Request
from tfmigrate.findings import Finding
from tfmigrate.project import codes, pins, support
from tfmigrate.project.files import Change
from tfmigrate.project.imports import ImportGraph
from tfmigrate.project.loading import Project
from tfmigrate.project.placement import ROOT, place_support, with_path_hook
from tfmigrate.project.silencing import without_silenced
from tfmigrate.project.sources import Source, rewrite
from tfmigrate.project.text import Unreadable


@dataclass
class Plan:
    project: Project
    conversion: Conversion = field(default_factory=Conversion)
    rewritten: dict[PurePosixPath, Source] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    entry_points: list[EntryPoint] = field(default_factory=list)

    def rewrite(self, path: PurePosixPath, text: str) -> None:
        source = self.project.sources[path]
        try:
            self.rewritten[path] = rewrite(source, text)
        except Unreadable as error:
            message = f"This file was left as it was. At line {error.line} of its output: {error}."
            self.findings.append(codes.INVALID_OUTPUT.at(path, 1, message))

    def finish(self) -> None:
        """Turn the rewritten files into changes, and put everything in order."""
        for path, source in self.rewritten.items():
            if source.content != (old := self.project.sources[path].content):
                self.changes.append(Change(path, old, source.content))
        self.changes.sort(key=lambda change: change.path)
        findings = without_silenced({*self.project.findings, *self.findings}, self.project)
        self.findings = sorted(findings, key=Finding.sort_key)


def plan_conversion(project: Project, source_version: str | None = None) -> Plan:
    from tfmigrate.engine import convert

    conversion = convert(request_for(project, source_version))
    plan = Plan(project, conversion, findings=list(conversion.findings))
    for path, text in conversion.changed.items():
        plan.rewrite(path, text)
    plan.entry_points = _entry_points(plan)
    _add_support(plan)
    plan.finish()
    return plan


def request_for(project: Project, source_version: str | None) -> Request:
    selected = frozenset(filter(project.target.includes, project.sources))
    return Request(
        sources={path: source.text for path, source in project.sources.items()},
        root_name=project.root.name,
        source_version=source_version or project.settings.source_version,
        pinned_version=pins.pinned_version(
            {path: saved.text for path, saved in project.requirements.items()}
        ),
        selected=None if len(selected) == len(project.sources) else selected,
        converted_before=bool(project.support_files),
    )


def _entry_points(plan: Plan) -> list[EntryPoint]:
    """The engine's verdicts, less those that rest on a file that was left as it was."""
    project = plan.project
    left = project.unreadable | (plan.conversion.changed.keys() - plan.rewritten.keys())
    imports = {path: source.imports for path, source in project.sources.items()}
    graph = ImportGraph(dict.fromkeys(left, frozenset[str]()) | imports, project.root.name)
    return [
        dataclasses.replace(entry, clear=False)
        if graph.reached_from([entry.path]) & left
        else entry
        for entry in plan.conversion.entry_points
    ]


def _add_support(plan: Plan) -> None:
    project = plan.project
    sources = project.sources | plan.rewritten
    placement = place_support(project, sources, {entry.path for entry in plan.entry_points})
    for home, imports in placement.homes.items():
        changes, findings = support.package_changes(project.root, home, imports)
        plan.changes += changes
        plan.findings += findings
    for folder, home in placement.forwarders.items():
        plan.changes += support.forwarder_changes(project.root, folder, home)
    if ROOT in placement.homes and (package := sources.get(ROOT / "__init__.py")):
        plan.rewrite(package.path, with_path_hook(package.text))
