"""Turns a file's edits into its next text, losing no comment and tracing each line's origin."""

import ast
import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tfmigrate.analysis.indexing import statements
from tfmigrate.analysis.modules import Module
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import REMOVED_LINE, Edit, Editor


@dataclass
class Applied:
    text: str
    origins: list[int]
    moved_comments: list[tuple[int, str]]  # The original line, and the comment.


def apply_edits(editor: Editor) -> Applied:
    module, edits = editor.module, editor.finish()
    pieces: list[str] = []
    origins, at = [module.origins[0]], 0

    row = module.row
    replaced = [range(row(x.start), row(x.end) + 1) for x in edits if x.end > x.start]
    moved = _origins_by_text(module, (index for rows in replaced for index in rows))
    for edit in [*edits, Edit(len(module.text), len(module.text), "")]:
        kept, new = module.text[at : edit.start], edit.text.replace(texts.STRING_NEWLINE, "\n")
        if kept and pieces and "".join(pieces[-2:]).endswith("\n"):
            origins[-1] = module.origins[row(at)]
        origins += module.origins[row(at) + 1 : row(edit.start) + 1]
        traced = _trace(module, range(row(edit.start), row(edit.end) + 1), new.split("\n"), moved)
        origins += traced[1:]
        pieces += [kept, new]
        at = edit.end
    lines = "".join(pieces).split("\n")
    applied = _without_removed(lines, origins)
    if any("#" in module.text[edit.start : edit.end] for edit in edits):
        _restore_comments(module, applied)
    return applied


def _gist(line: str) -> str:
    """What a line keeps when it moves into a class."""
    return line.strip().replace("self.", "")


def _origins_by_text(module: Module, rows: Iterable[int]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = defaultdict(list)
    for index in rows:
        found[_gist(module.lines[index])].append(module.origins[index])
    return found


def _trace(
    module: Module, rows: range, new_lines: list[str], moved: dict[str, list[int]]
) -> list[int]:
    """A line that was only moved or indented keeps its origin; a new one takes its neighbour's."""
    old = _origins_by_text(module, rows)
    found, last = [], module.origins[rows[0]]
    for line in new_lines:
        matches = (old.get(gist) or moved.get(gist)) if (gist := _gist(line)) else None
        if matches:
            last = matches.pop(0) if len(matches) > 1 else matches[0]
        found.append(last)
    return found


def _without_removed(lines: list[str], origins: list[int]) -> Applied:
    lines = [REMOVED_LINE if x.lstrip() == REMOVED_LINE else x for x in lines]  # It may have moved.
    if REMOVED_LINE not in lines:
        return Applied("\n".join(lines), origins[: len(lines)], [])
    kept: list[tuple[str, int]] = []
    surplus = 0  # How many of the blank lines that come next would double those before.
    for index, line in enumerate(lines):
        if line == REMOVED_LINE:
            blanks = next((n for n, (x, _) in enumerate(reversed(kept)) if x.strip()), None)
            opens_block = blanks is None or kept[-1][0].rstrip().endswith(":")
            following = next(
                (n for n, x in enumerate(lines[index + 1 : index + 10]) if x.strip()), 0
            )
            surplus = len(lines) if opens_block else min(blanks or 0, following)
        elif surplus and index < len(lines) - 1 and not line.strip():
            surplus -= 1
        else:
            kept.append((line, origins[index]))
            surplus = 0
    return Applied("\n".join(line for line, _ in kept), [origin for _, origin in kept] or [1], [])


def _restore_comments(module: Module, applied: Applied) -> None:
    """Put each comment that an edit dropped above the statement that now stands in its place."""
    lines = applied.text.split("\n")
    lost = _lost_comments(module, applied.text, set(map(str.strip, lines)))
    if not lost:
        return
    places = sorted((applied.origins[row], row) for row in _statement_rows(applied.text, lines))
    simple = [x for x in module.nodes if isinstance(x, ast.stmt) and not hasattr(x, "body")]
    starts: dict[int, int] = {}  # For each original line, where its statement began.
    for statement in reversed(simple):
        start, end = module.origin(statement), module.origins[(statement.end_lineno or 1) - 1]
        starts.update(dict.fromkeys(range(start, end + 1), start))
    insertions = []
    for origin, comment in lost:
        later = bisect.bisect_left(places, (starts.get(origin, origin), 0))
        target = places[later][1] if later < len(places) else len(lines) - 1
        insertions.append((target, origin, comment))
    for target, origin, comment in sorted(insertions, reverse=True):
        lines.insert(target, texts.leading_space(lines[target]) + comment)
        applied.origins.insert(target, origin)
    applied.text, applied.moved_comments = "\n".join(lines), lost


def _lost_comments(module: Module, text: str, kept_lines: set[str]) -> list[tuple[int, str]]:
    present = Counter(comment for _, comment in texts.comments(text))
    old, lost = texts.comments(module.text), []
    # Of equal comments, those whose whole line is still there are the ones that survived.
    for row, comment in sorted(old, key=lambda x: module.lines[x[0]].strip() not in kept_lines):
        if present[comment] > 0:
            present[comment] -= 1
        else:
            lost.append((module.origins[row], comment))
    return sorted(lost)


def _statement_rows(text: str, lines: list[str]) -> set[int]:
    """The rows above which a comment can stand."""
    return {
        min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
        for node in statements(ast.parse(text))
        if isinstance(node, ast.stmt)
        and not lines[node.lineno - 1].encode()[: node.col_offset].strip()
        and not re.match(r"\s*elif\b", lines[node.lineno - 1])
    }
