"""Makes the private clone in which one repository is converted."""

import shutil
from pathlib import Path, PurePosixPath

from tfmigrate.base.errors import ToolError
from tfmigrate.base.git import ask, commit, git
from tfmigrate.base.git_urls import Address
from tfmigrate.commands.batch.manifest import slug
from tfmigrate.commands.batch.records import Job, Record
from tfmigrate.project.discovery import submodules
from tfmigrate.project.files import copy_project
from tfmigrate.project.locking import locked

DEFAULT_BRANCH = "tfmigrate/keras3"


def check_out(job: Job, record: Record) -> None:
    """Leaves the clone on the new branch, and notes in `record` where that is to go."""
    repository, clone = job.repository, job.clone
    if clone.exists():
        shutil.rmtree(clone)
    origin, inner = _locate(job, record)
    address = Address.of(origin)
    if origin:
        options = ("--quiet", "--no-checkout", "--config", "core.autocrlf=false")
        git(job.folder, "clone", *options, "--", address.public, clone.name, address=address)
    else:
        _start_history(job)

    record.folder = "/".join(filter(None, [inner, repository.folder]))
    suffix = f"-{slug(record.folder)}" if record.folder else ""
    record.branch = repository.branch or DEFAULT_BRANCH + suffix
    ref = repository.ref or ask(clone, "branch", "--show-current") or "HEAD"
    if start := _commit_of(clone, f"refs/remotes/origin/{ref}"):
        record.base_branch = "" if ref == "HEAD" else ref
    elif not (start := _commit_of(clone, ref)):
        raise ToolError(f"The repository has no branch, tag or commit {ref!r}. Correct `ref`.")
    git(clone, "checkout", "--quiet", "--no-track", "-B", record.branch, start, address=address)
    root = (clone / record.folder).resolve()
    for submodule in submodules(clone):
        if PurePosixPath(record.folder).is_relative_to(submodule):
            raise ToolError(f"{submodule} is a submodule. Give its own repository as `source`.")
    if not root.is_dir() or not root.is_relative_to(clone.resolve()):
        raise ToolError(f"{ref} has no folder {record.folder!r}. Correct `folder`.")


def same_branch_if_any(job: Job, record: Record) -> str:
    """The commit to deliver. A branch that already holds just this is used; no other is moved."""
    made = _commit_of(job.clone, "HEAD")
    existing = _commit_of(job.clone, f"refs/remotes/origin/{record.branch}")
    if not existing:
        return made
    describe = ("log", "--format=%T", f"^{record.base}")
    lacks_base = git(job.clone, "rev-list", "-1", record.base, f"^{existing}")
    if lacks_base or git(job.clone, *describe, existing) != git(job.clone, *describe, made):
        raise ToolError(
            f"The branch {record.branch} exists, with other contents. "
            "Delete it, or name another `branch` in the manifest."
        )
    git(job.clone, "reset", "--quiet", "--soft", existing)
    return existing


def _locate(job: Job, record: Record) -> tuple[str, str]:
    """What to clone, if anything, and where the named folder lies within it."""
    source = job.repository.source
    if job.repository.is_url:
        return source, ""
    path = Path(source)
    if not path.is_dir():
        raise ToolError(f"{source} is no folder. Give a folder or a git URL.")
    if ask(path, "rev-parse", "--is-bare-repository") == "true":
        return source, ""
    if not ask(path, "ls-tree", "HEAD"):
        return "", ""
    record.work_tree = git(path, "rev-parse", "--show-toplevel")
    return record.work_tree, git(path, "rev-parse", "--show-prefix").rstrip("/")


def _start_history(job: Job) -> None:
    """A folder that git does not track gets a repository of its own, in the work folder."""
    source = Path(job.repository.source)
    if job.folder.is_relative_to(source):
        raise ToolError(f"{source} holds the work folder. Give --workdir a place outside it.")
    with locked(source):
        copy_project(source, job.clone)
    git(job.clone, "init", "--quiet", "--initial-branch=main")
    git(job.clone, "config", "core.autocrlf", "false")
    git(job.clone, "add", "--all")
    commit(job.clone, "Add the original files")


def _commit_of(clone: Path, name: str) -> str:
    return ask(clone, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
