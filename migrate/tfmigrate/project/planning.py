"""Works out, in memory, all that `convert` would do to a project."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tfmigrate.conversion import Conversion, EntryPoint, Request
from tfmigrate.faults import fault_in
from tfmigrate.findings import Finding, Severity
from tfmigrate.memory import collector_paused
from tfmigrate.project import codes, pins, requirements, shipping, support, upgrade
from tfmigrate.project.files import Change
from tfmigrate.project.imports import uses
from tfmigrate.project.loading import Project
from tfmigrate.project.notebooks import MARK
from tfmigrate.project.placement import ROOT, place_support, with_path_hook
from tfmigrate.project.setting_files import settings_in
from tfmigrate.project.silencing import without_silenced
from tfmigrate.project.sources import Source, rewrite
from tfmigrate.project.syntax import check_compiles
from tfmigrate.project.text import Unreadable
from tfmigrate.workers import ALONE, Progress, Workers


@dataclass
class Plan:
    project: Project
    conversion: Conversion = field(default_factory=Conversion)
    rewritten: dict[PurePosixPath, Source] = field(default_factory=dict)
    configured: dict[PurePosixPath, str] = field(default_factory=dict)  # Requirements and such.
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    entry_points: list[EntryPoint] = field(default_factory=list)

    def rewrite(self, path: PurePosixPath, text: str) -> None:
        self.rewrite_all({path: text}, {}, ALONE)

    def rewrite_all(
        self,
        texts: Mapping[PurePosixPath, str],
        imports: Mapping[PurePosixPath, frozenset[str]],
        workers: Workers,
    ) -> None:
        sources = self.project.sources
        edits = [(sources[path], text, imports.get(path)) for path, text in texts.items()]
        for outcome in workers.map("Checking", _rewritten, edits, [*map(len, texts.values())]):
            if isinstance(outcome, Finding):
                self.findings.append(outcome)
            else:
                self.rewritten[outcome.path] = outcome

    def block(self, paths: Collection[PurePosixPath]) -> None:
        """These files have work left that the engine never saw, and so has what imports them."""
        blocked = self.project.import_graph().reaching(paths) if paths else set()
        self.entry_points = [
            dataclasses.replace(entry, clear=entry.clear and entry.path not in blocked)
            for entry in self.entry_points
        ]

    def configuration(self) -> dict[PurePosixPath, str]:
        """The present text of each requirements file. One of them, setup.py, is code as well."""
        files = self.project.requirements
        texts = {path: self.rewritten.get(path, saved).text for path, saved in files.items()}
        return texts | self.configured

    def configure(self, path: PurePosixPath, text: str) -> None:
        if text != self.project.requirements[path].text:
            self.configured[path] = text

    def finish(self) -> None:
        """Turn the rewritten files into changes, and put everything in order."""
        for path in self.rewritten.keys() - self.configured.keys():
            old, new = self.project.sources[path].content, self.rewritten[path].content
            if new != old:
                self.changes.append(Change(path, old, new))
        for path, text in self.configured.items():
            saved = self.project.requirements[path]
            self.changes.append(Change(path, saved.encode(saved.text), saved.encode(text)))
        self.changes.sort(key=lambda change: change.path)
        findings = without_silenced({*self.project.findings, *self.findings}, self.project)
        self.findings = sorted(findings, key=Finding.sort_key)


@collector_paused()
def plan_conversion(project: Project, workers: Workers = ALONE) -> Plan:
    # All of the project shares the copy of keras_support, so any of it may need new imports.
    sources = {path: upgrade.upgraded(source) for path, source in project.sources.items()}
    upgraded = {path: x.text for path, x in sources.items() if x is not project.sources[path]}
    project = dataclasses.replace(project, sources=sources)
    conversion = _convert(request_for(project), workers)
    plan = Plan(project, conversion)
    # The comments that hold a notebook together are not the user's concern.
    plan.findings += (x for x in conversion.findings if MARK not in x.message)
    ported = {
        path: source.text
        for path, source in project.sources.items()
        if source.ported and project.target.includes(path)
    }
    plan.rewrite_all(upgraded | ported | conversion.changed, conversion.imports, workers)
    embedded = list(_embedded_code(project))
    plan.findings += embedded
    plan.entry_points = conversion.entry_points
    plan.block(project.unreadable | (conversion.changed.keys() - plan.rewritten.keys()))
    plan.block({x.path for x in project.findings + embedded if x.severity is Severity.ERROR})
    _add_support(plan)
    _update_requirements(plan)
    plan.finish()
    return plan


def request_for(project: Project) -> Request:
    """The named files, with every program that they are part of."""
    selected = frozenset(filter(project.target.includes, project.sources))
    related: Collection[PurePosixPath] = selected
    if len(selected) < len(project.sources):
        graph = project.import_graph()
        related = graph.reached_from(graph.reaching(selected))
    return Request(
        sources={path: source.text for path, source in project.sources.items() if path in related},
        root_name=project.root.name,
        source_version=project.settings.source_version,
        pinned_version=pins.pinned_version(
            {path: saved.text for path, saved in project.requirements.items()}
        ),
        selected=None if len(selected) == len(project.sources) else selected,
        converted_before=bool(project.support_files),
        imports={path: source.imports for path, source in project.sources.items()},
        settings=settings_in(
            project.root,
            project.setting_files,
            (project.sources[x].text for x in related if x in project.sources),
        ),
    )


def _rewritten(
    edit: tuple[Source, str, frozenset[str] | None], progress: Progress
) -> Source | Finding:
    source, text, imports = edit
    try:
        return rewrite(source, text, imports)
    except Unreadable as error:
        return _blame(source, error)
    except Exception as error:
        return fault_in(source.path, error)


def _blame(source: Source, error: Unreadable) -> Finding:
    """Output that does not compile is our fault, unless the input did not compile either."""
    try:
        check_compiles(source.text)
    except Unreadable as own:
        return own.finding(source.path)
    message = f"This file was left as it was. At line {error.line} of its output: {error}."
    return codes.INVALID_OUTPUT.at(source.path, 1, message)


def _convert(request: Request, workers: Workers = ALONE) -> Conversion:
    from tfmigrate.engine import convert  # Slow to import, and `undo` never needs it.

    return convert(request, workers)


def _embedded_code(project: Project) -> Iterator[Finding]:
    """Code under a cell magic is not converted, which matters only if it needs to be."""
    for path in filter(project.target.includes, project.sources):
        source = project.sources[path]
        for cell, code in source.embedded.items():
            if not _is_current(code):
                line = next(n for n, place in enumerate(source.places, 1) if place[0] == cell)
                message = "The code under this cell's magic was not converted."
                yield codes.NOTEBOOK_HIDDEN_CODE.at(path, line, message)


def _is_current(code: str) -> bool:
    try:
        check_compiles(code)
    except Unreadable:
        return False
    alone = _convert(Request({ROOT / "cell.py": code}))
    return not alone.changed and all(x.severity is not Severity.ERROR for x in alone.findings)


def _add_support(plan: Plan) -> None:
    project = plan.project
    sources = project.sources | plan.rewritten
    for path, before in plan.configuration().items():
        if (moved := upgrade.with_moved_packages(before)) != before:
            plan.configure(path, moved)
    distributions = shipping.find_distributions(plan.configuration(), sources)
    package_folders = {found.path.parent: found.package_folder for found in distributions}
    starts = {entry.path for entry in plan.entry_points}
    placement = place_support(project, sources, starts, package_folders)
    for home, imports in placement.homes.items():
        changes, findings = support.package_changes(project.root, home, imports)
        plan.changes += changes
        plan.findings += findings
    for folder, home in placement.forwarders.items():
        plan.changes += support.forwarder_changes(project.root, folder, home)
    if ROOT in placement.homes and (package := sources.get(ROOT / "__init__.py")):
        plan.rewrite(package.path, with_path_hook(package.text))
    for found in distributions:
        if imports := placement.homes.get(found.package_folder, set()):
            text = shipping.with_packages(found, support.package_names(imports))
            if text is not None:
                plan.configure(found.path, text)
            elif any(change.old is None for change in plan.changes):
                message = "The packages listed here could not be extended with keras_support."
                plan.findings.append(codes.SUPPORT_NOT_SHIPPED.at(found.path, 1, message))


def _update_requirements(plan: Plan) -> None:
    """Only where code was converted: a folder that still needs the old TensorFlow keeps it."""
    converted: dict[PurePosixPath, list[Source]] = defaultdict(list)  # By each folder above them.
    for path in plan.conversion.changed.keys() & plan.rewritten.keys():
        for folder in path.parents:
            converted[folder].append(plan.rewritten[path])
    for path, text in plan.configuration().items():
        scope = requirements.scope_of(path)
        served = converted[scope]
        if served and plan.project.target.includes(scope):
            uses_absl = any(uses(source.imports, "absl") for source in served)
            updated, findings = requirements.update(path, text, uses_absl)
            plan.configure(path, updated)
            plan.findings += findings
