"""Brings a repository's folder from version 1, which kept secrets, up to date."""

import json
import re
from pathlib import Path

from tfmigrate.base.git import ask
from tfmigrate.base.git_urls import Address
from tfmigrate.commands.batch.manifest import slug
from tfmigrate.commands.batch.records import Job
from tfmigrate.project.files import digest, read_if_present, write_atomically


def upgrade_folder(job: Job) -> None:
    """The record is saved last, so an upgrade that is interrupted is made again."""
    old_folder = Path(job.workdir, _first_key(job))
    if old_folder.is_dir() and not job.folder.exists():
        old_folder.rename(job.folder)
    try:
        stored = json.loads(read_if_present(job.folder / "record.json") or "{}")
    except ValueError:
        return
    if not isinstance(stored, dict) or stored.get("version") != 1:
        return
    if (job.clone / ".git").is_dir():
        _forget_credentials(job.clone)
    with (job.folder / "log.txt").open("a", errors="backslashreplace") as log:
        log.write(stored.get("parity_details", ""))
    record = job.load()
    job.write_description(record)
    job.save(record)


def _first_key(job: Job) -> str:
    repository = job.repository
    last = re.split(r"[/\\:]", repository.source.rstrip("/"))[-1].removesuffix(".git")
    label = "/".join(filter(None, [last, repository.folder]))
    source = re.sub(r"(?<=://)[^/@\s]+@", "", repository.source)
    identity = ascii((source, repository.folder, repository.branch))
    return f"{slug(label)}-{digest(identity.encode())[:8]}"


def _forget_credentials(clone: Path) -> None:
    if url := ask(clone, "config", "--local", "remote.origin.url"):
        ask(clone, "config", "--local", "remote.origin.url", Address.of(url).public)
    for log in filter(Path.is_file, (clone / ".git" / "logs").rglob("*")):
        write_atomically(log, re.sub(rb"\tclone: from .*", b"\tclone", log.read_bytes()))
