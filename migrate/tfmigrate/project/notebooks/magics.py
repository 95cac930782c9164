"""Hides IPython's own syntax in comments, so that a cell is plain Python, and restores it."""

import re

from tfmigrate.project import syntax
from tfmigrate.project.notebooks import MARK
from tfmigrate.project.text import Unreadable, split_lines
from tfmigrate.project.tokens import logical_line

# A hidden line is a statement, so that a block which held only a magic still has a body.
_HIDDEN = f"{MARK} kept>"
_PREFIX = f"{MARK} prefix>"
_WRAPS_PYTHON = re.compile(r"%%(?:time|timeit|capture|prun)\b")
_TIMED = re.compile(
    r"(?P<indent>[ \t]*)(?P<magic>(?:(?P<target>[\w., ]+=[ \t]*)(?=%time\s))?"
    r"%(?:time|timeit|prun)[ \t]+(?:-[nrps][ \t]*\w+[ \t]+|-[a-z][ \t]+)*)(?P<code>\S.*\n)"
)
_MAGIC = re.compile(
    r"(?P<indent>[ \t]*)(?:"
    r"(?P<target>[\w.]+(?:, *[\w.]+)*)[ \t]*=[ \t]*[!%]"
    r"|[!%?]|[\w.]+\?{1,2}[ \t]*$"
    r"|(?:pip3?|conda|cd|ls|mkdir|rm|cp|mv|cat|pwd)[ \t]+"
    r"(?![=(\[,+*]|(?:if|in|is|and|or)\b|-=|/ )\S"
    # One may open any cell, but only the top of a module.
    r"|from[ \t]+__future__\b(?![^\n)]*\([^\n)]*$)"
    r")(?:[^\n]|(?<=\\)\n)*\n",
    re.MULTILINE,
)
_HIDDEN_LINE = re.compile(rf"^(?P<code>.*?){_HIDDEN}(?P<original>.*)$", re.MULTILINE)
_PREFIXED = re.compile(
    rf"^(?P<indent>[ \t]*){_PREFIX}(?P<magic>.*)\n(?:(?P=indent)(?P<code>.*\n))?", re.MULTILINE
)


def is_foreign(code: str) -> bool:
    """Whether a cell magic gives the cell to something other than the kernel."""
    return code.lstrip().startswith("%%") and not _WRAPS_PYTHON.match(code.lstrip())


def hide(code: str) -> str:
    starts = (0, *(newline.end() for newline in re.finditer("\n", code)))
    if not any(_TIMED.match(code, start) or _MAGIC.match(code, start) for start in starts):
        return code  # Telling statements from the insides of strings is the slow part.
    parts, position = [], 0
    while position < len(code):
        if (timed := _TIMED.match(code, position)) and _is_statement(timed["code"]):
            indent, statement = timed["indent"], (timed["target"] or "") + timed["code"]
            parts.append(f"{indent}{_PREFIX}{timed['magic']}\n{indent}{statement}")
            position = timed.end()
        elif magic := _MAGIC.match(code, position):
            indent = magic["indent"]
            first, *rest = split_lines(magic[0])
            stand_in = f"{magic['target']} = ..." if magic["target"] else "pass"
            parts.append(f"{indent}{stand_in}  {_HIDDEN}{first[len(indent) :]}")
            parts += (f"{_HIDDEN}{line}" for line in rest)
            position = magic.end()
        else:
            start, (_, position) = position, logical_line(code, position)
            parts.append(code[start:position])
    return "".join(parts)


def reveal(code: str) -> str:
    return _PREFIXED.sub(_with_prefix, _HIDDEN_LINE.sub(_original_line, code))


def plain(line: str) -> str:
    """One line of the module as its author wrote it; nothing for a line that is only ours."""
    line = reveal(line)
    return "" if line.lstrip().startswith(MARK) else line


def _original_line(match: re.Match[str]) -> str:
    code = match["code"]
    indent = code[: len(code) - len(code.lstrip())]
    is_stand_in = re.fullmatch(r"(?:pass|.* = \.\.\.)?", code.strip())
    return f"{'' if is_stand_in else code.rstrip() + chr(10)}{indent}{match['original']}"


def _with_prefix(match: re.Match[str]) -> str:
    indent, magic, code = match["indent"], match["magic"], match["code"]
    target = magic.partition("%")[0]
    if code and code.startswith(target) and _is_statement(code):
        return f"{indent}{magic}{code.removeprefix(target)}"
    # A line magic cannot span the lines that its statement has become.
    return f"{indent}# {magic.strip()}\n{indent + code if code else ''}"


def _is_statement(line: str) -> bool:
    try:
        return bool(syntax.parse(line).body)
    except Unreadable:
        return False
