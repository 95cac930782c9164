"""`raise StopIteration` ended a generator before Python 3.7, and is now an error in one."""

import ast

from tfmigrate.analysis.modules import ancestors, contains, function_of
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule


@node_rule(ast.Raise)
def end_of_generator(site: Site) -> str | None:
    raised = getattr(site.node.exc, "func", site.node.exc)
    if raised is None or site.project.name_of(raised) != "builtins.StopIteration":
        return None
    code = site.editor.module.code_in[function_of(site.node)]
    handlers = (x for each in ancestors(site.node) for x in getattr(each, "handlers", ()))
    caught = (x.type for x in handlers if x.type and not contains(x, site.node))
    is_caught = any("StopIteration" in ast.unparse(each) for each in caught)
    is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in code)
    return "return" if is_generator and not is_caught else None
