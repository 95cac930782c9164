"""A subclass of Estimator becomes a subclass of `FunctionModel`, made under the strategy."""

import ast

from tfmigrate.analysis.estimators import ESTIMATOR, SIGNATURES, estimators
from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import ancestors, module_of, parent, statement_of
from tfmigrate.analysis.signatures import Unbindable, bind
from tfmigrate.context import Call, Context, Site, Unsupported
from tfmigrate.editing import text as texts
from tfmigrate.registry import Phase, name_rule
from tfmigrate.restructure import strategies
from tfmigrate.restructure.construction import attachment


def convert_subclass(context: Context, site: ast.Call) -> None:
    """`site` is the class's call of Estimator's `__init__`."""
    project = context.project
    owner = next(each for each in ancestors(site) if isinstance(each, ast.ClassDef))
    try:
        call = Call(context, site, ESTIMATOR, bind(site, SIGNATURES[ESTIMATOR]))
    except Unbindable as error:
        raise Unsupported(f"Estimator.__init__ was not converted: {error}") from None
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
    call.editor.replace(base, call.support("outputs_model.FunctionModel"))
    context.run.mechanical[ESTIMATOR] += 1
    for module in context.modules:
        for node in module.all(ast.Call):
            classes = [x for x in project.flow.values(node.func) if isinstance(x, Class)]
            if classes and site in estimators(project).sites_of(node):
                _put_in_scope(context, statement_of(node))


def _put_in_scope(context: Context, statement: ast.stmt) -> None:
    editor = context.editor(statement)

    def edit() -> None:
        strategy = context.support(statement, "cluster.multi_worker_strategy")
        body = texts.indent(editor.code(statement), module_of(statement).indent_unit)
        editor.replace_statement(statement, f"with {strategy}().scope():\n{body}")

    editor.defer(statement, edit)


@name_rule(
    ESTIMATOR, "tf.estimator.EstimatorSpec", "tf.estimator.RunConfig", phase=Phase.RESTRUCTURE + 10
)
def estimator_type(site: Site) -> str | None:
    """In annotations and `isinstance`."""
    above = parent(site.node)
    if isinstance(above, ast.ClassDef | ast.Attribute) or getattr(above, "func", None) is site.node:
        return None
    if site.name.endswith("RunConfig"):
        return site.support("settings.RunSettings")
    annotated = any(
        node in (getattr(parent(node), "annotation", None), getattr(parent(node), "returns", None))
        for node in [site.node, *ancestors(site.node)][:-1]
    )
    tested = any(site.project.called(x) == "builtins.isinstance" for x in (above, parent(above)))
    if not annotated and not tested:
        return None
    return site.spell("keras.Model") if site.name == ESTIMATOR else "dict"
