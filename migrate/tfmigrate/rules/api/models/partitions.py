"""Partitioned variables, which become whole ones that keep the shards' order of rows."""

from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule

WHOLE_VARIABLE = Code(
    "TFM203",
    Severity.WARNING,
    "A partitioned variable is now whole",
    "Every worker holds all of it. The number of shards still decides which row of a checkpoint "
    "belongs to which id, and a clip by norm now sees the whole gradient, not each shard's.",
    "Check that the variable fits on one worker. To resume from a TF1 checkpoint, keep the number "
    "of shards that wrote it, also where it came from the number of parameter servers.",
    before="tf.fixed_size_partitioner(4)",
    after="fixed_size_partitioner(4)",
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
