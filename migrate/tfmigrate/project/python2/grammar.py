"""Rewrites what only Python 2 can parse."""

import keyword
import re
from collections.abc import Iterator

from tfmigrate.project.python2.parameters import unpack_parameters
from tfmigrate.project.splicing import Splice, splice
from tfmigrate.project.tokens import CLOSERS, Token, is_parenthesized, logical_lines, split_at

_TAB_STOP = 8
_COMPOUND = re.compile(r"if|elif|else|for|while|try|except|finally|with|def|class")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def has_future(text: str, feature: str) -> bool:
    imports = re.findall(
        r"from[ \t]+__future__[ \t]+import[ \t]*(\([^()]*\)|(?:.|(?<=\\)\n)*)", text
    )
    return any(feature in names for names in imports)


def port_grammar(text: str, print_function: bool = False) -> str:
    """`print_function` says that the future was imported before this text."""
    lines = list(logical_lines(text))
    unicode_literals = has_future(text, "unicode_literals")
    text = splice(text, (edit for line in lines for edit in _spellings(line, unicode_literals)))
    text = unpack_parameters(_with_consistent_indents(text))

    statements = [part for line in logical_lines(text) for part in _statements(line)]
    edits = [edit for statement in statements for edit in _statement(text, statement)]
    prints = [statement for statement in statements if statement[0].text == "print"]
    # If every print looks like a call, its author meant calls, whichever Python ran them.
    only_calls = all(is_parenthesized(statement[1:]) for statement in prints)
    if not (print_function or only_calls or has_future(text, "print_function")):
        edits += (edit for statement in prints for edit in _print(text, statement))
    return splice(text, edits)


def _spellings(line: list[Token], unicode_literals: bool) -> Iterator[Splice]:
    after_value, word_end = False, -1
    for token in line:
        text = token.text
        if text == "`":
            text = ")" if after_value else " " * (token.start == word_end) + "repr("
        elif text == "<>":
            text = "!="
        elif token.kind == "number":
            text = text.rstrip("lL")
            text = f"0o{text[1:]}" if re.fullmatch(r"0+[1-7][0-7]*", text) else text
        elif token.kind == "string":
            text = _string(text, unicode_literals)
        if text != token.text:
            yield Splice(token.start, token.end, text)
        word_end = token.end if token.kind == "name" else -1
        is_keyword = keyword.iskeyword(text) and text not in ("None", "True", "False")
        is_word = token.kind != "operator" and not is_keyword and text not in ("print", "exec")
        after_value = is_word or text in CLOSERS


def _string(literal: str, unicode_literals: bool) -> str:
    body = literal.lstrip("uUbBrRfF")
    prefix = literal[: len(literal) - len(body)].lower()
    if prefix == "ur":
        return f"r{body}"
    if "b" in prefix:
        return literal if literal.isascii() else literal[1:]
    if prefix or unicode_literals:
        return literal
    # These were no escapes in a plain string.
    return _ESCAPE.sub(lambda match: "\\" * (match[1] in "uUN") + match[0], literal)


def _with_consistent_indents(text: str) -> str:
    """Python 2 took a tab to the next eighth column; Python 3 refuses a mix that depends on it."""
    starts = [line[0].start for line in logical_lines(text)]
    spans = [(text.rfind("\n", 0, start) + 1, start) for start in starts]
    open_blocks = [""]
    for start, end in spans:
        indent = text[start:end]
        while _width(open_blocks[-1]) > _width(indent):
            open_blocks.pop()
        if _width(indent) > _width(open_blocks[-1]) and len(indent) > len(open_blocks[-1]):
            open_blocks.append(indent)
        elif (_width(indent), len(indent)) != (_width(open_blocks[-1]), len(open_blocks[-1])):
            return splice(text, (Splice(a, b, text[a:b].expandtabs(_TAB_STOP)) for a, b in spans))
    return text


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB_STOP))


def _statements(line: list[Token]) -> Iterator[list[Token]]:
    """A line's header, if it has one, and each of its simple statements."""
    if _COMPOUND.fullmatch(line[0].text):
        header = split_at(line, ":")[0]
        yield header
        line = line[len(header) + 1 :]
    yield from filter(None, split_at(line, ";"))


def _source(text: str, tokens: list[Token]) -> str:
    return text[tokens[0].start : tokens[-1].end] if tokens else ""


def _statement(text: str, statement: list[Token]) -> Iterator[Splice]:
    first, rest = statement[0], statement[1:]
    if first.text not in ("except", "raise", "exec"):
        return
    parts = split_at(rest, "in" if first.text == "exec" else ",")
    if not all(parts):
        return
    if first.text == "except" and len(parts) == 2:
        yield Splice(parts[0][-1].end, parts[1][0].start, " as ")
    elif first.text == "raise" and len(parts) in (2, 3):
        value = _source(text, parts[1])
        arguments = value if is_parenthesized(parts[1]) else f"({value})"
        call = "()" if value == "None" else arguments
        traceback = f".with_traceback({_source(text, parts[2])})" if len(parts) == 3 else ""
        yield Splice(parts[0][-1].end, rest[-1].end, call + traceback)
    elif first.text == "exec" and not is_parenthesized(rest):
        yield Splice(first.end, rest[-1].end, f"({', '.join(_source(text, p) for p in parts)})")


def _print(text: str, statement: list[Token]) -> Iterator[Splice]:
    word, rest = statement[0], statement[1:]
    if is_parenthesized(rest):
        inside = rest[1:-1]
        if len(split_at(inside, ",", 1)) == 1 or len(split_at(inside, "=", 1)) > 1:
            return
    options = []
    if rest and rest[-1].text == ",":
        options.append('end=" "')
        rest = rest[:-1]
    if rest and rest[0].text == ">>":
        stream = split_at(rest[1:], ",")[0]
        options.append(f"file={_source(text, stream)}")
        rest = rest[len(stream) + 2 :]
    arguments = ", ".join(filter(None, [_source(text, rest), *options]))
    yield Splice(word.end, statement[-1].end, f"({arguments})")
