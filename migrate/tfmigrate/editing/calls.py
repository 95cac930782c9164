"""Rewrites a call's arguments with libcst, which keeps the line breaks and comments among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import libcst as cst

_code = cst.Module([]).code_for_node


@dataclass(frozen=True)
class Argument:
    keyword: str | None
    value: str | None = None  # None keeps the value of the argument `source`.
    source: int | None = None  # The place, in the old call, of the argument that this one replaces.


def rewrite_call(text: str, function: str | None, arguments: Sequence[Argument]) -> str:
    """The call `text` with another function, if one is given, and exactly these arguments."""

    def parse(code: str) -> cst.BaseExpression:
        node = cst.parse_expression(f"({code})")
        bare = isinstance(node, cst.Tuple | cst.GeneratorExp) and len(node.lpar) == 1
        return node if bare else node.with_changes(lpar=node.lpar[1:], rpar=node.rpar[:-1])

    call = cst.ensure_type(parse(text), cst.Call)
    old, tight = call.args, cst.SimpleWhitespace("")
    broken = [x.comma for x in old[:-1] if _breaks(x.comma)]
    one_per_line = bool(broken) and len(broken) == len(old) - 1
    plain = cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
    new: list[cst.Arg] = []
    for index, argument in enumerate(arguments):
        arg = cst.Arg(cst.Name("_")) if argument.source is None else old[argument.source]
        if argument.value is not None:
            star = "**" if argument.value.startswith("**") else ""
            arg = arg.with_changes(value=parse(argument.value.removeprefix(star)), star=star)
        if argument.keyword != (arg.keyword.value if arg.keyword else None):
            arg = arg.with_changes(
                keyword=argument.keyword and cst.Name(argument.keyword),
                equal=cst.AssignEqual(tight, tight)
                if argument.keyword
                else cst.MaybeSentinel.DEFAULT,
            )
        if argument.keyword and isinstance(arg.value, cst.GeneratorExp) and not arg.value.lpar:
            arg = arg.with_changes(value=parse(_code(arg.value)))
        comma, after = arg.comma, arg.whitespace_after_arg
        following = arguments[index + 1].source if index + 1 < len(arguments) else None
        if index == len(arguments) - 1:
            comma, after = (old[-1].comma, old[-1].whitespace_after_arg) if old else (comma, after)
        elif argument.source is None or argument.source == len(old) - 1:
            comma, after = _without_comment(broken[-1]) if one_per_line else plain, tight
        elif following is not None and not _breaks(comma) and following > argument.source:
            comma = old[following - 1].comma
        new.append(arg.with_changes(comma=comma, whitespace_after_arg=after))
    call = call.with_changes(args=new, func=parse(function) if function else call.func)
    if not new:
        call = call.with_changes(whitespace_before_args=tight)
    return _code(call)


def _breaks(comma: object) -> bool:
    return hasattr(getattr(comma, "whitespace_after", None), "first_line")


def _without_comment(comma: object) -> cst.Comma:
    assert isinstance(comma, cst.Comma)
    space = comma.whitespace_after.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    return comma.with_changes(whitespace_after=space)
