"""`tfmigrate check`"""

import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from tfmigrate.cli import options


@click.command()
@options.paths
@click.option("--fix", is_flag=True, help="Apply the remedies that are mechanical and safe.")
@click.option(
    "--faults-only", is_flag=True, help="Skip what would block a conversion, which takes longer."
)
@options.jobs
@options.source_version
@options.format_name
def check(
    paths: tuple[Path, ...],
    fix: bool,
    faults_only: bool,
    jobs: int | None,
    source_version: str | None,
    format_name: str,
) -> None:
    """Find what would block a conversion, and distribution faults in any TensorFlow code.

    It does not need TensorFlow, runs none of your code, and writes only with --fix.
    """
    from tfmigrate.base.findings import Severity
    from tfmigrate.base.processes import Workers
    from tfmigrate.base.stack import with_deep_stack
    from tfmigrate.commands.check.running import Checker
    from tfmigrate.project.locking import locked_targets
    from tfmigrate.project.roots import find_targets
    from tfmigrate.project.settings import Settings
    from tfmigrate.report import formats
    from tfmigrate.report.model import Report, shown_prefix

    settings = Settings(source_version=source_version)
    checker = Checker(settings, Workers.for_terminal(jobs), fix, faults_only)
    report = Report("check", written=fix)
    with locked_targets(paths) if fix else nullcontext(find_targets(paths)) as targets:
        plans = with_deep_stack(lambda: list(map(checker.examine, targets)))
    for plan in plans:
        report.add(plan, shown_prefix(plan.project.root, alone=len(targets) == 1))
        if plan.conversion.changed:
            report.next_step = shlex.join(["tfmigrate", "convert", *map(str, paths), "--diff"])
    if worst := report.of(Severity.ERROR) or report.of(Severity.WARNING):
        report.next_step = f"tfmigrate explain {worst[0].finding.code}"
    click.echo(formats.render(report, format_name), nl=False)
    sys.exit(1 if report.of(Severity.ERROR) else 0)
