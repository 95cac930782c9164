"""Renames variables whose names would now lie, such as a model that is called `estimator`."""

import ast
import re

from tfmigrate.analysis.flow import Class, Instance, Made
from tfmigrate.analysis.modules import (
    Scope,
    ancestors,
    assigned_value,
    contains,
    module_of,
    parent,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_ARRAYS = ("keras_support.data.array_dataset", "keras_support.data.frame_dataset")


@project_rule
def rename_variables(context: Context) -> None:
    for module in context.modules:
        if module.text == context.run.originals[module.path].text:
            continue
        for scope in module.scopes.values():
            taken = {*scope.bindings}
            for name, bindings in list(scope.bindings.items()):
                new = _better_name(context.project, name, bindings)
                if new and new not in taken and _can_rename(context.project, scope, name, new):
                    taken.add(new)
                    nodes = dict.fromkeys([*bindings, *uses_of(bindings[0], name)])
                    for node in nodes:
                        context.editor(node).replace(node, new)


def _better_name(project: Project, name: str, bindings: list[ast.AST]) -> str | None:
    if not re.search(r"estimator|input_f(n|unc)|inpf|model_fn|eval_spec|^est$", name):
        return None
    values = [assigned_value(binding) for binding in bindings]
    if not all(isinstance(binding, ast.Name) for binding in bindings) or None in values:
        return None
    if all(project.called(value) in _ARRAYS for value in values):
        return re.sub(r"input_f(n|unc(tion)?)|inpf", "dataset", name)
    kinds = project.flow.values(bindings[0])
    if kinds and all(_is_model(project, kind, Instance) for kind in kinds):
        return re.sub(r"(model_)?estimator(_model)?|^est$", "model", name)
    if kinds and all(_is_model(project, kind, Class) for kind in kinds):
        return name.replace("model_fn", "model_class")
    if kinds and all(isinstance(x, Made) and x.name.endswith(".Evaluation") for x in kinds):
        return name.replace("eval_spec", "evaluation")
    return None


def _is_model(project: Project, value: object, kind: type) -> bool:
    if isinstance(value, Made):
        is_model = value.name.endswith(("Model", "Classifier", "Regressor"))
        return is_model and kind is Instance and value.name.startswith("keras_support.")
    if not isinstance(value, Class | Instance) or not isinstance(value, kind):
        return False
    return any(base.startswith("keras_support.") for base in project.outside_bases(value.node))


def _can_rename(project: Project, scope: Scope, name: str, new: str) -> bool:
    module = module_of(scope.node)
    inside = [each for node, each in module.scopes.items() if contains(scope.node, node)]
    if isinstance(scope.node, ast.ClassDef) or any(name in x.outer_names for x in inside):
        return False
    reads = uses_of(scope.bindings[name][0], name)
    hidden = any(
        new in each.bindings and any(each.node in ancestors(x) for x in reads) for each in inside
    )
    captured = any(
        contains(scope.node, use)
        for owner in {None, *map(module.scopes.get, ancestors(scope.node))}
        for use in module.uses_by_owner(new).get(owner, ())
    )
    in_text = any(isinstance(parent(use), ast.FormattedValue) for use in reads)
    dynamic = {"locals", "globals", "eval"} & module.uses.keys()
    if hidden or captured or in_text or dynamic:
        return False
    own = {*reads, *scope.bindings[name]}
    return scope.parent is not None or own.issuperset(project.references(Variable(scope, name)))
