"""Runs every check on one program."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module
from tfmigrate.base.conversion import Request
from tfmigrate.base.findings import Code, Severity
from tfmigrate.base.processes import Progress, no_progress
from tfmigrate.commands.check import (
    branches,
    datasets,
    endings,
    losses,
    ordering,
    roles,
    saving,
    scopes,
    starting,
    steps,
    variables,
)
from tfmigrate.commands.check.fault import Fault
from tfmigrate.commands.check.program import Program
from tfmigrate.project import syntax

CHECK_FAILED = Code(
    "TFM900",
    Severity.WARNING,
    "A check failed",
    "A fault in tfmigrate stopped one check on one program, so its findings there are missing.",
    "Please report it, with the program attached.",
)
CHECKS = (
    ordering.unstable_order,
    roles.role_variable,
    steps.not_under_run,
    steps.removed_run,
    steps.nested_function,
    steps.stock_fit,
    starting.op_before_strategy,
    branches.collective_in_branch,
    scopes.outside_scope,
    scopes.scope_in_step,
    datasets.not_distributed,
    datasets.wrong_batch_size,
    endings.uneven_workers,
    endings.read_past_the_end,
    endings.short_last_batch,
    losses.badly_scaled,
    variables.sparse_lookup,
    variables.integer_mean,
    saving.saved_concrete_function,
)


def faults_in(
    request: Request,
    indexed: Mapping[PurePosixPath, Module],
    progress: Progress = no_progress,
    frees: bool = True,
) -> list[Fault]:
    """`indexed` has the files at hand. A process that is about to end need not free the index."""
    modules = {
        path: indexed.get(path) or Module(path, text, tree=syntax.parse(text))
        for path, text in request.sources.items()
    }
    program = Program(modules, request.root_name, request.pinned_version)
    faults: list[Fault] = []
    for done, check in enumerate(CHECKS, 1):
        try:
            faults += check(program)
        except Exception as error:  # The other checks, and the other programs, still count.
            message = f"The check `{check.__name__}` failed on this file's program: {error!r}"
            faults.append(Fault(CHECK_FAILED.at(min(modules), 1, message)))
        progress(done / len(CHECKS))
    if frees:
        program.discard()
    # Two ways to one fault may word it differently.
    by_place = {(x.finding.path, x.finding.line, x.finding.code): x for x in reversed(faults)}
    return list(by_place.values())
