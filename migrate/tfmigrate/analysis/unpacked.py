"""Which keywords a call's `**` arguments hold."""

import ast
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.modules import (
    FunctionNode,
    bindings_of,
    module_of,
    parameters,
    parent,
    uses_of,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import recursive

Keys = frozenset[str | None]  # None stands for those that are not written out.
_READING = ("get", "items", "keys", "values")


def unpacked_keys(project: Project, call: ast.Call) -> Keys:
    spreads = (each.value for each in call.keywords if each.arg is None)
    return frozenset(key for spread in spreads for key in _keys(project, spread))


def may_unpack(project: Project, call: ast.Call, key: str) -> bool:
    """A key that cannot be followed to the call is still spelled somewhere in its program."""
    keys = unpacked_keys(project, call)
    if None not in keys:
        return key in keys
    near = project.near(module_of(call))
    given = (x for x in project.keywords(key) if not project.called(parent(x)).startswith("tf."))
    spelled = [*project.mentioning(f"'{key}'"), *project.mentioning(f'"{key}"')]
    return key in keys or not near.isdisjoint([*map(module_of, given), *spelled])


def _written(project: Project, call: ast.Call) -> Keys:
    return unpacked_keys(project, call) | {each.arg for each in call.keywords if each.arg}


@recursive(frozenset())
def _keys(project: Project, mapping: ast.AST) -> Keys:
    found = {key for each in project.values_of(mapping) for key in _first_keys(project, each)}
    for use in (use for holder in project.trail(mapping) for use in _uses(project, holder)):
        above = parent(use)
        if isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Store):
            found.add(_key(above.slice))
        elif isinstance(above, ast.Attribute) and above.attr not in _READING:
            return frozenset({None})  # It may be given more, and it may lose some.
        elif isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Del):
            return frozenset({None})
    return frozenset(found)


def _uses(project: Project, holder: ast.AST) -> Iterable[ast.AST]:
    if isinstance(holder, ast.Attribute):
        return project.attributes(holder.attr)
    return uses_of(holder, holder.id) if isinstance(holder, ast.Name) else ()


def _first_keys(project: Project, made: ast.AST) -> Iterator[str | None]:
    match made:
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                yield from [_key(key)] if key else _keys(project, value)
        case ast.Call(ast.Name("dict"), []):
            yield from _written(project, made)
        case ast.Name() if function := _collecting(made):
            own = {each.arg for each in [*parameters(function), *function.args.kwonlyargs]}
            passed = (_written(project, call) for call in project.callers(function))
            yield from frozenset().union(*passed) - own
            if getattr(function, "decorator_list", None) or not project.callers(function):
                yield None
        case _:
            yield None


def _collecting(name: ast.Name) -> FunctionNode | None:
    """The function whose `**kwargs` this is."""
    bindings = bindings_of(name)
    function = parent(parent(bindings[0])) if bindings else None
    is_it = isinstance(function, FunctionNode) and bindings == [function.args.kwarg]
    return function if is_it else None


def _key(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
