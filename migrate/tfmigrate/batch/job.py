"""The steps for one repository. This module is run as a process of its own, with a job on stdin."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path, PurePosixPath

import psutil
from filelock import FileLock

from tfmigrate.batch.checkout import check_out, commit_once
from tfmigrate.batch.git import ask, git, run
from tfmigrate.batch.manifest import without_secrets
from tfmigrate.batch.records import Job, Record
from tfmigrate.batch.supervision import kill_tree
from tfmigrate.errors import ToolError
from tfmigrate.findings import CODES
from tfmigrate.project.files import write_atomically
from tfmigrate.project.loading import load_project
from tfmigrate.project.originals import Journal
from tfmigrate.project.planning import plan_conversion
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import parse_settings
from tfmigrate.project.syntax import with_deep_stack
from tfmigrate.report import data, markdown, wording
from tfmigrate.report.history import verdict_sentence
from tfmigrate.report.model import Report

_TITLE = "Convert to Keras 3"
_VERIFY = [sys.executable, "-m", "tfmigrate", "verify"]
_VERDICTS = {0: "passed", 1: "failed"}


def take_steps(job: Job) -> None:
    record = job.load()
    record.failure = ""
    try:
        for step in (_convert, _deliver, _verify, _push, _open_pull_request):
            step(job, record)
            _write_description(job, record)
            job.save(record)
    except (ToolError, OSError) as error:
        record.failure = without_secrets(str(error))
        job.save(record)


def _convert(job: Job, record: Record) -> None:
    if record.report is not None:
        return
    check_out(job, record)
    root = (job.clone / record.folder).resolve()
    settings = parse_settings(job.repository.options, root)
    plan = with_deep_stack(lambda: plan_conversion(load_project(Target(root), settings)))
    Journal(root).apply(plan.changes)
    report = Report("convert", written=True)
    report.add(plan, PurePosixPath(record.folder))
    if plan.changes:
        paths = b"\0".join(os.fsencode(change.path) for change in plan.changes)
        git(root, "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=paths)
        body = f"Current TensorFlow cannot run the old code. {wording.headline(report)}"
        record.commit = commit_once(job, record, f"{_TITLE}\n\n{body}")
    record.titles = {item.finding.code: CODES[item.finding.code].title for item in report.items}
    record.description = markdown.render(report)
    record.report = data.as_data(report)


def _deliver(job: Job, record: Record) -> None:
    """A repository on this machine gains the branch. Nothing else in it changes."""
    if record.commit and record.work_tree and not record.delivered:
        _send_branch(job, record, record.work_tree)
    record.delivered = True


def _verify(job: Job, record: Record) -> None:
    arguments = job.repository.verify
    if record.verified == arguments:
        return
    record.parity = record.parity_details = ""
    if arguments and record.commit:
        command = [*_VERIFY, str(job.clone / record.folder), *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        if done.returncode not in _VERDICTS:
            raise ToolError(f"`verify` could not run (exit status {done.returncode}); see the log.")
        record.parity = _VERDICTS[done.returncode]
        record.parity_details = done.stdout.decode(errors="replace")[-20_000:]
    record.verified = arguments


def _push(job: Job, record: Record) -> None:
    if job.push and record.commit and not record.pushed:
        _send_branch(job, record, _remote(job, record))
        record.pushed = True


def _open_pull_request(job: Job, record: Record) -> None:
    if not (job.pull_request and record.commit) or record.pull_request:
        return
    # `gh` finds the project on GitHub through the clone's remote.
    git(job.clone, "remote", "set-url", "origin", _remote(job, record))
    head = ("--head", record.branch)
    listing = ("--state", "open", "--json", "url", "--jq", ".[].url")
    # A run that was killed may have opened it, and had no time to say so.
    url = run(job.clone, "gh", "pr", "list", *head, *listing)
    if not url:
        base = ("--base", record.base_branch) if record.base_branch else ()
        text = ("--title", _TITLE, "--body-file", str(job.folder / "report.md"))
        url = run(job.clone, "gh", "pr", "create", *head, *base, *text)
    record.pull_request = url.rpartition("\n")[2] or "opened"


def _remote(job: Job, record: Record) -> str:
    asked = Path(record.work_tree) if record.work_tree else job.clone
    url = ask(asked, "remote", "get-url", "--push", "origin")
    if not url:
        raise ToolError("There is no remote `origin` to push to. Add one, or leave out --push.")
    is_path = not re.match(r"[^/]+:", url)
    return str(asked / url) if is_path else url


def _send_branch(job: Job, record: Record, destination: str) -> None:
    """The empty lease lets git create the branch, but never move one."""
    name = f"refs/heads/{record.branch}"
    if git(job.clone, "ls-remote", "--", destination, name).startswith(record.commit):
        return
    options = ("--quiet", f"--force-with-lease={name}:")
    git(job.clone, "push", *options, "--", destination, f"{record.commit}:{name}")


def _write_description(job: Job, record: Record) -> None:
    page = record.description
    if record.parity:
        program = record.verified[record.verified.index("--") + 1 :]
        verdict = verdict_sentence(record.parity, program)
        page = markdown.with_parity(page, verdict, record.parity_details)
    write_atomically(job.folder / "report.md", page.encode(errors="backslashreplace"))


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
