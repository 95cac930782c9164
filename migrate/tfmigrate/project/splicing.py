"""Replaces stretches of a text by their offsets."""

import ast
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from tfmigrate.project.text import split_lines


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def splice(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one place keep their order. A splice inside another one is dropped."""
    parts, position = [], 0
    for start, end, new in sorted(splices, key=lambda item: item[:2]):
        if start >= position:
            parts += [text[position:start], new]
            position = end
    return "".join([*parts, text[position:]])


class Offsets:
    """Where the nodes of a text's tree lie in it. `ast` counts columns in UTF-8 bytes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = split_lines(text)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]

    def start(self, node: ast.expr | ast.stmt) -> int:
        return self._at(node.lineno, node.col_offset)

    def end(self, node: ast.expr | ast.stmt) -> int:
        return self._at(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def source(self, node: ast.expr | ast.stmt) -> str:
        return self.text[self.start(node) : self.end(node)]

    def replace(self, node: ast.expr | ast.stmt, text: str) -> Splice:
        return Splice(self.start(node), self.end(node), text)

    def _at(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())
