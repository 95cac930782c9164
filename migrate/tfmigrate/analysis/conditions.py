"""Whether code runs whenever its function does, or only under some condition."""

import ast

from tfmigrate.analysis.modules import FunctionNode, ancestors, contains
from tfmigrate.analysis.project import is_main_guard


def conditions_of(node: ast.AST) -> list[ast.AST]:
    """The branches and handlers around `node` in its function. A script's guard is none."""
    found: list[ast.AST] = []
    for above in ancestors(node):
        if isinstance(above, FunctionNode):
            break
        is_branch = isinstance(above, ast.If | ast.IfExp) and not contains(above.test, node)
        if (is_branch and not is_main_guard(above)) or isinstance(above, ast.ExceptHandler):
            found.append(above)
    return found
