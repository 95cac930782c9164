"""Phrases that several formats share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfmigrate.base.findings import Severity

if TYPE_CHECKING:  # It is slow to import, and every command's help waits for this module.
    from tfmigrate.report.model import Report


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: object) -> str:
    """Users' text on one line, with nothing in it that a terminal would act on."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def headings(report: Report) -> dict[Severity, str]:
    """The groups of findings, in the order that a reviewer needs them."""
    if report.command == "check":
        return {Severity.ERROR: "Errors", Severity.WARNING: "Warnings", Severity.NOTE: "Notes"}
    return {
        Severity.WARNING: "Changes of meaning",
        Severity.ERROR: "Left to do by hand",
        Severity.NOTE: "Files passed over",
    }


def headline(report: Report) -> str:
    read = count(report.files_read, "file")
    if report.command == "check":
        tally = ", ".join(count(len(report.of(level)), level.value) for level in Severity)
        fixed = f" Fixed {count(len(report.changed), 'file')}." if report.changed else ""
        return f"Checked {read}: {tally}.{fixed}"
    if not (report.changed or report.added or report.removed):
        return f"Nothing to change in {read}."
    verbs = ("Changed", "added", "removed") if report.written else ("Would change", "add", "remove")
    parts = [f"{verbs[0]} {count(len(report.changed), 'file')}"]
    others = zip(verbs[1:], (report.added, report.removed), strict=True)
    parts += (f"{verb} {len(paths):,}" for verb, paths in others if paths)
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]])) + "."


def source_version(report: Report) -> str:
    if not report.source_version:
        return ""
    evidence = f" ({report.version_evidence})" if report.version_evidence else ""
    return f"Read as TensorFlow {report.source_version}{evidence}."


def program_of(command: Sequence[str]) -> list[str]:
    """The script or `-m MODULE`, without the arguments, any of which may be a secret."""
    return list(command[: 2 if "-m" in command[:1] else 1])
