"""The steps for one repository. This module is run as a process of its own, with a job on stdin."""

import os
import subprocess
import sys
import threading
from pathlib import Path, PurePosixPath

import psutil
from filelock import FileLock

from tfmigrate.base.errors import ToolError
from tfmigrate.base.findings import CODES
from tfmigrate.base.git import CommandFailed, commit, git, run
from tfmigrate.base.git_urls import Address
from tfmigrate.base.stack import with_deep_stack
from tfmigrate.commands.batch.checkout import check_out, same_branch_if_any
from tfmigrate.commands.batch.records import Job, Record, program_in
from tfmigrate.commands.batch.remotes import remote_of, require_published_base, send_branch
from tfmigrate.commands.batch.supervision import kill_tree
from tfmigrate.commands.convert.planning import plan_conversion
from tfmigrate.project import is_support
from tfmigrate.project.files import read_if_present
from tfmigrate.project.loading import load_project
from tfmigrate.project.locking import locked
from tfmigrate.project.originals import Journal
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import parse_settings
from tfmigrate.report import data, markdown, wording
from tfmigrate.report.model import Report

_TITLE = "Convert to Keras 3"
_SUPPORT_MESSAGE = (
    "Copy keras_support\n\nThe converted code imports it. tfmigrate generated these files."
)
_VERIFY = [sys.executable, "-m", "tfmigrate", "verify"]
_VERDICTS = {0: "passed", 1: "failed"}


def take_steps(job: Job) -> None:
    record = job.load()
    record.failure = record.cause = ""
    try:
        for step in (_convert, _deliver, _verify, _push, _open_pull_request):
            step(job, record)
            job.write_description(record)
            job.save(record)
    except (ToolError, OSError) as error:
        record.failure = str(error)
        if isinstance(error, CommandFailed):
            record.cause = error.cause
            print(error.cause, file=sys.stderr)
        job.save(record)


def _convert(job: Job, record: Record) -> None:
    if record.report is not None:
        return
    check_out(job, record)
    with locked(job.clone):
        _convert_and_commit(job, record)


def _convert_and_commit(job: Job, record: Record) -> None:
    root = (job.clone / record.folder).resolve()
    settings = parse_settings(job.repository.options, root)
    plan = with_deep_stack(lambda: plan_conversion(load_project(Target(root), settings)))
    Journal(root).apply(plan.changes)
    report = Report("convert", written=True)
    report.add(plan, PurePosixPath(record.folder))
    if plan.changes:
        # The copy goes first and by itself, so that the second commit holds what needs a review.
        record.base = git(root, "rev-parse", "HEAD")
        text = f"{_TITLE}\n\nCurrent TensorFlow cannot run the old code. {wording.headline(report)}"
        _commit(root, [x.path for x in plan.changes if is_support(x.path)], _SUPPORT_MESSAGE)
        _commit(root, [x.path for x in plan.changes if not is_support(x.path)], text)
        record.commit = same_branch_if_any(job, record)
    record.titles = {item.finding.code: CODES[item.finding.code].title for item in report.items}
    record.description = markdown.render(report)
    record.report = data.as_data(report)


def _commit(root: Path, paths: list[PurePosixPath], message: str) -> None:
    if paths:
        listed = b"\0".join(map(os.fsencode, paths))
        git(root, "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed)
        commit(root, message)


def _deliver(job: Job, record: Record) -> None:
    """A repository on this machine gains the branch. Nothing else in it changes."""
    if record.commit and record.work_tree and not record.delivered:
        send_branch(job, record, Address.of(record.work_tree))
    record.delivered = True


def _verify(job: Job, record: Record) -> None:
    arguments = job.repository.verify
    if record.is_verified(arguments):
        return
    record.set_parity([])
    parity, page = "", b""
    if arguments and record.commit:
        # What it prints goes to the log. Only its Markdown report is fit to be published.
        report = job.folder / "parity.md"
        report.unlink(missing_ok=True)
        command = [*_VERIFY, str(job.clone / record.folder), "--report", str(report), *arguments]
        status = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
        if status not in _VERDICTS:
            raise ToolError(f"`verify` could not run (exit status {status}); see the log.")
        parity, page = _VERDICTS[status], read_if_present(report) or b""
        if not status and not program_in(arguments):
            parity = "no-new-failure"  # No numbers were compared.
    record.set_parity(arguments, parity, page.decode())


def _push(job: Job, record: Record) -> None:
    if job.push and record.commit and not record.pushed:
        remote = remote_of(job, record)
        require_published_base(job, record, remote)
        send_branch(job, record, remote)
        record.pushed = True


def _open_pull_request(job: Job, record: Record) -> None:
    if not (job.pull_request and record.commit) or record.pull_request:
        return
    # `gh` finds the project on GitHub through the clone's remote.
    git(job.clone, "remote", "set-url", "origin", remote_of(job, record).public)
    head = ("--head", record.branch)
    listing = ("--state", "open", "--json", "url", "--jq", ".[].url")
    # A run that was killed may have opened it, and had no time to say so.
    url = run(job.clone, "gh", "pr", "list", *head, *listing)
    if not url:
        base = ("--base", record.base_branch) if record.base_branch else ()
        text = ("--title", _TITLE, "--body-file", str(job.folder / "report.md"))
        url = run(job.clone, "gh", "pr", "create", *head, *base, *text)
    record.pull_request = url.rpartition("\n")[2] or "opened"


def _end_with_the_supervisor() -> None:
    """Its end of stdin closes however it dies, and nothing must work on after that."""
    os.read(sys.stdin.fileno(), 1)
    kill_tree(psutil.Process())


def main() -> None:
    job = Job.from_json(sys.stdin.readline())
    threading.Thread(target=_end_with_the_supervisor, daemon=True).start()
    with FileLock(job.folder / "lock"):
        take_steps(job)


if __name__ == "__main__":
    main()
