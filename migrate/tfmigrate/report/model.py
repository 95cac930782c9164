"""What a run found and did, ready to be shown in any format."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.recursion import grouped
from tfmigrate.base.conversion import EntryPoint
from tfmigrate.base.findings import CODES, Code, Finding, Severity
from tfmigrate.project.codes import LINK_SKIPPED, PYTHON2_LEFT, SUBMODULE_SKIPPED
from tfmigrate.project.notebooks import magics
from tfmigrate.project.plan import Plan
from tfmigrate.project.roots import relative
from tfmigrate.project.text import line_origins, split_lines

# A count would hide which files were passed over.
_NEVER_FOLDED = {LINK_SKIPPED.id, SUBMODULE_SKIPPED.id, PYTHON2_LEFT.id}


@dataclass(frozen=True)
class Item:
    """A finding, with its surroundings."""

    finding: Finding
    source_line: str = ""
    cell: int | None = None  # In a notebook.
    converted_line: int | None = None  # Where that place is once the file is rewritten.


@dataclass
class Report:
    command: str
    written: bool = False  # Whether the changes were made, or only worked out.
    files_read: int = 0
    items: list[Item] = field(default_factory=list)
    changed: list[PurePosixPath] = field(default_factory=list)
    added: list[PurePosixPath] = field(default_factory=list)
    removed: list[PurePosixPath] = field(default_factory=list)
    mechanical: Counter[str] = field(default_factory=Counter)
    entry_points: list[EntryPoint] = field(default_factory=list)
    source_version: str | None = None
    version_evidence: str = ""
    parity: list[str] = field(default_factory=list)  # A sentence for each verdict.
    next_step: str = ""

    def add(self, plan: Plan, prefix: PurePosixPath) -> None:
        """Take in one project, whose paths are shown under `prefix`."""
        self.files_read += sum(map(plan.project.target.includes, plan.project.sources))
        for path, findings in sorted(grouped(plan.findings, lambda x: x.path).items()):
            self.items += _items(plan, path, findings, prefix)
        for change in plan.changes:
            listed = self.changed if change.new is not None else self.removed
            (self.added if change.old is None else listed).append(prefix / change.path)
        self.mechanical += plan.conversion.mechanical
        for entry in plan.entry_points:
            self.entry_points.append(dataclasses.replace(entry, path=prefix / entry.path))
        if plan.conversion.source_version:
            self.source_version = plan.conversion.source_version
            self.version_evidence = plan.conversion.version_evidence

    def of(self, severity: Severity) -> list[Item]:
        return [item for item in self.items if item.finding.severity is severity]

    def listed(self, severity: Severity) -> list[Item]:
        """The findings that a person should read one by one."""
        return [item for item in self.of(severity) if not self._folds(item.finding)]

    def folded(self) -> list[tuple[Code, int]]:
        """How often each of the other kinds was found, in the order of the codes."""
        counts = Counter(item.finding.code for item in self.items if self._folds(item.finding))
        return [(CODES[code], times) for code, times in sorted(counts.items())]

    def _folds(self, finding: Finding) -> bool:
        is_note = finding.severity is Severity.NOTE
        return self.command == "convert" and is_note and finding.code not in _NEVER_FOLDED


def shown_prefix(root: Path, alone: bool) -> PurePosixPath:
    """Paths start from the working directory if they lie under it, else from their project."""
    if root.is_relative_to(here := Path.cwd().resolve()):
        return relative(root, here)
    return PurePosixPath() if alone else PurePosixPath(root.as_posix())


def _items(
    plan: Plan, path: PurePosixPath, findings: list[Finding], prefix: PurePosixPath
) -> Iterator[Item]:
    source, rewritten = plan.project.sources.get(path), plan.rewritten.get(path)
    saved = source or plan.project.requirements.get(path)
    lines = split_lines(saved.text) if saved else []
    moved = line_origins(split_lines(rewritten.text), lines) if rewritten else []
    for finding in findings:
        cell, line = source.place(finding.line) if source else (None, finding.line)
        shown = dataclasses.replace(finding, path=prefix / path, line=line)
        if not 0 < finding.line <= len(lines):
            yield Item(shown)
            continue
        index = finding.line - 1
        _, converted_line = rewritten.place(moved[index] + 1) if rewritten else (None, None)
        yield Item(shown, magics.plain(lines[index]).strip(), cell, converted_line)
