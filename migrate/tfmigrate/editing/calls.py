"""Rewrites a call's arguments, keeping the line breaks and comments among them."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tfmigrate.analysis.modules import position
from tfmigrate.editing.call_parts import Written, call_parts

_BREAK = re.compile(r",[ \t\f]*(?:#|\n)")


@dataclass(frozen=True)
class Argument:
    keyword: str | None
    value: str | None = None  # None keeps the value of the argument `source`.
    source: int | None = None  # The place, in the old call, of the argument that this one replaces.


def as_written(call: ast.Call) -> list[Argument]:
    """The arguments that leave `call` as it is."""
    written = sorted([*call.args, *call.keywords], key=position)
    return [Argument(getattr(x, "arg", None), None, index) for index, x in enumerate(written)]


def rewrite_call(text: str, function: str | None, arguments: Sequence[Argument]) -> str:
    """The call `text` with another function, if one is given, and exactly these arguments."""
    call = call_parts(text)
    old, alone = call.arguments, len(arguments) == 1
    pieces = [function or call.function, call.opening, call.before if arguments else ""]
    for index, argument in enumerate(arguments):
        pieces.append(_spelled(argument, old, alone))
        if index + 1 < len(arguments):
            pieces.append(_separator(old, argument.source, arguments[index + 1].source))
        elif old:
            pieces.append(old[-1].after)
    return "".join([*pieces, ")"])


def _spelled(argument: Argument, old: list[Written], alone: bool) -> str:
    written = Written(None, "", "", "") if argument.source is None else old[argument.source]
    keyword, label, value, _ = written
    if argument.value is not None:
        label, value = label if keyword else "", argument.value
        value = f"**{_closed(value[2:])}" if value.startswith("**") else _closed(value)
    elif len(old) == 1 and (argument.keyword or not alone):
        value = _closed(value)  # A generator needs no parentheses only while it stands alone.
    if argument.keyword != keyword:
        label = f"{argument.keyword}=" if argument.keyword else ""
    return label + value


def _closed(code: str) -> str:
    """`code`, in parentheses if it is a tuple or a generator that has none."""
    if "," not in code and "for" not in code:
        return code.strip()
    node = ast.parse(f"({code})", mode="eval").body
    return f"({code})" if (node.lineno, node.col_offset) == (1, 0) else code.strip()


def _separator(old: list[Written], source: int | None, following: int | None) -> str:
    """What goes between the arguments that were at these places, or are new."""
    if source is None or source == len(old) - 1:
        one_per_line = len(old) > 1 and all(_BREAK.search(each.after) for each in old[:-1])
        return ",\n" + old[-2].after.rpartition("\n")[2] if one_per_line else ", "
    if following is not None and following > source and not _BREAK.search(old[source].after):
        return old[following - 1].after
    return old[source].after
