"""Runs every check on each program."""

import gc
from collections.abc import Sequence

from tfmigrate.analysis.modules import Module
from tfmigrate.checks import (
    datasets,
    endings,
    losses,
    ordering,
    roles,
    saving,
    scopes,
    steps,
    variables,
)
from tfmigrate.checks.fault import Fault
from tfmigrate.checks.program import Program
from tfmigrate.conversion import Request

CHECKS = (
    ordering.unstable_order,
    roles.role_variable,
    steps.not_under_run,
    steps.removed_run,
    steps.nested_function,
    steps.stock_fit,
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


def find_faults(programs: Sequence[Request]) -> list[Fault]:
    gc.disable()
    return [fault for program in programs for fault in _faults_in(program)]


def _faults_in(request: Request) -> list[Fault]:
    modules = {path: Module(path, text) for path, text in sorted(request.sources.items())}
    program = Program(modules, request.root_name, request.pinned_version)
    faults = [fault for check in CHECKS for fault in check(program)]
    # Two ways to one fault may word it differently.
    by_place = {(x.finding.path, x.finding.line, x.finding.code): x for x in reversed(faults)}
    return list(by_place.values())
