"""What is to be done for one repository, and how much of it is done."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.batch.manifest import Repository
from tfmigrate.project.files import digest, read_if_present, write_atomically
from tfmigrate.report.history import verdict_sentence
from tfmigrate.report.markdown import with_parity

_VERSION = 2


@dataclass
class Record:
    """Saved after each step, so that a later run takes only the steps that are missing."""

    asked: str  # A digest of what the commit depends on.
    report: dict[str, Any] | None = None  # As in `--format json`; None until it is converted.
    titles: dict[str, str] = field(default_factory=dict)  # Of its findings' codes.
    description: str = ""  # The Markdown report, without the parity verdict.
    folder: str = ""  # Within the clone.
    branch: str = ""
    base_branch: str = ""
    commit: str = ""  # Empty if nothing changed.
    base: str = ""  # The commit below ours. Empty in the records of 0.1, which made only one.
    work_tree: str = ""  # The user's own repository, which gets the branch.
    verified: str = ""  # A digest of the arguments that gave `parity`.
    parity: str = ""
    verdict: str = ""  # As a sentence.
    parity_page: str = ""  # The Markdown report of `verify`.
    delivered: bool = False
    pushed: bool = False
    pull_request: str = ""
    failure: str = ""  # In our own words, for the summary.
    cause: str = ""  # In another program's, for the terminal.

    def set_parity(self, arguments: list[str], parity: str = "", page: str = "") -> None:
        self.verified, self.parity, self.parity_page = _digest_of(arguments), parity, page
        self.verdict = parity and verdict_sentence(parity, program_in(arguments))

    def is_verified(self, arguments: list[str]) -> bool:
        return self.verified == _digest_of(arguments)


def program_in(arguments: list[str]) -> list[str]:
    return arguments[arguments.index("--") + 1 :] if "--" in arguments else []


def _digest_of(arguments: list[str]) -> str:
    return digest(ascii(arguments).encode()) if arguments else ""


def _from_version_1(stored: dict[str, Any]) -> Record:
    """It held the arguments and output of `verify`, and git's messages with their URLs."""
    arguments = stored.pop("verified")
    del stored["parity_details"]
    record = Record(**stored)
    record.set_parity(arguments, record.parity)
    record.failure = record.failure and "An earlier run failed."
    return record


@dataclass(frozen=True)
class Job:
    repository: Repository
    workdir: str
    push: bool
    pull_request: bool
    timeout: float
    memory_mb: int

    @property
    def folder(self) -> Path:
        return Path(self.workdir, self.repository.key)

    @property
    def clone(self) -> Path:
        return self.folder / "clone"

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Job":
        fields = json.loads(text)
        return cls(**fields | {"repository": Repository(**fields["repository"])})

    def load(self) -> Record:
        asked = json.dumps([self.repository.ref, self.repository.options], sort_keys=True)
        fresh = Record(digest(asked.encode()))
        path = self.folder / "record.json"
        try:
            stored = json.loads(read_if_present(path) or "null")
            if not stored:
                return fresh
            version = stored.pop("version")
            if version not in (1, _VERSION):
                raise ToolError(f"A newer tfmigrate wrote {path}. Upgrade tfmigrate.")
            record = _from_version_1(stored) if version == 1 else Record(**stored)
        except (ValueError, TypeError, KeyError, AttributeError):
            return fresh  # Starting afresh is safe: a branch that is there is recognized.
        return record if record.asked == fresh.asked else fresh

    def save(self, record: Record) -> None:
        stored = {"version": _VERSION, **dataclasses.asdict(record)}
        write_atomically(self.folder / "record.json", json.dumps(stored, indent=1).encode())

    def write_description(self, record: Record) -> None:
        page = record.description
        if record.verdict:
            page = with_parity(page, record.verdict, record.parity_page)
        write_atomically(self.folder / "report.md", page.encode(errors="backslashreplace"))

    def is_done(self, record: Record) -> bool:
        return (
            record.delivered
            and not record.failure
            and record.is_verified(self.repository.verify)
            and (record.pushed or not (self.push and record.commit))
            and bool(record.pull_request or not (self.pull_request and record.commit))
        )
