"""Code with which a program provides for several releases of a library."""

import ast
import re

from tfmigrate.analysis.modules import ancestors, bindings_of, contains, parent

_FAILED_LOOKUPS = re.compile(r"ImportError|ModuleNotFoundError|AttributeError")
_ASKS_FOR_VERSION = re.compile(r"\b(?:PY[23]|version_info|__version__|hasattr)\b")


def has_fallback(node: ast.AST) -> bool:
    """Whether the program itself provides for a release that lacks what `node` names."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    imports = bindings_of(root) if isinstance(root, ast.Name) else []
    return any(map(_is_guarded, [node, *(x for x in imports if isinstance(x, ast.alias))]))


def _is_guarded(node: ast.AST) -> bool:
    for above in ancestors(node):
        if isinstance(above, ast.If | ast.IfExp):
            if _ASKS_FOR_VERSION.search(ast.unparse(above.test)) and above.orelse:
                return True
        elif isinstance(above, ast.ExceptHandler) and isinstance(node, ast.alias):
            if any(isinstance(x, ast.Import | ast.ImportFrom) for x in parent(above).body):
                return True
        elif isinstance(above, ast.Try) and any(contains(x, node) for x in above.body):
            caught = [ast.unparse(x.type) if x.type else "" for x in above.handlers]
            is_import = isinstance(node, ast.alias) and {"", "Exception"} & set(caught)
            if is_import or any(map(_FAILED_LOOKUPS.search, caught)):
                return True
    return False
