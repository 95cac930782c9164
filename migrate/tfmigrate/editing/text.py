"""Small operations on Python source text."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

# Stands for a newline inside a string while code is moved, so that indenting leaves it alone.
STRING_NEWLINE = "\U000f0a0d"
STRING = "|".join(
    rf"{q}{q}{q}[^\\{q}]*(?:(?:\\.|{q}(?!{q}{q}))[^\\{q}]*)*{q}{q}{q}"
    rf"|{q}[^\\\n{q}]*(?:\\.[^\\\n{q}]*)*{q}"
    for q in "'\""
)
# Many times faster than the tokenizer, on text that is known to parse.
_COMMENT_OR_STRING = re.compile(rf"#[^\n]*|{STRING}", re.DOTALL)


def tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    return tokenize.generate_tokens(io.StringIO(text, newline="\n").readline)


def comments(text: str) -> Iterator[tuple[int, str]]:
    """Each comment of a text that parses, with its row, counted from 0."""
    row = counted = 0
    for found in _COMMENT_OR_STRING.finditer(text):
        if text[found.start()] == "#":
            row, counted = row + text.count("\n", counted, found.start()), found.start()
            yield row, found[0].strip()


def protect_strings(text: str) -> str:
    """`text`, of the same length, with `STRING_NEWLINE` for each newline inside a string."""
    if '"""' not in text and "'''" not in text and "\\\n" not in text:
        return text
    return _COMMENT_OR_STRING.sub(lambda found: found[0].replace("\n", STRING_NEWLINE), text)


def indent(code: str, prefix: str) -> str:
    return "\n".join(prefix + line if line.strip() else "" for line in code.split("\n"))


def indent_rest(code: str, prefix: str) -> str:
    """Indent all lines but the first, for code that starts in the middle of a line."""
    first, newline, rest = code.partition("\n")
    return first + newline + indent(rest, prefix)


def dedent_rest(code: str, prefix: str) -> str:
    first, *rest = code.split("\n")
    shorter = (x[len(prefix) :] if x.startswith(prefix) else x.lstrip(" \t") for x in rest)
    return "\n".join([first, *shorter])


def odd_indents(text: str) -> set[str]:
    """Those that fit their block only at their present column, as seven spaces and a tab do."""
    found, blocks, starts_line = set(), [""], True
    for token in tokens(text):
        if token.type == tokenize.INDENT:
            blocks.append(token.string)
        elif token.type == tokenize.DEDENT:
            blocks.pop()
        elif token.type not in (tokenize.NL, tokenize.COMMENT):
            own = leading_space(token.line)
            if starts_line and (own != blocks[-1] or not all(map(own.startswith, blocks))):
                found.add(own)
            starts_line = token.type == tokenize.NEWLINE
    return found


def with_spaces(code: str) -> str:
    """Python accepts only indentation that means the same with a tab stop at every 8th column."""
    return re.sub(r"(?m)^[ \t]+", lambda found: found[0].expandtabs(8), code)


def leading_space(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


# From the loosest to the tightest.
_TIERS = (
    (ast.Tuple, ast.NamedExpr, ast.Yield),
    (ast.Lambda,),
    (ast.IfExp,),
    (ast.Or,),
    (ast.And,),
    (ast.Not,),
    (ast.Compare,),
    (ast.BitOr,),
    (ast.BitXor,),
    (ast.BitAnd,),
    (ast.LShift, ast.RShift),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod),
    (ast.UAdd, ast.USub, ast.Invert),
    (ast.Pow,),
    (ast.Await,),
)
_LEVELS: dict[type, int] = {kind: level for level, kinds in enumerate(_TIERS) for kind in kinds}
ARGUMENT, SUM, PRODUCT, ATOM = 1, 11, 12, 16


def precedence(node: ast.AST) -> int:
    return _LEVELS.get(type(getattr(node, "op", node)), ATOM)


def precedence_needed(node: ast.AST, above: ast.AST) -> int:
    """How tightly an expression must bind to stand in the place of `node`."""
    if isinstance(above, ast.Attribute | ast.Subscript | ast.Await) and above.value is node:
        return ATOM
    if isinstance(above, ast.Call) and above.func is node:
        return ATOM
    if isinstance(above, ast.BinOp):
        return precedence(above) + ((above.left is node) == isinstance(above.op, ast.Pow))
    if isinstance(above, ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp):
        return precedence(above) + (not isinstance(above, ast.UnaryOp))
    if isinstance(above, ast.Starred | ast.comprehension | ast.FormattedValue):
        return 7
    return 0 if isinstance(above, ast.stmt) else ARGUMENT


def parenthesized(code: str, needed: int = ATOM) -> str:
    """`code`, in parentheses if it binds less tightly than `needed` or breaks its line."""
    if code.replace(".", "").isidentifier():
        return code
    try:
        node = ast.parse(code, mode="eval").body
    except SyntaxError:
        return code if code.startswith("*") else f"({code})"
    wrapped = code[0] == "(" and (node.col_offset > 0 or node.lineno > 1 or _is_closed_tuple(code))
    return code if precedence(node) >= needed or (wrapped and code[-1] == ")") else f"({code})"


def _is_closed_tuple(code: str) -> bool:
    node = ast.parse(f"[{code}]", mode="eval").body
    return isinstance(node, ast.List) and len(node.elts) == 1 and type(node.elts[0]) is ast.Tuple


def string_literal(value: str, quote: str) -> str:
    """`value` as an ASCII literal, in the file's kind of quotes."""
    body = value.encode("unicode_escape").decode().replace(quote, f"\\{quote}")
    return f"{quote}{body}{quote}"
