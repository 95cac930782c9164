"""Carries over `allow_growth`, which must now be set before the strategy is made."""

import ast

from tfmigrate.analysis.modules import Module, parent
from tfmigrate.context import Context, constant
from tfmigrate.registry import Phase, project_rule


@project_rule(Phase.RESTRUCTURE + 19)  # The next passes remove the ConfigProto.
def growing_memory(context: Context) -> None:
    for module in context.project.modules.values():
        if "allow_growth" not in module.text or "grow_gpu_memory" in module.text:
            continue
        for request in _requests(module)[:1]:
            imports = [
                x
                for x in module.tree.body
                if isinstance(x, ast.Import | ast.ImportFrom) and x.lineno < request.lineno
            ]
            for last in imports[-1:]:
                call = f"{context.support(last, 'devices.grow_gpu_memory')}()"
                context.editor(last).insert_after(last, f"\n{call}")


def _requests(module: Module) -> list[ast.expr]:
    values = [x.value for x in module.all(ast.keyword) if x.arg == "allow_growth"]
    values += [
        parent(x).value
        for x in module.all(ast.Attribute)
        if x.attr == "allow_growth" and isinstance(parent(x), ast.Assign)
    ]
    return [value for value in values if constant(value) is True]
