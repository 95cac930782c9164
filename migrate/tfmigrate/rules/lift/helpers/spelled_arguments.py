"""Writes arguments on one line, which the last pass wraps."""

import re
from collections.abc import Iterable

from tfmigrate.editing import text as texts


def on_one_line(code: str) -> str:
    """Without its comments, which the editor puts back above the statement."""
    lines = code.split("\n")
    for row, comment in texts.comments(code) if "#" in code else ():
        lines[row] = lines[row].rpartition(comment)[0] or lines[row]
    code = re.sub(r"(?<=[(\[{])\s*\\?\n\s*|\s*\\?\n\s*(?=[)\]}]|\.[^\d.])", "", "\n".join(lines))
    return re.sub(r"\s*\\?\n\s*", " ", code)


def listed(arguments: Iterable[tuple[str | None, str]]) -> str:
    """Arguments, each with its keyword. Those without one come first."""
    written = []
    for keyword, text in sorted(arguments, key=lambda each: each[0] is not None):
        value = texts.parenthesized(on_one_line(text), texts.ARGUMENT)
        written.append({None: "", "**": "**"}.get(keyword, f"{keyword}=") + value)
    return ", ".join(written)
