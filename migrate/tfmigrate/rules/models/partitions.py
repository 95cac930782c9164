"""Partitioned variables, which become whole ones that keep the shards' order of rows."""

import ast
import functools

from tfmigrate.analysis.modules import module_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import Unbindable, bind
from tfmigrate.context import Site, constant
from tfmigrate.findings import Code, Severity
from tfmigrate.registry import name_rule, node_rule
from tfmigrate.rules.models.keras_layers import KERAS_PHASE

WHOLE_VARIABLE = Code(
    "TFM203",
    Severity.WARNING,
    "A partitioned variable is now whole",
    "Every worker holds all of it. The number of shards still decides which row of a checkpoint "
    "belongs to which id, and a clip by norm now sees the whole gradient, not each shard's.",
    "Check that the variable fits on one worker. To resume from a TF1 checkpoint, keep the number "
    "of shards that wrote it, also where it came from the number of parameter servers.",
    before="tf.nn.embedding_lookup(table, ids)",
    after="tf.nn.embedding_lookup(table, sharded_rows(table, ids))",
)

_PARTITIONERS = (
    "tf.fixed_size_partitioner",
    "tf.min_max_variable_partitioner",
    "tf.variable_axis_size_partitioner",
)
# Their first three parameters; by default, ids were dealt out over the shards in turn.
_LOOKUPS = {
    "tf.nn.embedding_lookup": "params, ids, partition_strategy",
    "tf.nn.embedding_lookup_sparse": "params, sp_ids, sp_weights, partition_strategy",
}


@name_rule(*_PARTITIONERS)
def partitioner(site: Site) -> str:
    site.report(WHOLE_VARIABLE, "the variables that this partitioned are now whole")
    return site.support(f"partitions.{site.name.removeprefix('tf.')}")


@functools.lru_cache(maxsize=1)
def _partitions(project: Project) -> bool:
    return bool(project.calls_of(*_PARTITIONERS))


@node_rule(ast.Call, phase=KERAS_PHASE)
def lookup(site: Site) -> None:
    name = site.project.called(site.node)
    if name not in _LOOKUPS or not _partitions(site.project):
        return
    try:
        given = bind(site.node, f"{_LOOKUPS[name]}, *rest, **more")
    except Unbindable:
        return
    table, ids = given.get("params"), given.get("ids", given.get("sp_ids"))
    in_turn = constant(given.get("partition_strategy"), "mod") == "mod"
    if table is None or ids is None or not in_turn or not site.context.is_tf1(site.node.func):
        return
    # An expression that makes something is no variable that was made before, or is made twice.
    if not any(isinstance(node, ast.Call) for node in ast.walk(table)):
        source = module_of(table).source(table)
        site.editor.replace(
            ids, f"{site.support('partitions.sharded_rows')}({source}, {site.text(ids)})"
        )
