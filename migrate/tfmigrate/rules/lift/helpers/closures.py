"""A nested function with one layer stays a function, and each call passes it its own layer."""

import ast
from dataclasses import dataclass

from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    function_of,
    module_of,
    uses_of,
)
from tfmigrate.analysis.project import Project
from tfmigrate.editing.editor import Editor
from tfmigrate.editing.naming import free_name
from tfmigrate.rules.lift.helpers.helper import Argument, Helper
from tfmigrate.rules.lift.helpers.leaves import Kind, Site, leaf
from tfmigrate.rules.lift.helpers.spelled_arguments import listed

_ONCE = (ast.Assign, ast.Return, ast.Call, ast.keyword, ast.BinOp, ast.With, ast.AugAssign)


@dataclass(eq=False)
class Closure:
    function: ast.FunctionDef
    inner: Site
    given: set[str]  # The parameters that only made the layer.
    calls: list[Site]

    def rewrite(self, editor: Editor) -> None:
        name = free_name(self.inner.node, self.inner.word)
        passed = listed((x.keyword, editor.text(x.value)) for x in self.inner.passed)
        editor.replace(self.inner.node, f"{name}({passed})")
        parameters = self.function.args.args
        kept = [editor.text(each) for each in parameters if each.arg not in self.given]
        start, end = editor.module.span(parameters[0])[0], editor.module.span(parameters[-1])[1]
        editor.replace_between(start, end, ", ".join([name, *kept]))


def closure(project: Project, helper: Helper) -> Closure | None:
    function, declared = helper.function, helper.function.args
    outer = function_of(function)
    if helper.is_needed_as_function or helper.takes_self or not declared.args:
        return None
    if declared.defaults or declared.kwonlyargs or declared.kwarg:
        return None
    calls = (x for x in module_of(function).code_in[function] if isinstance(x, ast.Call))
    sites = [x for call in calls if (x := leaf(project, call)) and x.kind is not Kind.WEIGHTLESS]
    if [each.kind for each in sites] != [Kind.LAYER] or not _runs_once(sites[0], function):
        return None
    inner = sites[0]
    reads = [x for each in inner.made for x in ast.walk(each.value) if isinstance(x, ast.Name)]
    own = [x for x in reads if any(contains(function, each) for each in bindings_of(x))]
    whole = [each.value for each in inner.made]
    plain = all(
        x in whole and uses_of(x, x.id) == [x] and isinstance(bindings_of(x)[-1], ast.arg)
        for x in own
    )
    if not plain or any(function_of(call) is not outer for call in helper.calls):
        return None
    found = Closure(function, inner, {each.id for each in own}, [])
    for call, given in helper.calls.items():
        values: dict[ast.expr | None, ast.expr] = {x: given[x.id].value for x in own}
        made = [Argument(x.keyword, values.get(x.value, x.value)) for x in inner.made]
        passed = [x for name, x in given.items() if name not in found.given]
        name = values.get(inner.name, inner.name)
        found.calls.append(Site(call, Kind.PASSED, inner.maker, inner.word, made, passed, name))
    return found


def _runs_once(site: Site, function: ast.AST) -> bool:
    inside = (x for x in ancestors(site.node) if contains(function, x) and x is not function)
    return all(isinstance(each, _ONCE) for each in inside)
