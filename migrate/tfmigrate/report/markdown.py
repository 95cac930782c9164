"""The report as the description of a pull request."""

import itertools
import re
from typing import Any

from tfmigrate.analysis.recursion import grouped
from tfmigrate.base.findings import CODES
from tfmigrate.report import wording
from tfmigrate.report.model import Report
from tfmigrate.report.pages import environment
from tfmigrate.report.wording import printable

GITHUB_LIMIT = 65_536
_PARITY_ROOM = 4_000
_LONGEST_TEXT = 400
_ROWS_PER_LIST = (1000, 300, 100, 30, 10, 3, 1, 0)


def render(report: Report) -> str:
    """Long lists are shortened until the page fits. Every kind of finding stays, with its count."""
    template = environment().get_template("report.md.jinja")
    sections: list[tuple[str, list[dict[str, Any]]]] = []
    for severity, heading in wording.headings(report).items():
        by_code = grouped(report.listed(severity), lambda item: item.finding.code)
        groups = [{"code": CODES[code], "found": items} for code, items in sorted(by_code.items())]
        sections += [(heading, groups)] if groups else []
    room = GITHUB_LIMIT - _PARITY_ROOM
    for rows in _ROWS_PER_LIST:
        page = template.render(
            report=report, sections=sections, rows=rows, wording=wording, code=code, prose=prose
        )
        if len(page.encode(errors="replace")) <= room:
            return page
    return page.encode(errors="replace")[:room].decode(errors="ignore")


def with_parity(page: str, verdict: str, parity_page: str = "") -> str:
    """The verdict goes under the opening paragraph, where a reviewer starts; its page goes last."""
    title, opening, rest = [*page.split("\n\n", 2), "", ""][:3]
    page = "\n\n".join([title, opening.rstrip("\n"), f"**Parity:** {prose(verdict)}", rest])
    whole = f"{page}\n{parity_page}".encode(errors="backslashreplace")
    return whole[:GITHUB_LIMIT].rpartition(b"\n")[0].decode() + "\n" if parity_page else page


def code(text: object) -> str:
    """Text as a code span, in which GitHub acts on nothing."""
    shown = printable(text)[:_LONGEST_TEXT]
    fence = "`" * (max(map(len, re.findall("`+", shown)), default=0) + 1)
    padding = " " if "`" in shown else ""
    return f"{fence}{padding}{shown}{padding}{fence}"


def prose(text: str) -> str:
    """A message whose code spans are kept, and in whose other parts nothing is markup."""
    parts = re.split(r"`([^`]+)`", printable(text)[:_LONGEST_TEXT])
    shown = zip(itertools.cycle((_escaped, code)), parts, strict=False)
    return "".join(show(part) for show, part in shown)


def _escaped(text: str) -> str:
    # A backslash does not stop a mention or a link to an issue; a code span does.
    pieces = re.split(r"([@#][\w/.-]*\w)", text)
    return "".join(
        code(piece) if index % 2 else re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )
