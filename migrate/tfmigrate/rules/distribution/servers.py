"""Keeps the ConfigProto of a server, since current TensorFlow still takes one there."""

import ast
import functools

from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.shapes import all_arguments, keyword_value, positional
from tfmigrate.context import Context
from tfmigrate.registry import Phase, project_rule

_OPTIONS = ("tf.ConfigProto", "tf.GPUOptions", "tf.GraphOptions", "tf.OptimizerOptions")


@functools.lru_cache(maxsize=1)
def server_options(project: Project) -> dict[ast.AST, str]:
    """Where the classes of a server's options are named, each with its full name."""
    found: dict[ast.AST, str] = {}
    for server in project.calls_of("tf.distribute.Server"):
        config = keyword_value(server, "config") or positional(server, 4)
        pending: list[ast.expr] = [made.node for made in project.made(config)]
        for call in pending:
            name = project.called(call)
            if isinstance(call, ast.Call) and name in _OPTIONS and call.func not in found:
                found[call.func] = name
                pending += map(followed, all_arguments(call))
    return found


@project_rule(Phase.RESTRUCTURE + 22)  # The options that only sessions took are gone by now.
def server_configs(context: Context) -> None:
    for node, name in server_options(context.project).items():
        if context.project.flavor_of(node) != "v1":
            spelled = context.spell(node, f"tf.compat.v1{name.removeprefix('tf')}")
            context.editor(node).replace(node, spelled)
