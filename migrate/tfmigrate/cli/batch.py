"""`tfmigrate batch`"""

import contextlib
import os
import sys
from collections import Counter
from pathlib import Path

import click
import psutil
from filelock import FileLock, Timeout

from tfmigrate.batch import scheduling
from tfmigrate.batch.manifest import read_manifest
from tfmigrate.batch.records import Job, Record
from tfmigrate.batch.summary import DONE, STATES, state_of, write_summary
from tfmigrate.errors import ToolError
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
def batch(
    manifest: Path,
    workdir: Path | None,
    jobs: int | None,
    timeout: int,
    memory: int | None,
    push: bool,
    pull_request: bool,
    scheduler: str | None,
) -> None:
    """Convert every repository in MANIFEST: a branch, a commit and a report each.

    MANIFEST is a list of paths and git URLs, one to a line, or TOML with [[repository]] tables.
    Run the same command again to resume, and to retry what failed.
    """
    repositories = read_manifest(manifest)
    workdir = (workdir or manifest.with_name(f"{manifest.name}.batch")).resolve()
    memory = memory or psutil.virtual_memory().total // 2**21
    planned = [
        Job(repository, str(workdir), push or pull_request, pull_request, timeout, memory)
        for repository in repositories
    ]
    if not workdir.exists():
        workdir.mkdir(parents=True)
        (workdir / ".gitignore").write_text("*\n")
    try:
        with FileLock(workdir / "lock", timeout=0):
            results = _run(planned, workdir, jobs or os.cpu_count() or 1, scheduler)
    except Timeout:
        raise ToolError(f"Another batch is working in {workdir}. Wait for it to end.") from None

    tally = Counter(state_of(job, record) for job, record in results)
    click.echo(", ".join(f"{tally[state]} {state}" for state in STATES if tally[state]) + ".")
    click.echo(f"Summary: {workdir / 'summary.html'}")
    sys.exit(0 if tally.keys() <= set(DONE) else 1)


def _run(
    planned: list[Job], workdir: Path, at_once: int, scheduler: str | None
) -> list[tuple[Job, Record]]:
    results = {job.repository.key: (job, job.load()) for job in planned}
    waiting = [job for job, record in results.values() if not job.is_done(record)]
    done = len(planned) - len(waiting)
    click.echo(f"{len(waiting)} to do, {done} done already.", err=True)
    write_summary(workdir, list(results.values()))
    if scheduler:
        ended = scheduling.run_on_cluster(waiting, scheduler)
    else:
        ended = scheduling.run_locally(waiting, at_once)
    with contextlib.closing(ended):
        for number, (job, record) in enumerate(ended, done + 1):
            results[job.repository.key] = job, record
            write_summary(workdir, list(results.values()))
            details = record.failure or (record.parity and f"parity {record.parity}")
            outcome = state_of(job, record) + (f" ({details})" if details else "")
            line = f"[{number}/{len(planned)}] {job.repository.label}: {outcome}"
            click.echo(printable(line), err=True)
    return list(results.values())
