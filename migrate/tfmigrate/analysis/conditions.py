"""Whether code runs whenever its function does, or only under some condition."""

import ast
from collections.abc import Callable

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import FunctionNode, ancestors, contains, function_of
from tfmigrate.analysis.node_forms import argument, keyword_value, last_name
from tfmigrate.analysis.project import Project, is_main_guard
from tfmigrate.analysis.statements import in_body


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


def is_guarded(project: Project, node: ast.AST, guards: Callable[[ast.AST, ast.AST], bool]) -> bool:
    """Whether each way to `node` passes a condition that `guards` the code on that way."""

    def holds(code: ast.AST, seen: frozenset[ast.AST]) -> bool:
        if any(guards(condition, code) for condition in conditions_of(code)):
            return True
        function = function_of(code)
        callers = project.callers(function) if function not in seen and len(seen) < 5 else []
        return bool(callers) and all(holds(call, seen | {function}) for call in callers)

    return holds(node, frozenset())


def is_off_by_default(project: Project, node: ast.AST) -> bool:
    """Whether `node` runs only if the user sets an option, or changes a constant."""

    def guards(condition: ast.AST, code: ast.AST) -> bool:
        if not isinstance(condition, ast.If | ast.IfExp):
            return False
        return in_body(condition, code) and _is_unset(project, condition.test)

    return is_guarded(project, node, guards)


def _is_unset(project: Project, test: ast.AST) -> bool:
    if isinstance(test, ast.BoolOp):
        combine = any if isinstance(test.op, ast.And) else all
        return combine(_is_unset(project, each) for each in test.values)
    values = project.values_of(test) if isinstance(test, ast.Name | ast.Attribute) else []
    defaults = [x for value in values for x in _defaults_of(project, value) or [value]]
    return bool(defaults) and all(isinstance(x, ast.Constant) and not x.value for x in defaults)


def _defaults_of(project: Project, option: ast.AST) -> list[ast.AST]:
    """Those of the flags and command-line arguments that `option` may read."""
    if not isinstance(option, ast.Attribute):
        return []
    found: list[ast.AST] = []
    for call in (x for module in project.mentioning("DEFINE_") for x in module.all(ast.Call)):
        name = last_name(call).startswith("DEFINE_") and argument(call, 0, "name", "flag_name")
        if name and constant(name) == option.attr:
            found.append(argument(call, 1, "default", "default_value") or call)
    for call, _ in project.method_calls("add_argument"):
        if option.attr in (str(constant(x)).lstrip("-").replace("-", "_") for x in call.args):
            is_on = constant(keyword_value(call, "action")) == "store_false"
            found.append(keyword_value(call, "default") or ast.Constant(is_on))
    return found
