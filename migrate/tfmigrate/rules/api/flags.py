"""`tf.flags` and `tf.app.run` become absl's, and keep the two ways in which they were laxer."""

import ast
import functools

from tfmigrate.analysis.modules import ancestors, code_of, is_called, parent
from tfmigrate.analysis.names import Symbol
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule, node_rule

_MODULES = ("tf.flags", "tf.app.flags")
_RUNNERS = ("tf.app.run", "absl.app.run")
_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


@name_rule(*_MODULES, any_version=True)
def flags_module(site: Site) -> str:
    return site.spell("absl.flags")


@name_rule(*(f"{module}.FLAGS" for module in _MODULES), any_version=True)
def flag_values(site: Site) -> str:
    values = site.spell("absl.flags.FLAGS")
    early, above = _read_before_parsing(site.project), parent(site.node)
    if isinstance(above, ast.Assign) and isinstance(above.targets[0], ast.Name):
        lazy = site.project.names.resolve(above.targets[0]) in early
    else:
        lazy = site.node in early
    return f"{site.support('v1.parsed_on_first_read')}({values})" if lazy else values


@name_rule(
    *(
        f"{module}.DEFINE_{kind}"
        for module in _MODULES
        for kind in ("string", "bool", "boolean", "float", "integer")
    ),
    any_version=True,
)
def definition(site: Site) -> str:
    for keyword in parent(site.node).keywords if is_called(site.node) else ():
        if keyword.arg in _OLD_KEYWORDS:
            site.editor.rename(keyword, _OLD_KEYWORDS[keyword.arg])
    return site.spell(f"absl.flags.{site.member}")


@calls("tf.app.run", signature="main=None, argv=None", any_version=True)
def run(call: Call) -> str:
    # absl refuses a flag that nobody defined. TensorFlow passed it on to `main`.
    parser = call.support("parse_known_flags")
    first = []
    if not call.given("main"):
        own = "main" in call.editor.module.scope.bindings
        first = ["main" if own else f"{call.spell('sys.modules')}[{call.literal('__main__')}].main"]
    return call.rewrite(
        call.spell("absl.app.run"),
        first=first,
        drop=["main"] if first else [],
        add={"flags_parser": parser},
    )


@node_rule(ast.Call, members=["_parse_flags"])
def parse_flags(site: Site) -> str | None:
    """The way of TensorFlow 1.4 and before, whose flags were not absl's yet."""
    values = site.node.func.value
    if site.node.args or site.node.keywords or not _is_flag_values(site.project, values):
        return None
    return f"{site.text(values)}({site.spell('sys.argv')}, known_only=True)"


@node_rule(ast.Attribute, members=["__flags"])
def old_values(site: Site) -> str | None:
    """Until then, this held the values themselves."""
    is_read = isinstance(site.node.ctx, ast.Load) and site.project.method_calls("_parse_flags")
    if is_read and _is_flag_values(site.project, site.node.value):
        return f"{site.text(site.node.value)}.flag_values_dict()"
    return None


def _is_flag_values(project: Project, node: ast.expr) -> bool:
    names = map(project.name_of, [node, *project.values_of(node)])
    return any(name.endswith("flags.FLAGS") for name in names)


@functools.lru_cache(maxsize=1)
def _read_before_parsing(project: Project) -> set[Symbol | ast.AST | None]:
    """The names, and their variables, that may be read outside `app.run`."""
    at_top = code_of(module.tree for module in project.modules.values())
    roots = (x for x in at_top if isinstance(x, ast.Call | ast.Attribute))
    code = project.code_reached(x for x in roots if not _in_runner(project, x))
    # `FLAGS(argv)` needs no help.
    reads = [x for x in code if isinstance(getattr(x, "ctx", 0), ast.Load) and not is_called(x)]
    return {*reads, *map(project.names.resolve, reads)}


def _in_runner(project: Project, node: ast.AST) -> bool:
    return any(project.called(each) in _RUNNERS for each in (node, *ancestors(node)))
