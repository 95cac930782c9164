"""Moves a spec out of the `with` or `if` that it ends, so that the function can be divided."""

import ast
import itertools

from tfmigrate.analysis.estimators import SPEC, arguments
from tfmigrate.analysis.modes import ALL_MODES, ModeTests
from tfmigrate.analysis.modules import ancestors, function_of, is_elif, parent, scope_of
from tfmigrate.analysis.node_forms import assigned_name
from tfmigrate.analysis.project import own_nodes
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


@node_rule(ast.If)
def specs_by_setting(site: Site) -> None:
    """Where a setting chooses among specs, the branches set what differs, and one spec follows."""
    node, project, editor = site.node, site.project, site.editor
    if not node.orelse or is_elif(node) or not project.calls_of(SPEC):
        return
    endings = _endings(node)
    specs = [getattr(each, "value", None) for each in endings]
    if len(specs) < 2 or any(project.called(spec) != SPEC for spec in specs):
        return
    function = function_of(node)
    if not isinstance(function, ast.FunctionDef) or not _is_outermost_choice(site, function):
        return
    heads = {
        "return " if isinstance(x, ast.Return) else f"{getattr(assigned_name(x), 'id', '')} = "
        for x in endings
    }
    others = [x for x in own_nodes(node) if isinstance(x, ast.Return) or project.called(x) == SPEC]
    fields = [arguments(spec, SPEC) or {} for spec in specs if isinstance(spec, ast.Call)]
    if len(heads) > 1 or " = " in heads or set(others) - {*endings, *specs}:
        return
    if not fields[0] or any(each.keys() != fields[0].keys() for each in fields):
        return
    shared = {
        field: value.id
        for field, value in fields[0].items()
        if isinstance(value, ast.Name) and all(site.text(x[field]) == value.id for x in fields)
    }
    names = {x.id for x in ast.walk(function) if isinstance(x, ast.Name)}
    chosen = {x: f"chosen_{x}" if x in names else x for x in fields[0] if x not in shared}
    if "mode" in chosen or names.intersection(chosen.values()):
        return
    for ending, given in zip(endings, fields, strict=True):
        lines = [f"{name} = {editor.code(given[field])}" for field, name in chosen.items()]
        if lines:
            editor.replace_statement(ending, "\n".join(lines))
        else:
            editor.remove(ending)
    passed = ", ".join(f"{field}={name}" for field, name in (shared | chosen).items())
    assert isinstance(specs[0], ast.Call)
    editor.insert_after(node, f"{heads.pop()}{editor.module.source(specs[0].func)}({passed})")


def _endings(choice: ast.If) -> list[ast.stmt]:
    """The last statement of each branch that does not raise."""
    lasts = [branch[-1] if branch else choice for branch in (choice.body, choice.orelse)]
    nested = (_endings(x) if isinstance(x, ast.If) and x is not choice else [x] for x in lasts)
    return [each for found in nested for each in found if not isinstance(each, ast.Raise)]


def _is_outermost_choice(site: Site, function: ast.FunctionDef) -> bool:
    """Whether only settings decide within this `if`, and only the mode around it."""
    mode = next((each for each in function.args.args if each.arg == "mode"), None)
    tests = ModeTests(site.project, mode)
    around = list(itertools.takewhile(lambda x: x is not function, ancestors(site.node)))
    inside = [
        x for x in own_nodes(site.node) if isinstance(x, ast.If) and (x is site.node or is_elif(x))
    ]
    by_mode = [
        isinstance(x, ast.If) and tests.true_in(x.test, ALL_MODES) is not None
        for x in [*around, *inside]
    ]
    mentions = any(
        tests.is_mode(x) or getattr(x, "id", "") == "labels"
        for each in inside
        for x in ast.walk(each.test)
    )
    return by_mode == [True] * len(around) + [False] * len(inside) and not mentions
