"""Sends the branch elsewhere, and with it no commit but ours."""

import re
from pathlib import Path

from tfmigrate.base.errors import ToolError
from tfmigrate.base.git import ask, git
from tfmigrate.base.git_urls import Address
from tfmigrate.commands.batch.records import Job, Record

_SEEN = "refs/tfmigrate/remote"


def remote_of(job: Job, record: Record) -> Address:
    if job.repository.is_url:
        return job.repository.address
    asked = Path(record.work_tree) if record.work_tree else job.clone
    url = ask(asked, "remote", "get-url", "--push", "origin")
    if not url:
        raise ToolError("There is no remote `origin` to push to. Add one, or leave out --push.")
    is_path = not re.match(r"[^/]+:", url)
    return Address.of(str(asked / url) if is_path else url)


def require_published_base(job: Job, record: Record, remote: Address) -> None:
    """A push sends every commit below the branch that the remote lacks."""
    options = ("-q", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    refs = (f"+refs/{kind}/*:{_SEEN}/{kind}/*" for kind in ("heads", "tags"))
    git(job.clone, "fetch", *options, "--", remote.public, *refs, address=remote)
    base = record.base or f"{record.commit}^"
    if unpushed := git(job.clone, "rev-list", base, "--not", f"--glob={_SEEN}/*").split():
        raise ToolError(
            f"Nothing was pushed: the branch starts from {unpushed[0][:8]}, which is not on the "
            f"remote, so it would publish commits that are not tfmigrate's ({len(unpushed)}). Push "
            f"them yourself and run again. Or delete the branch {record.branch}, and set `ref` to "
            "a commit that the remote has."
        )


def send_branch(job: Job, record: Record, destination: Address) -> None:
    """The empty lease lets git create the branch, but never move one."""
    name, url = f"refs/heads/{record.branch}", destination.public
    if git(job.clone, "ls-remote", "--", url, name, address=destination).startswith(record.commit):
        return
    # The user's settings may ask for tags and submodules to go along.
    only_ours = ("--no-follow-tags", "--no-recurse-submodules")
    options = ("--quiet", f"--force-with-lease={name}:", *only_ours)
    git(job.clone, "push", *options, "--", url, f"{record.commit}:{name}", address=destination)
