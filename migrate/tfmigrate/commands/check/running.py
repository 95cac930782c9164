"""What `check` reports of a project, and the remedies that `--fix` applies."""

import dataclasses
from collections import defaultdict
from pathlib import PurePosixPath

from tfmigrate.base.findings import Finding, Severity
from tfmigrate.base.memory import collector_paused
from tfmigrate.base.processes import Workers
from tfmigrate.commands.check.cells import faults_under_magics
from tfmigrate.commands.check.fault import Fault
from tfmigrate.commands.check.ordering import UNSTABLE_ORDER
from tfmigrate.commands.check.survey import survey
from tfmigrate.commands.convert.planning import plan_conversion
from tfmigrate.project.files import write_atomically
from tfmigrate.project.loading import Project
from tfmigrate.project.plan import Plan
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings
from tfmigrate.project.silencing import without_silenced
from tfmigrate.project.splicing import Splice, splice

_SORTED_BY_CONVERT = "TFM507"
_MAY_NOT_OPEN = "TFM136"


@dataclasses.dataclass(frozen=True)
class Checker:
    overrides: Settings
    workers: Workers
    fix: bool
    faults_only: bool

    @collector_paused()
    def examine(self, target: Target) -> Plan:
        """What is left to report of a project. The plan's changes are the fixes, already made."""
        project, faults = self._open_faults(target)
        fixes = _plan_fixes(project, faults).changes if self.fix else []
        for change in fixes:
            assert change.new is not None
            write_atomically(target.root / change.path, change.new)
        if fixes:
            project, faults = self._open_faults(target)
        plan = Plan(project) if self.faults_only else plan_conversion(project, self.workers)
        if self.faults_only:
            plan.finish()
        plan = dataclasses.replace(plan, changes=fixes, rewritten={}, configured={})
        _add_faults(plan, [fault.finding for fault in faults])
        return plan

    def _open_faults(self, target: Target) -> tuple[Project, list[Fault]]:
        """Those in the named files that nothing silences."""
        project, found = survey(target, self.overrides, self.workers)
        found += faults_under_magics(project)
        faults = {fault.finding: fault for fault in found}
        wanted = (finding for finding in faults if target.includes(finding.path))
        return project, [faults[finding] for finding in without_silenced(wanted, project)]


def _add_faults(plan: Plan, faults: list[Finding]) -> None:
    """Of the conversion's findings, only those stay that would block it, or might."""
    # The converter also follows an order from an Estimator's input to its model.
    ordered = {fault.path for fault in faults if fault.code == UNSTABLE_ORDER.id}
    message = "This order differs between workers, and reaches the model's variables."
    unordered = (x for x in plan.findings if x.code == _SORTED_BY_CONVERT and x.path not in ordered)
    found = (UNSTABLE_ORDER.at(each.path, each.line, message) for each in unordered)
    faults = faults + without_silenced(found, plan.project)
    failing = {(fault.path, fault.line) for fault in faults if fault.severity is Severity.ERROR}
    blocking = [
        finding
        for finding in plan.findings
        if (finding.severity is Severity.ERROR or finding.code == _MAY_NOT_OPEN)
        and (finding.path, finding.line) not in failing
    ]
    plan.findings = sorted([*blocking, *faults], key=Finding.sort_key)
    if plan.entry_points:
        plan.block({fault.path for fault in faults if fault.severity is not Severity.NOTE})


def _plan_fixes(project: Project, faults: list[Fault]) -> Plan:
    edits: dict[PurePosixPath, list[Splice]] = defaultdict(list)
    for fix in dict.fromkeys(fault.fix for fault in faults):
        if fix and project.target.includes(fix.path) and not project.sources[fix.path].ported:
            edits[fix.path] += fix.edits
    plan = Plan(project)
    for path, splices in edits.items():
        plan.rewrite(path, splice(project.sources[path].text, splices))
    plan.finish()
    return plan
