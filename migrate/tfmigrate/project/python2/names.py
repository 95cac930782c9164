"""Built-in names, methods and modules that Python 3 renamed or removed."""

import ast

from tfmigrate.analysis.modules import followed, parent, scope_of
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.base.findings import quoted
from tfmigrate.project import codes
from tfmigrate.project.python2.port import Port, builtin
from tfmigrate.project.splicing import Splice

BUILTINS = {
    "basestring": "str",
    "file": "open",
    "long": "int",
    "raw_input": "input",
    "StandardError": "Exception",
    "unichr": "chr",
    "unicode": "str",
    "xrange": "range",
}
MODULES = {
    "__builtin__": "builtins",
    "commands": "subprocess",
    "ConfigParser": "configparser",
    "copy_reg": "copyreg",
    "cPickle": "pickle",
    "cStringIO": "io",
    "HTMLParser": "html.parser",
    "httplib": "http.client",
    "Queue": "queue",
    "SocketServer": "socketserver",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
}
_MOVED_BUILTINS = {"reduce": "functools", "reload": "importlib", "intern": "sys"}
_ATTRIBUTES = {
    "itertools.ifilter": "filter",
    "itertools.ifilterfalse": "itertools.filterfalse",
    "itertools.imap": "map",
    "itertools.izip": "zip",
    "itertools.izip_longest": "itertools.zip_longest",
    "os.getcwdu": "os.getcwd",
    "string.letters": "string.ascii_letters",
    "string.lowercase": "string.ascii_lowercase",
    "string.maketrans": "str.maketrans",
    "string.uppercase": "string.ascii_uppercase",
    "sys.maxint": "sys.maxsize",
    "urllib.quote": "urllib.parse.quote",
    "urllib.unquote": "urllib.parse.unquote",
    "urllib.urlencode": "urllib.parse.urlencode",
    "urllib.urlopen": "urllib.request.urlopen",
    "urllib.urlretrieve": "urllib.request.urlretrieve",
}
_REMOVED = {"apply", "buffer", "cmp", "coerce", "execfile"}
_DICT_METHODS = {
    f"{old}{view}": view for old in ("iter", "view") for view in ("items", "keys", "values")
}
_SPECIAL_METHODS = {"next": "__next__", "__nonzero__": "__bool__", "__div__": "__truediv__"}


def port_names(port: Port) -> None:
    imports: set[str] = set()
    for node in port.nodes:
        if isinstance(node, ast.Name):
            _builtin(port, node, imports)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            if new := _ATTRIBUTES.get(f"{node.value.id}.{node.attr}"):
                port.replace(node, new)
                if new.count(".") == 2:
                    imports.add(f"import {new.rpartition('.')[0]}")
        elif isinstance(node, ast.Call):
            _call(port, node)
            _comparison_function(port, node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            _import(port, node)
        elif isinstance(node, ast.ClassDef):
            _special_methods(port, node)
    _add_imports(port, imports)


def _builtin(port: Port, node: ast.Name, imports: set[str]) -> None:
    name, above = builtin(node), parent(node)
    if name == "unicode" and isinstance(above, ast.Call) and above.args[1:] and above.func is node:
        _report_decoding(port, above)
    if name in BUILTINS and not scope_of(node).owner_of(BUILTINS[name]):
        _rename_builtin(port, node, BUILTINS[name])
    elif name == "reload" and _only_resets_encoding(port, above):
        _remove_statement(port, parent(above))
    elif name in _MOVED_BUILTINS:
        imports.add(f"from {_MOVED_BUILTINS[name]} import {name}")
    elif name in _REMOVED or name in BUILTINS:
        port.report(codes.PYTHON2_NAME, node, f"Python 3 has no `{name}`.")


def _rename_builtin(port: Port, node: ast.Name, new: str) -> None:
    """In `isinstance(x, (str, unicode))`, two classes become one."""
    kinds = parent(node)
    if (
        isinstance(kinds, ast.Tuple)
        and builtin(getattr(parent(kinds), "func", None)) == "isinstance"
    ):
        names = [*map(builtin, kinds.elts)]
        old = [each for each in kinds.elts if builtin(each) in BUILTINS]
        merged = [*dict.fromkeys(BUILTINS.get(name or "", name) for name in names)]
        if all(names) and len(merged) < len(names) and "#" not in port.source(kinds):
            if node is old[0]:
                listed = ", ".join(map(str, merged))
                port.replace(kinds, f"({listed})" if merged[1:] else listed)
            return
    port.replace(node, new)


def _only_resets_encoding(port: Port, call: ast.AST) -> bool:
    """`reload(sys)` brought `setdefaultencoding` back."""
    is_statement = isinstance(call, ast.Call) and isinstance(parent(call), ast.Expr)
    return is_statement and port.source(call) == "reload(sys)" and "setdefaultencoding" in port.text


def _only_sets_encoding(port: Port) -> bool:
    uses = [parent(each) for each in port.uses.get("sys", ())]
    sets = [x for x in uses if getattr(x, "attr", "") == "setdefaultencoding"]
    gone = [x for x in sets if isinstance(parent(parent(x)), ast.Expr)]
    return bool(gone) and all(x in gone or _only_resets_encoding(port, x) for x in uses)


def _remove_statement(port: Port, statement: ast.stmt) -> None:
    """Its line stays, empty, since findings go by the user's line numbers."""
    (start, end), line = port.span(statement), port.lines[statement.lineno - 1]
    is_at_top = isinstance(parent(statement), ast.Module) and line.strip() == port.source(statement)
    port.edits.append(Splice(start, end, "" if is_at_top else "pass"))


def _call(port: Port, node: ast.Call) -> None:
    if not isinstance(node.func, ast.Attribute):
        return
    name, receiver = node.func.attr, node.func.value
    has_one_argument = len(node.args) == 1 and not isinstance(node.args[0], ast.Starred)
    above = parent(node)
    if name in _DICT_METHODS and not node.args and name not in port.own_methods:
        end = port.span(node.func)[1]
        port.edits.append(Splice(end - len(name), end, _DICT_METHODS[name]))
    elif name == "has_key" and has_one_argument and name not in port.own_methods:
        test = f"{_operand(port, node.args[0])} in {_operand(port, receiver)}"
        binds_tighter = isinstance(above, ast.Compare | ast.BinOp | ast.Attribute) or (
            isinstance(above, ast.UnaryOp) and not isinstance(above.op, ast.Not)
        )
        port.replace(node, f"({test})" if binds_tighter else test)
    elif name == "next" and not node.args and name not in port.own_methods:
        _next(port, node, receiver)
    elif name == "setdefaultencoding" and isinstance(above, ast.Expr):
        _remove_statement(port, above)
    elif name == "decode":
        _report_decoding(port, node)


def _comparison_function(port: Port, node: ast.Call) -> None:
    is_sorted = builtin(node.func) == "sorted"
    if is_sorted or (method_name(node) == "sort" and "sort" not in port.own_methods):
        is_function = any(isinstance(x, ast.Lambda) for x in node.args[is_sorted:])
        if is_function or any(keyword.arg == "cmp" for keyword in node.keywords):
            message = "Sorting takes no comparison now. Pass `key=functools.cmp_to_key(...)`."
            port.report(codes.PYTHON2_NAME, node, message)


def _next(port: Port, node: ast.Call, receiver: ast.expr) -> None:
    """An object of some class may have a `next` that has nothing to do with iteration."""
    made = followed(receiver)
    maker = ast.unparse(made.func).rpartition(".")[2] if isinstance(made, ast.Call) else ""
    if isinstance(made, ast.GeneratorExp) or maker.islower():
        port.replace(node, f"next({_operand(port, receiver)})")
    else:
        port.replace(node, f"{port.helper('classic_next')}({_operand(port, receiver)})")


def _report_decoding(port: Port, node: ast.Call) -> None:
    message = f"{quoted(node)} needs bytes, and text from a file is now already decoded."
    port.report(codes.PYTHON2_PORTED, node, message)


def _operand(port: Port, node: ast.expr) -> str:
    text = port.source(node)
    atoms = ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.Constant | ast.Tuple
    return text if isinstance(node, atoms) and "\n" not in text else f"({text})"


def _import(port: Port, node: ast.Import | ast.ImportFrom) -> None:
    if isinstance(node, ast.Import):
        if port.source(node) == "import sys" and _only_sets_encoding(port):
            _remove_statement(port, node)
        elif any(alias.name in MODULES for alias in node.names):
            port.replace(node, f"import {', '.join(map(_renamed_module, node.names))}")
    elif not node.level:
        origins = [_origin(node.module or "", alias) for alias in node.names]
        if any(origin != node.module for origin, _ in origins):
            port.replace(node, "; ".join(f"from {a} import {b}" for a, b in origins))
        elif [name for _, name in origins] != [ast.unparse(alias) for alias in node.names]:
            port.replace(node, f"from {node.module} import {', '.join(b for _, b in origins)}")


def _renamed_module(alias: ast.alias) -> str:
    if alias.name not in MODULES:
        return ast.unparse(alias)
    new, bound = MODULES[alias.name], alias.asname or alias.name
    return new if new == bound else f"{new} as {bound}"


def _origin(package: str, alias: ast.alias) -> tuple[str, str]:
    """Where an imported name lives now, and the clause that binds it as before."""
    new = _ATTRIBUTES.get(f"{package}.{alias.name}")
    if new is None or new.startswith("str."):
        return MODULES.get(package, package), ast.unparse(alias)
    origin, _, name = new.rpartition(".")
    bound = alias.asname or alias.name
    return origin or "builtins", name if name == bound else f"{name} as {bound}"


def _special_methods(port: Port, node: ast.ClassDef) -> None:
    """Both names stay, since other code may call the old one."""
    methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
    text = port.text
    if "__cmp__" in methods and "__lt__" not in methods:
        port.report(codes.PYTHON2_NAME, node, "Python 3 ignores `__cmp__`. Define `__lt__`.")
    for member in port.scopes[node].bindings.get("__metaclass__", []):
        if "ABCMeta" not in ast.unparse(parent(member)):  # That one only refuses mistakes.
            message = "Python 3 ignores `__metaclass__`. Write `metaclass=` among the bases."
            port.report(codes.PYTHON2_NAME, node, message)
    for old, new in _SPECIAL_METHODS.items():
        if old in methods and new not in methods and f"{new} = {old}" not in text:
            start, end = port.span(methods[old])
            indent = text[text.rfind("\n", 0, start) + 1 : start]
            end = text.index("\n", end)
            port.edits.append(Splice(end, end, f"\n\n{indent}{new} = {old}"))


def _add_imports(port: Port, imports: set[str]) -> None:
    body = port.tree.body[ast.get_docstring(port.tree) is not None :]
    # In a notebook, a future import is the comment of a `pass`.
    first = next((x for x in body if "from __future__" not in port.lines[x.lineno - 1]), None)
    if first and imports:
        start = port.text.rfind("\n", 0, port.span(first)[0]) + 1
        port.edits.insert(0, Splice(start, start, "\n".join([*sorted(imports), ""])))
