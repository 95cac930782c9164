"""Works out, in memory, all that `convert` would do to a project."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.import_graph import uses
from tfmigrate.base.conversion import Conversion, Request
from tfmigrate.base.errors import ToolError
from tfmigrate.base.findings import Finding, Severity
from tfmigrate.base.memory import collector_paused
from tfmigrate.base.processes import ALONE, Workers
from tfmigrate.project import (
    SUPPORT_PACKAGE,
    codes,
    requirements,
    shipping,
    support,
    support_requirement,
    upgrade,
)
from tfmigrate.project.files import Change
from tfmigrate.project.loading import Project
from tfmigrate.project.notebooks import MARK
from tfmigrate.project.placement import ROOT, place_support, with_path_hook
from tfmigrate.project.plan import Plan, request_for
from tfmigrate.project.sources import Source
from tfmigrate.project.syntax import check_compiles
from tfmigrate.project.text import Unreadable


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
    _update_requirements(plan)
    if project.settings.support:
        _require_support(plan, project.settings.support)
    elif not support_requirement.is_listed(project):
        _add_support(plan)
    plan.finish()
    return plan


def _convert(request: Request, workers: Workers = ALONE) -> Conversion:
    from tfmigrate.commands.convert.converter import convert  # The rules are slow to import.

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
        changes, findings = support.package_changes(
            project.root, home, imports, bool(plan.rewritten)
        )
        if any(finding.severity is Severity.ERROR for finding in findings):
            plan.block(plan.rewritten)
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


def _require_support(plan: Plan, requirement: str) -> None:
    """It goes into every list of requirements that serves code which imports it."""
    project, texts = plan.project, plan.configuration()
    sources = project.sources | plan.rewritten
    users = {path for path, source in sources.items() if uses(source.imports, SUPPORT_PACKAGE)}
    plan.changes += support.removal_changes(project.root, project.support_files)
    unserved, listing = set(users), set()
    for path, text in texts.items():
        served = {user for user in users if user.is_relative_to(requirements.scope_of(path))}
        if served and (listed := support_requirement.with_requirement(path, text, requirement)):
            plan.configure(path, listed)
            unserved -= served
            listing.add(path.parent if path.suffix not in (".txt", ".in") else None)
    for found in shipping.find_distributions(texts, sources):
        if shipping.ships_support(found):
            raise ToolError(
                f"{project.root / found.path} lists keras_support among its own packages. Take it "
                "off that list and run again. Nothing was written."
            )
        is_user = any(user.is_relative_to(found.path.parent) for user in users)
        if is_user and found.path.parent not in listing:
            message, remedy = "It does not require keras-support.", f"Add `{requirement}`."
            plan.findings.append(codes.SUPPORT_NOT_SHIPPED.at(found.path, 1, message, remedy))
    if unserved:
        path = ROOT / "requirements.txt"
        if (project.root / path).exists():  # It is locked by hashes, excluded or unreadable.
            raise ToolError(
                f"{project.root / path} cannot be extended. Add `{requirement}` to it and run "
                "again without --support. Nothing was written."
            )
        plan.changes.append(Change(path, None, f"{requirement}\n".encode()))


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
