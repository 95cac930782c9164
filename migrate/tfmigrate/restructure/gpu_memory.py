"""Carries over `allow_growth`, which must now be set before the strategy is made."""

import ast

from tfmigrate.analysis.modules import Module, assigned_value
from tfmigrate.context import Context, constant
from tfmigrate.registry import Phase, project_rule


@project_rule(Phase.RESTRUCTURE + 19)  # The next passes remove the ConfigProto.
def growing_memory(context: Context) -> None:
    for module in context.project.modules.values():
        if "allow_growth" not in module.text or "grow_gpu_memory" in module.text:
            continue
        request = _first_request(module)
        last_import = _last_import_before(module, request) if request else None
        if last_import is not None:
            call = f"{context.support(last_import, 'devices.grow_gpu_memory')}()"
            context.editor(last_import).insert_after(last_import, f"\n{call}")


def _first_request(module: Module) -> ast.expr | None:
    passed = (keyword.value for keyword in module.keywords.get("allow_growth", ()))
    assigned = filter(None, map(assigned_value, module.attributes.get("allow_growth", ())))
    return next((value for value in (*passed, *assigned) if constant(value) is True), None)


def _last_import_before(module: Module, node: ast.expr) -> ast.stmt | None:
    imports = (x for x in reversed(module.tree.body) if isinstance(x, ast.Import | ast.ImportFrom))
    return next((statement for statement in imports if statement.lineno < node.lineno), None)
