"""Partitioned variables, which become whole ones that keep the shards' order of rows."""

import ast

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.node_forms import keyword_value, positional
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import name_rule, project_rule

WHOLE_VARIABLE = Code(
    "TFM203",
    Severity.WARNING,
    "A partitioned variable is now whole",
    "Every worker holds all of it. The number of shards still decides which row of a checkpoint "
    "belongs to which id, so a lookup refuses a checkpoint that TF1 wrote with another number.",
    "Check that the variable fits on one worker. To resume from a TF1 checkpoint, keep the number "
    "of shards that wrote it, also where it came from the number of parameter servers.",
    before="tf.fixed_size_partitioner(4)",
    after="fixed_size_partitioner(4)",
)
NORM_OF_SHARD = Code(
    "TFM207",
    Severity.ERROR,
    "A norm was that of one shard",
    "TF1 trained each shard of a partitioned variable as a variable of its own, so a clip by norm "
    "or LARS took each shard's norm. The variable is whole now, and would get other updates.",
    "To take the whole variable's norm, just remove the TODO. To keep the numbers, split its "
    "gradient into the shards' rows before clipping.",
    before="clipped = [(tf.clip_by_norm(g, 5.0), v) for g, v in pairs]",
)

_TAKE_NORMS = (
    *("tf.clip_by_norm", "tf.clip_by_average_norm", "tf.contrib.opt.LARSOptimizer"),
    *("tf.contrib.training.clip_gradient_norms", "tf.contrib.slim.learning.clip_gradient_norms"),
)
_PARTITIONERS = (
    "tf.fixed_size_partitioner",
    "tf.min_max_variable_partitioner",
    "tf.variable_axis_size_partitioner",
)


@name_rule(*_PARTITIONERS)
def partitioner(site: Site) -> str:
    site.report(WHOLE_VARIABLE, "the variables that this partitioned are now whole")
    return site.support(f"v1.{site.name.removeprefix('tf.')}")


def _may_split(project: Project, partitioner: ast.Call) -> bool:
    """Without parameter servers, a count of them gave one shard."""
    if project.called(partitioner).endswith("axis_size_partitioner"):
        return True
    named = (keyword_value(partitioner, name) for name in ("num_shards", "max_partitions"))
    count = next(filter(None, (positional(partitioner), *named)), None)
    return count is not None and not all(
        getattr(x.node, "attr", "") == "num_ps_replicas"
        or (isinstance(x.node, ast.expr) and constant(x.node) in (0, 1))
        for x in origins(project, count)
    )


@project_rule
def norms_of_shards(context: Context) -> None:
    project = context.project
    if not any(_may_split(project, call) for call in project.calls_of(*_PARTITIONERS)):
        return
    clips = [x for x in project.calls_of(*_TAKE_NORMS) if not keyword_value(x, "axes")]
    for call in project.calls_of("tf.contrib.slim.learning.create_train_op"):
        clips += [call] if keyword_value(call, "clip_gradient_norm") else []
    for call in clips:
        context.report(NORM_OF_SHARD, call, "for a partitioned variable, this saw each shard alone")
