"""The report for a terminal: the findings, then a closing summary."""

from collections.abc import Iterator, Sequence

import click

from tfmigrate.base.findings import Severity
from tfmigrate.project import SUPPORT_PACKAGE
from tfmigrate.report import wording
from tfmigrate.report.model import Item, Report
from tfmigrate.report.wording import count, printable

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
_LISTED_NAMES = 8
_SOURCE_WIDTH = 140


def render(report: Report) -> str:
    lines: list[str] = []
    for severity, heading in wording.headings(report).items():
        if items := report.listed(severity):
            lines += [click.style(f"{heading} ({len(items):,})", bold=True)]
            lines += [*_findings(items, report.written), ""]
    if folded := report.folded():
        lines += [click.style(f"Notes ({sum(times for _, times in folded):,})", bold=True)]
        lines += (f"  {code.id} {code.title} ({times:,})" for code, times in folded)
        lines += [click.style("  `tfmigrate explain CODE` says more.", dim=True), ""]
    return "\n".join([*lines, *_summary(report)]) + "\n"


def _findings(items: Sequence[Item], written: bool) -> Iterator[str]:
    remedies = set()
    for item in items:
        finding = item.finding
        moved = written and item.converted_line not in (None, finding.line)
        now = f" (now line {item.converted_line})" if moved else ""
        now = f" (cell {item.cell})" if item.cell else now
        code = click.style(finding.code, fg=_COLOURS[finding.severity])
        place = f"{printable(finding.path)}:{finding.line}{now}"
        yield f"  {place}: {code} {printable(finding.message)}"
        if item.source_line:
            yield click.style(f"      | {printable(item.source_line[:_SOURCE_WIDTH])}", dim=True)
        if finding.remedy and finding.remedy not in remedies:
            remedies.add(finding.remedy)
            yield f"      {printable(finding.remedy)}"


def _summary(report: Report) -> Iterator[str]:
    yield click.style(wording.headline(report), bold=True)
    files = {"changed": report.changed, "added": report.added, "removed": report.removed}
    for label, paths in files.items():
        folded = ["".join(str(path).partition(f"{SUPPORT_PACKAGE}/")[:2]) for path in paths]
        if folded:
            yield f"  {label}: {_names(list(dict.fromkeys(folded)))}"
    if report.mechanical and report.command == "convert":
        common = [f"{name} ({times})" for name, times in report.mechanical.most_common()]
        yield f"  {count(report.mechanical.total(), 'mechanical rewrite')}: {_names(common, 4)}"
    if version := wording.source_version(report):
        yield printable(version)
    for clear, label in ((True, "with nothing left to do"), (False, "with work left")):
        if paths := [entry.path for entry in report.entry_points if entry.clear is clear]:
            yield f"Entry points {label}: {_names(paths, len(paths))}"
    if report.next_step:
        yield f"Next: {printable(report.next_step)}"


def _names(names: Sequence[object], limit: int = _LISTED_NAMES) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(printable, names[:limit])) + more
