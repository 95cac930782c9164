"""Calls that gave a list in Python 2, and give an iterator or a view now."""

import ast
import math

from tfmigrate.analysis.modules import parent
from tfmigrate.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.port import Port, called_builtin, method_name
from tfmigrate.project.splicing import Splice

_ONE_SHOT = {"map", "filter", "zip"}
_VIEWS = {"keys", "values", "items"}
# These read their argument once, and keep nothing of it.
_READERS = {
    *("all", "any", "dict", "enumerate", "frozenset", "iter", "list", "max", "min", "next"),
    *("reduce", "set", "sorted", "sum", "tuple", "Counter", "OrderedDict", *_ONE_SHOT),
}
_READING_METHODS = {"extend", "join", "update", "writelines", "Counter", "OrderedDict"}
_ARRAY_MAKERS = {"array", "asarray", "concatenate", "stack", "concat", "add_n", "constant"}
_LIST_METHODS = {"append", "extend", "insert", "pop", "remove", "reverse", "sort"}


def port_lists(port: Port, only_one_shots: bool = False) -> None:
    for node in port.nodes:
        if not isinstance(node, ast.Call) or not (kind := _lazy_kind(node)):
            continue
        if _is_read_once(node, kind) or (only_one_shots and kind not in _ONE_SHOT):
            continue
        # Objects other than dicts have `values` too, and a list of theirs may be wrong.
        if kind == "values" and not _needs_list(node, kind):
            message = f"If {quoted(node)} is a dict's, it is no longer a list."
        else:
            start, end = port.span(node)
            port.edits += [Splice(start, start, "list("), Splice(end, end, ")")]
            order = " Its order is now that of insertion." if kind in _VIEWS else ""
            text = " On a text, `filter` gave a text." if kind == "filter" else ""
            message = f"{quoted(node)} is made a list, as it was in Python 2.{order}{text}"
        port.report(codes.PYTHON2_ITERATOR, node, message)


def is_misused_iterator(port: Port, node: ast.AST) -> bool:
    """Whether this would fail in Python 3, which shows that it was written for Python 2."""
    kind = _lazy_kind(node)
    if kind in (None, "values") or not isinstance(node, ast.Call):
        return False
    if kind in _VIEWS and "pandas" in port.text:
        return False  # A frame's keys can be indexed.
    above = parent(node)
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
        case ast.For():
            return kind not in _VIEWS or not _changes_receiver(above, node)
        case ast.comprehension() | ast.Starred():
            return True
        case ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return True
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return True
        case ast.Call() if node in above.args:
            reader = called_builtin(above) or getattr(above.func, "id", None)
            sized = kind not in _ONE_SHOT and reader in ("len", "reversed")
            return sized or reader in _READERS or method_name(above) in _READING_METHODS
    return False


def _changes_receiver(loop: ast.For, view: ast.Call) -> bool:
    receiver = ast.unparse(view.func).rpartition(".")[0]
    for node in ast.walk(loop):
        match node:
            case (
                ast.Subscript(value=value, ctx=ast.Store() | ast.Del())
                | ast.Attribute(value=value, attr="pop" | "update" | "setdefault" | "clear")
            ):
                if ast.unparse(value) == receiver:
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
            return attribute in _LIST_METHODS and kind in (*_ONE_SHOT, "range")
        case ast.Call() if node in above.args:
            shuffled = ast.unparse(above.func).endswith("random.shuffle") and kind not in _VIEWS
            return shuffled or (kind in _ONE_SHOT and called_builtin(above) == "len")
    return False
