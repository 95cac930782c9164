"""`# tfmigrate: ignore[CODE]`, on a finding's statement or in the comments just above it."""

import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath

from tfmigrate.base.findings import Finding
from tfmigrate.project.loading import Project

_IGNORE = re.compile(r"#\s*tfmigrate:\s*ignore\s*\[([^\]]*)\]", re.IGNORECASE)


def without_silenced(findings: Iterable[Finding], project: Project) -> list[Finding]:
    @cache
    def silenced(path: PurePosixPath) -> dict[int, set[str]]:
        source = project.sources.get(path)
        return _codes_by_line(source.text) if source and _IGNORE.search(source.text) else {}

    return [
        finding
        for finding in findings
        if finding.code not in project.settings.ignore
        and finding.code not in silenced(finding.path).get(finding.line, ())
    ]


def is_silenced_in(text: str, finding: Finding) -> bool:
    """For code that is no file of the project."""
    return finding.code in _codes_by_line(text).get(finding.line, ())


def _codes_by_line(text: str) -> dict[int, set[str]]:
    by_line: dict[int, set[str]] = defaultdict(set)
    codes: set[str] = set()
    first_line = 1
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            for listed in _IGNORE.findall(token.string):
                codes.update(re.findall(r"\w+", listed.upper()))
        elif token.type == tokenize.NEWLINE:
            for line in range(first_line, token.end[0] + 1):
                by_line[line] |= codes
            codes, first_line = set(), token.end[0] + 1
    return by_line
