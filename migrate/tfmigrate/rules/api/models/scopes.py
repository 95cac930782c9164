"""Variable scopes, name scopes and templates."""

import ast
import functools

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites
from tfmigrate.rules.api.models.variables import is_legacy_model_code

equivalents(
    {
        "tf.variable_scope": "v1.variable_scope",
        "tf.get_variable_scope": "v1.current_scope",
        "tf.VariableScope": "v1.Scope",
        "tf.AUTO_REUSE": "v1.AUTO_REUSE",
        "tf.make_template": "v1.make_template",
        "tf.name_scope": "v1.name_scope",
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
    "tf.contrib.framework.get_name_scope",
    "tf.python.framework.ops.get_name_scope",
)
# Optimizers with state that belongs to no weight, and functions that may make one.
_KEEPS_SCALARS = r"(Adam|AdaMax|Nadam)\w*Optimizer|optimize_loss|_non_slot_variable"


rewrites(
    "tf.variable_scope",
    Rewrite(
        "v1.variable_scope",
        "name_or_scope default_name -values initializer regularizer -caching_device partitioner "
        "custom_getter reuse dtype -use_resource constraint auxiliary_name_scope",
        by_position=2,
    ),
)


@functools.lru_cache(maxsize=1)
def _names_matter(project: Project) -> bool:
    is_named = any(name.startswith(_NAMED_BY_SCOPE) for name in project.called_names())
    return is_named or project.matches(_KEEPS_SCALARS)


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
