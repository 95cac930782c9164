"""`tfmigrate check`"""

import dataclasses
import shlex
import sys
from pathlib import Path

import click

from tfmigrate.checks.running import plan_check, plan_fixes
from tfmigrate.cli import options
from tfmigrate.findings import Severity
from tfmigrate.project.files import write_atomically
from tfmigrate.project.loading import load_project
from tfmigrate.project.planning import Plan
from tfmigrate.project.roots import Target, find_targets
from tfmigrate.project.settings import Settings
from tfmigrate.project.syntax import with_deep_stack
from tfmigrate.report import formats
from tfmigrate.report.model import Report, shown_prefix


@click.command()
@options.paths
@click.option("--fix", is_flag=True, help="Apply the remedies that are mechanical and safe.")
@click.option(
    "--faults-only",
    is_flag=True,
    help="Skip what would block a conversion, which takes far longer.",
)
@options.source_version
@options.format_name
def check(
    paths: tuple[Path, ...],
    fix: bool,
    faults_only: bool,
    source_version: str | None,
    format_name: str,
) -> None:
    """Find what would block a conversion, and distribution faults in any TensorFlow code.

    It does not need TensorFlow, runs none of your code, and writes only with --fix.
    """
    targets, overrides = find_targets(paths), Settings(source_version=source_version)
    report = Report("check", written=fix)

    def examine(target: Target) -> Plan:
        fixes = plan_fixes(load_project(target, overrides)).changes if fix else []
        for change in fixes:
            write_atomically(target.root / change.path, change.new)
        plan = plan_check(load_project(target, overrides), faults_only)
        if plan.conversion.changed:
            report.next_step = shlex.join(["tfmigrate", "convert", *map(str, paths), "--diff"])
        return dataclasses.replace(plan, changes=fixes)

    for plan in with_deep_stack(lambda: list(map(examine, targets))):
        report.add(plan, shown_prefix(plan.project.root, alone=len(targets) == 1))
    if worst := report.of(Severity.ERROR) or report.of(Severity.WARNING):
        report.next_step = f"tfmigrate explain {worst[0].finding.code}"
    click.echo(formats.render(report, format_name), nl=False)
    sys.exit(1 if report.of(Severity.ERROR) else 0)
