"""Which of the project's modules `importlib.import_module` or `__import__` may give."""

import ast
import re

from tfmigrate.analysis.modules import Module, followed, module_of, parent, uses_of
from tfmigrate.analysis.names import Names, Package
from tfmigrate.analysis.node_forms import assigned_name, method_name, positional, receiver

IMPORTERS = ("importlib.import_module", "builtins.__import__")
_GAP = re.compile(r"%[sdr]|\{[^{}]*\}")


def chosen_modules(names: Names, call: ast.Call) -> list[Package]:
    """Those that fit the written parts of the name, and have the members that are taken from it.

    None if neither says anything, since any script would then pass for a part of this one.
    """
    template, wanted = _template(positional(call)).lstrip("."), _members_taken(call)
    if not wanted and not _GAP.sub("", template).strip("."):
        return []
    pattern = re.compile(r"(.*\.)?" + ".*".join(map(re.escape, _GAP.split(template))))
    found = (x for x in names.modules.values() if x is not module_of(call))
    fitting = [x for x in found if pattern.fullmatch(_dotted(names, x))]
    # The code may ask for a member that only some of them have.
    having = {x: len(wanted & x.scope.bindings.keys()) for x in fitting}
    return [names.package_of(x) for x in fitting if 2 * having[x] >= len(wanted)]


def _dotted(names: Names, module: Module) -> str:
    return ".".join([names.root_name, *names.package_of(module).path.parts])


def _template(node: ast.expr | None) -> str:
    """The text, with "{}" for each part that is computed."""
    node = node and followed(node)
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.BinOp(left, ast.Add(), right):
            return _template(left) + _template(right)
        case ast.BinOp(left, ast.Mod()):
            return _template(left)
        case ast.JoinedStr(values):
            return "".join(map(_template, values))
    return _template(receiver(node)) if method_name(node) == "format" else "{}"


def _members_taken(call: ast.Call) -> set[str]:
    target = assigned_name(parent(call))
    takers = map(parent, uses_of(target, target.id) if target else [call])
    return {x.attr for x in takers if isinstance(x, ast.Attribute) and x.attr[:2] != "__"}
