"""Matches a call's arguments with the parameters of the function that it calls."""

import ast
import functools
from dataclasses import dataclass


class Unbindable(Exception):
    """The arguments do not fit the signature, or are not all written out."""


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    defaults: dict[str, str]  # As source text.
    takes_more: bool  # It has **kwargs.
    rest: str | None  # The name of its *args.


@functools.cache
def parse_signature(text: str) -> Signature:
    """`text` is a parameter list, such as "x, axis=None, *, name=None"."""
    function = ast.parse(f"def f({text}): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    args = function.args
    positional = tuple(each.arg for each in [*args.posonlyargs, *args.args])
    keyword_only = tuple(each.arg for each in args.kwonlyargs)
    pairs = [
        *zip(reversed(positional), reversed(args.defaults), strict=False),
        *zip(keyword_only, args.kw_defaults, strict=True),
    ]
    defaults = {name: ast.unparse(value) for name, value in pairs if value is not None}
    rest = args.vararg.arg if args.vararg else None
    return Signature(positional, keyword_only, defaults, args.kwarg is not None, rest)


def bind(call: ast.Call, signature: str, unpacking: bool = False) -> dict[str, ast.expr]:
    """The arguments by parameter name, in the order written.

    Those that go to `*rest` are named "rest0", "rest1" and so on. With `unpacking`, a `**x`
    argument is allowed, and named "**".
    """
    parsed, bound = parse_signature(signature), {}
    for index, argument in enumerate(call.args):
        if parsed.rest is not None and index >= len(parsed.positional):
            bound[f"{parsed.rest}{index - len(parsed.positional)}"] = argument
        elif isinstance(argument, ast.Starred):
            raise Unbindable("its arguments are unpacked with *")
        elif index >= len(parsed.positional):
            raise Unbindable("it has more arguments than TensorFlow 1 accepted")
        else:
            bound[parsed.positional[index]] = argument
    for keyword in call.keywords:
        if keyword.arg is None and (not unpacking or "**" in bound):
            raise Unbindable("its arguments are unpacked with **")
        known = keyword.arg in (None, *parsed.positional, *parsed.keyword_only) or parsed.takes_more
        if not known or keyword.arg in bound:
            raise Unbindable(f"TensorFlow 1 did not accept its argument `{keyword.arg}`")
        bound[keyword.arg or "**"] = keyword.value
    return bound


def try_bind(call: ast.Call, signature: str) -> dict[str, ast.expr] | None:
    try:
        return bind(call, signature)
    except Unbindable:
        return None


def is_none(node: ast.AST | None) -> bool:
    """Whether an argument is missing or is the literal None."""
    return node is None or (isinstance(node, ast.Constant) and node.value is None)
