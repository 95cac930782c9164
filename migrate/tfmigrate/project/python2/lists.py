"""Calls that gave a list in Python 2, and give an iterator or a view now."""

import ast
import math

from tfmigrate.analysis.modules import bindings_of, followed, parent, uses_of
from tfmigrate.analysis.node_forms import assigned_name, method_name, receiver
from tfmigrate.analysis.signatures import is_none
from tfmigrate.base.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.port import Port, called_builtin

_ONE_SHOT = {"map", "filter", "zip"}
_VIEWS = {"keys", "values", "items"}
# These read their argument once, and keep nothing of it.
_READERS = {
    *("all", "any", "dict", "enumerate", "frozenset", "iter", "list", "max", "min", "next"),
    *("reduce", "set", "sorted", "sum", "tuple", "Counter", "OrderedDict", *_ONE_SHOT),
}
_READING_METHODS = {"extend", "join", "update", "writelines", "Counter", "OrderedDict"}
_ARRAY_MAKERS = {"array", "asarray", "concatenate", "stack", "concat", "add_n", "constant"}
_LIST_METHODS = {"append", "extend", "index", "insert", "remove", "reverse", "sort"}
_CHANGING_METHODS = {*_LIST_METHODS - {"index"}, "clear", "pop", "popitem", "setdefault", "update"}
_DICT_METHODS = ("has_key", "items", "iteritems", "iterkeys", "itervalues", "keys", "setdefault")


def port_lists(port: Port) -> None:
    for node in port.nodes:
        if not isinstance(node, ast.Call) or not (kind := _lazy_kind(node)):
            continue
        if kind == "map" and node.args and is_none(node.args[0]):
            message = "`map(None, ...)` is gone. Use `itertools.zip_longest`."
            port.report(codes.PYTHON2_NAME, node, message)
        if _is_read_once(node, kind):
            continue
        if kind == "filter" and not _is_list(node.args[-1] if node.args else node):
            port.replace(node.func, port.helper("classic_filter"))
        elif kind == "values" and not _is_dict_view(port, node):
            port.wrap(node, port.helper("view_as_list"))
        else:
            port.wrap(node, "list")
        order = " Its order is now that of insertion." if kind in _VIEWS else ""
        message = f"{quoted(node)} is made a list, as it was in Python 2.{order}"
        port.report(codes.PYTHON2_ITERATOR, node, message)


def _is_list(node: ast.expr) -> bool:
    node = followed(node)
    was_list = _lazy_kind(node) not in (None, "filter")
    made = was_list or called_builtin(node) in ("list", "sorted", "xrange")
    listed = method_name(node) in ("split", "splitlines", "readlines", "listdir", "glob")
    return made or listed or isinstance(node, ast.List | ast.ListComp)


def _is_dict_view(port: Port, values: ast.Call) -> bool:
    """Objects other than dicts have `values` too, and a list of theirs would be wrong."""
    owner = receiver(values) or values
    made = followed(owner)
    if isinstance(made, ast.Dict | ast.DictComp) or _needs_list(values, "values"):
        return True
    if isinstance(made, ast.Call) and ast.unparse(made.func).lower().endswith(("dict", "counter")):
        return True
    if isinstance(above := parent(values), ast.Assign) and (name := assigned_name(above)):
        uses = uses_of(name, name.id) if len(bindings_of(name)) == 1 else []
        if any(_needs_list(use, "values") for use in uses):
            return True
    written = ast.unparse(owner)
    methods = (x for name in _DICT_METHODS for x in port.attributes.get(name, ()))
    return any(ast.unparse(method.value) == written for method in methods)


def is_misused_iterator(port: Port, node: ast.AST) -> bool:
    """Whether this would fail in Python 3, which shows that it was written for Python 2."""
    kind = _lazy_kind(node)
    if kind in (None, "values") or not isinstance(node, ast.Call):
        return False
    if kind in _VIEWS and "pandas" in port.text:
        return False  # A frame's keys can be indexed.
    above = parent(node)
    if kind == "map" and isinstance(above, ast.Expr):
        return True  # It was run for its effect, and would now do nothing.
    if isinstance(above, ast.Assign) and isinstance(name := above.targets[0], ast.Name):
        last_line = getattr(parent(above), "end_lineno", math.inf)
        for use in port.mentions_after(name):
            if use.lineno > last_line or isinstance(use.ctx, ast.Store):
                break
            if _fails_unless_list(use, kind):
                return True
    return _fails_unless_list(node, kind)


def _lazy_kind(node: ast.AST) -> str | None:
    if (name := called_builtin(node)) in (*_ONE_SHOT, "range"):
        return name
    if isinstance(node, ast.Call) and not node.args and (name := method_name(node)) in _VIEWS:
        return name
    return None


def _is_read_once(node: ast.Call, kind: str) -> bool:
    match above := parent(node):
        case ast.For() | ast.comprehension():
            return not _changes_source(above, node, kind)
        case ast.Starred() | ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return True
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return True
        case ast.Call() if node in above.args:
            reader = called_builtin(above) or getattr(above.func, "id", None)
            if reader in ("enumerate", "iter"):  # These read it only as they are read.
                loop = parent(above)
                return not isinstance(loop, ast.For) or not _changes_source(loop, node, kind)
            sized = kind not in _ONE_SHOT and reader in ("len", "reversed")
            return sized or reader in _READERS or method_name(above) in _READING_METHODS
    return False


def _changes_source(loop: ast.For | ast.comprehension, call: ast.Call, kind: str) -> bool:
    """Whether the loop may change what `call` reads, of which Python 2 had made a copy."""
    if kind == "range":
        return False
    sources = {ast.unparse(x) for x in ([receiver(call) or call] if kind in _VIEWS else call.args)}
    body = loop.body if isinstance(loop, ast.For) else [parent(loop)]
    for node in (node for root in body for node in ast.walk(root)):
        match node:
            case ast.Subscript(value=value, ctx=ast.Store() | ast.Del()):
                changed = [value]
            case ast.Attribute(value=value, attr=method) if method in _CHANGING_METHODS:
                changed = [value]
            case ast.Call(args=arguments) if kind in _VIEWS and not called_builtin(node):
                changed = arguments
            case _:
                continue
        if not sources.isdisjoint(map(ast.unparse, changed)):
            return True
    return False


def _needs_list(node: ast.expr, kind: str | None) -> bool:
    return _fails_unless_list(node, kind) or (method_name(parent(node)) in _ARRAY_MAKERS)


def _fails_unless_list(node: ast.expr, kind: str | None) -> bool:
    match above := parent(node):
        case ast.Subscript(value=value, slice=index) if value is node and kind != "range":
            is_key = isinstance(index, ast.Constant) and isinstance(index.value, str)
            return kind in _ONE_SHOT or (isinstance(index, ast.Constant | ast.Slice) and not is_key)
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return any(isinstance(side, ast.List | ast.ListComp) for side in (left, right))
        case ast.Attribute(attr=attribute):
            lacking = _LIST_METHODS - ({"index"} if kind == "range" else set())
            return attribute in lacking or (attribute == "pop" and kind != "values")
        case ast.Call() if node in above.args:
            shuffled = ast.unparse(above.func).endswith("random.shuffle") and kind not in _VIEWS
            return shuffled or (kind in _ONE_SHOT and called_builtin(above) == "len")
    return False
