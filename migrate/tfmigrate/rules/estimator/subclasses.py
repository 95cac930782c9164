"""A subclass of Estimator becomes a subclass of `FunctionModel`, made under the strategy."""

import ast

from tfmigrate.analysis.estimators import ESTIMATOR, SIGNATURES, estimators
from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import ancestors, is_called, parent, statement_of
from tfmigrate.analysis.node_forms import receiver
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import name_rule
from tfmigrate.engine.wrappers import put_under_strategy
from tfmigrate.rules.estimator import strategies
from tfmigrate.rules.estimator.construction import attachment


def convert_subclass(context: Context, site: ast.Call) -> None:
    """`site` is the class's call of Estimator's `__init__`."""
    project = context.project
    owner = next(each for each in ancestors(site) if isinstance(each, ast.ClassDef))
    failure = "Estimator.__init__ was not converted:"
    call = context.call(site, SIGNATURES[ESTIMATOR], ESTIMATOR, failure)
    math = strategies.replica_math(call)
    given = [call["model_fn"], *([call["params"]] if call.given("params") else [])]
    lines: list[str] = []
    attached = attachment(call, "self", lines)
    compiled = "" if math == "global" else f"replica_math={call.literal(math)}"
    lines += [f"super().__init__({', '.join(given)})", f"self.compile({compiled})", attached]
    call.editor.replace_statement(
        call.statement, "\n".join(call.editor.at_margin(x, site) for x in lines)
    )
    base = next(each for each in owner.bases if project.name_of(each) == ESTIMATOR)
    call.editor.replace(base, call.support("v1.FunctionModel"))
    context.run.mechanical[ESTIMATOR] += 1


def makes_instance(project: Project, node: ast.AST) -> bool:
    """Whether `node` calls a subclass of Estimator."""
    found = estimators(project)
    if not found.subclasses or not isinstance(node, ast.Call):
        return False
    is_class = any(isinstance(each, Class) for each in project.flow.values(node.func))
    return is_class and bool(found.sites_of(node))


def make_instances_in_scope(context: Context, sites: list[ast.Call]) -> None:
    """Wherever the subclasses with these calls of `__init__` are called."""
    project, found = context.project, estimators(context.project)
    # `Runs` gives a statement of its own to a model that is made just to be trained.
    trained = {receiver(use.call) for use in found.uses if use.kind == "train"}
    statements = [
        statement_of(call)
        for call in (context.all(ast.Call) if sites else ())
        if makes_instance(project, call) and call not in trained
        if not set(sites).isdisjoint(found.sites_of(call))
    ]
    for statement in dict.fromkeys(statements):
        put_under_strategy(context, statement)


@name_rule(ESTIMATOR, "tf.estimator.EstimatorSpec", "tf.estimator.RunConfig")
def estimator_type(site: Site) -> str | None:
    """In annotations and `isinstance`."""
    above = parent(site.node)
    if isinstance(above, ast.ClassDef | ast.Attribute) or is_called(site.node):
        return None
    if site.name.endswith("RunConfig"):
        return site.support("v1.RunSettings")
    annotated = any(
        node in (getattr(parent(node), "annotation", None), getattr(parent(node), "returns", None))
        for node in [site.node, *ancestors(site.node)][:-1]
    )
    tested = any(site.project.called(x) == "builtins.isinstance" for x in (above, parent(above)))
    if not annotated and not tested:
        return None
    return site.spell("keras.Model") if site.name == ESTIMATOR else "dict"
