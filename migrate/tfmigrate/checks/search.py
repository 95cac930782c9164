"""Runs every check on each program."""

import re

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
from tfmigrate.findings import Code, Severity
from tfmigrate.memory import collector_paused
from tfmigrate.project.grouping import split
from tfmigrate.workers import ALONE, Progress, Workers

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


# Every fault starts at one of these: a strategy, an aggregation, a set or a listing.
_WORDS = (
    *(".distribute", "_distribute", "distribute_", "trateg", ".scope()", "experimental_run_v2"),
    *("aggregation", "frozenset(", ".union(", ".intersection(", "difference("),
    *("glob(", "glob as", "Glob(", "listdir", "ListDirectory", "iterdir", "scandir", "walk("),
)
_SETS = (
    re.compile(r"set\((?<!\wset\()"),
    re.compile(r"\.keys\(\)\s*[-&|]|\.items\(\)\s*[-&|]"),
    re.compile(r" [-&|] [\w.]+\.keys\(\)"),
    # An opening brace that starts neither a dict nor a single item, as the field of a format is.
    re.compile(
        r"""\{(?!\s*(?:\*\*|(?:"[^"\n]*"|'[^'\n]*'|[\w.]*)\s*:)|(?:(?! for )[^,*{}\n])*\})"""
    ),
)


def may_start_a_fault(text: str) -> bool:
    return any(word in text for word in _WORDS) or any(each.search(text) for each in _SETS)


def find_faults(request: Request, workers: Workers = ALONE) -> list[Fault]:
    programs = split(request)
    sizes = [sum(map(len, program.sources.values())) for program in programs]
    return [x for found in workers.map("Searching", _faults_in, programs, sizes) for x in found]


@collector_paused()
def _faults_in(request: Request, progress: Progress) -> list[Fault]:
    modules = {path: Module(path, text) for path, text in sorted(request.sources.items())}
    program = Program(modules, request.root_name, request.pinned_version)
    faults: list[Fault] = []
    for done, check in enumerate(CHECKS, 1):
        try:
            faults += check(program)
        except Exception as error:  # The other checks, and the other programs, still count.
            message = f"The check `{check.__name__}` failed on this file's program: {error!r}"
            faults.append(Fault(CHECK_FAILED.at(min(modules), 1, message)))
        progress(done / len(CHECKS))
    program.discard()
    # Two ways to one fault may word it differently.
    by_place = {(x.finding.path, x.finding.line, x.finding.code): x for x in reversed(faults)}
    return list(by_place.values())
