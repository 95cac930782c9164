"""Parses a file's next text, taking over from its last tree each statement that did not change.

Such statements are replaced with `pass` for the parser, and then put back into its tree.
"""

import ast
import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

from tfmigrate.analysis.indexing import Kept, blocks, last_inside


class Parsed(Protocol):
    tree: ast.Module
    lines: list[str]
    origins: list[int]
    nodes: list[ast.AST]

    def all(self, kind: type[Any]) -> list[Any]: ...


def reparse(
    old: Parsed, lines: list[str], origins: list[int]
) -> tuple[ast.Module, list[Kept], list[ast.AST]]:
    """The tree of `lines`, the statements that it has taken from `old`, and the nodes it left."""
    left: list[ast.AST] = []
    outline, kept, at = list(lines), {}, 0
    for statement, first, row in _unchanged(old, lines, origins):
        length = statement.end_lineno - first
        if outline[row : row + length] != lines[row : row + length]:
            continue  # Another statement with the same text has claimed these lines.
        outline[row : row + length] = [""] * length
        outline[row] = lines[row][: statement.col_offset] + "pass"
        start = old.nodes.index(statement, at)
        left += old.nodes[at:start]
        at = old.nodes.index(last_inside(statement), start) + 1
        kept[row + 1] = Kept(old.nodes[start:at], statement.tfm_scope, row - first)
    with contextlib.suppress(SyntaxError):
        tree = ast.parse("\n".join(outline))
        if _put_back(tree, kept) == len(kept):
            return tree, list(kept.values()), left + old.nodes[at:]
    # An edit has made such lines part of something else, such as a string.
    return ast.parse("\n".join(lines)), [], old.nodes


def _unchanged(old: Parsed, lines: list[str], origins: list[int]) -> Iterator[tuple[Any, int, int]]:
    """The outermost statements whose lines are still there, with their old and new first rows."""
    rows = dict(zip(zip(origins, lines, strict=False), range(len(lines)), strict=False))
    tied = _binding_outwards(old)
    pending: list[Any] = old.tree.body[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt) and node not in tied:
            decorators = getattr(node, "decorator_list", None)
            first = (decorators[0] if decorators else node).lineno - 1
            own = old.lines[first : node.end_lineno]
            row = rows.get((old.origins[first], own[0]))
            if row is not None and _is_there(node, own, lines, row):
                yield node, first, row
                continue
        for block in reversed(blocks(node)):
            pending += block[::-1]


def _binding_outwards(old: Parsed) -> set[ast.AST]:
    """What holds a node that binds names outside its scope. These have to be indexed anew."""
    found = set()
    for node in [*old.all(ast.Global), *old.all(ast.Nonlocal), *old.all(ast.NamedExpr)]:
        while node is not None:
            found.add(node)
            node = node.tfm_parent
    return found


def _is_there(statement: Any, own: list[str], lines: list[str], at: int) -> bool:
    """Whether its `own` lines are at that row, hold nothing else, and are not carried on."""
    if lines[at : at + len(own)] != own:
        return False
    start = own[0].lstrip(" \t")
    indentation = len(own[0]) - len(start)
    if indentation != statement.col_offset or start.startswith("elif"):
        return False
    if own[-1].encode()[statement.end_col_offset :].lstrip()[:1] not in (b"", b"#"):
        return False
    if getattr(statement, "decorator_list", None) and not start.startswith("@"):
        return False
    for row in range(at + len(own), len(lines)) if hasattr(statement, "body") else ():
        code = lines[row].lstrip()
        if code and code[0] != "#":
            return len(lines[row]) - len(code) <= indentation
    return True


def _put_back(tree: ast.Module, kept: dict[int, Kept]) -> int:
    """Put each statement in the place of the `pass` on its line. Returns how many had one."""
    ends = {}  # Where each `pass` ends, and where its statement does.
    compound: list[Any] = [tree]
    for node in compound:
        for block in blocks(node):
            for index, inner in enumerate(block):
                if type(inner) is ast.Pass and inner.lineno in kept:
                    nodes, _, shift = kept[inner.lineno]
                    block[index] = statement = nodes[0]
                    end = statement.end_lineno + shift, statement.end_col_offset
                    ends[inner.end_lineno, inner.end_col_offset] = end
                else:
                    compound.append(inner)
    for node in compound:
        if hasattr(node, "lineno") and (node.end_lineno, node.end_col_offset) in ends:
            node.end_lineno, node.end_col_offset = ends[node.end_lineno, node.end_col_offset]
    return len(ends)
