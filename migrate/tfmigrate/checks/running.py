"""Runs every check on a project, and applies the remedies that are mechanical."""

import dataclasses
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, module_of
from tfmigrate.analysis.project import Project as Index
from tfmigrate.checks import datasets, losses, ordering, saving, scopes, steps, variables
from tfmigrate.checks.program import Fault, Program
from tfmigrate.conversion import Request
from tfmigrate.editing.apply import apply_edits
from tfmigrate.editing.editor import Editor
from tfmigrate.findings import Finding, Severity
from tfmigrate.project.loading import Project
from tfmigrate.project.planning import Plan, plan_conversion, request_for
from tfmigrate.project.silencing import without_silenced

CHECKS = (
    ordering.unstable_order,
    ordering.role_variable,
    steps.not_under_run,
    steps.removed_run,
    steps.nested_function,
    steps.stock_fit,
    scopes.outside_scope,
    scopes.scope_in_step,
    datasets.not_distributed,
    datasets.wrong_batch_size,
    datasets.read_past_the_end,
    datasets.short_last_batch,
    losses.badly_scaled,
    variables.sparse_lookup,
    variables.integer_mean,
    saving.saved_concrete_function,
)


def find_faults(request: Request) -> list[Fault]:
    modules = {path: Module(path, text) for path, text in sorted(request.sources.items())}
    program = Program(Index(modules, request.root_name), request.pinned_version)
    faults = (fault for check in CHECKS for fault in check(program))
    return list({(fault.code, fault.node): fault for fault in faults}.values())


def plan_check(project: Project) -> Plan:
    """The faults, and what would block a conversion. The plan changes nothing."""
    plan = dataclasses.replace(plan_conversion(project), changes=[], rewritten={}, configured={})
    faults = [fault.finding() for fault in _open_faults(project)]
    failing = {(fault.path, fault.line) for fault in faults if fault.severity is Severity.ERROR}
    blocking = [
        finding
        for finding in plan.findings
        if finding.severity is Severity.ERROR and (finding.path, finding.line) not in failing
    ]
    plan.findings = sorted([*blocking, *faults], key=Finding.sort_key)
    plan.block({fault.path for fault in faults if fault.severity is not Severity.NOTE})
    return plan


def plan_fixes(project: Project) -> Plan:
    editors: dict[PurePosixPath, Editor] = {}
    for fix in {fault.fix.node: fault.fix for fault in _open_faults(project) if fault.fix}.values():
        module = module_of(fix.node)
        if project.target.includes(module.path) and not project.sources[module.path].ported:
            fix.apply(editors.setdefault(module.path, Editor(module)))
    plan = Plan(project)
    for path, editor in editors.items():
        plan.rewrite(path, apply_edits(editor).text)
    plan.finish()
    return plan


def _open_faults(project: Project) -> list[Fault]:
    faults = {fault.finding(): fault for fault in find_faults(request_for(project))}
    wanted = (finding for finding in faults if project.target.includes(finding.path))
    return [faults[finding] for finding in without_silenced(wanted, project)]
