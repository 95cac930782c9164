"""What TensorFlow itself still has, but no longer takes or gives as it did in a graph."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.graph_building import has_traced_code
from tfmigrate.analysis.modules import assigned_value, function_of, reaching
from tfmigrate.analysis.tensors import is_tensor
from tfmigrate.analysis.values import Container
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.codes import OTHER_MEANING
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.engine.tables import Rewrite, rewrites
from tfmigrate.rules.api.graph_mode import is_mapped

PLACEMENT_DROPPED = Code(
    "TFM173",
    Severity.NOTE,
    "A device function no longer places anything",
    "`tf.device` takes only names now. The strategy gives every replica its own copy of each "
    "variable and op, so the function is not called.",
    "Remove the block, or name a device if some ops must run on it.",
    before="with tf.device(choose_device):",
    after="with placed_by(choose_device):",
)


@calls("tf.device", signature="device_name_or_function")
def device_function(call: Call) -> str | None:
    given = call.arguments.get("device_name_or_function")
    values = call.project.flow.values(given) if given else []
    # Names are not followed, so whatever is followed to here is something to call.
    if all(isinstance(value, Container) for value in values):
        return None
    call.report(PLACEMENT_DROPPED, "a function given here is no longer called")
    return f"{call.support('v1.placed_by')}({call['device_name_or_function']})"


# The new class takes the name first.
rewrites("tf.VariableScope", Rewrite("v1.Scope", "reuse name initializer regularizer **more", 0))


@node_rule(ast.Attribute, members=["op", "graph", "name", "consumers", "value_index"])
def member_of_eager_tensor(site: Site) -> None:
    owner = site.node.value
    if site.editor.module.path not in site.context.run.tf1_files:
        return
    if not is_tensor(site.project, owner):
        return
    made = map(assigned_value, reaching(owner)) if isinstance(owner, ast.Name) else [owner]
    if all(each and _is_computed_at_once(Site(site.context, each)) for each in made):
        raise Unsupported(
            f"this tensor is now computed at once, so it has no `{site.node.attr}`",
            "Use the tensor itself, or a name of your own.",
            OTHER_MEANING,
        )


def _is_computed_at_once(site: Site) -> bool:
    found, function = estimators(site.project), function_of(site.node)
    if not (found.sites or has_traced_code(site.project)) or site.in_model or is_mapped(site):
        return False
    # A tensor of the model stays symbolic, and so does what is computed from it.
    inputs = (x for x in ast.walk(site.node) if isinstance(x, ast.Name | ast.Attribute))
    at_top = isinstance(function, ast.Module) and not (
        has_traced_code(site.project) and any(not site.project.name_of(x) for x in inputs)
    )
    return at_top or function in found.input_code
