"""What `check` reports of a project, and the remedies that `--fix` applies."""

import dataclasses
from collections import defaultdict
from pathlib import PurePosixPath

from tfmigrate.checks.fault import Fault
from tfmigrate.checks.search import find_faults
from tfmigrate.findings import Finding, Severity
from tfmigrate.project.loading import Project
from tfmigrate.project.planning import Plan, plan_conversion, request_for
from tfmigrate.project.silencing import without_silenced
from tfmigrate.project.splicing import Splice, splice


def plan_check(project: Project, faults_only: bool = False) -> Plan:
    """The faults, and what would block a conversion. The plan changes nothing."""
    faults = [fault.finding for fault in open_faults(project)]
    if faults_only:
        plan = Plan(project)
        plan.finish()
    else:
        plan = plan_conversion(project)
    plan = dataclasses.replace(plan, changes=[], rewritten={}, configured={})
    failing = {(fault.path, fault.line) for fault in faults if fault.severity is Severity.ERROR}
    blocking = [
        finding
        for finding in plan.findings
        if finding.severity is Severity.ERROR and (finding.path, finding.line) not in failing
    ]
    plan.findings = sorted([*blocking, *faults], key=Finding.sort_key)
    if plan.entry_points:
        plan.block({fault.path for fault in faults if fault.severity is not Severity.NOTE})
    return plan


def plan_fixes(project: Project) -> Plan:
    edits: dict[PurePosixPath, list[Splice]] = defaultdict(list)
    for fix in dict.fromkeys(fault.fix for fault in open_faults(project)):
        if fix and project.target.includes(fix.path) and not project.sources[fix.path].ported:
            edits[fix.path] += fix.edits
    plan = Plan(project)
    for path, splices in edits.items():
        plan.rewrite(path, splice(project.sources[path].text, splices))
    plan.finish()
    return plan


def open_faults(project: Project) -> list[Fault]:
    """Those in the named files that nothing silences."""
    request = request_for(project)
    groups = project.import_graph().groups(request.sources)
    programs = [
        dataclasses.replace(request, sources={path: request.sources[path] for path in group})
        for group in groups
    ]
    faults = {fault.finding: fault for fault in find_faults(programs)}
    wanted = (finding for finding in faults if project.target.includes(finding.path))
    return [faults[finding] for finding in without_silenced(wanted, project)]
