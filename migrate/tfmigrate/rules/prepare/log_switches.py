"""The private switches with which programs silenced TF1's warnings about its coming end."""

import ast

from tfmigrate.analysis.modules import bindings_of, is_elif
from tfmigrate.analysis.statements import lone_guard
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule
from tfmigrate.engine.tables import Rewrite, rewrites

_SWITCHES = ("_PRINT_DEPRECATION_WARNINGS", "_PER_MODULE_WARNING_LIMIT", "_warning")
_OWNERS = {
    "tf.contrib",
    *(f"tf.python.util.{x}" for x in ("deprecation", "deprecation_wrapper", "module_wrapper")),
}

rewrites("tf.python.util.deprecation.silence", Rewrite("contextlib.nullcontext", ""))


@node_rule(ast.Attribute, members=_SWITCHES)
def warning_switch(site: Site) -> None:
    owner, statement = site.node.value, site.statement
    if not isinstance(statement, ast.Assign) or statement.targets != [site.node]:
        return
    imports = bindings_of(owner) if isinstance(owner, ast.Name) else []
    if not _OWNERS.issuperset(map(site.project.name_of, imports or [owner])):
        return
    guard = lone_guard(statement)
    is_asked = guard and not is_elif(guard) and "contrib" in ast.unparse(guard.test)
    site.editor.remove(guard if guard and is_asked else statement)
