"""Takes the text of a call apart, losing none of it."""

import ast
import itertools
import re
from typing import Any, NamedTuple

_SPACE = r"(?:\s|\\\n|#[^\n]*\n)*"
_OPENING = re.compile(rf"( *\()({_SPACE})")
_SEPARATOR = re.compile(rf"{_SPACE},{_SPACE}")
_TAIL = re.compile(rf"{_SPACE}(?:,{_SPACE})?")
_LABEL = re.compile(rf"(?:\w+{_SPACE}=|\*\*){_SPACE}")


class Written(NamedTuple):
    """An argument as it stands in a call."""

    keyword: str | None
    label: str  # Such as "name=" or "**".
    value: str
    after: str  # The comma, spaces and comments up to the next argument, or to the end.


class CallParts(NamedTuple):
    function: str
    opening: str  # The parenthesis.
    before: str  # The spaces and comments that follow it.
    arguments: list[Written]


def call_parts(text: str) -> CallParts:
    return _by_positions(text) or _by_concrete_syntax(text)


def _by_positions(text: str) -> CallParts | None:
    """None if more than commas and comments stand between the nodes, as in `f((a), b)`."""
    code = f"({text})".encode()
    call: Any = ast.parse(code, mode="eval").body
    nodes = sorted([*call.args, *call.keywords], key=lambda node: (node.lineno, node.col_offset))
    starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in code.split(b"\n"))]
    cuts = [1]
    for node in (call.func, *nodes):
        cuts += starts[node.lineno] + node.col_offset, starts[node.end_lineno] + node.end_col_offset
    cuts.append(len(code) - 2)
    if cuts[1] != 1 or cuts != sorted(cuts):
        return None
    function, gap, *rest = (code[start:end].decode() for start, end in itertools.pairwise(cuts[1:]))
    opening, arguments = _OPENING.fullmatch(gap), []
    for node, written, after in zip(nodes, rest[::2], rest[1::2], strict=True):
        if not (_TAIL if node is nodes[-1] else _SEPARATOR).fullmatch(after):
            return None
        found = _LABEL.match(written) if isinstance(node, ast.keyword) else None
        label = found[0] if found else ""
        arguments.append(Written(getattr(node, "arg", None), label, written[len(label) :], after))
    return CallParts(function, opening[1], opening[2], arguments) if opening else None


def _by_concrete_syntax(text: str) -> CallParts:
    import libcst as cst  # Takes longer to import than a small project takes to convert.

    def code(*nodes: object) -> str:
        return "".join(cst.Module([]).code_for_node(x) for x in nodes if isinstance(x, cst.CSTNode))

    call = cst.ensure_type(cst.parse_expression(f"({text})"), cst.Call)
    arguments = [
        Written(
            code(each.keyword) or None,
            each.star + code(each.whitespace_after_star, each.keyword, each.equal),
            code(each.value),
            code(each.comma, each.whitespace_after_arg),
        )
        for each in call.args
    ]
    opening = f"{code(call.whitespace_after_func)}("
    return CallParts(code(call.func), opening, code(call.whitespace_before_args), arguments)
