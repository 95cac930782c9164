"""Rewrites Python 2's tuple parameters, as in `lambda (key, value): value`."""

import itertools
from collections.abc import Iterator

from tfmigrate.project.splicing import Splice, splice
from tfmigrate.project.tokens import Token, is_parenthesized, logical_lines, split_at

_MAX_PER_LINE = 100  # Each lambda costs a scan of its line.


def unpack_parameters(text: str) -> str:
    lines = list(logical_lines(text))
    taken = {token.text for line in lines for token in line}
    edits: list[Splice] = []
    for number, line in enumerate(lines):
        if line[0].text == "def":
            edits += _function(text, line, lines[number + 1 : number + 2], taken)
        lambdas = (index for index, token in enumerate(line) if token.text == "lambda")
        for index in itertools.islice(lambdas, _MAX_PER_LINE):
            edits += _lambda(line[index:], taken)
    return splice(text, edits)


def _tuples(parameters: list[Token], depth: int) -> Iterator[list[Token]]:
    for parameter in split_at(parameters, ",", depth):
        if is_parenthesized(pattern := split_at(parameter, "=", depth)[0]):
            yield pattern


def _new_name(pattern: list[Token], taken: set[str]) -> str:
    names = [token.text for token in pattern if token.kind == "name"]
    if len(pattern) == 3 and names:  # `(x)` is no tuple.
        return names[0]
    name = "_".join(names)
    while name in taken or not name:
        name += "_"
    return name


def _function(
    text: str, line: list[Token], following: list[list[Token]], taken: set[str]
) -> Iterator[Splice]:
    header = split_at(line, ":")[0]
    inline_body = line[len(header) + 1 :]
    body = inline_body or next(iter(following), [])
    if not body:
        return
    indent = text[text.rfind("\n", 0, body[0].start) + 1 : body[0].start]
    gap = "; " if inline_body else f"\n{indent}"
    for pattern in _tuples(header[3:-1], 1):
        name = _new_name(pattern, taken)
        yield Splice(pattern[0].start, pattern[-1].end, name)
        if len(pattern) == 3:
            continue
        unpacking = f"{text[pattern[0].start : pattern[-1].end]} = {name}"
        if all(token.kind == "string" for token in body):
            yield Splice(body[-1].end, body[-1].end, gap + unpacking)
        else:
            yield Splice(body[0].start, body[0].start, unpacking + gap)


def _lambda(tokens: list[Token], taken: set[str]) -> Iterator[Splice]:
    depth = tokens[0].depth
    enclosed = list(itertools.takewhile(lambda token: token.depth >= depth, tokens[1:]))
    parameters = split_at(enclosed, ":", depth)[0]
    body = enclosed[len(parameters) :]
    for separator in (",", ";", "for"):
        body = split_at(body, separator, depth)[0]
    for pattern in _tuples(parameters, depth):
        name = _new_name(pattern, taken)
        glued = pattern[0].start == tokens[0].end
        yield Splice(pattern[0].start, pattern[-1].end, f" {name}" if glued else name)
        items = dict(_items(pattern, name))
        for before, token, after in zip(body, body[1:], [*body[2:], tokens[0]], strict=False):
            if token.text in items and before.text != "." and after.text != "=":
                yield Splice(token.start, token.end, items[token.text])


def _items(pattern: list[Token], whole: str) -> Iterator[tuple[str, str]]:
    """Each name of the pattern, with the subscripts that reach it."""
    if not is_parenthesized(pattern):
        yield from ((token.text, whole) for token in pattern[:1])
        return
    parts = split_at(pattern[1:-1], ",", pattern[0].depth + 1)
    for index, part in enumerate(parts):
        yield from _items(part, f"{whole}[{index}]" if len(parts) > 1 else whole)
