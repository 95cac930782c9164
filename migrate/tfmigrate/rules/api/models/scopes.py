"""Variable scopes, name scopes and templates."""

import ast
import functools
import re

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.rules.api.models.equivalents import equivalents
from tfmigrate.rules.api.models.variables import PLACEMENT, is_legacy_model_code

equivalents(
    {
        "tf.variable_scope": "v1.variable_scope",
        "tf.get_variable_scope": "v1.current_scope",
        "tf.VariableScope": "v1.Scope",
        "tf.AUTO_REUSE": "v1.AUTO_REUSE",
        "tf.make_template": "v1.make_template",
    }
)

# What takes its name from the name scope.
_NAMED_BY_SCOPE = (
    "tf.Variable",
    "tf.keras.",
    "keras.",
    "tf.summary.",
    "keras_support.v1.new_weight",
    "keras_support.summarize",
    "tf.train.ExponentialMovingAverage",
)
# Optimizers with state that belongs to no weight, and functions that may make one.
_KEEPS_SCALARS = re.compile(r"(Adam|AdaMax|Nadam)\w*Optimizer|optimize_loss|_non_slot_variable")


@calls(
    "tf.variable_scope",
    signature="name_or_scope, default_name, values, initializer, regularizer, caching_device, "
    "partitioner, custom_getter, reuse, dtype, use_resource, constraint, auxiliary_name_scope",
)
def variable_scope(call: Call) -> str:
    function = call.support("v1.variable_scope")
    return call.rewrite(function, drop=("values", *PLACEMENT), by_position=2)


@functools.lru_cache(maxsize=1)
def _names_matter(project: Project) -> bool:
    if any(name.startswith(_NAMED_BY_SCOPE) for name in project.called_names()):
        return True
    return any(_KEEPS_SCALARS.search(module.text) for module in project.modules.values())


@calls("tf.name_scope", signature="name, default_name, values", any_version=True)
def name_scope(call: Call) -> str | None:
    old = call.context.is_tf1(call.node.func)
    if not (old or call.in_model):
        return None
    plain = isinstance(call.constant("name"), str) and not call.given("default_name")
    captured = getattr(parent(call.node), "optional_vars", None) is not None
    matters = _names_matter(call.project) or captured
    if (matters and is_legacy_model_code(call)) or (old and not plain and not _is_text(call)):
        return call.rewrite(call.support("v1.name_scope"), drop=["values"])
    return call.rewrite(call.spell("tf.name_scope"), drop=["values"]) if old else None


def _is_text(call: Call) -> bool:
    """Whether the name cannot be None, which today's `tf.name_scope` refuses."""
    name = call.arguments.get("name")
    return isinstance(name, ast.JoinedStr | ast.BinOp) and not call.given("default_name")


@name_rule("tf.name_scope")
def name_scope_as_value(site: Site) -> str:
    return site.support("v1.name_scope")
