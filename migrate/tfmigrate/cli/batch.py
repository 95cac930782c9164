"""`tfmigrate batch`"""

import dataclasses
import sys
from pathlib import Path

import click

from tfmigrate.cli import options
from tfmigrate.report.wording import printable

_POSITIVE = click.IntRange(min=1)


@click.command()
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--workdir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where clones, reports and the summary go. Default: MANIFEST's name plus .batch.",
)
@click.option("--jobs", type=_POSITIVE, help="Repositories at once. Default: one per core.")
@click.option(
    "--timeout", type=_POSITIVE, default=3600, show_default=True, help="Seconds for each."
)
@click.option("--memory", type=_POSITIVE, help="Megabytes for each. Default: half the machine's.")
@click.option("--push", is_flag=True, help="Push each branch to its repository's origin.")
@click.option("--pull-request", is_flag=True, help="Push, and open pull requests with `gh`.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
@options.support
def batch(
    manifest: Path,
    workdir: Path | None,
    jobs: int | None,
    timeout: int,
    memory: int | None,
    push: bool,
    pull_request: bool,
    scheduler: str | None,
    support: str | None,
) -> None:
    """Convert every repository in MANIFEST: a branch and a report each.

    MANIFEST is a list of paths and git URLs, one to a line, or TOML with [[repository]] tables.
    Run the same command again to resume, and to retry what failed.
    """
    import psutil

    from tfmigrate.commands.batch.manifest import read_manifest
    from tfmigrate.commands.batch.records import Job
    from tfmigrate.commands.batch.running import run_batch
    from tfmigrate.commands.batch.summary import DONE, STATES

    repositories = read_manifest(manifest)
    if support:
        repositories = [
            dataclasses.replace(each, options=each.options | {"support": support})
            for each in repositories
        ]
    workdir = (workdir or manifest.with_name(f"{manifest.name}.batch")).resolve()
    memory = memory or psutil.virtual_memory().total // 2**21
    planned = [
        Job(repository, str(workdir), push or pull_request, pull_request, timeout, memory)
        for repository in repositories
    ]
    tally = run_batch(
        planned, workdir, jobs, scheduler, say=lambda line: click.echo(printable(line), err=True)
    )
    click.echo(", ".join(f"{tally[state]} {state}" for state in STATES if tally[state]) + ".")
    click.echo(f"Summary: {workdir / 'summary.html'}")
    sys.exit(0 if tally.keys() <= set(DONE) else 1)
