"""Replaces stretches of a text by their offsets."""

from collections.abc import Iterable
from typing import NamedTuple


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
