"""Carries over `allow_growth`, which must now be set before the strategy is made."""

import ast
import itertools

from tfmigrate.analysis.modules import Module, assigned_value
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule


@project_rule
def growing_memory(context: Context) -> None:
    for module in context.project.modules.values():
        if "allow_growth" not in module.text or "grow_gpu_memory" in module.text:
            continue
        request = _first_request(module)
        first = _after_imports(module, request) if request else None
        if first is not None:
            call = f"{context.support(first, 'distribute.grow_gpu_memory')}()"
            context.editor(first).insert_before(first, f"{call}\n")


def _first_request(module: Module) -> ast.expr | None:
    passed = (keyword.value for keyword in module.keywords.get("allow_growth", ()))
    assigned = filter(None, map(assigned_value, module.attributes.get("allow_growth", ())))
    return next((value for value in (*passed, *assigned) if constant(value) is True), None)


def _after_imports(module: Module, node: ast.expr) -> ast.stmt | None:
    """The statement that follows the last import above `node`."""
    found = [
        following
        for statement, following in itertools.pairwise(module.tree.body)
        if isinstance(statement, ast.Import | ast.ImportFrom) and statement.lineno < node.lineno
    ]
    return found[-1] if found else None
