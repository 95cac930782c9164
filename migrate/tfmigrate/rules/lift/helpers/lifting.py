"""Makes layers of the helpers that make weights, and attributes of what the models call."""

import ast
from collections.abc import Container

from tfmigrate.analysis.modules import function_of
from tfmigrate.analysis.project import place
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.lift.helpers.calls import Calls
from tfmigrate.rules.lift.helpers.changes import Changes
from tfmigrate.rules.lift.helpers.discovery import Discovery
from tfmigrate.rules.lift.helpers.leaves import MAKERS as MAKERS
from tfmigrate.rules.lift.helpers.models import generated_models, runs_once
from tfmigrate.rules.lift.helpers.planning import Planner
from tfmigrate.rules.lift.helpers.rewriting import Rewriter
from tfmigrate.rules.lift.helpers.settings import Settings

STAYS_A_FUNCTION = Code(
    "TFM208",
    Severity.NOTE,
    "A function that makes weights stays a function",
    "It could not be shown that a layer would make the same weights. It computes the same, and "
    "finds its weights by their TF1 names each time that it runs.",
    "Nothing is needed. To make it a layer, subclass `keras_support.scoped.Layer` by hand and run "
    "`tfmigrate verify`.",
)


def planned(context: Context, only: Container[ast.AST] | None = None) -> Planner:
    """With `only`, just those functions have their plans, and what they call."""
    project, models = context.project, generated_models(context)
    found = Discovery(context, models)
    methods = [x for each in models for x in each.body if isinstance(x, ast.FunctionDef)]
    changes = Changes(project, project.reach([*methods, *found.helpers]))
    planner = Planner(Settings(Calls(changes), found))
    roots = [each for each in methods if runs_once(project, each)]
    for function in sorted([*roots, *(x.function for x in found.helpers.values())], key=place):
        if only is None or function in only:
            planner.plan(function)
    return planner


@project_rule
def helpers(context: Context) -> None:
    makers = context.project.calls_of(*MAKERS)
    if not makers:
        return
    planner = planned(context)
    Rewriter(context, planner).rewrite()
    making = set(map(function_of, makers))
    for function, reason in planner.found.refusals.items():
        if function in making and function not in planner.plans:
            context.report(
                STAYS_A_FUNCTION, function, f"`{function.name}` is no layer, since {reason}"
            )
