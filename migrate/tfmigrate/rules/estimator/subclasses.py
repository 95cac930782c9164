"""A subclass of Estimator becomes a subclass of `FunctionModel`, made under the strategy."""

import ast
from functools import partial

from tfmigrate.analysis.estimators import ESTIMATOR, SIGNATURES, estimators
from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import ancestors, module_of, parent, statement_of
from tfmigrate.analysis.node_forms import receiver
from tfmigrate.analysis.project import Project
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import name_rule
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
    prefix = call.editor.indentation(call.statement)
    call.editor.replace_statement(
        call.statement, "\n".join(texts.dedent_rest(x, prefix) for x in lines)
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


def under_strategy(context: Context, node: ast.AST, code: str) -> str:
    strategy = context.support(node, "distribute.multi_worker_strategy")
    return f"with {strategy}().scope():\n{texts.indent(code, module_of(node).indent_unit)}"


def make_instances_in_scope(context: Context, sites: list[ast.Call]) -> None:
    """Wherever the subclasses with these calls of `__init__` are called."""
    project, found = context.project, estimators(context.project)
    # `Runs` gives a statement of its own to a model that is made just to be trained.
    trained = {receiver(use.call) for use in found.uses if use.kind == "train"}
    calls = (call for module in context.modules for call in module.all(ast.Call)) if sites else ()
    statements = [
        statement_of(call)
        for call in calls
        if makes_instance(project, call) and call not in trained
        if not set(sites).isdisjoint(found.sites_of(call))
    ]
    for statement in dict.fromkeys(statements):
        context.editor(statement).defer(statement, partial(_put_in_scope, context, statement))


def _put_in_scope(context: Context, statement: ast.stmt) -> None:
    editor = context.editor(statement)
    editor.replace_statement(statement, under_strategy(context, statement, editor.code(statement)))


@name_rule(ESTIMATOR, "tf.estimator.EstimatorSpec", "tf.estimator.RunConfig")
def estimator_type(site: Site) -> str | None:
    """In annotations and `isinstance`."""
    above = parent(site.node)
    if isinstance(above, ast.ClassDef | ast.Attribute) or getattr(above, "func", None) is site.node:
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
