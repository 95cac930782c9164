"""Moves a spec's `return` out of the `with` that it ends, so that the function can be divided."""

import ast

from tfmigrate.analysis.estimators import SPEC, arguments
from tfmigrate.analysis.modules import parent, scope_of
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule


@node_rule(ast.With)
def return_in_with(site: Site) -> None:
    block, editor = site.node, site.editor
    last = block.body[-1]
    spec = last.value if isinstance(last, ast.Return) else None
    if not isinstance(spec, ast.Call) or site.project.called(spec) != SPEC:
        return
    returns = [each for each in ast.walk(block) if isinstance(each, ast.Return)]
    if isinstance(parent(block), ast.With) or len(returns) > 1:
        return
    given = arguments(spec, SPEC) or {}
    # What makes ops must do so inside the block, as before.
    inside = {
        x: node for x, node in given.items() if any(isinstance(y, ast.Call) for y in ast.walk(node))
    }
    if not given or inside.keys() & scope_of(block).bindings.keys():
        return
    lines = [f"{field} = {editor.code(node)}" for field, node in inside.items()]
    for field, node in inside.items():
        editor.replace(node, field)
    editor.insert_after(block, editor.code(last))
    if lines:
        editor.replace_statement(last, "\n".join(lines))
    else:
        editor.remove(last)
