"""The work of `tfmigrate convert`."""

import contextlib
import shlex
import sys
from pathlib import Path, PurePosixPath

import click

from tfmigrate.base.errors import ToolError
from tfmigrate.base.findings import Severity
from tfmigrate.base.processes import Workers
from tfmigrate.base.stack import with_deep_stack
from tfmigrate.commands.convert.planning import plan_conversion
from tfmigrate.project.files import copy_project
from tfmigrate.project.loading import load_project
from tfmigrate.project.locking import locked_targets
from tfmigrate.project.originals import Journal
from tfmigrate.project.plan import Plan
from tfmigrate.project.roots import Target, find_targets, relative, repository_top
from tfmigrate.project.settings import Settings
from tfmigrate.report import formats, history
from tfmigrate.report.model import Report, shown_prefix
from tfmigrate.report.patch import patch

_WORTH_A_WORD = 50  # Files, from which on a run takes long enough to wonder about.


def run(
    paths: tuple[Path, ...],
    diff: bool,
    check: bool,
    output: Path | None,
    jobs: int | None,
    source_version: str | None,
    support: str | None,
    format_name: str,
) -> None:
    preview = diff or check
    targets = find_targets(paths)
    with contextlib.ExitStack() as held:
        if output:
            _check_output(output, targets, preview)
            output.mkdir(parents=True, exist_ok=True)
            targets = held.enter_context(locked_targets(paths, output))
            _check_output(output, targets, preview)  # Another run may have filled it meanwhile.
        elif not preview:
            targets = held.enter_context(locked_targets(paths))
            for target in targets:
                if Journal(target.root).roll_back():
                    click.echo(f"Took back an interrupted run in {target.root}.", err=True)
        overrides = Settings(source_version=source_version, support=support)
        workers = Workers.for_terminal(jobs)
        plans = with_deep_stack(lambda: [_plan(target, overrides, workers) for target in targets])

        report = Report("convert", written=not preview)
        for plan in plans:
            root = output.resolve() if output else plan.project.root
            prefix = shown_prefix(root, alone=len(plans) == 1)
            if output:
                copy_project(plan.project.root, root)
            if diff:
                _print_patch(plan, prefix if len(plans) > 1 else PurePosixPath())
            if not preview:
                Journal(root).apply(plan.changes)
            report.add(plan, prefix)
            history.remember_conversion(report, plan, root, prefix)
            if format_name == "markdown":
                history.recall(report, root, prefix)
    pending = preview and any(plan.changes for plan in plans)
    if pending:
        options = ["--source-version", source_version] if source_version else []
        options += ["--support", support] if support else []
        report.next_step = shlex.join(["tfmigrate", "convert", *map(str, paths), *options])
    else:
        report.next_step = _next_step(report, plans[0], output or plans[0].project.root)
    click.echo(formats.render(report, format_name), nl=False, err=diff)
    sys.exit(1 if pending or report.of(Severity.ERROR) else 0)


def _plan(target: Target, overrides: Settings, workers: Workers) -> Plan:
    project = load_project(target, overrides, workers)
    if (files := sum(map(target.includes, project.sources))) >= _WORTH_A_WORD:
        click.echo(f"Converting {files:,} files in {target.root} ...", err=True)
    return plan_conversion(project, workers)


def _check_output(output: Path, targets: list[Target], preview: bool) -> None:
    if preview:
        raise click.UsageError("--diff and --check write nothing, so they take no --output.")
    if len(targets) > 1:
        raise click.UsageError("--output takes one project, and these paths lie in several.")
    if output.exists() and any(output.iterdir()):
        raise ToolError(f"{output} is not empty. Give --output a new or empty folder.")


def _print_patch(plan: Plan, prefix: PurePosixPath) -> None:
    """In a repository, `git apply` reads paths from its top, wherever it is run."""
    if top := repository_top(plan.project.root):
        prefix = relative(plan.project.root, top)
    for change in plan.changes:
        click.echo(patch(change, prefix, colour=sys.stdout.isatty()), nl=False)


def _next_step(report: Report, plan: Plan, root: Path) -> str:
    ready = [entry.path for entry in plan.entry_points if entry.clear and entry.trains]
    if ready and report.written:
        folder = shown_prefix(root.resolve(), alone=False)
        return shlex.join(["tfmigrate", "verify", str(folder), "--", str(ready[0])]) + " [ARGS]"
    if errors := report.of(Severity.ERROR):
        return f"tfmigrate explain {errors[0].finding.code}"
    return ""
