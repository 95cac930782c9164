"""A dict or a set that gives ids or positions keeps Python 2's order, which checkpoints have.

The container itself is replaced, so that all its views and loops stay in step.
"""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import Module, module_of, parent
from tfmigrate.analysis.node_forms import keyword_value, last_name, positional, receiver
from tfmigrate.analysis.orders import SET_METHODS
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_VIEWS = ("keys", "values", "items")
_COUNTERS = ("range", "count", "arange")
_BY_POSITION = ("enumerate", "array", "asarray", "concat", "concatenate", "stack")
_MAKERS = (
    *("builtins.dict", "collections.Counter", "collections.defaultdict"),
    *("json.load", "json.loads", "pickle.load", "yaml.load", "yaml.safe_load"),
)


@project_rule
def ordered_dicts(context: Context) -> None:
    project, old = context.project, context.run.python2
    read = [x for path in old & project.modules.keys() for x in _numbered(project.modules[path])]
    for made in reachable(read, lambda node: _sources(project, node)):
        is_dict = isinstance(made, ast.Dict | ast.DictComp) or project.called(made) in _MAKERS
        if isinstance(made, ast.expr) and is_dict and module_of(made).path in old:
            room = f", {len(made.keys)}" if isinstance(made, ast.Dict) and made.keys[5:] else ""
            helper = context.support(made, "python2.classic_dict")
            context.editor(made).wrap(made, f"{helper}({{}}{room})")
        elif isinstance(made, ast.expr) and module_of(made).path in old:
            _keep_order_of_set(context, made)


def _keep_order_of_set(context: Context, made: ast.expr) -> None:
    editor = context.editor(made)
    if isinstance(made, ast.Call) and context.project.called(made) == "builtins.set":
        editor.replace(made.func, context.support(made, "python2.classic_set"))
    elif isinstance(made, ast.Set | ast.SetComp):
        helper = context.support(made, "python2.classic_set")
        editor.defer(made, lambda: editor.replace(made, f"{helper}([{context.text(made)[1:-1]}])"))


def _numbered(module: Module) -> Iterator[ast.AST]:
    """What is read in a way that gives its items places, or that leaves ties in its order."""
    for call in module.all(ast.Call):
        name, first = last_name(call), positional(call)
        if first and (name in _BY_POSITION or (name == "sorted" and keyword_value(call, "key"))):
            yield first
        elif name == "zip" and any(last_name(each) in _COUNTERS for each in call.args):
            yield from call.args
        elif name in ("most_common", "index", "sort") and (owner := receiver(call)):
            yield owner
        elif name == "list" and first and isinstance(parent(call), ast.Subscript):
            yield first
    for loop in module.all(ast.For):
        for statement in (x for x in ast.walk(loop) if isinstance(x, ast.Assign)):
            value, target = statement.value, statement.targets[0]
            raised = (x.target for x in ast.walk(loop) if isinstance(x, ast.AugAssign))
            is_id = last_name(value) in ("len", *map(last_name, raised))
            if isinstance(target, ast.Subscript) and is_id and last_name(value):
                yield loop.iter


def _sources(project: Project, node: ast.AST) -> list[ast.AST]:
    """What `node` has its order from."""
    match node:
        case ast.ListComp(_, loops) | ast.GeneratorExp(_, loops):
            return [loop.iter for loop in loops]
        case ast.Call(ast.Attribute(owner, name), []) if name in _VIEWS:
            return [owner]
        case ast.Call(ast.Name("list" | "tuple" | "view_as_list"), [items]):
            return [items]
        case ast.Call(ast.Name("set"), items):
            return [*items]
        case ast.Call(ast.Attribute(owner, name), others) if name in SET_METHODS:
            return [owner, *others]
        case ast.BinOp(left, ast.BitOr() | ast.BitAnd() | ast.Sub() | ast.Add(), right):
            return [left, right]
    return project.sources(node)
