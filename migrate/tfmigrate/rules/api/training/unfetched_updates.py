"""TF1 ran only the updates that reached `train_op`. Now each runs where it stands."""

import ast

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modes import ALL_MODES, ModeTests
from tfmigrate.analysis.modules import (
    FunctionNode,
    ancestors,
    bindings_of,
    contains,
    function_of,
    parent,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, method_name, positional, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.statements import in_body
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

MAY_NOT_HAVE_RUN = Code(
    "TFM303",
    Severity.ERROR,
    "An update would run that TF1 may have skipped",
    "TF1 built this update but ran it only if it became part of train_op. Keras runs it where it "
    "stands.",
    "Move the call under the condition that chooses it, or delete it if it never ran.",
    "d_op = d.minimize(d_loss)\ntrain_op = d_op if phase == 'd' else g_op",
    "if phase == 'd':\n    d.minimize(d_loss)",
)
_RUN_COLLECTED = """
    update_statistics optimize_loss create_train_op create_estimator_spec get_collection
    """.split()


def _collects_update(project: Project, node: ast.AST) -> bool:
    collects = project.called(node) == "keras_support.v1.add_to_collection"
    return collects and constant(positional(node)) == "update_ops"


def _is_update(project: Project, node: ast.AST) -> bool:
    method = method_name(node)
    assigns = project.called(node).startswith(("keras_support.assign", "keras_support.scatter"))
    return isinstance(node, ast.Call) and (assigns or method in ("minimize", "apply_gradients"))


@project_rule
def unfetched_updates(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    for node in project.code_reached(found.model_functions) if found.model_functions else ():
        if _collects_update(project, node) and not project.mentions(*_RUN_COLLECTED):
            context.report(MAY_NOT_HAVE_RUN, node, "nothing read UPDATE_OPS, so TF1 never ran this")
        if not _is_update(project, node):
            continue
        target = assigned_name(parent(node))
        if isinstance(parent(node), ast.Expr) and _is_graph_update(project, node):
            context.report(MAY_NOT_HAVE_RUN, node, "nothing used this update, so TF1 never ran it")
        elif target is not None and len(bindings_of(target)) == 1:
            uses = uses_of(target, target.id)
            if not _is_always_used(project, node, uses):
                message = f"`{target.id}` is {'used only in some cases' if uses else 'never used'}"
                context.report(MAY_NOT_HAVE_RUN, node, message)


def _is_graph_update(project: Project, call: ast.AST) -> bool:
    """A TF1 optimizer's method, and not one of a Keras optimizer, which ran unasked."""
    made = project.made(receiver(call))
    return bool(made) and all(each.name.startswith("keras_support.optimizers.") for each in made)


def _is_always_used(project: Project, update: ast.AST, uses: list[ast.Name]) -> bool:
    function = function_of(update)
    given = function.args.args if isinstance(function, FunctionNode) else []
    tests = ModeTests(project, next((each for each in given if each.arg == "mode"), None))
    sides: dict[ast.AST, set[bool]] = {}
    for use in uses:
        choices = [
            each
            for each in ancestors(use)
            if isinstance(each, ast.If | ast.IfExp)
            and not contains(each, update)
            and not contains(each.test, use)
            and tests.true_in(each.test, ALL_MODES) is None
            and "train" not in ast.unparse(each.test).lower()
        ]
        if not choices:
            return True
        sides.setdefault(choices[-1], set()).add(in_body(choices[-1], use))
    return any(len(each) == 2 for each in sides.values())
