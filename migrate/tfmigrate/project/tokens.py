"""A forgiving tokenizer, for what `tokenize` refuses: Python 2, and notebook cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
      (?P<blank>[ \t\f]+|\\\n|\#[^\n]*)
    | (?P<newline>\n)
    | (?P<string>[uUbBrRfF]{0,2}(?:
          '''(?:[^'\\]|\\.|'(?!''))*(?:'''|\\?\Z) | \"\"\"(?:[^"\\]|\\.|"(?!""))*(?:\"\"\"|\\?\Z)
        | '(?:[^'\\\n]|\\.)*'? | "(?:[^"\\\n]|\\.)*"?))
    | (?P<number>0[xXoObB][0-9a-fA-F]+[lL]?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[jJlL]?)
    | (?P<name>\w+)
    | (?P<operator><>|>>|[=!<>]=|.)
    """,
    re.VERBOSE | re.DOTALL,
)
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    end: int
    depth: int  # In brackets. A bracket has the depth of what lies around it.


def logical_line(text: str, position: int) -> tuple[list[Token], int]:
    """The tokens from `position` to the end of its logical line, and the offset after that."""
    tokens: list[Token] = []
    depth = 0
    for match in _TOKEN.finditer(text, position):
        kind = match.lastgroup or ""
        if kind == "newline" and not depth:
            return tokens, match.end()
        if kind not in ("blank", "newline"):
            depth = max(depth - (match[0] in CLOSERS), 0)
            tokens.append(Token(kind, match[0], match.start(), match.end(), depth))
            depth += match[0] in OPENERS
    return tokens, len(text)


def logical_lines(text: str) -> Iterator[list[Token]]:
    position = 0
    while position < len(text):
        tokens, position = logical_line(text, position)
        if tokens:
            yield tokens


def split_at(tokens: list[Token], separator: str, depth: int = 0) -> list[list[Token]]:
    """Like `str.split`. A lambda's parameters and the inside of backticks are not split."""
    groups: list[list[Token]] = [[]]
    open_lambdas, in_backticks = 0, False
    for token in tokens:
        if token.depth == depth:
            if token.text == separator and not open_lambdas and not in_backticks:
                groups.append([])
                continue
            open_lambdas += token.text == "lambda"
            open_lambdas -= token.text == ":" and open_lambdas > 0
            in_backticks ^= token.text == "`"
        groups[-1].append(token)
    return groups


def is_parenthesized(tokens: list[Token]) -> bool:
    """Whether one pair of parentheses holds all the rest."""
    return (
        len(tokens) > 1
        and (tokens[0].text, tokens[-1].text) == ("(", ")")
        and all(token.depth > tokens[0].depth for token in tokens[1:-1])
    )
