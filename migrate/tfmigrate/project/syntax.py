"""Parses source within stated limits, and says why when it cannot."""

import ast
import itertools
import warnings
from typing import Any

from tfmigrate.base.stack import MAX_DEPTH
from tfmigrate.project import codes
from tfmigrate.project.text import Unreadable

MAX_CODE_BYTES = 2 * 2**20


def parse(text: str) -> ast.Module:
    if "\0" in text:
        raise Unreadable("it holds a null byte", text.count("\n", 0, text.index("\0")) + 1)
    tree: ast.Module = _compile(text, ast.PyCF_ONLY_AST)
    line_starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]

    def length(node: Any) -> int:
        if getattr(node, "decorator_list", None) or not hasattr(node, "lineno"):
            return len(text)
        return int(line_starts[node.end_lineno + 1] - line_starts[node.lineno])

    level: list[ast.AST] = [tree]
    for room in range(MAX_DEPTH, 0, -1):
        # Each level takes a character, so a short piece of code needs no visit.
        children = (child for node in level for child in ast.iter_child_nodes(node))
        level = [child for child in children if length(child) + 4 > room]
        if not level:
            return tree
    raise _too_deep(max(getattr(node, "lineno", 1) for node in level))


def check_compiles(text: str) -> None:
    """Stricter than parsing: a `return` outside a function parses, for one."""
    _compile(text, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def _compile(text: str, flags: int) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(text, "<source>", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        if error.msg.startswith("too many") and ("nested" in error.msg or "levels" in error.msg):
            raise Unreadable(error.msg, error.lineno or 1, codes.PAST_LIMIT) from None
        raise Unreadable(error.msg, error.lineno or 1) from None
    except ValueError as error:
        raise Unreadable(str(error)) from None
    except (RecursionError, MemoryError):
        raise _too_deep(1) from None


def _too_deep(line: int) -> Unreadable:
    return Unreadable(f"it nests more than {MAX_DEPTH} levels deep", line, codes.PAST_LIMIT)
