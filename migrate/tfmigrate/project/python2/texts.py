"""Python 2's texts were rows of bytes, whether a literal or a file gave them, in either mode."""

import ast
import enum
import re
from typing import NamedTuple

from tfmigrate.analysis.modules import followed, parent, reaching, uses_of
from tfmigrate.analysis.node_forms import keyword_value, last_name, method_name, positional
from tfmigrate.analysis.tracer import bound_to
from tfmigrate.base.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.port import Port, called_builtin

_BY_ITEM = ("len", "list", "set", "enumerate", "sorted", "zip", "Counter")
_GIVE_TEXT = ("read", "readline", "strip", "rstrip", "lstrip", "lower", "upper", "replace")
_GIVE_TEXTS = ("readlines", "split", "splitlines")
_TAKE_BYTES = re.compile(r"\w*(code|[bB]ytes\w*)|bytearray|md5|sha\d+|unpack")


class _Shape(enum.Enum):
    TEXT = enum.auto()
    TEXTS = enum.auto()  # A file gives its lines.


class _Read(NamedTuple):
    opening: ast.Call
    shape: _Shape
    whole: ast.Call | None = None  # The `read` whose result this is, or is a stretch of.


def port_texts(port: Port) -> None:
    openings = (x for x in port.all(ast.Call) if _mode(x) == "rb" and _gives_lines(x))
    as_text = [] if _handles_bytes(port) else list(openings)
    for opening in as_text:
        q = port.quote
        mode = f"{q}r{q}, encoding={q}utf-8{q}, errors={q}surrogateescape{q}, newline={q}\\n{q}"
        port.replace(opening.args[1], mode)
    for test in port.all(ast.Compare):
        sides = test.left, test.comparators[0]
        for one, other in (sides, sides[::-1]):
            if (read := _read(one)) and _mode(read.opening) == "rb" and read.opening not in as_text:
                _make_bytes(port, other)
    counted = _counted(port)
    reads = [(node, _read(node)) for node in counted]
    texts = [
        read.whole or node
        for node, read in reads
        if read and read.shape is _Shape.TEXT
        if _mode(read.opening) in ("r", "rU", "rt") or read.opening in as_text
    ]
    for node in dict.fromkeys(texts):
        port.wrap(node, port.helper("classic_text"))
    if not port.text.isascii() and "unicode_literals" not in port.text:
        for node in [*(x.value for x in port.all(ast.Subscript)), *counted]:
            _report_counted_literal(port, node)


def _mode(node: ast.AST) -> object:
    if called_builtin(node) not in ("open", "file") or keyword_value(node, "encoding"):
        return None
    given = positional(node, 1) or keyword_value(node, "mode")
    return "r" if given is None else getattr(given, "value", None)


def _handles_bytes(port: Port) -> bool:
    names = map(last_name, port.all(ast.Call))
    has_literal = any(isinstance(x.value, bytes) for x in port.all(ast.Constant))
    modes = map(_mode, port.all(ast.Call))
    return (
        has_literal
        or any(map(_TAKE_BYTES.fullmatch, names))
        or any(x in ("wb", "ab") for x in modes)
    )


def _gives_lines(opening: ast.Call) -> bool:
    """Whether it is read only line by line, and so holds text."""
    above = parent(opening)
    name = getattr(above, "optional_vars", None) or next(iter(getattr(above, "targets", ())), None)
    uses: list[ast.expr] = [opening]
    if isinstance(name, ast.Name):
        uses = [x for x in uses_of(name, name.id) if name in reaching(x)]
    return len(opening.args) == 2 and bool(uses) and all(map(_reads_lines, uses))


def _reads_lines(file: ast.expr) -> bool:
    above = parent(file)
    is_loop = getattr(above, "iter", None) is file or called_builtin(above) == "enumerate"
    return is_loop or getattr(above, "attr", "") in ("readline", "readlines", "close")


def _read(node: ast.AST, depth: int = 8) -> _Read | None:
    """What `node` is, if it evidently comes from a file that `open` gave."""
    match node if depth else None:
        case ast.Name() as name:
            found = [_bound(each, depth - 1) for each in reaching(name)]
            alike = all(found) and len({x.shape for x in found if x}) == 1
            return found[0] if alike else None
        case ast.Subscript(whole, index) if read := _read(whole, depth - 1):
            return read if isinstance(index, ast.Slice) else read._replace(shape=_Shape.TEXT)
        case ast.Call(ast.Attribute(whole)) as call if read := _read(whole, depth - 1):
            if method_name(call) in _GIVE_TEXTS:
                return _Read(read.opening, _Shape.TEXTS)
            if method_name(call) in _GIVE_TEXT:
                return _Read(read.opening, _Shape.TEXT, call if _is_whole(call) else read.whole)
        case ast.Call() as call if _mode(call):
            return _Read(call, _Shape.TEXTS)
    return None


def _is_whole(call: ast.Call) -> bool:
    return method_name(call) == "read" and not call.args


def _bound(binding: ast.AST, depth: int) -> _Read | None:
    route = bound_to(binding)
    read = route and _read(route.node, depth)
    return read._replace(shape=_Shape.TEXT) if route and read and route.steps else read


def _make_bytes(port: Port, literals: ast.expr) -> None:
    for text in filter(_is_plain_literal, getattr(literals, "elts", [literals])):
        written = port.text[slice(*port.span(text))]
        is_plain = written.isascii() and written.count(written[-1]) == 2
        port.replace(text, f"b{written}" if is_plain else f"({written}).encode()")


def _is_plain_literal(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and not node.kind


def _counted(port: Port) -> list[ast.expr]:
    """What is taken item by item, other than to see whether it is empty."""
    found = [x.iter for x in port.all(ast.For)] + [x.iter for x in port.all(ast.comprehension)]
    for call in (x for x in port.all(ast.Call) if last_name(x) in _BY_ITEM):
        limits = getattr(parent(call), "comparators", ())
        if not any(getattr(x, "value", None) == 0 for x in limits):
            found += call.args
    return found


def _report_counted_literal(port: Port, node: ast.expr) -> None:
    text = followed(node)
    if _is_plain_literal(text) and not port.text[slice(*port.span(text))].isascii():
        message = f"{quoted(node)} was a row of bytes, and is now one of characters."
        port.report(codes.PYTHON2_MEANING, node, message)
