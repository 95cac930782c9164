"""Takes a manifest's jobs to their end, and keeps the summary current meanwhile."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.batch import scheduling
from tfmigrate.commands.batch.records import Job, Record
from tfmigrate.commands.batch.summary import not_read, state_of, write_summary
from tfmigrate.commands.batch.upgrading import upgrade_folder


def run_batch(
    planned: Sequence[Job],
    workdir: Path,
    at_once: int | None,
    scheduler: str | None,
    say: Callable[[str], None],
) -> Counter[str]:
    """How many repositories end in each state."""
    if not workdir.exists():
        workdir.mkdir(parents=True)
        (workdir / ".gitignore").write_text("*\n")
    with _locked(workdir):
        for job in planned:
            upgrade_folder(job)
        results: dict[str, tuple[Job, Record]] = {x.repository.key: (x, x.load()) for x in planned}
        waiting = [job for job, record in results.values() if not job.is_done(record)]
        done = len(planned) - len(waiting)
        say(f"{len(waiting)} to do, {done} done already.")
        write_summary(workdir, list(results.values()))
        if scheduler:
            ended = scheduling.run_on_cluster(waiting, scheduler)
        else:
            ended = scheduling.run_locally(waiting, at_once or os.cpu_count() or 1)
        with contextlib.closing(ended):
            for number, (job, record) in enumerate(ended, done + 1):
                results[job.repository.key] = job, record
                write_summary(workdir, list(results.values()))
                say(f"[{number}/{len(planned)}] {_outcome(job, record)}")
    return Counter(state_of(job, record) for job, record in results.values())


def _locked(workdir: Path) -> contextlib.AbstractContextManager[object]:
    try:
        return FileLock(workdir / "lock").acquire(timeout=0)
    except Timeout:
        raise ToolError(f"Another batch is working in {workdir}. Wait for it to end.") from None


def _outcome(job: Job, record: Record) -> str:
    unread = ", ".join(not_read(record))
    parts = (record.parity and f"verify: {record.parity}", unread and f"not read: {unread}")
    details = f"{record.failure} {record.cause}".strip() or "; ".join(filter(None, parts))
    return f"{job.repository.label}: {state_of(job, record)}" + (f" ({details})" if details else "")
