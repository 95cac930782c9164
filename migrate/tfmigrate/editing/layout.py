"""Realigns and wraps the lines that a conversion changed. Other lines keep their bytes."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from tfmigrate.editing import text as texts

# Python's tokens, as far as layout tells them apart. The tokenizer is slow.
_TOKEN = re.compile(rf"[A-Za-z]{{0,2}}(?=['\"])(?:{texts.STRING})|#.*|\w+|[-+*/%&|^@<>=!:]=|\S")


@dataclass(eq=False)
class _Bracket:
    row: int
    column: int
    hanging: bool = False  # Nothing follows it on its line.
    end: tuple[int, int] = (0, 0)
    breaks: list[tuple[int, int]] = field(default_factory=list)  # Where its items start.
    rows: list[int] = field(default_factory=list)  # The later lines that start inside it.
    depth: int = 0
    is_call: bool = True


def _brackets(lines: list[str]) -> list[_Bracket]:
    return _brackets_in("\n".join(lines) + "\n")


@functools.lru_cache(maxsize=1)  # Most steps leave the lines as they are.
def _brackets_in(statement: str) -> list[_Bracket]:
    """The brackets of one statement, outermost first."""
    found: list[_Bracket] = []
    stack: list[_Bracket] = []
    previous, previous_row, previous_end = "", 0, 0
    in_names = False
    for row, line in enumerate(statement.split("\n")):
        for match in _TOKEN.finditer(line):
            token, column = match[0], match.start()
            if stack:
                new_row, is_comment = previous_row < row, token[0] == "#"
                for bracket in stack if new_row else ():
                    bracket.rows.append(row)
                opened = previous in ("(", "[", "{")
                stack[-1].hanging |= opened and (new_row or is_comment)
                follows = opened or (previous == "," and not in_names) or token == "for"
                if follows and not is_comment and token not in ")]}":
                    stack[-1].breaks.append((row, column))
            in_names = token in ("lambda", "for") or (in_names and token not in (":", "in"))
            if token in "([{":
                touches = (previous_row, previous_end) == (row, column)
                indexing = token == "[" and touches and previous not in "([{="
                stack.append(_Bracket(row, column, depth=len(stack), is_call=not indexing))
                found.append(stack[-1])
            elif token in ")]}":
                stack.pop().end = (row, column)
            previous, previous_row, previous_end = token, row, match.end()
    return found


def tidy(lines: list[str], changed: list[bool], width: int, unit: str) -> list[str]:
    """One statement's `lines`, with newlines inside strings protected."""
    lines, changed = list(lines), list(changed)
    if len(lines) == 2 and all(changed) and lines[0].endswith("(") and "#" not in "".join(lines):
        lines, changed = [lines[0] + lines[1].lstrip()], [True]  # It may fit now.
    hang = "\t" if unit == "\t" else "    "
    for index in range(len(_brackets(lines)) if len(lines) > 1 else 0):
        _realign(lines, changed, _brackets(lines)[index], hang)
    for index in reversed(range(len(_brackets(lines)) if len(lines) > 1 else 0)):
        _join(lines, changed, _brackets(lines)[index], width)
    row = 0
    while row < len(lines):
        if not (
            changed[row] and _length(lines[row]) > width and _wrap(lines, changed, row, width, hang)
        ):
            row += 1
    return lines


def _length(line: str) -> int:
    code = line.partition("  #")[0]
    return len(code.partition(texts.STRING_NEWLINE)[0].expandtabs(4))


def _shift(lines: list[str], changed: list[bool], rows: list[int], to: str) -> None:
    old = texts.leading_space(lines[rows[0]])
    for row in rows:
        if lines[row].startswith(old) and old != to:
            lines[row], changed[row] = to + lines[row][len(old) :], True


def _realign(lines: list[str], changed: list[bool], bracket: _Bracket, hang: str) -> None:
    """Lines that stood under a bracket's first item follow it; hanging ones hang one step in."""
    items = [row for row, column in bracket.breaks if not lines[row][:column].strip()]
    if not changed[bracket.row] or not items or items[0] != bracket.rows[0]:
        return
    own, now = texts.leading_space(lines[bracket.row]), texts.leading_space(lines[items[0]])
    if bracket.hanging:
        if all(changed[row] for row in items) and not 0 < len(now) - len(own) <= 2 * len(hang):
            _shift(lines, changed, bracket.rows, own + hang)
        if lines[bracket.end[0]].strip()[:1] in ")]}" and changed[bracket.end[0]]:
            _shift(lines, changed, [bracket.end[0]], own)
    elif len(now) > len(own) + len(hang) and "\t" not in own + now:
        _shift(lines, changed, bracket.rows, " " * (bracket.column + 1))


def _join(lines: list[str], changed: list[bool], bracket: _Bracket, width: int) -> None:
    """A hanging bracket whose one line has shrunk takes it up."""
    row = bracket.row
    if bracket.hanging and bracket.rows == [row + 1] and changed[row] and changed[row + 1]:
        joined = lines[row] + lines[row + 1].lstrip()
        is_last = bracket.end[0] == row + 1 and not set(lines[row + 1][bracket.end[1] :]) & set(
            "([{"
        )
        is_short = len(lines[row + 1].strip()) < 40 and len(joined.expandtabs(4)) <= width
        if is_last and is_short and "#" not in joined:
            lines[row : row + 2], changed[row : row + 2] = [joined], [True]


def _wrap(lines: list[str], changed: list[bool], row: int, width: int, hang: str) -> bool:
    """Break the line once. Returns whether there was a place to."""
    line, own = lines[row], texts.leading_space(lines[row])
    usable = [each for each in _brackets(lines) if each.is_call and each.breaks]

    def split(column: int, indentation: str) -> bool:
        lines[row : row + 1] = [line[:column].rstrip(), indentation + line[column:]]
        changed[row : row + 1] = [True, True]
        return True

    for bracket in reversed([x for x in usable if x.row < row <= x.end[0]]):
        columns = [column for at, column in bracket.breaks if at == row and column > len(own)]
        if not columns and bracket.end < (row, width):
            continue  # It closes before the line is too long.
        if columns:
            fitting = [column for column in columns if column <= width + 1]
            starts_item = (row, len(own)) in bracket.breaks
            if starts_item or fitting:
                first = next((r for r, c in bracket.breaks if not lines[r][:c].strip()), None)
                aligned = " " * (bracket.column + 1)
                under = aligned if first is None else texts.leading_space(lines[first])
                return split(max(fitting, default=columns[0]), under)
        break
    opening = [x for x in usable if x.row == row and not x.hanging]
    # One that opens past the limit serves only to shorten a line that is far too long.
    late = opening[:1] if len(line) > width + 20 else []
    opening = [x for x in opening if x.column < width] or late
    # The bracket that holds the overflow; or else the longest, as in `a(long)(x)`.
    holding = [x for x in opening if x.end > (row, min(width, len(line) - 4))]
    widest = sorted(opening, key=lambda x: (x.end[0] == row, x.column - x.end[1]))
    for bracket in (
        holding[:1] if holding and holding[0].end[1] - holding[0].column > 24 else widest[:1]
    ):
        deeper = own + hang * (2 if line.rstrip().endswith(":") else 1)
        if bracket.column + 1 <= len(deeper):
            inner = [x for x in opening if x.depth > bracket.depth and x.column + 1 > len(deeper)]
            columns = [column for at, column in bracket.breaks[1:] if at == row]
            if columns:
                return split(
                    max([x for x in columns if x <= width] or columns[:1]),
                    " " * (bracket.column + 1),
                )
            if not inner:
                return False
            bracket = inner[0]
        if bracket.rows and any(at == bracket.rows[0] for at, _ in bracket.breaks):
            _shift(lines, changed, bracket.rows, deeper)
        return split(bracket.breaks[0][1], deeper)
    return False


def import_lines(head: str, names: Iterable[str], width: int) -> list[str]:
    """`head import (names)`, with as many names to a line as fit."""
    rows = [""]
    for name in names:
        if rows[-1] and len(f"   {rows[-1]} {name},") > width:
            rows.append("")
        rows[-1] += f" {name},"
    return [f"{head} import (", *(f"   {row}" for row in rows), ")"]
